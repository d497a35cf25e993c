"""Who may reach the dashboard. It wraps the whole WSGI application, so no route can be forgotten."""

import hashlib
import hmac
import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote, urlencode, urlsplit
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from werkzeug import Request, Response

# For scripts behind Jupyter, which needs the Authorization header and the `token` parameter for its own token.
TOKEN_HEADER = "X-Ipmviz-Token"
_SLASH_MISSING = "ipmviz.slash_missing"  # whether the address is the prefix without its last slash
COOKIE_SECONDS = 30 * 24 * 3600  # a bookmark has no token in it, so the cookie outlasts the browser
HEADERS = [
    # Dash and Plotly need inline scripts and styles. Nothing may come from, or go to, another host.
    ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
]


@dataclass(frozen=True)
class Access:
    """`hosts` are names to answer to besides loopback. `any_address` admits bare IP addresses, which DNS
    rebinding cannot forge. `prefix` begins and ends with a slash. An empty `token` admits everyone."""

    token: str
    hosts: tuple[str, ...] = ()
    proxies: tuple[str, ...] = ()  # host names whose pages may send requests, too
    any_address: bool = False
    prefix: str = "/"


def host_name(address: str) -> str:
    """The name in `name`, `name:port` or a URL; empty if there is none."""
    try:
        return urlsplit(address if "//" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


def is_loopback(name: str) -> bool:
    address = _address(name)
    return name == "localhost" or (address is not None and address.is_loopback)


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


class Guard:
    def __init__(self, application: WSGIApplication, access: Access) -> None:
        self._application, self._access = application, access
        # Cookies are shared by all ports of a host, so each secret has a cookie of its own.
        self._cookie = "ipmviz-" + hashlib.sha256(f"name {access.token}".encode()).hexdigest()[:8]
        self._proof = hashlib.sha256(f"cookie {access.token}".encode()).hexdigest()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        # Some proxies strip the prefix and some pass it on.
        # The server has already undone the path's %-escapes, and gives its bytes as Latin-1.
        path, prefix = environ.get("PATH_INFO", ""), unquote(self._access.prefix, "latin-1")
        if f"{path}/".startswith(self._access.prefix):  # jupyter-server-proxy escapes a prefix a second time
            prefix = self._access.prefix
        if f"{path}/".startswith(prefix):
            environ["PATH_INFO"] = "/" + path[len(prefix) :]
        environ[_SLASH_MISSING] = prefix != "/" and f"{path}/" == prefix
        request = Request(environ)
        refusal = self.refusal(request)
        answer = Response(f"{refusal}\n", 403) if refusal else self._sign_in(request) or self._application
        return answer(environ, lambda status, headers, *rest: start_response(status, [*headers, *HEADERS], *rest))

    def refusal(self, request: Request) -> str:
        """Empty if the request is admitted. Only its headers and its query are read."""
        access, host, origin = self._access, request.headers.get("Host", ""), request.headers.get("Origin")
        name = "" if "@" in host else host_name(host)
        if not (
            is_loopback(name) or name in (*access.hosts, *access.proxies) or (access.any_address and _address(name))
        ):
            return "ipmviz does not answer to this host name; start it with --allow-host NAME."
        if origin is not None and origin.partition("://")[2] != host and host_name(origin) not in access.proxies:
            return "ipmviz refuses requests from other sites; for a proxy, use --allow-host NAME."
        if not access.token:
            return ""
        offered = (
            request.args.get("token", ""),
            request.headers.get("Authorization", "").partition(" ")[2],
            request.headers.get(TOKEN_HEADER, ""),
        )
        signed_in = _same(request.cookies.get(self._cookie, ""), self._proof)
        if signed_in or any(_same(secret, access.token) for secret in offered):
            return ""
        return (
            "ipmviz needs its token; open the address that it printed when it started, or add ?token= and the "
            "text of the file `token` in its library."
        )

    def _sign_in(self, request: Request) -> WSGIApplication | None:
        """A browser trades the token in its address for a cookie, so that links do not carry the secret."""
        if not self._access.token or not _same(request.args.get("token", ""), self._access.token):
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            response = Response(status=302, headers={"Location": self._without_token(request)})
        else:
            response = Response.from_app(self._application, request.environ)
        response.set_cookie(
            self._cookie, self._proof, COOKIE_SECONDS, path=self._access.prefix, httponly=True, samesite="Lax"
        )
        return response

    def _without_token(self, request: Request) -> str:
        """A relative address, because jupyter-server-proxy puts its prefix before any that starts with a slash."""
        query = urlencode([item for item in request.args.items(multi=True) if item[0] != "token"])
        page = request.path[1:] if request.path[1:].isascii() and request.path[1:].isalpha() else ""
        if request.environ[_SLASH_MISSING]:
            page = self._access.prefix.split("/")[-2] + "/"
        address = "./" + "../" * request.path[1:].count("/") + page
        return f"{address}?{query}" if query else address


def _same(offered: str, secret: str) -> bool:
    return hmac.compare_digest(offered.encode(errors="replace"), secret.encode())
