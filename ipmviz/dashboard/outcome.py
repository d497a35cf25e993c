"""The line that says what an edit did, with its Undo.

The id of a control that changes the library starts with `write-`. assets/connection.js tells the user when such a
change did not reach the server.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

from dash import Dash, Input, State, dcc, html, set_props

from ipmviz.dashboard.controls import data
from ipmviz.errors import MENDABLE, explain
from ipmviz.units import plural
from ipmviz.views.adding import edit_sentence
from ipmviz.workspace import editing
from ipmviz.workspace.workspace import Workspace


def layout() -> html.Div:
    parts = [
        html.Span(id="outcome-text"),
        html.Button("Undo", id="write-undo"),
        html.Button("Close", **data(close="outcome")),
        dcc.Store("outcome-edit"),
    ]
    return html.Div(parts, id="outcome", hidden=True, role="status")


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Input("write-undo", "n_clicks"), State("outcome-edit", "data"), prevent_initial_call=True)
    def undo(_: int, edit: Any) -> None:
        try:
            left = editing.undo(workspace, editing.Edit(**edit))
        except MENDABLE as error:
            tell(explain(error), failed=True)
        else:
            tell(f"Undone, except on {plural(left, 'run')} that changed again since." if left else "Undone.")


def tell(text: str, *, failed: bool = False, edit: editing.Edit | None = None) -> None:
    set_props("outcome", {"hidden": False, "className": "failed" if failed else ""})
    set_props("outcome-text", {"children": text})
    set_props("write-undo", {"hidden": edit is None})
    set_props("outcome-edit", {"data": edit and dataclasses.asdict(edit)})


def attempt(work: Callable[[], editing.Edit]) -> bool:
    """Makes an edit and says what came of it. Returns whether all of it was done."""
    try:
        edit = work()
    except MENDABLE as error:
        tell(f"Nothing was changed. {explain(error)}", failed=True)
        return False
    tell(edit_sentence(edit), failed=bool(edit.problem), edit=edit if edit.names else None)
    return not edit.problem
