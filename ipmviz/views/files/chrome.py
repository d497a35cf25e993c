"""Plotly's exporter, kaleido, in a Chrome that cannot reach the network."""

import asyncio
import base64
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import plotly
import plotly.graph_objects as go

from ipmviz.errors import InputError

Result = TypeVar("Result")

NO_EXTRA = (
    "PDF, PNG and SVG need Plotly's exporter; install ipmviz with its `export` extra, as in pip install '.[export]'."
)
NO_CHROME = (
    "PDF, PNG and SVG need Chrome or Chromium; install one, as with `kaleido_get_chrome`, or set BROWSER_PATH to its "
    "program."
)
FAILED = (
    "Chrome stopped or took too long; check that it runs here with `chromium --headless --dump-dom about:blank`, or "
    "set BROWSER_PATH to another one."
)
PATIENCE_SECONDS = 600
# Left to itself, Chrome asks its maker for the time, for updates and for a start page.
OFFLINE = ("--host-resolver-rules=MAP * ^NOTFOUND", "--no-proxy-server", "--disable-background-networking")
# Named here, since kaleido would otherwise be free to take it from a CDN.
_PLOTLY_JS = Path(plotly.__file__).parent / "package_data" / "plotly.min.js"


@dataclass(frozen=True)
class Chrome:
    _kaleido: Any

    async def picture(self, figure: go.Figure, kind: str, scale: float = 1) -> bytes:
        """At the size in the figure's layout."""
        return await self._kaleido.calc_fig(figure, {"format": kind, "scale": scale})

    async def printed(self, html: str) -> bytes:
        """A PDF, on the pages that the style sheet asks for."""
        tab = await self._kaleido.create_tab("about:blank")
        frame = (await _ask(tab, "Page.getFrameTree"))["frameTree"]["frame"]["id"]
        await _ask(tab, "Page.setDocumentContent", frameId=frame, html=html)
        loaded = "Promise.all([...document.images].map((image) => image.decode())).then(() => true)"
        await _ask(tab, "Runtime.evaluate", expression=loaded, awaitPromise=True)
        settings = dict.fromkeys(("printBackground", "preferCSSPageSize", "generateDocumentOutline"), True)
        return base64.b64decode((await _ask(tab, "Page.printToPDF", generateTaggedPDF=True, **settings))["data"])


async def _ask(tab: Any, command: str, **parameters: Any) -> dict[str, Any]:
    answer = await tab.send_command(command, params=parameters)
    if "error" in answer or "exceptionDetails" in answer["result"]:
        raise InputError(FAILED)
    return answer["result"]


def check_installed() -> None:
    """So that a long log is not read in vain."""
    try:
        import kaleido  # noqa: F401
        from choreographer.browsers import Chromium
    except ImportError:
        raise InputError(NO_EXTRA) from None
    if not Path(Chromium.find_browser(skip_local=False) or "").is_file():
        raise InputError(NO_CHROME)


def with_chrome(work: Callable[[Chrome], Awaitable[Result]]) -> Result:
    check_installed()
    import kaleido
    from choreographer import errors
    from choreographer.browsers import Chromium

    class OfflineChromium(Chromium):
        def get_cli(self) -> list[str]:
            return [*super().get_cli(), *OFFLINE, "about:blank"]

    async def session() -> Result:
        settings = {"plotlyjs": _PLOTLY_JS.as_uri(), "mathjax": False, "enable_extensions": False}
        async with (
            asyncio.timeout(PATIENCE_SECONDS),
            kaleido.Kaleido(browser_cls=OfflineChromium, timeout=None, **settings) as exporter,
        ):
            return await work(Chrome(exporter))

    logging.getLogger("choreographer").setLevel(logging.ERROR)  # it warns of a Chrome that stops, as FAILED does
    try:
        return asyncio.run(session())
    except (errors.BrowserFailedError, errors.BrowserClosedError, errors.ChannelClosedError, TimeoutError):
        raise InputError(FAILED) from None
