"""Every job leaves a log, and ends as it would without the recorder."""

import json
import os
import re
import signal
import time

import pytest

from ipmviz.model.evidence import ANY_PEER, WORLD
from tests.record.mpi import eventually, execute, has_ended, line_of, pairs, read, read_when, stack_of, started

EXCHANGED = {(0, 1): (10, 40), (1, 0): (10, 40)}


def job(mpi, how, *, recorded=True):
    wrapper = [mpi.recorder(), "-o", "log"] if recorded else []
    return [*mpi.launcher(2), *wrapper, mpi.program("endings.c", "-g"), how]


def line(marker):
    return line_of("endings.c", marker)


def processes(running):
    """By rank, once both are ready."""
    return dict(tuple(map(int, running.stdout.readline().split())) for _ in range(2))


def is_waiting(run):
    return len(run.positions) >= 2 and "computing" not in set(run.positions["doing"]) and (0, 1) in pairs(run)


def positions(run):
    rows = run.positions.itertuples()
    return [(row.rank, row.doing, stack_of(run, row.site)[0], row.kind, row.peer, row.tag) for row in rows]


@pytest.mark.parametrize(
    ("how", "ending", "words"),
    [
        ("abort", "aborted", "Rank 1 called MPI_Abort with code 7 at " + line("abort")),
        ("exit", "aborted", "Rank 1 ended without MPI_Finalize"),
        ("fault", "crashed", "Rank 1 crashed with SIGSEGV at " + line("fault")),
        ("assert", "crashed", "Rank 1 crashed with SIGABRT at " + line("assert")),
        ("overflow", "crashed", "Rank 1 crashed with SIGSEGV at endings.c"),
        ("kill", "killed", "The job was killed"),
    ],
)
def test_a_rank_that_fails(mpi, tmp_path, how, ending, words):
    status = execute(*job(mpi, how), cwd=tmp_path).returncode
    run = read_when(tmp_path / "log", has_ended)
    assert (run.facts.ending, pairs(run)) == (ending, EXCHANGED)
    assert [(warning.kind, words in warning.message) for warning in run.warnings] == [(ending, True)]
    assert run.tasks["ending"][1] == ending
    if mpi.name == "openmpi":  # MPICH's status is that of whichever rank its launcher happens to see first
        assert status == execute(*job(mpi, how, recorded=False), cwd=tmp_path).returncode


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_hang_can_be_read_while_it_lasts_and_after_its_end(mpi, tmp_path, cli, number):
    log = tmp_path / "log"
    hung = [(0, "call", line("barrier"), "collective", -1, -1), (1, "call", line("receive"), "receive", 0, 99)]
    with started(*job(mpi, "hang"), cwd=tmp_path) as running:
        ranks = processes(running)
        run = read_when(log, lambda run: is_waiting(run) and positions(run) == hung)
        assert json.loads(cli("info", log, "--json").out)["ending"] == "running"
        later = read_when(log, lambda later: later.tasks["wall"][0] > run.tasks["wall"][0])
        assert later.positions["since"].tolist() == pytest.approx(run.positions["since"].tolist(), abs=1e-3)
        os.kill(ranks[1], number)
        running.wait(60)
    run = read_when(log, has_ended)
    assert (run.facts.ending, positions(run)) == ("killed", hung)
    assert pairs(run) == EXCHANGED | {(0, 1): (11, 44)}
    assert re.search(f"{line('receive')} .* a message from rank 0 with tag 99", cli("info", log).out)
    assert (run.tasks["mpi"] >= run.tasks["end"] - run.positions["since"] - 1e-6).all()
    assert [stack_of(run, events["site"].iloc[-1])[0] for _, events in run.events.groupby("rank")][1] == line("last")

    sent, received = (run.channels[run.channels["rank"] == rank].set_index("channel") for rank in (0, 1))
    unreceived = sent[sent["sent"] > received["received"].reindex(sent.index, fill_value=0)]
    assert unreceived[["peer", "tag"]].to_numpy().tolist() == [[1, 98]]
    world = run.communicators[run.communicators["communicator"] == WORLD]
    assert (world["collectives"].tolist(), run.positions["number"][0]) == ([2, 1], 1)
    eventually(lambda: [file.name for file in tmp_path.iterdir()] == ["log"])


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_job_whose_launcher_is_stopped_was_killed(mpi, tmp_path, number):
    with started(*job(mpi, "hang"), cwd=tmp_path) as running:
        processes(running)
        running.send_signal(number)
        assert read_when(tmp_path / "log", has_ended).facts.ending == "killed"


