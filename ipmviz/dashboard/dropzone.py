"""Where logs are dropped. assets/upload.js sends the files, then starts the job that adds them."""

from functools import partial
from typing import Any

from dash import html

from ipmviz.dashboard import cards
from ipmviz.dashboard.controls import data
from ipmviz.dashboard.jobs import Job
from ipmviz.dashboard.settings import link
from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.parallel import Pool
from ipmviz.storage.cache import key_of
from ipmviz.workspace import adding, uploads
from ipmviz.workspace.home import Workspace

MOST_LINES = 1000


def _add(labelled: bool, workspace: Workspace, batch: Any, pool: Pool) -> None:
    workspace.cache.set(key_of("upload", batch), uploads.add_batch(workspace, str(batch), pool, labelled=labelled))


class Dropzone:
    def __init__(self, name: str, *, labelled: bool) -> None:
        self.job = Job(name, partial(_add, labelled))

    def layout(self) -> html.Div:
        buttons = [
            html.Button("Pick files", className="primary", **data(pick="files")),
            html.Button("Folder", **data(pick="folder")),
        ]
        return html.Div(
            [
                html.Span("Drop logs, folders or archives anywhere on this page"),
                html.Div(buttons),
                html.Div(className="sending"),
            ],
            className="dropzone",
            **data(dropzone=self.job.name, limit=limits.UPLOAD_BYTES),
        )

    def report(self, workspace: Workspace, ended: Any) -> adding.Report:
        found = workspace.cache.get(key_of("upload", ended.get("key")))
        if ended.get("cancelled"):
            raise InputError("Adding was cancelled and only the logs read so far were kept; drop the others again.")
        if not isinstance(found, adding.Report):
            raise InputError(str(ended.get("error", "The disk is full; free some space and drop the logs again.")))
        return found


def results(report: adding.Report) -> html.Details:
    """A line a file, the failures first."""
    lines = []
    for outcome in sorted(report.outcomes, key=lambda outcome: not outcome.problem)[:MOST_LINES]:
        title = html.A(outcome.title, href=link("run", id=outcome.id)) if outcome.id else html.B(outcome.title)
        code = f", as {outcome.labels.code}" if outcome.labels and outcome.labels.code else ""
        text = [title, f": {outcome.problem or outcome.status + code}", *cards.warnings(outcome.warnings)]
        lines.append(html.Li(text, className="failed" if outcome.problem else ""))
    return html.Details([html.Summary(report.sentence()), html.Ul(lines)], open=True, className="results")
