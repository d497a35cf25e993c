"""Collectives written by hand, each checked against the call that its advice names, and things that only look so."""

from pathlib import Path

import pytest

from ipmviz.findings.case import Kind
from ipmviz.workspace.open_run import OpenRun
from tests.record.conftest import installed as installed
from tests.record.mpi import execute, read
from tests.support import run_of

SOURCE = Path(__file__).parent / "collectives.c"
# The call that each case makes in its other form, and words of its finding.
REPLACEMENTS = {
    "broadcast_loop": ("MPI_Bcast", "a loop, with rank 1 as the root. It is done 42 times"),
    "broadcast_chain": ("MPI_Bcast", "a chain"),
    "broadcast_tree": ("MPI_Bcast", "a tree, with rank 0"),
    "scatter_loop": ("MPI_Scatter", "a loop"),
    "gather_loop": ("MPI_Gather", "a loop"),
    "reduce_tree": ("MPI_Reduce", "a tree"),
    "allgather_ring": ("MPI_Allgather", "a ring. It is done 42 times"),
    "allreduce_ring": ("MPI_Allreduce", "a ring. It is done 42 times"),
    "chain_and_halo": ("MPI_Bcast", "a chain"),
    "allreduce_butterfly": ("MPI_Allreduce", "a butterfly"),
    "alltoall_pairs": ("MPI_Alltoall", "all partners"),
    "reduce_then_broadcast": ("MPI_Allreduce", "always followed by MPI_Bcast"),
    "gather_then_broadcast": ("MPI_Allgather", "always followed by MPI_Bcast"),
    "broadcasts_in_turn": ("MPI_Allgatherv", "in turn, 42 times"),
}
LOOKALIKES = (
    *("halo", "halo_in_turn", "small_cube", "small_cube_with_edges", "small_torus"),
    *("upwind", "quick_upwind", "upwind_with_checks", "pipeline", "token", "merge_sort"),
    *("farm", "dealt_tasks", "collected_results", "sum_then_other_news"),
)


def replaceable(run):
    return [one for one in OpenRun.from_run("run", run).diagnosis().findings if one.kind is Kind.REPLACEABLE]


@pytest.fixture(scope="module")
def job(installed, tmp_path_factory):
    """A case's checksum and its findings, on eight ranks."""
    mpi, folder = installed("openmpi"), tmp_path_factory.mktemp("collectives")
    assert execute(mpi.mpicc, "-g", SOURCE, "-o", "program", cwd=folder).returncode == 0

    def job(*words, **settings):
        done = execute(*mpi.launcher(8), mpi.recorder(), "-o", "log", "./program", *words, cwd=folder, **settings)
        return done.stdout.split()[1], replaceable(read(folder / "log"))

    return job


@pytest.mark.parametrize("case", REPLACEMENTS)
def test_the_advised_call_gives_the_same_results(job, case):
    (by_hand, (finding,)), (by_library, left) = job(case), job(case, "library")
    call, words = REPLACEMENTS[case]
    assert (by_hand, left) == (by_library, [])
    assert call in finding.advice.replace(",", " ").split()
    assert words in finding.summary
    lines = SOURCE.read_text().splitlines()
    above = lines[: int(finding.sites[0].removeprefix("collectives.c:"))]
    assert [line for line in above if line.startswith("static void")][-1].startswith(f"static void {case}(")


@pytest.mark.parametrize("case", ["broadcast_loop", "allgather_ring", "alltoall_pairs"])
def test_groups_are_recognised(job, case):
    (finding,) = job(case, GROUPS_OF="4")[1]
    assert "each of 2 groups of 4 ranks" in finding.summary
    assert "MPI_Comm_split" in finding.advice


@pytest.mark.parametrize("case", LOOKALIKES)
def test_what_only_looks_like_a_collective_is_not_reported(job, case):
    assert job(case)[1] == []


@pytest.mark.parametrize(
    ("links", "call"),
    [
        ([(0, rank, 800) for rank in range(1, 6)], "MPI_Bcast"),
        ([(rank, (rank - 1) // 2, 800) for rank in range(1, 6)], "MPI_Reduce"),
        ([(one, other, 800) for one in range(6) for other in range(6) if one != other], "MPI_Alltoall"),
        ([link for rank in range(1, 6) for link in ((0, rank, 800), (rank, 0, 8))], None),  # it may be a farm
        ([(rank, rank + 1, 800) for rank in range(5)], None),  # or a pipeline
        ([(rank, (rank + 1) % 6, 800) for rank in range(6)], None),  # or a shift
    ],
)
def test_a_log_without_sites_shows_only_what_has_no_other_reading(links, call):
    run = run_of([(sender, "MPI_Send", size, receiver, 10) for sender, receiver, size in links], 6)
    assert [finding.advice.split()[1].rstrip(",") for finding in replaceable(run)] == ([call] if call else [])