def test_a_loop_of_tests_is_one_wait_for_its_requests(mpich, tmp_path):
    waits = [(1, "polling", line("test"), "receive", 0, 99), (1, "polling", line("test"), "receive", ANY_PEER, 97)]
    with started(*job(mpich, "poll"), cwd=tmp_path):
        run = read_when(tmp_path / "log", lambda run: positions(run)[1:] == waits)
    assert run.positions["since"][1] <= run.events["start"].iloc[-1] + 1e-6
    assert (run.events["rank"] == 1).sum() == 10 + 1 + 2 + 1


def test_a_log_whose_keeper_has_died_says_killed_once_it_is_overdue(mpich, tmp_path, monkeypatch):
    with started(*job(mpich, "hang"), cwd=tmp_path):
        read_when(tmp_path / "log", is_waiting)
        (tmp_path / "copy").write_bytes((tmp_path / "log").read_bytes())
    assert read(tmp_path / "copy").facts.ending == "running"
    later = time.time() + 25
    monkeypatch.setattr(time, "time", lambda: later)
    assert read(tmp_path / "copy").facts.ending == "killed"


def test_a_program_that_handles_sigterm_finishes(mpi, tmp_path):
    with started(*job(mpi, "checkpoint"), cwd=tmp_path) as running:
        for process in processes(running).values():
            os.kill(process, signal.SIGTERM)
        assert running.wait(60) == 0
    assert read(tmp_path / "log").facts.ending == "finished"


def test_the_program_sees_only_its_own_handlers_and_children(mpi, tmp_path):
    with_it, without = (execute(*job(mpi, "handlers", recorded=recorded), cwd=tmp_path) for recorded in (True, False))
    assert (with_it.returncode, with_it.stdout) == (0, without.stdout)
    assert "11 own" in with_it.stdout
    assert read(tmp_path / "log").facts.ending == "finished"


def test_the_exit_of_a_forked_child_is_not_the_ranks(mpich, tmp_path):
    assert execute(*job(mpich, "fork"), cwd=tmp_path).returncode == 0
    assert read(tmp_path / "log").facts.ending == "finished"


@pytest.mark.parametrize("recorded", [0, 1])
def test_a_job_in_which_only_one_rank_is_recorded(mpi, tmp_path, recorded):
    ranks = [[mpi.program("endings.c", "-g"), "finish"] for _ in range(2)]
    ranks[recorded][:0] = [mpi.recorder(), "-o", "log"]
    assert execute(*mpi.launcher(1), *ranks[0], ":", "-np", 1, *ranks[1], cwd=tmp_path).returncode == 0
    run = read(tmp_path / "log")
    assert (run.facts.ending, [warning.kind for warning in run.warnings]) == ("finished", ["partial"])
    assert pairs(run) == {(recorded, 1 - recorded): (10, 40)}
    assert [file.name for file in tmp_path.iterdir()] == ["log"]


def on_two_nodes(mpi, how):
    """Each rank has a host name of its own, and so its own keeper."""
    if execute("unshare", "--uts", "true", cwd="/").returncode:
        pytest.skip("this user may not make namespaces")
    rename = 'hostname node$PMI_RANK$PMIX_RANK && exec "$@"'
    return [*mpi.launcher(2), "unshare", "--uts", "sh", "-c", rename, "sh", *job(mpi, how)[-5:]]


def test_several_nodes_finish_as_one_file(mpi, tmp_path):
    assert execute(*on_two_nodes(mpi, "finish"), cwd=tmp_path).returncode == 0
    (log,) = tmp_path.iterdir()
    run = read(log)
    assert (run.facts.ending, run.warnings, pairs(run)) == ("finished", (), EXCHANGED)
    assert run.tasks["host"].tolist() == ["node0", "node1"]
    assert len(run.sites) == run.sites["call"].nunique() + 1  # two barriers


def test_several_nodes_have_one_file_each_while_they_run(mpi, tmp_path):
    with started(*on_two_nodes(mpi, "hang"), cwd=tmp_path) as running:
        ranks = processes(running)
        run = read_when(tmp_path / "log", lambda run: run.known.all() and is_waiting(run))
        assert run.facts.ending == "running"
        assert len([file for file in tmp_path.iterdir() if file.suffix != ".new"]) == 2
        os.kill(ranks[0], signal.SIGKILL)
        running.wait(60)
    eventually(lambda: len(list(tmp_path.iterdir())) == 1)
    run = read(tmp_path / "log")
    assert (run.facts.ending, run.known.all(), run.positions["tag"][1]) == ("killed", True, 99)
