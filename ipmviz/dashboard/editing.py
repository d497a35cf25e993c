"""The bar that acts on the ticked runs: open them elsewhere, label, rename or delete them."""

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
    return html.Div(
        [bar, dcc.ConfirmDialog(id="edit-confirm"), dcc.Store(TICKED, data=[]), dcc.Store(EDITED)], className="edit"
    )


def ticked_ids(workspace: Workspace, ticked: Any) -> list[str]:
    library = workspace.library
    return [run_id for run_id in (ticked if isinstance(ticked, list) else []) if library.has(str(run_id))]


def wire(app: Dash, workspace: Workspace) -> None:
    app.clientside_callback(ClientsideFunction("ipmviz", "ticksChanged"), Input(TICKED, "data"))

    @app.callback(
        Output("edit-bar", "hidden"),
        Output("edit-links", "children"),
        Output("edit-name", "disabled"),
        [Output(f"edit-{name}", "value") for name in FIELDS],
        [Output(f"edit-{name}", "placeholder") for name in FIELDS],
        Input(TICKED, "data"),
        Input(EDITED, "data"),
    )
    def show(ticked: Any, _: Any) -> list[Any]:
        ids = ticked_ids(workspace, ticked)
        labels = [workspace.library.labels(run_id) for run_id in ids]
        values = [{getattr(one, name) for one in labels} for name in FIELDS]
        shared = [next(iter(found)) if len(found) == 1 else "" for found in values]
        return [not ids, _links(ids), len(ids) != 1, *shared, *("several" * (len(found) > 1) for found in values)]

    @app.callback(
        Output("edit-confirm", "displayed"),
        Output("edit-confirm", "message"),
        Input("edit-delete", "n_clicks"),
        State(TICKED, "data"),
        prevent_initial_call=True,
    )
    def ask(_: int, ticked: Any) -> tuple[bool, str]:
        runs = plural(len(ticked_ids(workspace, ticked)), "run")
        return (True, f"Delete {runs} from the library, with their labels and uploaded copies? This cannot be undone.")

    @app.callback(
        Output("edit-message", "children"),
        Input("edit-save", "n_clicks"),
        Input("edit-clear", "n_clicks"),
        Input("edit-confirm", "submit_n_clicks"),
        State(TICKED, "data"),
        [State(f"edit-{name}", "value") for name in FIELDS],
        prevent_initial_call=True,
    )
    @cards.explaining
    def edit(saved: Any, cleared: Any, deleted: Any, ticked: Any, *typed: Any) -> html.P:
        ids = ticked_ids(workspace, ticked)
        try:
            if ctx.triggered_id == "edit-confirm":
                for run_id in ids:
                    workspace.library.delete(run_id)
                set_props(TICKED, {"data": []})
                return cards.notice(f"Deleted {plural(len(ids), 'run')}.")
            changes = dict.fromkeys(FIELDS[1:], "") if ctx.triggered_id == "edit-clear" else _changes(typed, len(ids))
            for run_id in ids:
                workspace.library.relabel(run_id, changes)
            return cards.notice(f"Saved the labels of {plural(len(ids), 'run')}.")
        finally:
            set_props(EDITED, {"data": [saved, cleared, deleted]})


def _changes(typed: tuple[Any, ...], runs: int) -> dict[str, str]:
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
