"""Who is answered, on every route."""

import re
import sys
from urllib.parse import urljoin

import pytest

from ipmviz.dashboard.app import create_app
from ipmviz.dashboard.server.guard import Access
from ipmviz.workspace.library.samples import decline_samples
from tests.support import ROOT


@pytest.fixture
def client(workspace):
    return lambda **access: create_app(workspace, Access(**{"token": ""} | access)).server.test_client()


def test_the_token_is_demanded_on_every_route(client):
    browser = client(token="secret")
    for rule in browser.application.url_map.iter_rules():
        path = re.sub(r"<.*?>", "1", rule.rule)
        for method in rule.methods:
            for query in ("", "?token=wrong", "?token=é"):
                assert browser.open(path + query, method=method).status_code == 403, path
    assert browser.get("/_dash-layout", headers={"Authorization": "token secret"}).status_code == 200


def test_a_browser_trades_the_token_for_a_cookie(client):
    browser = client(token="secret")
    answer = browser.get("/run?id=1&token=secret", headers={"Accept": "text/html"})
    assert answer.location == "./run?id=1"
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert "Max-Age=2592000" in answer.headers["Set-Cookie"]
    assert browser.get("/_dash-layout").status_code == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000"}, 200),
        ({"Host": "[::1]:8050", "Origin": "http://[::1]:8050"}, 200),
        ({"Host": "hub.example", "Origin": "https://hub.example"}, 200),
        ({"Host": "127.0.0.1:8050", "Origin": "https://hub.example"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example"}, 403),
        ({"Host": "localhost:8050", "Origin": "http://other.example"}, 403),
        ({"Host": "localhost:8050", "Origin": "http://localhost:9000"}, 403),
        ({"Host": "localhost:8050", "Origin": "null"}, 403),
    ],
)
def test_foreign_hosts_and_origins(client, headers, status):
    assert client(proxies=("hub.example",)).get("/_dash-layout", headers=headers).status_code == status


@pytest.mark.parametrize("path", ["/", "/user/me/proxy/1/"])
def test_a_proxy_may_strip_the_prefix_or_pass_it_on(client, path):
    browser = client(prefix="/user/me/proxy/1/")
    links = re.findall(r'(?:src|href)="([^"]*)"', browser.get(path).text)
    assert len(links) > 5
    assert all(link.startswith("/user/me/proxy/1/") for link in links)
    assert browser.get(f"{path}_dash-layout").is_json


@pytest.mark.parametrize(
    ("opened", "reached"), [("/a/b", "/a/b/"), ("/a/b/", "/a/b/"), ("/a/b/run", "/a/b/run"), ("/a/b/x/y", "/a/b/")]
)
def test_signing_in_stays_under_the_prefix(client, opened, reached):
    answer = client(token="secret", prefix="/a/b/").get(f"{opened}?token=secret", headers={"Accept": "text/html"})
    assert urljoin(opened, answer.location) == reached


@pytest.mark.parametrize("name", ["me%40site.org", "j%C3%BCrgen"])
def test_a_prefix_may_have_escapes(client, name):
    browser = client(prefix=f"/user/{name}/")
    assert browser.get(f"/user/{name}/_dash-layout").is_json
    assert browser.get("/_dash-layout").is_json


def test_an_upload_names_no_path(client, workspace):
    assert client().put("/_upload/runs/0?name=x", data=b"x").status_code == 400
    assert client().put(f"/_upload/{'0' * 32}/0?name=../../x", data=b"x").status_code == 204
    assert sorted(path.name for path in workspace.library.incoming.glob("*/*")) == ["0", "0.name"]


def test_app_py_serves_the_dashboard(workspace, serve):
    decline_samples(workspace.library)
    assert b"<title>ipmviz</title>" in serve(program=[sys.executable, ROOT / "app.py"]).get("")
