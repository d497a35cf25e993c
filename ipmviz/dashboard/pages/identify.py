"""Identify: which code a run was, and whether it is none of the authorised ones."""

from typing import Any

from dash import Dash, Input, Output, State, ctx, dcc, html, no_update, set_props

from ipmviz.classify.identification.calibration import FALSE_ALARMS, MOST_FALSE_ALARMS
from ipmviz.classify.identification.reference import Judgement, Verdict
from ipmviz.classify.methods.table import IDENTIFYING_METHOD, TITLES
from ipmviz.dashboard import defaults
from ipmviz.dashboard.components import cards, controls, dropzone, evidence, glossary, jobs, offers, outcome
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings
from ipmviz.errors import RECOVERABLE, InputError
from ipmviz.storage.labels import MINE
from ipmviz.units import plural
from ipmviz.views.classifying import identification as views
from ipmviz.views.classifying.thresholds import threshold_panels
from ipmviz.workspace.classifying import identifying, selection
from ipmviz.workspace.classifying.identifying import Answer, Identification
from ipmviz.workspace.library import editing
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace

TITLE = "Identify"
METHOD_TITLES = {name: TITLES[name] for name in (IDENTIFYING_METHOD, *TITLES)}  # the default first
MOST_UNLABELLED = 200
FOR_VERDICTS = Watcher("identify-verdicts", ignored="show", follows="jobs library")
FOR_EVIDENCE = Watcher("identify-evidence", only="show", follows="library")
FOR_LIST = Watcher("identify-list", only="none", follows="library")
VERDICTS = cards.LiveTable("identify-table", rows=7, click="verdict")
# The result on screen, and the settings that it answers.
SHOWN = "identify-shown"
# The code that the page put into the label field. Anything else there is the user's.
SUGGESTED = "identify-suggested"


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    _pin_runs(workspace, settings)
    sidebar = [
        dropzone.layout(),
        controls.several_of(
            workspace, settings, "id", "Runs to identify", "runs", none="choose runs", clears="show upload"
        ),
        controls.menu(settings, "reference", "Reference runs", selection.COLLECTIONS),
        controls.several_of(workspace, settings, "code", "Reference codes", "codes"),
        *_authorised(workspace, settings),
        controls.typed(settings, "alarms", "Share of false alarms", f"{FALSE_ALARMS:.1%}"),
        controls.menu(settings, "method", "Method", METHOD_TITLES),
        glossary.words("code", "reference", "fingerprint", "dwarf"),
    ]
    code = dcc.Input("", id="write-confirmed-code", type="text", placeholder="code", list="known-code")
    form = [
        controls.field("Label with the code", code),
        html.P(id="identify-label", className="caption"),
        html.Button("Confirm label", id="write-confirm", className="primary"),
        html.Div(dcc.Checklist(id=evidence.FAMILY), id="identify-family", hidden=True),
        html.Button("Label the ticked runs", id="write-confirm-family", hidden=True),
    ]
    judged = [html.Div(id="identify-evidence"), html.Div(form, id="identify-form", className="stack", hidden=True)]
    result = [html.Div(id="identify-verdicts"), html.Div(judged, className="judged"), html.Div(id="identify-below")]
    content = [
        html.Div(id="identify-state"),
        html.Div(result, id="identify-result"),
        *map(dcc.Store, (SHOWN, SUGGESTED)),
    ]
    return cards.page(sidebar, [*content, FOR_VERDICTS.layout(settings), FOR_EVIDENCE.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(
        Output("identify-state", "children"),
        Output("identify-result", "className"),
        Output("identify-verdicts", "children"),
        Output("identify-below", "children"),
        Output(SHOWN, "data"),
        FOR_VERDICTS.input,
        State(SHOWN, "data"),
        VERDICTS.on_screen,
    )
    def show(query: Any, shown: Any, on_screen: Any) -> tuple[Any, ...]:
        settings = Settings(query)
        settings.drop("show")
        try:
            request = _request(workspace, settings)
            title = f"Identifying {plural(len(settings.many('id')), 'run')}"
            result = jobs.answer(workspace, request, title, f"identify?{settings.query}")
        except RECOVERABLE as error:
            return cards.problem(error), "", None, None, None
        if result is None:
            # While only the library has changed, the user can go on working through the old verdicts.
            earlier = shown and shown["query"] == settings.query and identifying.reopen(workspace, shown["token"])
            if not earlier:
                return cards.working("The runs are being identified."), "", None, None, None
            return None, "outdated", _table(workspace, earlier, on_screen), no_update, no_update
        now = {"query": settings.query, "token": request.token}
        if now == shown:
            return None, "", _table(workspace, result, on_screen), no_update, no_update
        below = [*map(cards.notice, views.notes(result)), cards.panels(threshold_panels(result))]
        return None, "", _table(workspace, result, on_screen), below, now

    @app.callback(
        Output("identify-evidence", "children"),
        Output("identify-form", "hidden"),
        Output("write-confirmed-code", "value"),
        Output("write-confirm", "value"),
        Output(SUGGESTED, "data"),
        FOR_EVIDENCE.input,
        Input(SHOWN, "data"),
        State("write-confirm", "value"),
        State("write-confirmed-code", "value"),
        State(SUGGESTED, "data"),
        prevent_initial_call=True,
    )
    def show_evidence(query: Any, shown: Any, in_form: Any, typed: Any, suggested: Any) -> tuple[Any, ...]:
        if not (result := shown and identifying.reopen(workspace, shown["token"])):
            return None, True, "", "", ""
        wanted = Settings(query).text("show")
        answer = next((one for one in result.answers if one.id == wanted), result.answers[0])
        card, present = evidence.card(workspace, result, answer), workspace.library.has(answer.id)
        _offer_family(workspace, answer, result.taken_for_the_same(answer))
        label = workspace.library.labels(answer.id).code if present else ""
        set_props("identify-label", {"children": f"Its label is now {label}." if label else ""})
        suggestion = label or _known_code(answer)
        if answer.id == in_form and (suggestion == suggested or (typed or "") != suggested):
            return card, not present, no_update, no_update, suggestion
        if in_form and answer.id != in_form:
            set_props("outcome", {"hidden": True})
        return card, not present, suggestion, answer.id, suggestion

    @app.callback(
        Input("write-confirm", "n_clicks"),
        Input("write-confirmed-code", "n_submit"),
        State("write-confirmed-code", "value"),
        State("write-confirm", "value"),
        prevent_initial_call=True,
    )
    def confirm(clicks: Any, submits: Any, code: Any, run_id: Any) -> None:
        outcome.attempt(lambda: editing.confirm_code(workspace, [str(run_id)], str(code or "")))

    @app.callback(
        Input("write-confirm-family", "n_clicks"),
        State("write-confirmed-code", "value"),
        State(evidence.FAMILY, "value"),
        prevent_initial_call=True,
    )
    def confirm_family(clicks: Any, code: Any, ids: Any) -> None:
        outcome.attempt(lambda: editing.name_family(workspace, [*map(str, ids or [])], str(code or "")))

    @app.callback(
        Output("write-authorised", "options"),
        Output("write-authorised", "value"),
        Output("identify-listed", "data"),
        FOR_LIST.input,
        Input("write-authorised", "value"),
        State("identify-listed", "data"),
        prevent_initial_call=True,
    )
    def keep_list(_: Any, chosen: Any, before: Any) -> tuple[list[Any], list[str], list[str]]:
        """Only the user's own change is written, so that one made in another tab survives."""
        if "write-authorised" in ctx.triggered_prop_ids.values():
            now, was = set(map(str, chosen or [])), set(map(str, before))
            if now != was:
                outcome.attempt(lambda: editing.authorise(workspace, sorted(now - was), sorted(was - now)))
        codes = list(workspace.library.authorised())
        return controls.listed(offers.all_codes(workspace, codes)), codes, codes


def _pin_runs(workspace: Workspace, settings: Settings) -> None:
    """Those of an upload, or else the user's unlabelled ones. No other run stands in for an upload that failed."""
    if upload := settings.text("upload"):
        settings.drop("upload")
        settings.pin("id", dropzone.added_ids(workspace, upload))
        if not settings.many("id"):
            settings.pin("upload", ["failed"])
    elif not settings.many("id"):
        runs = workspace.runs()
        unlabelled = defaults.worth_seeing(runs[(runs["code"] == "") & (runs["collection"] == MINE)])
        settings.pin("id", unlabelled["id"].head(MOST_UNLABELLED).tolist() or [defaults.first_run(runs)])


def _authorised(workspace: Workspace, settings: Settings) -> list[Any]:
    if settings.many("authorised"):
        return [
            controls.several_of(
                workspace,
                settings,
                "authorised",
                "Authorised codes, for this link only",
                "codes",
                none="the library's list",
            ),
            controls.action("Use the library's list", reloads=True, authorised=""),
        ]
    codes = list(workspace.library.authorised())
    options = controls.listed(offers.all_codes(workspace, codes))
    menu = dcc.Dropdown(options, codes, multi=True, placeholder="no list", id="write-authorised")
    field = controls.field("Authorised codes, kept in the library", menu, "authorised")
    return [field, html.Div([dcc.Store("identify-listed", data=codes), FOR_LIST.layout(settings)], hidden=True)]


def _request(workspace: Workspace, settings: Settings) -> Request[Identification]:
    if settings.text("upload"):
        raise InputError("The upload brought no run, so there is no verdict; drop other logs, or pick some runs.")
    if not settings.many("id"):
        raise InputError("No run is chosen; pick some, or drop logs here.")
    rate = settings.percentage("alarms", "share of false alarms", FALSE_ALARMS, MOST_FALSE_ALARMS)
    reference = selection.from_library(
        workspace, settings.choice("reference", selection.COLLECTIONS), settings.many("code")
    )
    policy = identifying.policy_for(reference, rate, settings.many("authorised"))
    return identifying.in_library(settings.many("id"), reference, settings.choice("method", METHOD_TITLES), policy)


def _table(workspace: Workspace, result: Identification, on_screen: Any) -> Any:
    if len(result.answers) == 1:
        return None
    runs = workspace.listing(workspace.library)
    runs = runs[runs["id"].isin([answer.id for answer in result.answers])]
    panel = views.verdicts_panel(result, dict(zip(runs["id"].tolist(), runs["code"].tolist(), strict=True)))
    selection = {"rowSelection": {"mode": "singleRow", "checkboxes": False}}
    return VERDICTS.show(panel, on_screen, dashGridOptions=selection)


def _offer_family(workspace: Workspace, answer: Answer, family: list[Answer]) -> None:
    unlabelled = set(editing.unlabelled(workspace, [member.id for member in family]))
    members = [member for member in family if member.id in unlabelled]
    for name in ("identify-family", "write-confirm-family"):
        set_props(name, {"hidden": len(members) < 2})
    if len(members) > 1:
        ticked = members
        if answer.verdict is not Verdict.UNKNOWN:
            ticked = [one for one in members if one is answer or answer.executable == one.executable != ""]
        set_props("identify-family", {"children": evidence.family_choice(members, ticked)})


def _known_code(answer: Answer) -> str:
    judgement = answer.outcome
    return judgement.code if isinstance(judgement, Judgement) and judgement.verdict is not Verdict.UNKNOWN else ""
