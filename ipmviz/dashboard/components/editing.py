"""The bar that acts on the ticked runs: open them elsewhere, label, rename or delete them."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html, set_props

from ipmviz.analysis.learning.som import MOST_RUNS
from ipmviz.dashboard.components import outcome
from ipmviz.dashboard.components.controls import data, field
from ipmviz.dashboard.settings import link
from ipmviz.errors import InputError
from ipmviz.storage.labels import CLASSES
from ipmviz.units import listing, plural, sentences
from ipmviz.workspace.comparing.series import MOST_IN_SERIES
from ipmviz.workspace.library import editing
from ipmviz.workspace.workspace import Workspace

TICKED, LISTED = "ticked", "listed"
FIELDS = ("name", *CLASSES)
MOST_LINKED = 2000
MOST_NAMED = 20


def layout() -> html.Div:
    fields = [
        field(name.capitalize(), dcc.Input(id=f"write-{name}", type="text", list=f"known-{name}", value=""))
        for name in FIELDS
    ]
    buttons = [
        html.Button("Save", id="write-save", className="primary"),
        html.Button("Remove labels", id="write-clear"),
        html.Button("Delete", id="write-ask", className="danger"),
    ]
    rows = [html.Div(id="edit-links", className="row"), html.P(id="edit-names", className="facts")]
    bar = html.Div([*rows, html.Div([*fields, *buttons], className="row fields")], id="edit-bar", hidden=True)
    stores = [dcc.Store(TICKED, data=[]), dcc.Store(LISTED), dcc.Store("edit-offered", data=[""] * len(FIELDS))]
    return html.Div([bar, dcc.ConfirmDialog(id="write-delete"), dcc.Store("edit-doomed"), *stores], className="edit")


def ticked_ids(workspace: Workspace, ticked: Any) -> list[str]:
    library = workspace.library
    return [run_id for run_id in (ticked if isinstance(ticked, list) else []) if library.has(str(run_id))]


def wire(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(ClientsideFunction("ipmviz", "ticksChanged"), Input(TICKED, "data"))
    app.clientside_callback(ClientsideFunction("ipmviz", "listChanged"), Input(LISTED, "data"))
    typed_values = [State(f"write-{name}", "value") for name in FIELDS]

    @app.callback(
        Output("edit-bar", "hidden"),
        Output("edit-links", "children"),
        Output("edit-names", "children"),
        Output("write-name", "disabled"),
        Output("edit-offered", "data"),
        [Output(f"write-{name}", "value") for name in FIELDS],
        [Output(f"write-{name}", "placeholder") for name in FIELDS],
        Input(TICKED, "data"),
        State("edit-offered", "data"),
        typed_values,
        prevent_initial_call=True,
    )
    def show(ticked: Any, offered: Any, *typed: Any) -> list[Any]:
        ids = ticked_ids(workspace, ticked)
        labels = [workspace.library.labels(run_id) for run_id in ids]
        values = [{getattr(one, name) for one in labels} for name in FIELDS]
        shared = [next(iter(own)) if len(own) == 1 else "" for own in values]
        # Labels that were typed outlast a further tick.
        touched = _touched(typed, offered) if ids else {}
        shown = [
            touched.get(name, value) if name in CLASSES else value for name, value in zip(FIELDS, shared, strict=True)
        ]
        hints = ["they differ" if len(own) > 1 else "" for own in values]
        names = ", ".join(editing.names_of(workspace, ids))
        return [not ids, _links(ids), names, len(ids) != 1, shared, *shown, *hints]

    @app.callback(
        Output("write-delete", "displayed"),
        Output("write-delete", "message"),
        Output("edit-doomed", "data"),
        Input("write-ask", "n_clicks"),
        State(TICKED, "data"),
        prevent_initial_call=True,
    )
    def ask(_: int, ticked: Any) -> tuple[bool, str, list[str]]:
        ids = ticked_ids(workspace, ticked)
        names = listing(editing.names_of(workspace, ids), MOST_NAMED)
        return bool(ids), f"Delete {plural(len(ids), 'run')} from the library?\n\n{names}", ids

    @app.callback(Input("write-delete", "submit_n_clicks"), State("edit-doomed", "data"), prevent_initial_call=True)
    def delete(_: int, doomed: Any) -> None:
        _edit(lambda: editing.delete(workspace, ticked_ids(workspace, doomed)))

    @app.callback(
        inputs={
            "presses": [
                *(Input(f"write-{button}", "n_clicks") for button in ("save", "clear")),
                *(Input(f"write-{name}", "n_submit") for name in FIELDS),
            ]
        },
        state={"ticked": State(TICKED, "data"), "typed": typed_values, "offered": State("edit-offered", "data")},
        prevent_initial_call=True,
    )
    def save(presses: Any, ticked: Any, typed: Any, offered: Any) -> None:
        if not ticked:  # a second press, after the first has saved and unticked them
            return
        changes = dict.fromkeys(CLASSES, "") if ctx.triggered_id == "write-clear" else _touched(typed, offered)
        _edit(lambda: _relabel(workspace, ticked_ids(workspace, ticked), changes))


def _edit(work: Any) -> None:
    """A refused edit leaves the ticks and the fields as they are."""
    if outcome.attempt(work):
        set_props(TICKED, {"data": []})


def _touched(typed: Any, offered: Any) -> dict[str, str]:
    """Only these are saved, so that a field that another tab has changed meanwhile stays so."""
    return {name: str(now or "") for name, now, was in zip(FIELDS, typed, offered, strict=True) if (now or "") != was}


def _relabel(workspace: Workspace, ids: list[str], changes: dict[str, str]) -> editing.Edit:
    if not ids:
        raise InputError("The ticked runs are no longer in the library; tick others.")
    if len(ids) > 1:
        changes.pop("name", None)
    if not changes:
        raise InputError("No field was edited; type a label, or use Remove labels to empty those that differ.")
    return editing.relabel(workspace, ids, changes)


def _links(ids: list[str]) -> list[Any]:
    offers = [
        ("Compare", len(ids) == 2, link("compare", **dict(zip("ab", ids, strict=False)))),
        ("Scaling", len(ids) <= MOST_IN_SERIES, link("scaling", id=ids[:MOST_IN_SERIES])),
        ("SOM", len(ids) <= MOST_RUNS, link("som", id=ids[:MOST_RUNS])),
        ("Identify", len(ids) <= MOST_LINKED, link("identify", id=ids[:MOST_LINKED])),
    ]
    links = [html.A(title, href=href, className="button") for title, offered, href in offers if offered]
    hint = html.Span(
        sentences("Tick one more to compare." if len(ids) == 1 else "", "The L key leads here."), className="facts"
    )
    return [html.B(f"{plural(len(ids), 'run')} ticked"), *links, html.Button("Untick", **data(untick="")), hint]
