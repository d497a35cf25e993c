"""Where, when and why, on simulated programs. What a fix saves is found by simulating the fixed program."""

import functools
import random
from dataclasses import replace

import pandas as pd
import pytest

from benchmarks.recordings import write_recording
from ipmviz.analysis.course.course import course_of
from ipmviz.model.run import table
from ipmviz.views.run import findings
from ipmviz.workspace.open_run import OpenRun
from tests.simulation import allreduce, play, receive, send, simulated, work
from tests.support import RING, load, sample

MS = 1e-3


def stepping(load, steps=200):
    """A halo exchange, even work, and then the work that `load` gives each rank in each step."""

    def program(rank, ranks):
        for step in range(steps):
            yield from (send(10, (rank + 1) % ranks), receive(11, (rank - 1) % ranks), work(4 * MS), allreduce(20))
            yield load(rank, ranks, step)
            yield allreduce(30)

    return program


def evened(load):
    def even(rank, ranks, step):
        return work(sum(load(other, ranks, step)[1] for other in range(ranks)) / ranks)

    return stepping(even)


def chain(fixed, steps=100):
    def program(rank, ranks):
        for _ in range(steps):
            taking = [receive(10, rank - 1)] if rank else []
            giving = [work(3 * MS), *([send(12, rank + 1)] if rank < ranks - 1 else [])]
            yield from (*giving, *taking) if fixed else (*taking, *giving)
            yield from (allreduce(20), work(5 * MS), allreduce(30))

    return program


def diagnosed(run):
    return findings.as_data(OpenRun.from_run("run", run))


def wall_of(program, ranks, latency=1e-5):
    return play(program, ranks, latency)["end"].max()


