"""Long work in Dash background callbacks, with progress and a way to cancel.

A job leaves its result in the cache and reports only that it has ended, so no data pass through the browser.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import multiprocess
from dash import ClientsideFunction, Dash, DiskcacheManager, Input, Output, ctx, dcc, html, set_props
from multiprocess import forkserver

from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.parallel import Pool
from ipmviz.storage.cache import open_store
from ipmviz.workspace.home import Workspace

# Given the workspace, the request and a pool that reports progress.
Work = Callable[[Workspace, Any, Pool], Any]

STOPPED = "The work was stopped, most likely for lack of memory; try again with fewer runs."
FAILED = "The work failed on an error in ipmviz; the server's log has the details."
KEPT_SECONDS = 24 * 3600

# A forked job hangs once the server has used OpenMP. A fork server has only imported the code.
_CONTEXT = multiprocess.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["ipmviz.dashboard.shell", "ipmviz.classify.open_set"])


class CancelledError(InputError):
    """The user pressed Cancel."""


def warm_up() -> None:
    forkserver.ensure_running()


def stop_all() -> None:
    """Otherwise the server would wait for them before it exits."""
    for job in multiprocess.active_children():
        job.kill()


class JobManager(DiskcacheManager):
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        super().__init__(self._store())

    def _store(self) -> Any:
        return open_store(self._workspace.cache_folder / "jobs")

    def make_job_fn(self, fn: Any, progress: Any, key: Any = None) -> Any:
        # Dash shares job functions among all managers, so each manager brings its own workspace.
        return super().make_job_fn(partial(fn, self._workspace), progress, key)

    def call_job_fn(self, key: str, job_fn: Any, args: Any, context: Any) -> int:
        self.handle = self._store()  # the cache may have been deleted since the last job
        arguments = key, self._make_progress_key(key), args, context
        process = _CONTEXT.Process(target=job_fn, args=arguments, kwargs={"expire": KEPT_SECONDS})
        process.start()
        return int(process.pid)

    def get_result(self, key: str, job: Any) -> Any:
        """Dash says nothing of a job that was killed."""
        running = job is not None and self.job_running(job)
        result = super().get_result(key, job)
        return {"error": STOPPED} if result is self.UNDEFINED and not running else result


class Job:
    def __init__(self, name: str, work: Work) -> None:
        self.name, self._work = name, work
        self.request_id, self.ended_id = f"{name}-request", f"{name}-ended"
        self.ended = Input(self.ended_id, "data")

    def layout(self) -> html.Div:
        name = self.name
        bar = [
            html.Span(id=f"{name}-stage"),
            html.Progress(id=f"{name}-progress"),
            html.Button("Cancel", id=f"{name}-cancel", className="cancel"),
        ]
        status = html.Div(bar, id=f"{name}-status", className="progress", hidden=True, role="status")
        return html.Div([status, *map(dcc.Store, (self.request_id, f"{name}-returned", self.ended_id))])

    def wire(self, app: Dash) -> None:
        name = self.name
        work = self._work

        def failed(error: Exception) -> dict[str, str]:
            app.logger.error("%s", error)
            return {"error": FAILED}

        # Dash holds back a callback while one that feeds it is running, so the end is passed on out of its sight.
        returned = Input(f"{name}-returned", "data")
        app.clientside_callback(ClientsideFunction("ipmviz", "jobEnded"), returned, prevent_initial_call=True)

        @app.callback(
            Output(f"{name}-returned", "data"),
            Input(self.request_id, "data"),
            background=True,
            interval=300,
            running=[(Output(f"{name}-status", "hidden"), False, True)],
            progress=[Output(f"{name}-stage", "children"), Output(f"{name}-progress", "value")],
            progress_default=["Working", None],
            cancel=Input(f"{name}-cancel", "n_clicks"),
            on_error=failed,
            prevent_initial_call=True,
        )
        def run(workspace: Workspace, report: Callable[[Any], None], request: Any) -> dict[str, Any]:
            return _run(work, workspace, report, request)

    def start(self, request: str, key: str) -> None:
        set_props(self.request_id, {"data": {"request": request, "key": key, "at": time.time()}})

    def check(self, ended: Any, key: str) -> None:
        """For a callback that finds no result under `key`: raises if that is because its job has just ended."""
        if ctx.triggered_id == self.ended_id and isinstance(ended, dict) and ended.get("key", key) == key:
            if ended.get("cancelled"):
                raise CancelledError("The work was cancelled.")
            raise InputError(str(ended.get("error", "The result could not be stored; free some disk space.")))

    def result(self, workspace: Workspace, key: str, request: str, ended: Any) -> Any:
        """What is cached under `key`; or None, having started the job that will put it there."""
        found = workspace.cache.get(key)
        if found is None:
            self.check(ended, key)
            self.start(request, key)
        return found


def _run(work: Work, workspace: Workspace, report: Callable[[Any], None], request: Any) -> dict[str, Any]:
    shown = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal shown
        if done == 0 or time.monotonic() - shown > 0.2:
            shown = time.monotonic()
            report([f"{stage}: {done} of {total}", str(done / total)] if total > 1 else [stage, None])

    ended = {"key": str(request.get("key")), "at": time.time()}
    try:
        work(workspace, request.get("request"), Pool(progress=progress))
    except MENDABLE as error:
        return ended | {"error": explain(error)}
    return ended
