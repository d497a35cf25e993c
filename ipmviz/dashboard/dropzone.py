"""Where logs are dropped, and what became of them. assets/upload.js sends the files and starts the job."""

from typing import Any

from dash import html

from ipmviz.dashboard import cards
from ipmviz.dashboard.controls import data
from ipmviz.dashboard.settings import link
from ipmviz.units import sentences
from ipmviz.views import adding as words
from ipmviz.workspace.adding import Report
from ipmviz.workspace.jobs import Job, State, jobs_in
from ipmviz.workspace.workspace import Workspace

MOST_LINES = 1000
CANCELLED = "Adding was cancelled, and only the logs read so far were kept; add the others again."


def layout() -> html.Div:
    buttons = [
        html.Button("Pick files", className="primary", **data(pick="files")),
        html.Button("Folder", **data(pick="folder")),
    ]
    return html.Div([html.Span("Drop logs, folders or archives on any page"), html.Div(buttons)], className="dropzone")


def added_ids(workspace: Workspace, job_number: str) -> list[str]:
    reports = (job.result for job in jobs_in(workspace).listed() if str(job.number) == job_number)
    return [one.id for report in reports if isinstance(report, Report) for one in report.outcomes if one.id]


def results(workspace: Workspace, page: str) -> list[html.Div]:
    """They stay on every page until they are dismissed. The newest is unfolded where it is wanted."""
    ended = [job for job in reversed(jobs_in(workspace).listed()) if job.lasting and not job.active]
    return [
        html.Div(
            [_result(job, page, newest=job is ended[0]), html.Button("Dismiss", **data(job=f"{job.number}/dismiss"))],
            className="results",
        )
        for job in ended
    ]


def _result(job: Job, page: str, newest: bool) -> Any:
    if job.state is not State.DONE:
        return html.P(job.problem or CANCELLED, className="failed", role="alert")
    report: Report = job.result
    lines = []
    by_need = sorted(report.outcomes, key=lambda one: (not one.problem, not (one.replaced or one.ignored)))
    for outcome in by_need[:MOST_LINES]:
        title = html.A(outcome.title, href=link("run", id=outcome.id)) if outcome.id else html.B(outcome.title)
        text = [title, f": {words.outcome_sentence(outcome)}", *cards.warnings(outcome.warnings)]
        lines.append(html.Li(text, className="failed" if outcome.problem else ""))
    if len(by_need) > MOST_LINES:
        lines.append(html.Li(f"{len(by_need) - MOST_LINES:,} more are not listed."))
    summary = sentences(f"{job.title}: {words.report_sentence(report)}", *words.report_notes(report))
    unfolded = newest and (page == "" or any(outcome.problem for outcome in report.outcomes))
    return html.Details([html.Summary(summary), html.Ul(lines)], open=unfolded)
