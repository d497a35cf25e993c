"""Where logs are dropped, and what became of them. assets/upload.js sends the files and starts the job."""

from typing import Any

from dash import ALL, Dash, Input, Output, ctx, dcc, html

from ipmviz.dashboard.components import cards, outcome
from ipmviz.dashboard.components.controls import Watcher, data
from ipmviz.dashboard.settings import Settings, link
from ipmviz.errors import InputError
from ipmviz.units import sentences
from ipmviz.views.library import adding as words
from ipmviz.workspace.jobs import Job, State, jobs_in
from ipmviz.workspace.library import editing
from ipmviz.workspace.library.adding import Report
from ipmviz.workspace.workspace import Workspace

MOST_LINES = 1000
CANCELLED = "Adding was cancelled, and only the logs read so far were kept; add the others again."
FOR_FOLDERS = Watcher("added-folders", only="none", follows="library")


def layout() -> html.Div:
    buttons = [
        html.Button("Pick files", className="primary", **data(pick="files")),
        html.Button("Folder", **data(pick="folder")),
    ]
    return html.Div([html.Span("Drop logs, folders or archives on any page"), html.Div(buttons)], className="dropzone")


def results_layout() -> html.Div:
    stores = [dcc.Store("uploads"), dcc.Store("write-by-folder"), FOR_FOLDERS.layout(Settings(""))]
    return html.Div([html.Div(id="added"), *stores])


def wire(app: Dash, workspace: Workspace) -> None:
    @app.callback(Output("added", "children"), Input("uploads", "data"), prevent_initial_call=True)
    def list_uploads(state: Any) -> list[html.Div]:
        return results(workspace, str(state.get("page")))

    @app.callback(Output({"folders": ALL}, "children"), FOR_FOLDERS.input, prevent_initial_call=True)
    def offer_folders(_: Any) -> list[Any]:
        return [_folders_offer(workspace, output["id"]["folders"]) for output in ctx.outputs_list]

    @app.callback(Input("write-by-folder", "data"), prevent_initial_call=True)
    def label_by_folder(pressed: Any) -> None:
        outcome.attempt(lambda: _label_by_folder(workspace, str(pressed.get("value"))))


def _report(workspace: Workspace, job_number: str) -> Report:
    """An empty one if the job failed or is gone."""
    reports = (job.result for job in jobs_in(workspace).listed() if str(job.number) == job_number)
    return next((report for report in reports if isinstance(report, Report)), Report([], 0))


def added_ids(workspace: Workspace, job_number: str) -> list[str]:
    return [one.id for one in _report(workspace, job_number).outcomes if one.id]


def _label_by_folder(workspace: Workspace, job_number: str) -> editing.Edit:
    if not (codes := _report(workspace, job_number).folder_codes()):
        raise InputError("The server no longer knows that upload; drop the folder again.")
    return editing.label_by_folder(workspace, codes)


def _folders_offer(workspace: Workspace, job_number: str) -> list[Any]:
    codes = _report(workspace, job_number).folder_codes()
    if not (codes := {run_id: codes[run_id] for run_id in editing.unlabelled(workspace, list(codes))}):
        return []
    button = html.Button("Use folder names as codes", value=job_number, className="small", **data(write="by-folder"))
    return [html.Span(words.folders_sentence(codes)), button]


def results(workspace: Workspace, page: str) -> list[html.Div]:
    """They stay on every page until they are dismissed. The newest is unfolded where it is wanted."""
    ended = [job for job in reversed(jobs_in(workspace).listed()) if job.lasting and not job.active]
    return [
        html.Div(
            [
                _result(job, page, newest=job is ended[0]),
                html.Button("Dismiss", **data(job=f"{job.number}/dismiss")),
                html.Div(_folders_offer(workspace, str(job.number)), id={"folders": str(job.number)}, className="row"),
            ],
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
    for one in by_need[:MOST_LINES]:
        title = html.A(one.title, href=link("run", id=one.id)) if one.id else html.B(one.title)
        text = [title, f": {words.outcome_sentence(one)}", *cards.warnings(one.warnings)]
        lines.append(html.Li(text, className="failed" if one.problem else ""))
    if len(by_need) > MOST_LINES:
        lines.append(html.Li(f"{len(by_need) - MOST_LINES:,} more are not listed."))
    summary = sentences(f"{job.title}: {words.report_sentence(report)}", *words.report_notes(report))
    unfolded = newest and (page == "" or any(one.problem for one in report.outcomes))
    return html.Details([html.Summary(summary), html.Ul(lines)], open=unfolded)