LOADS = {
    "one rank": lambda rank, ranks, step: work((15 if rank == 1 else 6) * MS),
    "late": lambda rank, ranks, step: work((20 if rank == 1 and step >= 120 else 6) * MS),
    "front": lambda rank, ranks, step: work((15 if rank == step * ranks // 200 else 6) * MS),
    "rotating": lambda rank, ranks, step: work((15 if rank == step % ranks else 6) * MS),
    "random": lambda rank, ranks, step: work(random.Random(rank * 1000 + step).expovariate(1 / (6 * MS))),
}


@functools.cache
def with_load(name, ranks):
    return diagnosed(simulated(stepping(LOADS[name]), ranks))


@pytest.mark.parametrize("name", LOADS)
@pytest.mark.parametrize("ranks", [2, 5])
def test_uneven_work_is_found_in_its_stretch(name, ranks):
    (finding,) = with_load(name, ranks)["findings"]
    saving = wall_of(stepping(LOADS[name]), ranks) - wall_of(evened(LOADS[name]), ranks)
    assert (finding["kind"], finding["sites"]) == ("load-imbalance", ["made_up.c:20", "made_up.c:30"])
    assert finding["seconds"] == pytest.approx(saving, rel=0.05)
    assert "MPI_Allreduce at made_up.c:30" in finding["summary"]


def test_it_says_which_rank_and_from_when():
    always, late, moving = (with_load(name, 5)["findings"][0] for name in ("one rank", "late", "front"))
    assert (always["ranks"], always["start"], always["end"]) == ([1], None, None)
    assert always["summary"].startswith("Rank 1 needs 2.5 times as long as the others between made_up.c:20 and made_up")
    assert (late["ranks"], late["start"]) == ([1], pytest.approx(120 * 10 * MS, abs=0.06))
    assert (moving["ranks"], "changes over time" in moving["summary"]) == (list(range(5)), True)


@pytest.mark.parametrize(("ranks", "steps"), [(2, 100), (12, 100), (4, 7)])
def test_a_chain_is_found_at_its_calls(ranks, steps):
    (finding,) = diagnosed(simulated(chain(False, steps), ranks))["findings"]
    assert (finding["kind"], finding["sites"][0]) == ("serialisation", "made_up.c:10")
    saving = wall_of(chain(False, steps), ranks) - wall_of(chain(True, steps), ranks)
    assert finding["seconds"] == pytest.approx(saving, rel=0.1)


def test_clocks_that_differ_between_hosts_change_nothing():
    level, skewed = (diagnosed(simulated(chain(False), 6, hosts=3, skew=skew)) for skew in (0, 2 * MS))
    assert skewed["time"] == pytest.approx(level["time"], rel=0.01)
    assert skewed["findings"][0]["seconds"] == pytest.approx(level["findings"][0]["seconds"], rel=0.01)


def test_a_checkpoint_is_io_and_not_imbalance():
    program = stepping(lambda rank, ranks, step: work(6 * MS, io=0.2 * (rank == 0 and step % 50 == 25)))
    (finding,) = diagnosed(simulated(program, 6))["findings"]
    assert (finding["kind"], finding["ranks"], finding["seconds"]) == ("io", [0], pytest.approx(0.8, rel=0.05))
    assert "The others wait in MPI_Allreduce at made_up.c:30" in finding["summary"]


def test_a_chain_and_an_imbalance_each_get_their_own_share():
    def program(rank, ranks):
        for action in chain(False)(rank, ranks):
            yield work(13 * MS) if action == work(5 * MS) and rank == 2 else action

    found = {one["kind"]: one["seconds"] for one in diagnosed(simulated(program, 4))["findings"]}
    assert found == pytest.approx({"serialisation": 100 * 9 * MS, "load-imbalance": 100 * 6 * MS}, rel=0.15)


@pytest.mark.parametrize(
    "program",
    [
        chain(True),
        evened(LOADS["front"]),
        stepping(lambda rank, ranks, step: work(random.Random(rank * 1000 + step).gauss(6, 0.4) * MS)),
    ],
    ids=["no chain", "even", "noise"],
)
def test_a_healthy_program_has_no_finding(program):
    assert diagnosed(simulated(program, 8))["findings"] == []


@pytest.mark.parametrize("program", [chain(False), stepping(LOADS["random"])], ids=["chain", "random"])
def test_waiting_transfer_and_the_ideal_network_are_those_of_the_whole_run(program):
    """The log has only a few windows, and the simulation has every call."""
    calls, run = play(program, 5, MS / 2), simulated(program, 5, MS / 2)
    course, efficiency = course_of(run), diagnosed(run)["efficiency"]
    by_line = course.steps.groupby(course.steps["after"].map(run.frames["line"]))["waiting"].sum().drop(99)
    assert by_line.to_dict() == pytest.approx(calls.groupby("line")["waiting"].sum().to_dict(), rel=0.05, abs=0.02)
    assert course.mean("transfer") == pytest.approx(len(calls) * MS / 2 / 5, rel=0.1)
    ideal = wall_of(program, 5, 0)
    assert efficiency["transfer"] == pytest.approx(ideal / calls["end"].max(), abs=0.02)
    assert efficiency["serialisation"] == pytest.approx(calls.groupby("rank")["work"].sum().max() / ideal, abs=0.02)


def with_threads(shares, cores, host_cores=8, running=1.0):
    """Two ranks, whose OpenMP threads work for these shares of the time, and get a core for `running` of it."""
    run = simulated(stepping(lambda *_: work(6 * MS), 50), 2)
    wall = run.tasks["wall"].max()
    rows = [
        (rank, "openmp" if place else "main", share * wall) for rank in (0, 1) for place, share in enumerate(shares)
    ]
    rank, role, busy = map(list, zip(*rows, strict=True))
    times = {"measured": wall, "cpu": running * wall, "runnable": (1 - running) * wall, "mpi": 0.0}
    threads = table(
        "threads", {"rank": rank, "role": role, "busy": busy, "cores": [cores[one] for one in rank], **times}
    )
    tasks = run.tasks.assign(host_cores=host_cores, runnable=(1 - running) * wall)
    return diagnosed(replace(run, threads=threads, tasks=tasks))


def test_idle_threads_are_found_although_they_spin():
    idle, busy = (with_threads(shares, ["0-3", "4-7"]) for shares in ([1, 0, 0, 0], [1, 1, 1, 0.95]))
    (finding,) = idle["findings"]
    assert (finding["kind"], finding["seconds"]) == ("idle-threads", pytest.approx(0.75 * idle["wall"], rel=0.02))
    assert (idle["efficiency"]["parallel"], busy["findings"]) == (pytest.approx(0.25, abs=0.01), [])
    assert busy["efficiency"]["parallel"] > 0.97


def test_cores_without_a_thread():
    assert [one["kind"] for one in with_threads([1], ["0-3", "4-7"])["findings"]] == ["idle-threads"]
    assert with_threads([1], ["0,4", "1,5"])["findings"] == with_threads([1], ["0-7", "0-7"])["findings"] == []


def test_threads_on_one_core_are_a_binding_only_if_other_cores_are_free():
    free, full = (with_threads([1, 1, 1, 1], ["0", "1"], cores, running=0.25) for cores in (8, 2))
    (finding,) = free["findings"]
    assert (finding["kind"], finding["seconds"]) == ("binding", pytest.approx(0.75 * free["wall"], rel=0.02))
    assert [one["kind"] for one in full["findings"]] == ["shared-cores"]


def test_a_log_without_sites_says_once_what_recording_would_add(cli):
    answer = cli("diagnose", RING, "--json").json
    assert [line for line in answer["remarks"] if "chains" in line] == [findings.RECORD_AGAIN]
    assert (answer["time"], answer["efficiency"]["transfer"]) == (None, None)


def test_a_chain_that_is_gone_through_once():
    def program(rank, ranks):
        yield from ([receive(10, rank - 1)] if rank else [])
        yield from (work(1), *([send(12, rank + 1)] if rank < ranks - 1 else []), allreduce(20))

    (finding,) = diagnosed(simulated(program, 4))["findings"]
    assert (finding["kind"], finding["seconds"]) == ("serialisation", pytest.approx(3, rel=0.01))


def test_ranks_that_take_turns_in_a_loop_are_all_named():
    def program(rank, ranks):
        for _ in range(60):
            yield work(15 * MS)
            for turn in range(ranks):
                yield from (work(5 * MS * (turn == rank)), allreduce(20))

    assert diagnosed(simulated(program, 4))["findings"][0]["ranks"] == [0, 1, 2, 3]


def with_own_clocks(run):
    """As in a trace whose ranks count from their own starts, although they share a host."""
    return replace(run, tasks=table("tasks", dict(run.tasks.assign(host="node"))))


def test_ranks_of_one_host_may_have_clocks_of_their_own():
    exact, skewed = (diagnosed(with_own_clocks(simulated(chain(False), 4, hosts=4, skew=one))) for one in (0, 0.03))
    assert [finding["kind"] for finding in skewed["findings"]] == ["serialisation"]
    assert skewed["findings"][0]["seconds"] == pytest.approx(exact["findings"][0]["seconds"], rel=0.15)


def test_waiting_is_not_taken_for_transfer_if_nothing_aligns_the_clocks():
    def program(rank, ranks):
        for _ in range(200):
            yield from (work((2 + 4 * rank) * MS), send(10, 1 - rank), receive(11, 1 - rank))

    course = course_of(simulated(program, 2, hosts=2, skew=0.03))
    assert (course.mean("waiting"), course.mean("transfer")) == pytest.approx((200 * 4 * MS / 2, 0), abs=0.02)


def renamed(run, calls):
    return replace(
        run, sites=table("sites", dict(run.sites.assign(call=run.sites["call"].astype("str").replace(calls))))
    )


def test_a_lock_that_the_ranks_hold_in_turn_is_a_chain():
    def program(rank, ranks):
        for _ in range(100):
            taking, giving = receive(10, rank - 1), send(12, rank + 1)
            yield from (*[taking] * (rank > 0), work(3 * MS), *[giving] * (rank < ranks - 1), allreduce(20))

    run = renamed(simulated(program, 4), {"MPI_Recv": "MPI_Win_lock", "MPI_Send": "MPI_Win_unlock"})
    (finding,) = diagnosed(replace(run, links=run.links[run.links["kind"] == "collective"]))["findings"]
    assert (finding["kind"], finding["calls"]) == ("serialisation", ["MPI_Win_lock"])
    assert finding["seconds"] == pytest.approx(100 * 9 * MS, rel=0.1)


def test_chains_are_not_looked_for_if_the_waits_do_not_say_what_they_completed():
    run = renamed(simulated(chain(False), 4), {"MPI_Recv": "MPI_Waitall"})
    received = run.links["kind"] == "receive"
    begun = run.links.assign(event=run.links["event"] - received, stage=received.map({True: "begin", False: "whole"}))
    begun = begun[(begun["event"] >= 0) & ~begun["event"].isin(run.links["event"][received])]
    course = course_of(replace(run, links=table("links", dict(begun.reset_index(drop=True)))))
    assert not course.sample.calls["known"].any()


def test_a_line_of_the_program_is_named_rather_than_one_of_the_standard_library():
    run = simulated(stepping(LOADS["one rank"]), 2)
    inlined = run.frames.assign(file="/usr/include/c++/12/bits/stl_algo.h", function="for_each", line=7)
    frames = pd.concat([inlined, run.frames.assign(depth=1)]).sort_values(["site", "depth"], ignore_index=True)
    (finding,) = diagnosed(replace(run, frames=table("frames", dict(frames))))["findings"]
    assert "MPI_Allreduce at made_up.c:30" in finding["summary"]


def test_ranks_that_leave_and_enter_a_stretch_by_other_calls_are_compared_in_it():
    """Each line from 100 on is in a helper, which main calls from the line of its hundreds."""

    def program(rank, ranks):
        for _ in range(100):
            yield from (allreduce(100 + rank), work(30 * MS), allreduce(200 + rank))
            yield from (allreduce(300 + rank), work((12 - 8 * rank) * MS), allreduce(400 + rank))

    run = simulated(program, 2)
    inner = run.frames.assign(function="helper" + (run.frames["line"] // 100).astype("str"))
    frames = pd.concat([inner, run.frames.assign(depth=1, line=run.frames["line"] // 100 + 10)])
    frames = table("frames", dict(frames.sort_values(["site", "depth"], ignore_index=True)))
    (finding,) = diagnosed(replace(run, frames=frames))["findings"]
    assert "Rank 0 needs 3.0 times as long as rank 1 between made_up.c:13 and made_up.c:14." in finding["summary"]


def test_ranks_that_another_program_kept_from_their_cores():
    """Both ranks of this sample waited for a core for 87% of the time, nearly all of it in tiny collectives."""
    diagnosis = OpenRun.from_run("run", load(sample("examl-protein_parts-sites-np2"))).diagnosis()
    assert [finding.kind for finding in diagnosis.findings] == ["shared-cores", "replaceable"]


def very_large(run, named):
    """As the log of a job with too many ranks for windows. Its axis has 8 slices, and each rank's `named` steps."""
    cells = run.timeline.assign(slice=run.timeline["slice"] // 8)
    amounts, keys = ["count", "work", "io", "mpi"], ["rank", "slice", "before", "after"]
    cells = cells.groupby(keys, as_index=False)[amounts].sum()
    cells.loc[cells.groupby(keys[:2])["work"].rank(method="first", ascending=False) > named, keys[2:]] = -1
    cells = cells.groupby(keys, as_index=False)[amounts].sum()
    slices = run.slices.groupby(run.slices["slice"] // 8).agg({"start": "min", "end": "max"}).reset_index()
    tables = {"timeline": table("timeline", dict(cells)), "slices": table("slices", dict(slices))}
    return replace(run, events=table("events"), links=table("links"), **tables)


@pytest.mark.parametrize("named", [0, 1])
def test_a_very_large_job_is_blamed_rightly_without_windows(named):
    program = stepping(lambda rank, ranks, step: work((9 if rank == 1 else 3) * MS))
    (finding,) = diagnosed(very_large(simulated(program, 5), named))["findings"]
    assert finding["summary"].startswith("Rank 1 needs 3.0 times as long as the others between made_up.c:20 and made")
    assert finding["summary"].endswith("The others wait in MPI_Allreduce at made_up.c:30.")
    assert finding["seconds"] == pytest.approx(200 * 6 * MS * 4 / 5, rel=0.05)


def test_leads_that_cancel_are_found_without_windows():
    def program(rank, ranks):
        for _ in range(100):
            yield from (work((9 if rank < 2 else 3) * MS), allreduce(20))
            yield from (work((3 if rank < 2 else 9) * MS), allreduce(30))

    (finding,) = diagnosed(very_large(simulated(program, 4), 1))["findings"]
    assert (finding["kind"], finding["seconds"]) == ("load-imbalance", pytest.approx(100 * 6 * MS, rel=0.05))


@pytest.mark.parametrize("named", [0, 1])
def test_a_late_imbalance_has_its_start_and_its_factor_without_windows(tmp_path, named):
    """One plane in 8 takes 45 s for the second half where the others take 30 s. Even work would save 13.1 s."""
    run = load(write_recording(tmp_path / "generated.log", (16, 8, 8)))
    if not named:
        cells = run.timeline.groupby(["rank", "slice"], as_index=False)[["count", "work", "io", "mpi"]].sum()
        run = replace(run, timeline=table("timeline", dict(cells)))
    finding = diagnosed(run)["findings"][0]
    assert (finding["kind"], finding["ranks"], finding["start"]) == ("load-imbalance", list(range(128, 256)), 50)
    assert "need 1.5 times as long as the others between stencil.c:40 and stencil.c:50" in finding["summary"]
    assert finding["seconds"] == pytest.approx(13.1, rel=0.07)
