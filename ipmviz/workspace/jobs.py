"""Long work, in processes of its own. A job belongs to the workspace, not to the page that asked for it.

A job is known by its request, so asking again finds it instead of starting a twin. Its state is held in memory and
its result comes back through a pipe, so jobs work on a full or read-only disk too.
"""

import functools
import itertools
import threading
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.parallel import Pool
from ipmviz.workers import Progress, Worker, WorkerDiedError, WorkFailedError
from ipmviz.workspace.classifying import identifying
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace

MOST_RUNNING, MOST_WAITING, MOST_ENDED = 3, 20, 50
STOPPED = "The work was stopped, most likely for lack of memory; try again with fewer runs."
FAILED = "The work failed on an error in ipmviz; the server's log has the details."


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(eq=False)
class Job:
    """`address` is of the page that shows the result. A `lasting` job keeps its `result` until it is dismissed."""

    request: Request
    title: str
    address: str
    lasting: bool
    number: int
    state: State = State.WAITING
    progress: tuple[str, int, int] = ("Starting", 0, 0)
    problem: str = ""
    result: Any = None
    worker: Worker | None = field(default=None, repr=False)

    @property
    def active(self) -> bool:
        return self.state in (State.WAITING, State.RUNNING)


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._idle: list[Worker] = []
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()

    def listed(self) -> list[Job]:
        with self._lock:
            return list(self._jobs.values())

    def of(self, request: Request) -> Job | None:
        return self._jobs.get(request.token)

    def start(self, request: Request, title: str, address: str, *, lasting: bool = False) -> Job:
        with self._lock:
            if (job := self.of(request)) and job.active:
                return job
            if sum(job.state is State.WAITING for job in self._jobs.values()) >= MOST_WAITING:
                raise InputError(f"{MOST_WAITING} jobs are waiting already; cancel some, or try again later.")
            self._jobs.pop(request.token, None)
            job = self._jobs[request.token] = Job(request, title, address, lasting, next(self._numbers))
            for old in [job for job in self._jobs.values() if not job.active and not job.lasting][:-MOST_ENDED]:
                self.dismiss(old.number)
            self._run_waiting()
            return job

    def cancel(self, number: int) -> None:
        with self._lock:
            for job in self._jobs.values():
                if job.number == number and job.active:
                    job.state = State.CANCELLED
                    if job.worker:
                        job.worker.stop()
            self._run_waiting()

    def dismiss(self, number: int) -> None:
        with self._lock:
            self._jobs = {token: job for token, job in self._jobs.items() if job.number != number or job.active}

    def warm_up(self) -> None:
        """Have a worker ready, since one takes seconds to start."""
        with self._lock:
            if not self._idle:
                self._idle.append(_worker())

    def _run_waiting(self) -> None:
        running = sum(job.state is State.RUNNING for job in self._jobs.values())
        for job in [job for job in self._jobs.values() if job.state is State.WAITING][: MOST_RUNNING - running]:
            self._idle = [worker for worker in self._idle if worker.alive]
            try:
                job.worker, job.state = self._idle.pop() if self._idle else _worker(), State.RUNNING
            except OSError as error:
                job.state, job.problem = State.FAILED, f"No process could be started ({error.strerror}); try again."
            else:
                threading.Thread(target=self._run, args=(job, job.worker), daemon=True).start()

    def _run(self, job: Job, worker: Worker) -> None:
        def report(stage: str, done: int, total: int) -> None:
            job.progress = stage, done, total

        result, problem = None, ""
        try:
            result = worker.run(functools.partial(_compute, job.request), report)
            job.request.hold(result)
        except RECOVERABLE as error:
            problem = explain(error)
        except WorkerDiedError:
            problem = STOPPED
        except WorkFailedError:
            problem = FAILED
        with self._lock:
            job.worker, job.result = None, result if job.lasting else None
            if job.state is State.RUNNING:
                job.state, job.problem = State.FAILED if problem else State.DONE, problem
            if job.state is not State.CANCELLED and problem != STOPPED and worker.alive and not self._idle:
                self._idle.append(worker)
            else:
                worker.close()
            self._run_waiting()


def _worker() -> Worker:
    return Worker(identifying.__name__)  # which imports nearly all that any job needs


def _compute(request: Request, progress: Progress) -> Any:
    return request.get(Pool(progress=progress))


@functools.cache
def jobs_in(workspace: Workspace) -> Jobs:
    """Those of this process."""
    return Jobs()
