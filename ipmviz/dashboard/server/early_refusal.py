"""Refuse a request on its headers. waitress would first write its whole body to a temporary file."""

from typing import Any

from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error
from werkzeug import Request

from ipmviz.dashboard.server.guard import Guard


class _Forbidden(Error):
    code, reason = 403, "Forbidden"


def guarded_channel(guard: Guard) -> type:
    """The `channel_class` for a waitress server."""

    class Parser(HTTPRequestParser):
        def received(self, data: bytes) -> int:
            in_headers = not self.headers_finished
            consumed: int = super().received(data)
            if in_headers and self.headers_finished and (refusal := _refusal(self, guard)):
                self.error, self.completed, self.expect_continue = _Forbidden(refusal), True, False
                return len(data)
            return consumed

    class Channel(HTTPChannel):
        parser_class = Parser

    return Channel


def _refusal(request: Any, guard: Guard) -> str:
    """A small body stays in memory. It is read, since a connection that is closed early may lose the answer."""
    if not request.chunked and request.content_length < request.adj.inbuf_overflow:
        return ""
    environ = {f"HTTP_{name}": value for name, value in request.headers.items()}
    return guard.refusal(Request(environ | {"QUERY_STRING": getattr(request, "query", "")}))
