"""The dashboard behind waitress."""

import logging
import re
import signal
import socket
from collections.abc import Sequence
from contextlib import nullcontext
from urllib.parse import urlencode

import waitress

from ipmviz.dashboard.app import create_app
from ipmviz.dashboard.server.browser import opened_in_browser
from ipmviz.dashboard.server.early_refusal import guarded_channel
from ipmviz.dashboard.server.guard import Access, Guard, host_name, is_loopback
from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.workspace.jobs import jobs_in
from ipmviz.workspace.workspace import Workspace

USUAL_PORT = 8050
# waitress writes a larger answer to a temporary file, which a full disk would refuse.
ANSWER_BYTES = 256 * 2**20
_EVERYWHERE = ("0.0.0.0", "::", "")


def access_for(host: str, token: str, prefix: str, proxies: Sequence[str]) -> Access:
    if not re.fullmatch(r"[\w/.~@%+-]*", prefix, re.ASCII):
        raise InputError("The URL prefix is not a path; give one such as /user/me/proxy/8050/.")
    if not token and not is_loopback(host):
        raise InputError("With --no-token, anyone on the network could use this --host; leave out one of the two.")
    names = () if is_loopback(host) else (host.lower(), socket.gethostname().lower())
    prefix = "/".join(["", *filter(None, prefix.split("/")), ""])
    return Access(token, names, tuple(filter(None, map(host_name, proxies))), host in _EVERYWHERE, prefix)


class Server:
    """Takes its port at once, so that a clash is reported before any slow work, and listens once that is done."""

    def __init__(
        self, workspace: Workspace, host: str, port: int | None, token: str, prefix: str, proxies: Sequence[str]
    ) -> None:
        self._workspace, self._host = workspace, host
        self._access = access_for(host, token, prefix, proxies)
        self._socket = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        for attempt in [USUAL_PORT, 0] if port is None else [port]:
            try:
                self._socket.bind((host, attempt))
                return
            except OSError as error:
                reason = error.strerror
        self._socket.close()
        raise InputError(
            f"Cannot listen on {host}, port {port or USUAL_PORT} ({reason}); choose another --host or --port."
        )

    def listen(self, run_id: str = "") -> str:
        """The address to open: of that run, or of the first page."""
        application = create_app(self._workspace, self._access).server
        # A gallery asks for many pictures at once, and waitress would report each one that has to wait.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        self._server = waitress.create_server(
            application,
            sockets=[self._socket],
            threads=8,
            max_request_body_size=limits.UPLOAD_BYTES,
            recv_bytes=2**20,
            outbuf_overflow=ANSWER_BYTES,
        )
        self._server.channel_class = guarded_channel(Guard(application, self._access))
        host = socket.gethostname() if self._host in _EVERYWHERE else self._host
        query = urlencode({name: value for name, value in (("id", run_id), ("token", self._access.token)) if value})
        page = self._access.prefix + ("run" if run_id else "") + (f"?{query}" if query else "")
        return f"http://{f'[{host}]' if ':' in host else host}:{self._socket.getsockname()[1]}{page}"

    def run(self, browse: str | None) -> None:
        jobs_in(self._workspace).warm_up()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with opened_in_browser(browse) if browse else nullcontext():
            self._server.run()
