"""Classifiers: cross-validate methods on the labelled runs, on demand."""

from datetime import datetime
from typing import Any

from dash import Dash, Input, Output, ctx, html

from ipmviz.classify.evaluation.results import FOLDS, PROTOCOLS, TARGETS, Evaluation, EvaluationSettings
from ipmviz.classify.methods.table import DEFAULT_METHODS, METHODS, TITLES
from ipmviz.dashboard.components import cards, controls, glossary
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import RECOVERABLE, InputError
from ipmviz.figures.library import runs_by_code_figure
from ipmviz.storage.evaluations import Earlier
from ipmviz.units import listing, plural
from ipmviz.views.classifying import evaluation as views
from ipmviz.views.panels import Panel
from ipmviz.workspace.classifying import evaluating, selection
from ipmviz.workspace.jobs import Job, jobs_in
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace

TITLE = "Classifiers"
STALE = "result cell show"
CELLS = ("counts", "shares")
FOR_RESULT = Watcher("classifiers-result", ignored="cell", follows="jobs library")
FOR_CELL = Watcher("classifiers-cell", ignored="cells")
FOR_HISTORY = Watcher("classifiers-history", only="none", follows="jobs")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    settings.pin("method", DEFAULT_METHODS)
    sidebar = [
        controls.ticks("method", "Methods", TITLES, settings.many("method"), clears=STALE),
        controls.menu(settings, "runs", "Runs", selection.COLLECTIONS, clears=STALE),
        controls.several_of(workspace, settings, "code", "Codes", "codes", clears=STALE),
        controls.choice(settings, "protocol", "Protocol", PROTOCOLS.keys(), clears=STALE),
        controls.choice(settings, "target", "What to predict", TARGETS, clears=STALE),
        controls.side_by_side(
            controls.choice(settings, "folds", "Folds", map(str, FOLDS), clears=STALE),
            controls.typed(settings, "seed", "Seed", 0, clears=STALE),
        ),
        controls.ticks(
            "decompose", "Also give", {"yes": "bias and variance"}, settings.many("decompose"), clears=STALE
        ),
        html.Button("Evaluate", id="classifiers-start", className="primary", **controls.data(set="result=")),
        html.Div(id="classifiers-history"),
        glossary.words("code", "input", "dwarf", "entry"),
    ]
    watchers = [watcher.layout(settings) for watcher in (FOR_RESULT, FOR_CELL, FOR_HISTORY)]
    return cards.page(sidebar, [html.Div(id="classifiers-result"), *watchers])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("classifiers-result", "children"), FOR_RESULT.input, Input("classifiers-start", "n_clicks"))
    @cards.explaining
    def show(query: Any, _: Any) -> list[Any]:
        settings = Settings(query)
        request, asked = _request(workspace, settings), "classifiers-start" in ctx.triggered_prop_ids.values()
        token = request.token if asked else _token(workspace, request, settings)
        if evaluation := evaluating.reopen(workspace, token):
            return _results(evaluation, settings, "" if token == request.token else _outdated(workspace, token))
        chosen, wanted = request.arguments
        if chosen.runs.empty:
            raise InputError(
                "None of these runs has a code label yet; label some in the Library, or show the samples there."
            )
        if asked:
            settings.drop("result")
            title = f"Evaluation of {listing(wanted.methods)}"
            return _before(chosen, wanted, jobs_in(workspace).start(request, title, f"classifiers?{settings.query}"))
        return _before(chosen, wanted, _latest_job(workspace, request))

    @app.callback(Output("classifiers-cell", "children"), FOR_CELL.input)
    def show_cell(query: Any) -> Any:
        settings = Settings(query)
        try:
            request = _request(workspace, settings)
        except RECOVERABLE:  # the result's own callback says what is wrong
            return None
        evaluation = evaluating.reopen(workspace, _token(workspace, request, settings))
        return evaluation and _cell(evaluation, settings)

    @app.callback(Output("classifiers-history", "children"), FOR_HISTORY.input)
    def list_earlier(_: Any) -> html.Details | None:
        items = [html.Li(_link(earlier)) for earlier in evaluating.history(workspace)]
        items += [
            html.Li(f"The file {path.name} in the library's evaluations is damaged; restore it or delete it.")
            for path in evaluating.damaged(workspace)
        ]
        return (
            html.Details([html.Summary("Earlier evaluations"), html.Ul(items)], className="earlier") if items else None
        )


def _request(workspace: Workspace, settings: Settings) -> Request[Evaluation]:
    wanted = EvaluationSettings(
        tuple(method for method in METHODS if method in settings.many("method")),
        settings.choice("protocol", PROTOCOLS),
        settings.choice("target", TARGETS),
        int(settings.choice("folds", [*map(str, FOLDS)])),
        settings.whole("seed", "seed", 0, 0, 2**32 - 1),
        bool(settings.many("decompose")),
    )
    chosen = selection.from_library(workspace, settings.choice("runs", selection.COLLECTIONS), settings.many("code"))
    return Request(evaluating.evaluate, (chosen, wanted))


