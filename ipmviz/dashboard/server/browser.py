"""Open the dashboard in the user's browser."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

REDIRECT_SECONDS = 300  # enough for a browser to start over a slow connection


@contextmanager
def opened_in_browser(url: str) -> Iterator[None]:
    """Other users can read a command line, so the browser is given a private file that redirects to `url`.

    The file is in the home folder itself, because a browser from a snap can read neither hidden folders nor /tmp.
    """
    with ExitStack() as stack:
        # Without a display the browser would be a text one, in this terminal.
        if sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
            with suppress(OSError):  # the address has been printed too
                page = stack.enter_context(
                    tempfile.NamedTemporaryFile("wb", 0, prefix="ipmviz-open-", suffix=".html", dir=Path.home())
                )
                page.write(_redirect(url).encode())
                threading.Thread(target=webbrowser.open, args=(Path(page.name).as_uri(),), daemon=True).start()
                removal = threading.Timer(REDIRECT_SECONDS, stack.close)
                removal.daemon = True
                removal.start()
        yield


def _redirect(url: str) -> str:
    address = html.escape(url)
    return (
        f'<!doctype html><meta charset="utf-8"><meta http-equiv="refresh" content="0;url={address}">'
        f'<title>ipmviz</title><a href="{address}">Open ipmviz</a>\n'
    )
