"""The line that says what an edit did, with its Undo.

The id of a control that changes the library starts with `write-`. assets/connection.js tells the user when such a
change did not reach the server, and assets/writes.js drops the second click of a double click.
"""

import threading
from collections.abc import Callable

from dash import html, set_props

from ipmviz.dashboard.components.controls import data
from ipmviz.errors import RECOVERABLE, explain
from ipmviz.views.library.history import edit_sentence
from ipmviz.workspace.library.editing import Edit

# Two requests for one change take turns, so that the second finds the first in the history.
EDITING = threading.Lock()


def layout() -> html.Div:
    parts = [
        html.Span(id="outcome-text"),
        html.Button("Undo", id="outcome-undo", **data(write="undo")),
        html.Button("Close", **data(close="outcome")),
    ]
    return html.Div(parts, id="outcome", hidden=True, role="status")


def tell(text: str, *, failed: bool = False, change_id: str = "") -> None:
    set_props("outcome", {"hidden": False, "className": "failed" if failed else ""})
    set_props("outcome-text", {"children": text})
    set_props("outcome-undo", {"hidden": not change_id, "value": change_id})


def attempt(work: Callable[[], Edit]) -> bool:
    """Makes an edit and says what came of it. Returns whether all of it was done."""
    try:
        with EDITING:
            edit = work()
    except RECOVERABLE as error:
        tell(f"Nothing was changed. {explain(error)}", failed=True)
        return False
    tell(edit_sentence(edit), failed=bool(edit.problem), change_id=edit.change.id if edit.change else "")
    return not edit.problem
