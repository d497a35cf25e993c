"""The flow, the time axis, the windows, threads and files, against what the programs do and measure themselves."""

import os

import pytest

from ipmviz.analysis.profile.efficiency import efficiency
from ipmviz.analysis.profile.sites import site_totals
from ipmviz.logs.recorded.format_2 import traffic
from ipmviz.model.run import NO_REGION
from tests.record.mpi import execute, line_of, pairs, read, stack_of


def program(mpi):
    return mpi.program("course.c", "-g", "-fopenmp")


def recording(mpi, ranks, *words):
    return mpi.recording("-".join(map(str, (ranks, *words))), ranks, program(mpi), *words)


def site_at(run, marker):
    (site,) = (site for site in run.sites["site"] if stack_of(run, site)[:1] == [line_of("course.c", marker)])
    return site


@pytest.fixture(scope="module")
def moving(openmpi, tmp_path_factory):
    """The run, and the seconds for which each rank has slept."""
    folder = tmp_path_factory.mktemp("moving")
    done = execute(*openmpi.launcher(3), openmpi.recorder(), "-o", "log", program(openmpi), "moving", 150, cwd=folder)
    return read(folder / "log"), [float(line.split()[1]) for line in sorted(done.stdout.splitlines())]


def test_a_stretch_has_the_time_that_the_program_measured(moving):
    run, slept = moving
    stretch = run.flow[run.flow["before"] == site_at(run, "wait")]
    assert (stretch["after"].tolist(), stretch["count"].tolist()) == ([site_at(run, "sum")] * 3, [150] * 3)
    assert stretch["work"].tolist() == pytest.approx(slept, abs=0.1)
    totals = run.flow.groupby("rank")[["work", "mpi"]].sum()
    assert (totals["work"] + totals["mpi"]).tolist() == pytest.approx(run.tasks["wall"].tolist(), abs=0.05)


def test_the_axis_shows_an_imbalance_that_moves(moving):
    run, _ = moving
    work = run.timeline.groupby(["slice", "rank"])["work"].sum().unstack()
    assert (len(run.slices), run.slices["end"].iloc[-1]) == (64, pytest.approx(run.tasks["end"].max()))
    assert (work.iloc[:16].sum().idxmax(), work.iloc[-16:].sum().idxmax()) == (0, 2)
    for column in ("work", "mpi"):
        on_axis, in_all = (rows.groupby("rank")[column].sum().tolist() for rows in (run.timeline, run.flow))
        assert on_axis == pytest.approx(in_all, abs=0.01 * run.tasks["wall"].max())


def test_a_long_stretch_and_a_long_wait_fill_their_slices(openmpi):
    run = recording(openmpi, 2, "stretch")
    width = run.slices["end"][0]
    for rank, column in enumerate(["work", "mpi"]):
        step = run.flow.loc[run.flow[column].where(run.flow["rank"] == rank).idxmax()]
        cells = run.timeline.query("rank == @rank and before == @step.before and after == @step.after")
        assert cells[column].sum() == pytest.approx(step[column], rel=0.05)
        assert cells[column].median() == pytest.approx(width, rel=0.1)


def test_links_pair_each_message_and_collective_with_its_partners(moving):
    run, _ = moving
    links = run.links.join(run.events, on="event")
    sends = links.query("kind == 'send' and stage == 'begin'")
    receives = links.query("kind == 'receive' and stage == 'end'").rename(columns={"rank": "peer", "peer": "rank"})
    messages = sends.merge(receives, on=["rank", "peer", "communicator", "tag", "number"], suffixes=("", "_there"))
    assert len(messages) > len(sends) / 2
    assert (messages["peer"] == (messages["rank"] - 1) % 3).all()
    assert (messages["bytes_there"] == 4 * (1 + messages["tag"] % 4)).all()
    assert (messages["start"] < messages["end_there"]).all()
    sums = links.query("kind == 'collective' and bytes > 0").groupby(["communicator", "number"])
    sums = sums.agg(ranks=("rank", "nunique"), last_in=("start", "max"), first_out=("end", "min"))
    assert (sums["ranks"] == 3).mean() > 0.5
    assert (sums["last_in"] < sums["first_out"]).all()
    assert run.events["start"].max() > run.tasks["end"].max() / 2


