"""The library's recent changes, which open from the top bar of every page, each with its Undo."""

from datetime import datetime
from typing import Any

from dash import Dash, Input, Output, dcc, html, no_update

from ipmviz.dashboard.components import cards, outcome
from ipmviz.dashboard.components.controls import Watcher, data
from ipmviz.dashboard.settings import Settings
from ipmviz.errors import RECOVERABLE, explain
from ipmviz.storage.history import MOST_KEPT, Change
from ipmviz.storage.library import Library
from ipmviz.views.library import history as words
from ipmviz.workspace.library import undoing
from ipmviz.workspace.workspace import Workspace

WATCHER = Watcher("history", only="none", follows="library")
_CAPTION = f"The library keeps its last {MOST_KEPT} changes, and a deleted run for two days."


def button() -> html.Button:
    """assets/writes.js opens and closes the list."""
    aria: dict[str, Any] = {"aria-controls": "history", "aria-expanded": "false"}
    return html.Button("History", id="history-toggle", title="Recent changes to the library", **aria)


def layout() -> html.Section:
    header = html.Header([html.H2("Recent changes"), html.Button("Close", id="history-close", className="small")])
    parts = [header, html.Div(id="history-list"), html.P(_CAPTION, className="caption")]
    stores = [dcc.Store("write-undo"), WATCHER.layout(Settings(""))]
    return html.Section([*parts, *stores], id="history", className="panel", hidden=True)


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("history-list", "children"), WATCHER.input, Input("history", "hidden"), prevent_initial_call=True
    )
    @cards.explaining
    def show(_: Any, hidden: Any) -> Any:
        if hidden:
            return no_update
        library = workspace.library
        items = [_item(library, change) for change in undoing.recent(workspace)]
        return html.Ol(items) if items else html.P("Nothing has been labelled or deleted yet.", className="empty")

    @app.callback(Input("write-undo", "data"), prevent_initial_call=True)
    def undo(pressed: Any) -> None:
        try:
            with outcome.EDITING:
                result = undoing.undo(workspace, str(pressed.get("value")))
        except RECOVERABLE as error:
            outcome.tell(explain(error), failed=True)
        else:
            outcome.tell(words.undoing_sentence(result), failed=not result.whole)


def _item(library: Library, change: Change) -> html.Li:
    sentence = words.change_sentence(change)
    aria: dict[str, Any] = {"aria-description": sentence}
    action: Any = html.Button("Undo", value=change.id, className="small", **aria, **data(write="undo"))
    if change.undone or undoing.has_expired(library, change):
        action = html.Span("Undone" if change.undone else "No longer kept", className="chip")
    when = f"{datetime.fromtimestamp(change.made).astimezone():%d %b %H:%M %Z}"
    text = html.Div([html.P(sentence), html.P(f"{when}. {words.earlier_labels(change)}", className="caption")])
    return html.Li([text, action], className="undone" if change.undone else "", key=change.id)
