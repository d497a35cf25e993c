"""A run's findings as components: a line above the matrix, and the Findings tab."""

from typing import Any

from dash import html

from ipmviz.dashboard.components import cards
from ipmviz.dashboard.components.controls import data
from ipmviz.dashboard.settings import link
from ipmviz.findings.case import Finding, Kind
from ipmviz.findings.diagnosis import CHECKS
from ipmviz.storage.labels import SAMPLES
from ipmviz.units import percent
from ipmviz.views.run import findings as views
from ipmviz.workspace.open_run import OpenRun


def summary(run: OpenRun) -> html.P:
    diagnosis = run.diagnosis()
    found, parallel = diagnosis.findings, views.efficiencies(diagnosis)["parallel"]
    parts: list[Any] = [html.B(found[0].kind), " ", found[0].summary] if found else [views.without_findings(diagnosis)]
    if parallel >= 0 and not diagnosis.shared_cores:
        parts.append(f" Parallel efficiency is {percent(parallel)}.")
    more = f"See the {len(found)} findings" if len(found) > 1 else "Advice" if found else "What was checked"
    parts += [" ", html.A(more, href=link("run", id=run.id, tab="findings"))]
    if diagnosis.shared_cores and run.labels.collection == SAMPLES:
        parts += [" · ", html.A("Samples with true timings", href=link("./", search="faults-"))]
    return html.P(parts, id="run-findings", className="notice fault" if found else "notice")


def tab(run: OpenRun) -> html.Div:
    diagnosis = run.diagnosis()
    listed: list[Any] = [_finding(run, one, views.saving(one, diagnosis)) for one in diagnosis.findings]
    body = listed or [html.P(views.without_findings(diagnosis), className="finding")]
    remarks = [html.P(line, className="caption") for line in views.remarks(run)]
    header = html.Header(html.H2("Findings"))
    section = html.Section([header, *body, *remarks], className="panel", **data(panel="Findings"))
    return html.Div([section, cards.card(views.efficiency_panel(run))])


def _finding(run: OpenRun, finding: Finding, saving: str) -> html.Div:
    view: dict[str, Any] = dict(CHECKS[finding.kind].view)
    if finding.kind is Kind.WAITING:
        view["call"] = list(finding.calls)
    evidence = html.A("Show the evidence", href=link("run", id=run.id, **view), className="button small")
    return html.Div(
        [
            html.Div([html.B(finding.kind), html.Span(saving, className="facts"), evidence], className="row"),
            html.P(finding.summary),
            html.P(finding.advice, className="facts"),
        ],
        className="fault",
        **data(finding=finding.kind),
    )
