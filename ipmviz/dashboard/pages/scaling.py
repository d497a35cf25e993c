"""Scaling: the runs of one code against their rank count."""

from typing import Any

import pandas as pd
from dash import Dash, Output, html

from ipmviz.dashboard.components import cards, controls, glossary
from ipmviz.dashboard.components.controls import Watcher
from ipmviz.dashboard.components.offers import NONE, with_facet
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import InputError
from ipmviz.units import plural
from ipmviz.views.scaling import laws, plots
from ipmviz.workspace.comparing.series import MOST_IN_SERIES, Member, latest, series_in
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.workspace import Workspace

TITLE = "Scaling"
MOST_CHOICES = 1000
MATRICES = "Each run's matrix, on its own scale. A run without one shows its calls by rank."
WATCHER = Watcher("scaling")


def layout(workspace: Workspace, settings: Settings) -> html.Div:
    runs = workspace.runs()
    known = series_in(runs)
    ids = settings.many("id")[:MOST_IN_SERIES]
    chosen = runs[runs["id"].isin(ids)]
    if len(ids) == 1 and not settings.text("code") and len(own := known.merge(chosen, on=["code", "input"])):
        settings.drop("id")  # one run stands for its series
        _pin(settings, own)
    elif settings.text("code") or not ids:
        _pin(settings, with_facet(with_facet(known, "code", settings.many("code")), "input", settings.many("input")))
    code, input = settings.text("code"), settings.text("input")
    members = runs.iloc[:0]
    if code and input:
        members = with_facet(with_facet(runs, "code", [code]), "input", [input])
    settings.pin("id", latest(members)["id"])
    offered = pd.concat([chosen, latest(members)]).drop_duplicates("id").sort_values(["ranks", "name"])
    names = dict(zip(offered["id"], told_apart(offered["name"].tolist(), offered["id"].tolist()), strict=True))
    library = workspace.library
    for run_id in settings.many("id")[:MOST_IN_SERIES]:  # a hidden sample, or a deleted run
        if run_id not in names:
            names[run_id] = library.labels(run_id).name if library.has(run_id) else "(not in the library)"
    codes = {code: code or "(runs of your choice)"} | {one: one for one in known["code"].unique()[:MOST_CHOICES]}
    inputs = [input, *(one or NONE for one in known["input"][known["code"] == code][:MOST_CHOICES])]
    sidebar: list[Any] = [
        controls.menu(settings, "code", "Code", dict(sorted(codes.items())), clears="input id", reloads=True),
        controls.menu(settings, "input", "Input", sorted(set(inputs)), clears="id", reloads=True) if input else None,
        controls.ticks("id", "Runs", names, settings.many("id")[:MOST_IN_SERIES]),
        html.P(_hint(len(members) > len(names)), className="caption"),
        controls.typed(settings, "predict", "Predict for this many ranks", hint=f"{laws.FAR} times the largest run"),
        controls.menu(settings, "calls", "By call", {by: one.name for by, one in plots.CALL_QUANTITIES.items()}),
        glossary.words("rank", "code", "input"),
    ]
    title = f"Scaling of {code}{'' if input in ('', NONE) else f', {input}'}" if code else TITLE
    return cards.page(sidebar, [html.H1(title), html.Div(id="scaling"), WATCHER.layout(settings)])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("scaling", "children"), WATCHER.input)
    @cards.explaining
    def show(query: Any) -> list[Any]:
        settings = Settings(query)
        study = _study(workspace, settings)
        drawn = plots.plots(study, settings.choice("calls", plots.CALL_QUANTITIES))
        matrices = [_matrix(*one) for one in zip(study.members, study.names, strict=True)]
        return [
            html.Div([*matrices, html.P(MATRICES, className="caption")], className="series"),
            html.P(laws.summary(study), id="scaling-fastest", className="lead"),
            *(cards.notice(note, "warning") for note in laws.notes(study)),
            html.Div([cards.card(panel) for panel in drawn], className="plots"),
            html.P(plots.HOW_TO_READ, className="facts"),
            cards.panels(plots.tables(study)),
        ]


def _pin(settings: Settings, series: pd.DataFrame) -> None:
    """The first of them, in the library's spelling."""
    if len(series):
        for name in ("code", "input"):
            settings.drop(name)
            settings.pin(name, [series[name].iloc[0] or NONE])


def _hint(has_more: bool) -> str:
    return f"{'These are the latest of each size. ' if has_more else ''}For other runs, tick them in the Library."


def _study(workspace: Workspace, settings: Settings) -> laws.Study:
    ids = settings.many("id")
    if not ids:
        raise InputError(
            "A series needs runs of one code and input at two rank counts or more; choose or tick some, or label "
            "such runs in the Library."
        )
    if len(ids) > MOST_IN_SERIES:
        raise InputError(f"The page shows up to {MOST_IN_SERIES} runs; tick fewer, or use `ipmviz scaling`.")
    members = [Member.of(OpenRun.from_library(workspace, run_id)) for run_id in ids]
    predict = min(laws.FAR * max(member.facts.ranks for member in members), laws.MOST_RANKS)
    if settings.text("predict").strip():
        predict = settings.whole("predict", "rank count to predict", predict, 2, laws.MOST_RANKS)
    return laws.Study.of(members, predict)


def _matrix(member: Member, name: str) -> html.Div:
    picture = html.Img(src=f"_thumbnails/{member.id}.png", alt=f"The matrix of {name}")
    size = html.Span(plural(member.facts.ranks, "rank"), className="name")
    return html.Div(html.A([picture, size], href=link("run", id=member.id), title=name), className="run")
