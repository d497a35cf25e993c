"""The bar that acts on the ticked runs: open them elsewhere, label, rename or delete them."""

from functools import partial
from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, ctx, dcc, html, set_props

from ipmviz.analysis.som import MOST_RUNS
from ipmviz.dashboard import cards
from ipmviz.dashboard.controls import data, field
from ipmviz.dashboard.settings import link
from ipmviz.errors import InputError
from ipmviz.storage.labels import Labels
from ipmviz.units import plural
from ipmviz.workspace.home import Workspace

TICKED, EDITED = "ticked", "edited"
FIELDS = ("name", "code", "dwarf", "input")
MOST_LINKED = 2000
QUESTIONS = {
    "edit-clear": "Remove the code, dwarf and input of {}?",
    "edit-delete": "Delete {} from the library, with their labels and uploaded copies?",
}


def layout(workspace: Workspace) -> html.Div:
    runs = workspace.runs()
    fields = [
        field(name.capitalize(), dcc.Input(id=f"edit-{name}", type="text", list=f"known-{name}", value=""))
        for name in FIELDS
    ]
    known = [
        html.Datalist([html.Option(value=value) for value in runs[name].unique()[:200]], id=f"known-{name}")
        for name in ("code", "dwarf")
    ]
    buttons = [
        html.Button("Save", id="edit-save", className="primary"),
        html.Button("Remove labels", id="edit-clear"),
        html.Button("Delete", id="edit-delete", className="danger"),
    ]
    bar = html.Div(
        [html.Div(id="edit-links", className="row"), html.Div([*fields, *buttons], className="row"), *known],
        id="edit-bar",
        hidden=True,
    )
    dialogs = [dcc.ConfirmDialog(id=f"{action}-confirm") for action in QUESTIONS]
    stores = [dcc.Store(TICKED, data=[]), dcc.Store(EDITED), dcc.Store("edit-offered", data=[""] * len(FIELDS))]
    return html.Div([html.Div(id="edit-message"), bar, *dialogs, *stores], className="edit")


def ticked_ids(workspace: Workspace, ticked: Any) -> list[str]:
    library = workspace.library
    return [run_id for run_id in (ticked if isinstance(ticked, list) else []) if library.has(str(run_id))]


def wire(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(ClientsideFunction("ipmviz", "ticksChanged"), Input(TICKED, "data"))
    typed_values = [State(f"edit-{name}", "value") for name in FIELDS]

    @app.callback(
        Output("edit-bar", "hidden"),
        Output("edit-links", "children"),
        Output("edit-name", "disabled"),
        Output("edit-offered", "data"),
        [Output(f"edit-{name}", "value") for name in FIELDS],
        [Output(f"edit-{name}", "placeholder") for name in FIELDS],
        Input(TICKED, "data"),
        Input(EDITED, "data"),
        State("edit-offered", "data"),
        typed_values,
    )
    def show(ticked: Any, _: Any, offered: Any, *typed: Any) -> list[Any]:
        ids = ticked_ids(workspace, ticked)
        labels = [workspace.library.labels(run_id) for run_id in ids]
        values = [{getattr(one, name) for one in labels} for name in FIELDS]
        shared = [next(iter(found)) if len(found) == 1 else "" for found in values]
        shown = shared
        if ids and ctx.triggered_id == TICKED:  # labels that were typed outlast a further tick
            shown = (
                shared[:1]
                + [new if own == old else own for new, old, own in zip(shared, offered, typed, strict=True)][1:]
            )
            set_props("edit-message", {"children": None})
        hints = ["several" * (len(found) > 1) for found in values]
        return [not ids, _links(ids), len(ids) != 1, shared, *shown, *hints]

    for action, question in QUESTIONS.items():
        app.callback(
            Output(f"{action}-confirm", "displayed"),
            Output(f"{action}-confirm", "message"),
            Input(action, "n_clicks"),
            State(TICKED, "data"),
            prevent_initial_call=True,
        )(partial(_ask, workspace, question))

    @app.callback(
        Output("edit-message", "children"),
        inputs={
            "presses": [
                Input("edit-save", "n_clicks"),
                *(Input(f"edit-{name}", "n_submit") for name in FIELDS),
                *(Input(f"{action}-confirm", "submit_n_clicks") for action in QUESTIONS),
            ]
        },
        state={"ticked": State(TICKED, "data"), "typed": typed_values},
        prevent_initial_call=True,
    )
    def edit(presses: Any, ticked: Any, typed: Any) -> Any:
        set_props(EDITED, {"data": presses})
        return _edit(workspace, str(ctx.triggered_id), ticked_ids(workspace, ticked), typed)


def _ask(workspace: Workspace, question: str, _: int, ticked: Any) -> tuple[bool, str]:
    return True, question.format(plural(len(ticked_ids(workspace, ticked)), "run")) + " This cannot be undone."


@cards.explaining
def _edit(workspace: Workspace, pressed: str, ids: list[str], typed: list[Any]) -> html.P:
    runs = plural(len(ids), "run")
    if pressed == "edit-delete-confirm":
        for run_id in ids:
            workspace.library.delete(run_id)
        set_props(TICKED, {"data": []})
        return cards.notice(f"Deleted {runs}.")
    removing = pressed == "edit-clear-confirm"
    changes = dict.fromkeys(FIELDS[1:], "") if removing else _changes(typed, len(ids))
    for run_id in ids:
        workspace.library.relabel(run_id, changes)
    return cards.notice(f"{'Removed' if removing else 'Saved'} the labels of {runs}.")


def _changes(typed: list[Any], runs: int) -> dict[str, str]:
    """With several runs ticked, an empty field leaves each run's own value."""
    changes = {name: str(value or "") for name, value in zip(FIELDS, typed, strict=True)}
    if runs > 1:
        changes = {name: value for name, value in changes.items() if value.strip() and name != "name"}
    if not changes:
        raise InputError("All fields are empty; type a code, a dwarf or an input.")
    Labels("any").changed(changes)
    return changes


def _links(ids: list[str]) -> list[Any]:
    offers = [
        ("Compare", len(ids) == 2, link("compare", **dict(zip("ab", ids, strict=False)))),
        ("SOM", len(ids) <= MOST_RUNS, link("som", id=ids[:MOST_RUNS])),
        ("Identify", len(ids) <= MOST_LINKED, link("identify", id=ids[:MOST_LINKED])),
    ]
    links = [html.A(title, href=href, className="button") for title, offered, href in offers if offered]
    hint = [html.Span("Tick one more to compare.", className="facts")] * (len(ids) == 1)
    return [html.B(f"{plural(len(ids), 'run')} ticked"), *links, html.Button("Untick", **data(untick="")), *hint]
