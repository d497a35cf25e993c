"""The token is on by default, lasts, and stays private."""

import os
import socket
import sys
import urllib.error
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from playwright.sync_api import expect

from ipmviz.dashboard.app import create_app, default_token
from ipmviz.storage import tokens
from ipmviz.workspace.library.samples import decline_samples
from tests.servers import Server, running
from tests.support import IPMVIZ, wait_until


@pytest.fixture(autouse=True)
def no_samples(workspace):
    decline_samples(workspace.library)


def test_a_server_needs_its_token_and_keeps_it(workspace, start_server):
    with start_server() as first, pytest.raises(urllib.error.HTTPError, match="403"):
        Server(first.url.partition("?")[0]).get("_status")
    with start_server("--token", "--port", urlsplit(first.url).port) as second:
        assert second.url == first.url
        assert b"library" in first.get("_status")
    assert (workspace.library_folder / "token").stat().st_mode & 0o777 == 0o600


def test_the_wsgi_application_needs_it_too(workspace):
    client = create_app().server.test_client()
    token = (workspace.library_folder / "token").read_text().strip()
    assert len(token) == 32
    assert client.get("/_status").status_code == 403
    assert client.get("/_status", headers={"Authorization": f"token {token}"}).status_code == 200


def test_no_token_is_for_loopback_only(cli, monkeypatch, start_server):
    monkeypatch.setenv("IPMVIZ_TOKEN", "unused")
    with start_server("--no-token") as server:
        assert "token" not in server.url
        assert b"library" in server.get("_status")
    answer = cli("serve", "--no-token", "--host", "0.0.0.0")
    assert (answer.status, answer.err.count("\n")) == (2, 1)


@pytest.mark.parametrize(("text", "mode"), [("known to others", 0o644), ("", 0o600)])
def test_a_token_that_is_no_secret_is_replaced(workspace, text, mode):
    (path := workspace.library_folder / "token").write_text(text)
    path.chmod(mode)
    assert len(default_token(workspace)) == 32
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_folder_that_cannot_be_written_is_passed_over(tmp_path):
    (tmp_path / "file").touch()
    assert tokens.token_file([tmp_path / "file" / "library", tmp_path / "cache"]) == tmp_path / "cache" / "token"
    assert tokens.token_file([tmp_path / "file" / "library"]) is None


def test_a_large_body_is_refused_before_it_is_sent(start_server):
    with start_server() as server:
        address = urlsplit(server.url)

        def answer(query, headers):
            request = f"PUT /_upload/{'0' * 32}/0?{query} HTTP/1.1\r\nHost: {address.netloc}\r\n{headers}\r\n\r\n"
            with socket.create_connection((address.hostname, address.port), 60) as connection:
                connection.sendall(request.encode())
                return connection.makefile("rb").readline().split()[1]

        for body in (f"Content-Length: {2**30}", f"Content-Length: {2**40}", "Transfer-Encoding: chunked"):
            assert answer("token=wrong", body) == b"403"
            assert answer("", f"{body}\r\nExpect: 100-continue") == b"403"
        assert answer(address.query, f"Content-Length: {2**30}\r\nExpect: 100-continue") == b"100"


@pytest.mark.skipif(sys.platform != "linux", reason="BROWSER is a shell script here")
def test_the_browser_lands_on_the_page_without_the_token_in_its_command_line(browser, workspace, tmp_path):
    (program := tmp_path / "browser").write_text(
        f'#!/bin/sh\necho "$@" > {tmp_path}/w; mv {tmp_path}/w {tmp_path}/words'
    )
    program.chmod(0o700)
    environment = os.environ | {"BROWSER": str(program), "DISPLAY": ":0", "HOME": str(tmp_path)}
    with running([*IPMVIZ, "serve", "--port", 0], env=environment):
        wait_until((tmp_path / "words").exists)
        words = (tmp_path / "words").read_text().strip()
        redirect = Path(url2pathname(urlsplit(words).path))
        assert default_token(workspace) not in words
        assert redirect.stat().st_mode & 0o777 == 0o600
        page = browser.new_page()
        page.goto(words, wait_until="commit")
        expect(page.locator("nav")).to_contain_text("Library")
        page.close()
    assert not redirect.exists()
