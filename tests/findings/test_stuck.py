"""Real jobs that hang or die, each with the ranks and the line that are to blame."""

import re
from pathlib import Path

import pytest

from ipmviz.views.run import findings
from ipmviz.workspace.open_run import OpenRun
from tests.record.conftest import installed as installed
from tests.record.mpi import execute, has_ended, read, read_when, started

SOURCE = Path(__file__).parent / "hanging.c"
# Each fault's ranks, and words of its finding.
HANGS = {
    "receives": ([0, 1, 2, 3], "in a cycle"),
    "sends": ([0, 1, 2, 3], "for rank 1 to receive"),
    "pair": ([1, 3], "rank 1 waits in MPI_Recv at hanging.c"),
    "stray": ([2], "for rank 0, tag 9"),
    "anybody": ([2], "for any rank, tag 9"),
    "tags": ([0, 2], "for tag 8, but rank 0 has sent it tag 7"),
    "collectives": ([3], "rank 3 called MPI_Barrier"),
    "absent": ([2], "in MPI_Barrier at hanging.c"),
    "itself": ([3], "waits for itself"),
    "silent": ([1, 2], "for rank 1, tag 0"),
    "fence": ([2], "Rank 2 left out a collective call"),
    "endless": ([1], "Rank 1 has made no MPI call"),
    "leaves": ([1], "Rank 1 went on to MPI_Finalize"),
}
DEATHS = {
    "crash": "crashed with SIGSEGV",
    "abort": "MPI_Abort with code 7",
    "exit": "exited without",
    "killed": "was killed",
}


@pytest.fixture(scope="module")
def job(installed, tmp_path_factory):
    """The words that run the program with a fault, and its log."""
    mpi, folder = installed("openmpi"), tmp_path_factory.mktemp("hanging")
    assert execute(mpi.mpicc, "-g", SOURCE, "-o", "hanging", cwd=folder).returncode == 0

    def job(fault):
        log = tmp_path_factory.mktemp(fault) / "run.log"
        return [*mpi.launcher(4), mpi.recorder(), "-o", log, folder / "hanging", fault], log

    return job


def found_in(run):
    return findings.as_data(OpenRun.from_run("run", run))["findings"]


def line_of(fault):
    lines = SOURCE.read_text().splitlines()
    marked = [number for number, line in enumerate(lines, 1) if re.search(rf"/\* {fault} \*/$", line)]
    return f"hanging.c:{marked[0]}" if marked else line_of("step")


def while_running(job, fault, tmp_path):
    words, log = job(fault)
    with started(*words, cwd=tmp_path):
        return found_in(read_when(log, lambda run: len(run.tasks) == 4 and run.tasks["wall"].max() > 3)), log


@pytest.mark.parametrize("fault", HANGS)
def test_a_hang_is_explained_while_it_lasts_and_afterwards(job, fault, tmp_path):
    running, log = while_running(job, fault, tmp_path)
    for (finding,) in (running, found_in(read_when(log, has_ended))):
        ranks, words = HANGS[fault]
        assert (finding["kind"], finding["ranks"], words in finding["summary"]) == ("stuck", ranks, True), finding
        assert line_of(fault) in finding["sites"]


def test_a_rank_that_names_another_root(job, tmp_path):
    ((finding,), _) = while_running(job, "sums", tmp_path)
    assert (finding["kind"], 1 in finding["ranks"], line_of("sums") in finding["sites"]) == ("stuck", True, True)
    assert "with root 1" in finding["summary"]


def test_a_hang_that_the_log_cannot_explain_is_still_one(job, tmp_path):
    """The rank with the other root has left the broadcast, so the log no longer has its root."""
    ((finding,), _) = while_running(job, "roots", tmp_path)
    assert (finding["kind"], line_of("roots") in finding["sites"]) == ("stuck", True)


@pytest.mark.parametrize("fault", ["none", "serial"])
def test_a_running_job_is_not_stuck_for_a_long_serial_part(job, fault, tmp_path):
    assert "stuck" not in [finding["kind"] for finding in while_running(job, fault, tmp_path)[0]]


@pytest.mark.parametrize("fault", DEATHS)
def test_the_rank_that_died_is_named(job, fault, tmp_path):
    words, log = job(fault)
    execute(*words, cwd=tmp_path)
    (finding,) = found_in(read_when(log, has_ended))
    assert (finding["kind"], finding["ranks"], DEATHS[fault] in finding["summary"]) == ("stuck", [2], True), finding
    assert finding["sites"][0] == line_of(fault)


def test_a_log_that_is_cut_off_does_not_rule_out_a_hang(job, tmp_path):
    _, log = while_running(job, "receives", tmp_path)
    read_when(log, has_ended)
    (cut := tmp_path / "cut.log").write_bytes(log.read_bytes()[: log.stat().st_size // 2])
    assert "the log is cut off" in dict(OpenRun.from_run("run", read(cut)).diagnosis().unchecked)["stuck"]
