"""Local processes, and a real Dask scheduler with two workers on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import distributed
import pytest

from benchmarks.recordings import write_recording
from ipmviz import parallel
from ipmviz.errors import InputError
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace
from tests.support import IPMVIZ, RING

DASK = [sys.executable, "-m", "dask"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def wait_until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.01)


@pytest.fixture
def cluster(tmp_path, start):
    """The scheduler's address and the workers' processes."""
    file, local = tmp_path / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    with ExitStack() as stack:
        stack.enter_context(start([*DASK, "scheduler", "--port", "0", *local], **QUIET))
        worker = [*DASK, "worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path, *local]
        workers = [stack.enter_context(start(worker, cwd=tmp_path, **QUIET)) for _ in "ab"]
        with distributed.Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address, workers


def test_a_cluster_gives_the_local_results_even_if_a_worker_is_killed(
    cluster, workspace, few_codes, tmp_path, cli, start
):
    address, workers = cluster
    with start([*IPMVIZ, "add", few_codes, "--scheduler", address], stdout=subprocess.PIPE) as adding:
        wait_until(lambda: len(list(workspace.library_folder.glob("runs/*"))) >= 4)
        assert adding.poll() is None
        workers[0].kill()
        assert adding.wait(120) == 0

    here = ["--workspace", tmp_path / "local"]
    cli("add", few_codes, "--jobs", "2", *here)
    assert cli("list", "--json").json == cli("list", "--json", *here).json
    assert all(map(workspace.library.is_whole, Workspace.at(here[1]).runs()["id"]))

    evaluate = ["evaluate", "--method", "nb", "--method", "forest", "--json"]
    there, local = (json.loads(cli(*evaluate, *where).out)["methods"] for where in (["--scheduler", address], here))
    for method in ("nb", "forest"):
        assert there[method] | {"seconds": 0} == local[method] | {"seconds": 0}


def test_a_cluster_reads_and_analyses_recordings(cluster, workspace, tmp_path, cli):
    (backlog := tmp_path / "backlog").mkdir()
    for format in (1, 2):
        write_recording(backlog / f"format-{format}.log", (16, 8, 8), format)
    assert cli("add", backlog, "--scheduler", cluster[0]).status == 0
    for log in backlog.iterdir():
        assert Request(OpenRun.diagnosis, (OpenRun.from_library(workspace, workspace.find(log.name)),)).is_stored()
        assert cli("diagnose", log.name, "--json").json == cli("diagnose", log, "--json").json


def test_an_unreachable_scheduler(cli, monkeypatch):
    monkeypatch.setattr(parallel, "CONNECT_SECONDS", 1)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        answer = cli("add", RING, "--scheduler", f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert answer.status == 2
    assert answer.err.startswith("ipmviz: No Dask scheduler answers")


def test_results_keep_their_order_and_progress_is_told():
    told = []
    pool = parallel.Pool(2, progress=lambda stage, done, total: told.append((done, total)))
    assert pool.map("Working", abs, [-3, 2, -1]) == [3, 2, 1]
    assert told == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_a_killed_local_worker_gets_a_clear_error():
    with pytest.raises(InputError, match="was killed"):
        parallel.Pool(2).map("Working", lambda _: os.kill(os.getpid(), signal.SIGKILL), [1, 2])


@pytest.mark.parametrize("lacking", ["scheduler", "worker"])
def test_a_cluster_without_ipmviz_gets_a_clear_error(tmp_path, lacking, start):
    (tmp_path / "ipmviz.py").write_text("raise ModuleNotFoundError(name='ipmviz')")
    file, local = tmp_path / "scheduler.json", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    parts = {"scheduler": ["--port", "0"], "worker": ["--no-nanny", "--local-directory", tmp_path]}
    with ExitStack() as stack:
        for part, words in parts.items():
            where = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}} if part == lacking else {}
            stack.enter_context(start([*DASK, part, *words, *local], **where, **QUIET))
        with distributed.Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            address = client.scheduler.address
        with pytest.raises(InputError, match=f"{lacking} .*cannot import ipmviz"):
            parallel.Pool(scheduler=address).map("Working", abs, [1])
