"""Classifiers: cross-validate methods on the labelled runs, on demand."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from dash import Dash, Input, Output, ctx, html

from ipmviz.classify.methods import DEFAULT_METHODS, METHODS, TITLES
from ipmviz.classify.results import FOLDS, PROTOCOLS, TARGETS, Evaluation, EvaluationSettings
from ipmviz.dashboard import cards, controls
from ipmviz.dashboard.controls import Watcher
from ipmviz.dashboard.jobs import CancelledError, Job
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import MENDABLE, InputError
from ipmviz.figures.library import runs_by_code_figure
from ipmviz.parallel import Pool
from ipmviz.units import plural
from ipmviz.views import evaluation as views
from ipmviz.views.panels import Panel
from ipmviz.workspace import evaluating, selection
from ipmviz.workspace.home import Workspace

STALE = "result cell show"
CELLS = ("counts", "shares")


def _evaluate(workspace: Workspace, query: Any, pool: Pool) -> None:
    evaluating.evaluate(workspace, *_chosen(workspace, Settings(query)), pool)


EVALUATION = Job("evaluation", _evaluate)
FOR_RESULT = Watcher("classifiers-result", ignored="cell")
FOR_CELL = Watcher("classifiers-cell", ignored="cells")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    settings.pin("method", DEFAULT_METHODS)
    codes = sorted(selection.from_library(workspace).runs["code"].unique())
    sidebar = [
        controls.ticks("method", "Methods", TITLES, settings.many("method"), clears=STALE),
        controls.menu(settings, "runs", "Runs", selection.COLLECTIONS, clears=STALE),
        controls.several(settings, "code", "Codes", codes, clears=STALE),
        controls.choice(settings, "protocol", "Protocol", PROTOCOLS.keys(), clears=STALE),
        controls.choice(settings, "target", "Target", TARGETS, clears=STALE),
        controls.side_by_side(
            controls.choice(settings, "folds", "Folds", map(str, FOLDS), clears=STALE),
            controls.typed(settings, "seed", "Seed", 0, clears=STALE),
        ),
        controls.ticks("decompose", "Also", {"yes": "bias and variance"}, settings.many("decompose"), clears=STALE),
        html.Button("Evaluate", id="classifiers-start", className="primary", **controls.data(set="result=")),
        html.Div(id="classifiers-history"),
    ]
    content = [EVALUATION.layout(), html.Div(id="classifiers-result")]
    return cards.page(sidebar, [*content, FOR_RESULT.layout(settings), FOR_CELL.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    EVALUATION.wire(app)

    @app.callback(
        Output("classifiers-result", "children"),
        FOR_RESULT.input,
        EVALUATION.ended,
        Input("classifiers-start", "n_clicks"),
    )
    @cards.explaining
    def show(query: Any, ended: Any, _: Any) -> list[Any]:
        settings = Settings(query)
        chosen, wanted = _chosen(workspace, settings)
        key = evaluating.evaluation_key(chosen, wanted)
        asked = ctx.triggered_id == "classifiers-start"
        shown = key if asked else settings.text("result", key)
        if found := evaluating.stored_evaluation(workspace, shown):
            return _results(found, settings, earlier=shown != key)
        with suppress(CancelledError):
            EVALUATION.check(ended, key)
        if asked:
            EVALUATION.start(settings.query, key)
        return _before(chosen, wanted, started=asked)

    @app.callback(Output("classifiers-cell", "children"), FOR_CELL.input)
    def show_cell(query: Any) -> Any:
        settings = Settings(query)
        try:
            key = evaluating.evaluation_key(*_chosen(workspace, settings))
        except MENDABLE:  # the result's own callback says what is wrong
            return None
        found = evaluating.stored_evaluation(workspace, settings.text("result", key))
        return found and _cell(found, settings)

    @app.callback(Output("classifiers-history", "children"), EVALUATION.ended)
    def list_earlier(_: Any) -> html.Details | None:
        earlier = evaluating.history(workspace)
        items = [
            html.Li(html.A(f"{datetime.fromtimestamp(one.made):%d %b %H:%M}: {one.title}", href=_link(one)))
            for one in earlier
        ]
        return (
            html.Details([html.Summary("Earlier evaluations"), html.Ul(items)], className="earlier") if items else None
        )


def _chosen(workspace: Workspace, settings: Settings) -> tuple[selection.Selection, EvaluationSettings]:
    wanted = EvaluationSettings(
        tuple(method for method in METHODS if method in settings.many("method")),
        settings.choice("protocol", PROTOCOLS),
        settings.choice("target", TARGETS),
        int(settings.choice("folds", [*map(str, FOLDS)])),
        settings.whole("seed", 0, 0, 2**32 - 1),
        bool(settings.many("decompose")),
    )
    return selection.from_library(
        workspace, settings.choice("runs", selection.COLLECTIONS), settings.many("code")
    ), wanted


def _link(earlier: evaluating.Earlier) -> str:
    was = earlier.settings
    values = {name: getattr(was, name) for name in ("protocol", "target", "folds", "seed")}
    return link("classifiers", method=was.methods, **values, decompose=["yes"] * was.bias_variance, result=earlier.key)


def _before(chosen: selection.Selection, wanted: EvaluationSettings, started: bool) -> list[Any]:
    runs = chosen.runs
    if runs.empty:
        raise InputError("None of these runs has a code; label some on the Runs page, or show the samples there.")
    title = f"{plural(len(runs), 'labelled run')} of {plural(runs['code'].nunique(), 'code')}"
    prompt = [] if started else [cards.notice("There is no result for these settings yet; press Evaluate.")]
    protocols = [html.P([html.B(f"{name}: "), text], className="facts") for name, text in PROTOCOLS.items()]
    panel = Panel(
        title, runs_by_code_figure(runs), f"What {', '.join(wanted.methods)} would learn from, coloured by dwarf."
    )
    return [*prompt, cards.card(panel), *protocols]


def _shown(found: Evaluation, settings: Settings) -> str:
    """The best method, until the user picks another."""
    settings.pin("show", [max(found.results, key=found.f1)])
    return settings.choice("show", found.results)


def _results(found: Evaluation, settings: Settings, earlier: bool) -> list[Any]:
    method = _shown(found, settings)
    notices = [cards.notice(note) for note in found.notes]
    if earlier:
        notices.append(
            cards.notice("This earlier evaluation was made with other runs or labels than are chosen now.", "warning")
        )
    protocol = html.P(
        [html.B(f"{found.settings.protocol}, {plural(len(found.runs), 'run')}: "), PROTOCOLS[found.settings.protocol]],
        className="facts",
    )
    confusion = views.confusion_panel(found, method, settings.choice("cells", CELLS) == "shares")
    tools = [controls.switch(settings, "cells", CELLS)]
    beside = [
        controls.field("Shown method", controls.switch(settings, "show", found.results.keys(), clears="cell"), "show"),
        cards.card(views.methods_panel(found)),
        html.Div(id="classifiers-cell"),
    ]
    split = html.Div(
        [cards.card(confusion, click="confusion", tools=tools), html.Div(beside, className="stack")],
        className="split wider",
    )
    return [protocol, *notices, split, cards.panels(views.detail_panels(found, method))]


def _cell(found: Evaluation, settings: Settings) -> html.Section:
    cell = settings.indexes("cell", [len(found.classes)] * 2)
    if cell is None:
        return cards.card(Panel("Runs of a cell", "Click a cell of the matrix to list its runs."))
    return cards.card(views.cell_panel(found, _shown(found, settings), *cell), rows=5)
