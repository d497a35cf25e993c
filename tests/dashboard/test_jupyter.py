"""The recipe in docs/jupyterhub.md, behind a real jupyter-server and jupyter-server-proxy on loopback."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import suppress

import pytest

from ipmviz.dashboard.server.guard import TOKEN_HEADER
from ipmviz.workspace.library.samples import decline_samples
from tests.servers import running, serving

pytest.importorskip("jupyter_server_proxy")

BASE = "/user/me%40site.org/"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def client(*handlers):
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), *handlers)


@pytest.fixture(scope="module")
def jupyter(tmp_path_factory):
    """The server's address. Its token is `theirs`."""
    folder, port = tmp_path_factory.mktemp("jupyter"), free_port()
    words = [sys.executable, "-m", "jupyter_server", "--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    homes = {f"JUPYTER_{kind}_DIR": str(folder) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = {"cwd": folder, "env": os.environ | homes | {"JUPYTER_TOKEN": "theirs"}, "stderr": subprocess.DEVNULL}
    with running([*words, f"--ServerApp.base_url={BASE}"], **options) as process:
        end = time.monotonic() + 120
        while process.poll() is None and time.monotonic() < end:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(params=["proxy", "proxy/absolute"])
def address(request, jupyter, workspace, monkeypatch):
    """ipmviz's, through a route that strips the prefix and through one that passes it on. Its token is `ours`."""
    decline_samples(workspace.library)
    monkeypatch.setenv("IPMVIZ_TOKEN", "ours")
    port = free_port()
    prefix = f"{BASE}{request.param}/{port}/"
    with serving("--port", port, "--url-prefix", prefix):
        yield jupyter + prefix


def test_a_browser_and_a_script_get_through(jupyter, address):
    browser = client(urllib.request.HTTPCookieProcessor())
    browser.addheaders = [("Accept", "text/html")]
    browser.open(f"{jupyter}{BASE}api/status?token=theirs", timeout=60).close()
    with pytest.raises(urllib.error.HTTPError, match="403"):
        browser.open(address, timeout=60)
    with browser.open(f"{address}?token=ours", timeout=60) as page:
        assert page.url == address
        script = re.search(r'<script src="([^"]+)"', page.read().decode())[1]
    with browser.open(jupyter + script, timeout=60) as answer:
        assert "javascript" in answer.headers["Content-Type"]

    request = urllib.request.Request(
        f"{address}_dash-layout", None, {"Authorization": "token theirs", TOKEN_HEADER: "ours"}
    )
    with client().open(request, timeout=60) as answer:
        assert "props" in json.load(answer)
