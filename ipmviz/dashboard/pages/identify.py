"""Identify: which code a run was, and whether it is none of the authorised ones."""

from typing import Any

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, html, no_update, set_props

from ipmviz.classify.calibration import FALSE_ALARMS, MOST_FALSE_ALARMS
from ipmviz.classify.methods import IDENTIFYING_METHOD, TITLES
from ipmviz.dashboard import cards, controls, defaults, dropzone
from ipmviz.dashboard.controls import Watcher
from ipmviz.dashboard.jobs import Job
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import MENDABLE, InputError
from ipmviz.parallel import Pool
from ipmviz.storage.labels import tidy
from ipmviz.units import percent
from ipmviz.views import identification as views
from ipmviz.workspace import identifying, selection
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.identifying import DECLINED, UNKNOWN, Identification, IdentifySettings, Verdict

METHOD_TITLES = {name: TITLES[name] for name in (IDENTIFYING_METHOD, *TITLES)}  # the default first
MOST_UNLABELLED = 200


def _identify(workspace: Workspace, query: Any, pool: Pool) -> None:
    identifying.identify_in_library(workspace, *_chosen(workspace, Settings(query)), pool)


JOB = Job("identify", _identify)
UPLOAD = dropzone.Dropzone("identify-upload", labelled=False)
FOR_VERDICTS = Watcher("identify-verdicts", ignored="show")
FOR_EVIDENCE = Watcher("identify-evidence")
LABELLED, DROPPED = "identify-labelled", "identify-dropped"


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    runs = workspace.runs()
    unlabelled = defaults.worth_seeing(runs[runs["code"] == ""])["id"].head(MOST_UNLABELLED).tolist()
    settings.pin("id", unlabelled or [settings.text("id") or defaults.first_run(runs)])
    codes = sorted(selection.from_library(workspace).runs["code"].unique())
    sidebar = [
        UPLOAD.layout(),
        html.Div(_run_picker(workspace, settings), id="identify-picker"),
        controls.menu(settings, "reference", "Reference runs", selection.COLLECTIONS),
        controls.several(settings, "code", "Reference codes", codes),
        controls.several(settings, "authorised", "Authorised codes", codes),
        controls.typed(settings, "alarms", "False alarms (%)", f"{FALSE_ALARMS * 100:g}"),
        controls.menu(settings, "method", "Method", METHOD_TITLES),
    ]
    content = [
        UPLOAD.job.layout(),
        html.Div(id="identify-added"),
        JOB.layout(),
        html.Div(id="identify-saved"),
        html.Div(id="identify-verdicts"),
    ]
    stores = [dcc.Store(LABELLED), dcc.Store(DROPPED), FOR_VERDICTS.layout(settings), FOR_EVIDENCE.layout(settings)]
    return cards.page(sidebar, [*content, *stores])


def wire(app: Dash, workspace: Workspace) -> None:
    JOB.wire(app)
    UPLOAD.job.wire(app)
    app.clientside_callback(ClientsideFunction("ipmviz", "change"), Input(DROPPED, "data"), prevent_initial_call=True)

    @app.callback(Output("identify-added", "children"), UPLOAD.job.ended, prevent_initial_call=True)
    @cards.explaining
    def take_dropped(ended: Any) -> html.Details | None:
        report = UPLOAD.report(workspace, ended)
        if ids := [outcome.id for outcome in report.outcomes if outcome.id]:
            set_props("identify-picker", {"children": _run_picker(workspace, Settings(link("", id=ids)))})
            set_props(DROPPED, {"data": {"id": ids, "show": None}})
        return dropzone.results(report) if len(ids) < len(report.outcomes) or not ids else None

    @app.callback(Output("identify-verdicts", "children"), FOR_VERDICTS.input, JOB.ended, Input(LABELLED, "data"))
    @cards.explaining
    def show(query: Any, ended: Any, _: Any) -> list[Any]:
        settings = Settings(query)
        found = JOB.result(
            workspace, identifying.identification_key(workspace, *_chosen(workspace, settings)), settings.query, ended
        )
        if found is None:
            return []
        table = [cards.card(views.verdicts_panel(found), rows=7, click="verdict")] * (len(found.verdicts) > 1)
        return [
            *table,
            html.Div(id="identify-evidence"),
            *map(cards.notice, found.notes),
            cards.panels(views.threshold_panels(found)),
        ]

    @app.callback(Output("identify-evidence", "children"), FOR_EVIDENCE.input)
    def show_evidence(query: Any) -> html.Section | None:
        settings = Settings(query)
        try:
            found = workspace.cache.get(identifying.identification_key(workspace, *_chosen(workspace, settings)))
        except MENDABLE:  # the verdicts' own callback says what is wrong
            return None
        return found and _evidence(workspace, found, settings.text("show"))

    @app.callback(
        Output("identify-saved", "children"),
        Input("identify-confirm", "n_clicks", allow_optional=True),
        State("identify-code", "value", allow_optional=True),
        State("identify-confirm", "value", allow_optional=True),
        prevent_initial_call=True,
    )
    @cards.explaining
    def confirm(clicks: Any, code: Any, run_id: Any) -> Any:
        if not clicks:
            return no_update
        if not (code := tidy("code", str(code or ""))):
            raise InputError("The code is empty; type the name of the program that ran.")
        library = workspace.library
        if library.labels(str(run_id)).code != code:  # a dwarf of the old code would be wrong now
            library.relabel(run_id, {"code": code, "dwarf": selection.dwarfs_by_code(workspace.runs()).get(code, "")})
        set_props(LABELLED, {"data": [run_id, code]})
        return cards.notice(
            f"{library.labels(run_id).name} is labelled {code}, and now counts as a reference for other runs."
        )