def test_a_wait_is_tied_to_the_peers_of_its_requests(moving):
    run, _ = moving
    rows = run.site_entries[(run.site_entries["site"] == site_at(run, "wait")) & (run.site_entries["rank"] == 0)]
    assert {(row.role, row.peer, row.count) for row in rows.itertuples()} == {
        ("call", -1, 150),
        ("wait-send", 2, 150),
        ("wait-receive", 1, 150),
    }


def test_file_io_has_its_bytes_its_line_and_its_stretch(mpi):
    run = recording(mpi, 2, "files")
    assert run.tasks[["bytes_written", "bytes_read"]].to_numpy().tolist() == [[8 * 2**20 + 5000, 1000], [0, 0]]
    write = site_totals(run).loc[site_at(run, "write")]
    assert (write["call"], write["calls"], write["bytes"]) == ("write", 8, 8 * 2**20)
    (stretch,) = run.flow[run.flow["io"] > 0].itertuples()
    assert (stretch.rank, stretch.after) == (0, site_at(run, "after files"))
    assert write["seconds"] < stretch.io <= stretch.work
    assert stretch.io == pytest.approx(run.tasks["io"][0])
    assert set(run.entries["call"]) == {"MPI_Comm_rank", "MPI_Comm_size", "MPI_Barrier"}


@pytest.mark.parametrize("working", [1, 4])
def test_openmp_threads_are_busy_only_while_they_work(mpich, working):
    threads = recording(mpich, 1, "team", working).threads.query("role != 'mpi'")
    assert threads["role"].tolist() == ["main", "openmp", "openmp", "openmp"]
    assert (threads["busy"] >= 0.25).tolist() == [True, *[working == 4] * 3]


def test_a_rank_has_the_cores_that_it_was_allowed(mpich):
    core = str(max(os.sched_getaffinity(0)))
    run = mpich.recording("bound", 1, "taskset", "-c", core, program(mpich), "team", 1)
    assert set(run.threads["cores"]) == {core}


def test_a_helper_thread_that_waits_is_not_the_rank_waiting(mpi):
    run = recording(mpi, 2, "helper", 0)
    assert efficiency(run).parallel > 0.7
    assert site_totals(run).query("helper")["seconds"].tolist() > [1.4]
    assert run.entries["seconds"].sum() == pytest.approx(run.tasks["mpi"].sum(), abs=1e-3)


def test_a_rank_that_only_waits_for_its_thread_is_waiting(mpich):
    tasks = recording(mpich, 2, "helper", 1).tasks
    assert (tasks["mpi"] > tasks["wall"] / 2).tolist() == [True, False]


@pytest.mark.parametrize("regions", [[], ["step"]])
def test_pcontrol_switches_recording_and_invents_no_region(mpi, regions):
    run = recording(mpi, 2, "switching", len(regions))
    assert (pairs(run), run.warnings) == ({(0, 1): (40, 160), (1, 0): (40, 160)}, ())
    assert run.regions["region"].unique().tolist() == [NO_REGION, *regions]
    assert (run.tasks["end"] - run.tasks["start"] - run.tasks["wall"] >= 0.5).all()


def test_an_all_to_all_is_one_row_per_rank(openmpi, monkeypatch):
    run = recording(openmpi, 6, "alltoall")
    assert pairs(run) == {(a, b): (1, 16) if (a - b) % 2 else (2, 20) for a in range(6) for b in range(6)}
    log = openmpi.folder / "6-alltoall.log"
    assert log.read_text().count(" blocks ") == 2 * 6
    assert site_totals(run).query("call == 'MPI_Alltoall'")["bytes"].sum() == 36 * 16 + 18 * 4
    monkeypatch.setattr(traffic, "MOST_BLOCKS", 50)
    assert pairs(read(log)) == {}