def _latest_job(workspace: Workspace, request: Request[Evaluation]) -> Job | None:
    """With the same settings, whatever has become of the runs and their labels since it started."""

    def asks(one: Request) -> tuple:
        chosen, wanted = one.arguments
        return chosen.collection, chosen.codes, wanted

    jobs = [job for job in jobs_in(workspace).listed() if job.request.function is request.function]
    return next((job for job in reversed(jobs) if asks(job.request) == asks(request)), None)


def _token(workspace: Workspace, request: Request[Evaluation], settings: Settings) -> str:
    """Of the result that the URL names, or of today's labels, or else of the latest with these settings."""
    if named := settings.text("result"):
        return named
    if evaluating.reopen(workspace, request.token):
        return request.token
    if job := _latest_job(workspace, request):
        return job.request.token
    chosen, wanted = request.arguments
    asked = chosen.collection, chosen.codes, wanted
    earlier = (one.token for one in evaluating.history(workspace) if (one.collection, one.codes, one.settings) == asked)
    return next(earlier, request.token)


def _outdated(workspace: Workspace, token: str) -> str:
    made_by = next((one.version for one in evaluating.history(workspace) if one.token == token), evaluating.version())
    if made_by != evaluating.version():
        return f"This evaluation was made by ipmviz {made_by}, and this is {evaluating.version()}"
    return "The runs or their labels have changed since this evaluation"


def _link(earlier: Earlier) -> html.A:
    was = earlier.settings
    values = {name: getattr(was, name) for name in ("protocol", "target", "folds", "seed")}
    chosen = {"runs": earlier.collection, "code": earlier.codes, "decompose": ["yes"] if was.bias_variance else []}
    text = f"{', '.join(was.methods)}; {was.protocol}, by {was.target}, {plural(earlier.runs, 'run')}"
    href = link("classifiers", method=was.methods, **values, **chosen, result=earlier.token)
    return html.A(f"{datetime.fromtimestamp(earlier.made):%d %b %H:%M}: {text}; ipmviz {earlier.version}", href=href)


def _before(chosen: selection.Selection, wanted: EvaluationSettings, job: Job | None) -> list[Any]:
    runs = chosen.runs
    prompt = cards.notice("There is no result for these settings and labels yet; press Evaluate.")
    if job and job.active:
        prompt = cards.notice("The evaluation is running. You can leave this page meanwhile.")
    elif job and job.problem:
        prompt = cards.notice(job.problem, "error")
    title = f"{plural(len(runs), 'labelled run')} of {plural(runs['code'].nunique(), 'code')}"
    caption = f"The runs that {listing(wanted.methods)} would learn from, coloured by dwarf."
    protocols = [html.P([html.B(f"{name}: "), text], className="facts") for name, text in PROTOCOLS.items()]
    return [prompt, cards.card(Panel(title, runs_by_code_figure(runs), caption)), *protocols]


def _shown(evaluation: Evaluation, settings: Settings) -> str:
    """The best method, until the user picks another."""
    settings.pin("show", [max(evaluation.results, key=evaluation.f1)])
    return settings.choice("show", evaluation.results)


def _results(evaluation: Evaluation, settings: Settings, outdated: str) -> list[Any]:
    method, protocol = _shown(evaluation, settings), evaluation.settings.protocol
    notices = [cards.notice(note) for note in evaluation.notes]
    if outdated:
        notices.append(cards.notice(f"{outdated}; press Evaluate for a new one.", "warning"))
    opening = html.P(
        [html.B(f"{protocol}, {plural(len(evaluation.runs), 'run')}: "), PROTOCOLS[protocol]], className="facts"
    )
    confusion = views.confusion_panel(evaluation, method, settings.choice("cells", CELLS) == "shares")
    tools = [controls.switch(settings, "cells", CELLS)]
    beside = [
        controls.field(
            "Shown method", controls.switch(settings, "show", evaluation.results.keys(), clears="cell"), "show"
        ),
        cards.card(views.methods_panel(evaluation)),
        html.Div(_cell(evaluation, settings), id="classifiers-cell"),
    ]
    split = html.Div(
        [cards.card(confusion, click="confusion", tools=tools), html.Div(beside, className="stack")],
        className="split wider",
    )
    unseen = [cards.card(panel) for panel in views.unseen_panels(evaluation)]
    return [opening, *notices, *unseen, split, cards.panels(views.detail_panels(evaluation, method))]


def _cell(evaluation: Evaluation, settings: Settings) -> html.Section:
    cell = settings.indexes("cell", [len(evaluation.classes)] * 2)
    if cell is None:
        return cards.card(Panel("Runs of a cell", "Click a cell of the matrix to list its runs."))
    return cards.card(views.cell_panel(evaluation, _shown(evaluation, settings), *cell), rows=5)