def _run_picker(workspace: Workspace, settings: Settings) -> html.Div:
    return controls.several(
        settings, "id", "Runs to identify", controls.run_options(workspace.runs()), none="choose runs", clears="show"
    )


def _chosen(workspace: Workspace, settings: Settings) -> tuple[tuple[str, ...], selection.Selection, IdentifySettings]:
    if not settings.many("id"):
        raise InputError("No run is chosen; pick some, or drop logs here.")
    rate = settings.number("alarms", FALSE_ALARMS * 100, 0, MOST_FALSE_ALARMS * 100) / 100
    reference = selection.from_library(
        workspace, settings.choice("reference", selection.COLLECTIONS), settings.many("code")
    )
    return (
        settings.many("id"),
        reference,
        IdentifySettings(settings.choice("method", METHOD_TITLES), rate, settings.many("authorised")),
    )


def _evidence(workspace: Workspace, found: Identification, run_id: str) -> html.Section:
    one = next((one for one in found.verdicts if one.id == run_id), found.verdicts[0])
    name = html.A(one.file, href=link("run", id=one.id))
    header = html.Header(
        [html.H1(name), html.Span(one.verdict, className=f"verdict {one.verdict.replace(' ', '-')}")],
        className="heading",
    )
    if one.verdict == DECLINED:
        return html.Section([header, html.P(one.reason, className="empty")], className="panel evidence")
    runs = workspace.listing(workspace.library)
    rows = {
        row["id"]: row
        for row in runs[runs["id"].isin([one.id, *(other["id"] for other in one.similar)])].to_dict("records")
    }
    pictures = [cards.run_card(rows[one.id], "this run")] + [
        cards.run_card(
            rows[other["id"]],
            f"{percent(other['similarity'])} alike · {other['code']}",
            cards.compare_link(one.id, other["id"]),
        )
        for other in one.similar
    ]
    words = [
        html.Div([html.H2(title), html.Ul([html.Li(line) for line in lines or ["Nothing of note."]])])
        for title, lines in (("Agrees", one.agrees), ("Differs", one.differs))
    ]
    label = rows[one.id]["code"]
    confirm = [
        controls.field(
            f"Labelled {label}" if label else "Label it as",
            dcc.Input(
                label or ("" if one.verdict == UNKNOWN else one.code),
                id="identify-code",
                type="text",
                placeholder="code",
            ),
        ),
        html.Button("Confirm label", id="identify-confirm", value=one.id, className="primary"),
    ]
    body = [
        html.P(_sentence(one, found.threshold), className="finding"),
        *cards.warnings(one.warnings),
        html.Div([html.Div(pictures, className="gallery"), html.Div(confirm, className="stack")], className="likeness"),
        html.Div(words, className="words"),
    ]
    return html.Section([header, *body], className="panel evidence")


def _sentence(one: Verdict, threshold: float) -> list[Any]:
    assert one.confidence is not None
    opening, ending = "This is ", f", with {percent(one.confidence)} confidence."
    if one.verdict == UNKNOWN:
        opening = "Too unlike the known codes. The nearest is "
        ending = f"; the chance that it is that code after all is {percent(one.confidence)}."
    others = ", ".join(f"{other['code']} {other['score']:.2f}" for other in one.runners_up) or "none"
    detail = f" Likeness {one.score:.2f}, where under {threshold:.2f} is unknown. Runners-up: {others}."
    return [
        opening,
        html.B(one.code),
        f" ({one.dwarf})" * bool(one.dwarf),
        ending,
        html.Span(detail, className="facts"),
    ]
