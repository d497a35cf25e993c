"""A run's findings as components: a panel beside the matrix, and a line above the other tabs."""

from typing import Any

from dash import html

from ipmviz.dashboard.components.controls import data
from ipmviz.dashboard.settings import link
from ipmviz.findings.case import Finding, Kind
from ipmviz.findings.diagnosis import CHECKS
from ipmviz.storage.labels import SAMPLES
from ipmviz.units import plural
from ipmviz.views.run import findings as views
from ipmviz.workspace.courses import has_course
from ipmviz.workspace.open_run import OpenRun

ON_TOP = 2  # findings


def summary(run: OpenRun) -> html.P:
    """For a run that has findings."""
    found = run.diagnosis().findings
    more = html.A(
        f"See the {len(found)} findings" if len(found) > 1 else "Advice", href=link("run", id=run.id, tab="findings")
    )
    return html.P([html.B(found[0].kind), " ", found[0].summary, " ", more], className="notice fault")


def panel(run: OpenRun, in_full: bool) -> html.Section:
    diagnosis = run.diagnosis()
    listed: list[Any] = [_finding(run, one, views.saving(one, diagnosis)) for one in diagnosis.findings]
    body = listed[:ON_TOP] or [html.P(views.without_findings(diagnosis), className="finding")]
    if diagnosis.shared_cores and run.labels.collection == SAMPLES:
        body.append(html.P(html.A("Samples with true timings", href=link("./", search="faults-")), className="facts"))
    if rest := listed[ON_TOP:]:
        body.append(html.Details([html.Summary(plural(len(rest), "more finding")), *rest], open=in_full))
    lines = views.remarks(run)
    remarks = [html.P(line, className="caption") for line in lines if line != views.RECORD_AGAIN]
    body.append(html.Details([html.Summary("Remarks, and what was checked"), *remarks], open=in_full or not listed))
    if views.RECORD_AGAIN in lines:
        body.append(html.P(views.RECORD_AGAIN.replace("`", ""), className="caption"))
    header = html.Header(html.H2("Findings"))
    return html.Section([header, *body], id="run-findings", className="panel", **data(panel="Findings"))


def _finding(run: OpenRun, finding: Finding, saving: str) -> html.Div:
    check = CHECKS[finding.kind]
    view: dict[str, Any] = dict((has_course(run) and check.located_view) or check.view)
    if finding.kind is Kind.WAITING:
        view["call"] = list(finding.calls)
    if finding.start >= 0:
        view["span"] = f"{finding.start:.6g},{finding.end:.6g}"
    evidence = html.A("Show the evidence", href=link("run", id=run.id, **view), className="button small")
    return html.Div(
        [
            html.Div([html.B(finding.kind), evidence], className="row"),
            html.P(finding.summary),
            html.P(html.B(saving)) if saving else None,
            html.P(finding.advice, className="facts"),
        ],
        className="fault",
        **data(finding=finding.kind),
    )
