"""Jobs are known by what they compute, run once, and wait their turn."""

import errno
import os
import signal
import time
from pathlib import Path

import pytest

from ipmviz.errors import InputError
from ipmviz.workspace import jobs as jobs_module
from ipmviz.workspace.jobs import Jobs, State
from ipmviz.workspace.results import Keep, Request, stored
from tests.support import wait_until


@stored(Keep.MEMORY)
def when_released(workspace, gate, pool):
    pool.progress("Waiting at the gate", 0, 2)
    while not Path(gate).exists():
        time.sleep(0.01)
    return os.getpid()


@stored(Keep.MEMORY)
def ending(workspace, how, pool):
    if how == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    raise OSError(errno.ENOSPC, "No space left on device") if how == "full" else ZeroDivisionError


def test_one_job_per_request_in_a_bounded_queue(workspace, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs_module, "MOST_RUNNING", 1)
    monkeypatch.setenv("TMPDIR", str(tmp_path / ("long" * 40)))
    monkeypatch.setattr(jobs_module, "MOST_WAITING", 2)
    jobs = Jobs()

    def start(gate):
        return jobs.start(Request(when_released, (workspace, str(tmp_path / gate))), gate, "")

    first, second, third = map(start, "abc")
    assert (start("a"), second.state) == (first, State.WAITING)
    with pytest.raises(InputError, match="waiting already"):
        start("d")
    jobs.cancel(second.number)
    wait_until(lambda: first.progress[0] == "Waiting at the gate")
    (tmp_path / "a").touch()
    wait_until(lambda: third.progress[0] == "Waiting at the gate")
    worker = first.request.stored()
    assert (first.state, second.state, worker != os.getpid()) == (State.DONE, State.CANCELLED, True)
    jobs.cancel(third.number)
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)


def test_a_job_that_fails_says_why(workspace):
    jobs = Jobs()
    for how, cause in {"full": "quota is full", "bug": "error in ipmviz", "killed": "lack of memory"}.items():
        job = jobs.start(Request(ending, (workspace, how)), how, "")
        wait_until(lambda job=job: not job.active)
        assert (job.state, cause in job.problem) == (State.FAILED, True)
