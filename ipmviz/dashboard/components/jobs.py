"""A page's side of long work. assets/status.js shows every job's progress, and tells the page when one ends."""

from typing import TypeVar

from ipmviz.errors import InputError
from ipmviz.workspace.jobs import State, jobs_in
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace

Value = TypeVar("Value")


class StoppedError(InputError):
    """The job failed or was cancelled. Dismissing it lets the page start it again."""

    def __init__(self, message: str, number: int, failed: bool) -> None:
        super().__init__(message)
        self.number, self.failed = number, failed


def answer(workspace: Workspace, request: Request[Value], title: str, address: str) -> Value | None:
    """The result; or None, while a job that this starts if need be is working on it."""
    jobs = jobs_in(workspace)
    job = jobs.of(request)
    if (value := request.stored()) is not None:
        return value
    if job and job.state in (State.FAILED, State.CANCELLED):
        raise StoppedError(job.problem or "The work was cancelled.", job.number, job.state is State.FAILED)
    if not (job and job.active):
        jobs.start(request, title, address)
    return None
