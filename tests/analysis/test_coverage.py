"""Traffic that a matrix leaves out decides nothing, and a collective has one volume."""

import math
from dataclasses import replace

import numpy as np
import pytest

import ipmviz
from ipmviz.analysis.filters import Filter
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.pattern import describe
from ipmviz.model.run import LogWarning, WarningKind
from ipmviz.views.comparing import compare
from ipmviz.views.run import job, traffic
from ipmviz.workspace.open_run import OpenRun
from tests.support import CASES, load, matrix_of, read_bytes, run_of, sample

PENCIL = CASES / "wrong" / "pencil16.log"
MIB = 2**20


def opened(run):
    return OpenRun.from_run("run", run)


def rings(*others):
    """16 ranks on 4 hosts. Each sends 1 MiB to the next host, so another order could keep all 16 MiB inside."""
    rows = [(rank, "MPI_Send", MIB, (rank + 4) % 16, 1) for rank in range(16)]
    rows += [(rank, call, size, -1, 1) for rank in range(16) for call, size in others]
    return run_of(rows, 16, [f"n{rank // 4}" for rank in range(16)])


def test_the_blocks_of_an_all_to_all_are_in_the_matrix_and_its_pattern(cli):
    """Ten times, each rank gives 256 KiB to each of the 4 ranks of its row, and 1 KiB to the next row."""
    answer = cli("info", PENCIL, "--json").json
    assert answer["bytes"] == 16 * 10 * (4 * 2**18 + 1024)
    assert answer["pattern"] == "all-to-all within groups of 4 consecutive ranks"
    assert answer["coverage"] == {"least": 1, "most": 1}


def test_no_order_splits_the_groups_of_an_all_to_all(cli):
    log = CASES / "wrong" / "pencil64.log"
    assert "placement" not in [finding["kind"] for finding in cli("diagnose", log, "--json").json["findings"]]
    order = ipmviz.place(PENCIL, ranks_per_node=4)
    assert order.node == [rank // 4 for rank in range(16)]
    assert order.before == order.after == pytest.approx(1024 / (3 * 2**18 + 1024))


def test_every_table_gives_an_all_to_all_the_same_volume():
    log = sample("espresso-si_hybrid-np6")
    in_matrix, panels = ipmviz.matrix(log, call="MPI_Alltoall")["bytes"].sum(), ipmviz.inspect(log)
    assert in_matrix / MIB == pytest.approx(45.7, abs=0.05)
    for key in ("Calls", "Collectives and their roots", "Calls by size"):
        assert panels[key].query("call == 'MPI_Alltoall'")["bytes"].sum() == in_matrix


def test_without_the_communicator_an_all_to_all_has_no_volume(cli):
    answer = cli("compare", sample("npb_ft-a-np8"), sample("npb_ft-a-np16"), "--json").json
    (row,) = (row for row in answer["calls"] if row["call"] == "MPI_Alltoall")
    assert (row["bytes A"], row["bytes B"]) == (None, None)
    assert "MPI_Alltoall's bytes" not in " ".join(answer["summary"])


def test_a_pattern_says_how_little_of_the_traffic_it_covers():
    run = opened(rings(("MPI_Alltoall", 99 * MIB)))
    assert run.coverage().shares == pytest.approx((1 / (1 + 99 * 16), 1 / 100))
    assert "in 0.1% to 1% of the traffic" in run.pattern().text
    assert "leaves out MPI_Alltoall" in job.pattern_sentence(run)
    assert "0.1% to 1% of the traffic" in traffic.matrix_panel(run, traffic.MatrixView()).caption


@pytest.mark.parametrize(
    ("call", "size", "advised"),
    [
        ("MPI_Allreduce", 8, True),
        ("MPI_Alltoall", 1024, True),
        ("MPI_Alltoall", MIB // 8, False),
        ("MPI_Allgather", MIB // 8, False),
        ("MPI_Bcast", 2 * MIB, False),
        ("MPI_Alltoallv", 0, False),
    ],
)
def test_an_order_must_gain_more_than_the_unseen_traffic(call, size, advised):
    run = opened(rings((call, size)))
    assert (run.placement() != Reason(Why.OUTWEIGHED)) == advised
    assert ("placement" in [finding.kind for finding in run.diagnosis().findings]) == advised


@pytest.mark.parametrize("kind", [WarningKind.PERSISTENT, WarningKind.LOCAL_RANKS, WarningKind.INTERCOMMUNICATOR])
def test_a_matrix_in_doubt_gets_no_order_and_no_plain_pattern(kind):
    run = opened(replace(rings(), warnings=(LogWarning(kind, ""),)))
    assert isinstance(run.placement(), Reason)
    assert "unknown share" in run.pattern().text or run.pattern().text.startswith("no pattern")


def test_a_log_with_the_blocks_is_not_set_against_one_without():
    recorded = load(PENCIL)
    pair = compare.Pair(opened(recorded), opened(replace(recorded, transfers=recorded.transfers.iloc[:0])))
    assert math.isnan(pair.changes().set_index("quantity")["B/A"]["bytes"])
    assert "lacks the blocks" in pair.highlights()["Volume"]


def test_a_rule_on_bytes_is_not_decided_without_the_blocks(cli):
    answer = cli("compare", sample("npb_ft-s-np8"), sample("npb_ft-a-np8"), "--fail-if", "bytes>+10%")
    assert (answer.status, "lacks the blocks" in answer.err) == (2, True)


def test_a_size_that_was_not_logged_passes_no_size_filter():
    log = sample("gromacs-water_seppme-np16")
    small = opened(load(log)).rank_calls(Filter(largest=64)).table.groupby("call")["count"].sum()
    assert not {"MPI_Waitall", "MPI_Comm_rank"} & set(small.index)
    assert small[["MPI_Recv", "MPI_Irecv", "MPI_Send", "MPI_Isend"]].tolist() == [5, 24, 4, 24]
    assert math.isnan(ipmviz.inspect(log)["Calls"].set_index("call")["bytes"]["MPI_Recv"])


def test_small_runs_have_their_own_patterns():
    assert describe(matrix_of(np.array([[0, 8], [8, 0]]))).text.startswith("two ranks")
    star = np.array([[0, 8, 8], [8, 0, 0], [8, 0, 0]])
    assert describe(matrix_of(star)).text == "master and workers: rank 0 with 2 workers"
    assert describe(matrix_of(1 - np.eye(3, dtype=int))).text == "all-to-all"


def test_pencils_are_named_by_their_grid():
    row, column = np.divmod(np.arange(30), 6)
    dense = ((row[:, None] == row) ^ (column[:, None] == column)).astype(int)
    assert describe(matrix_of(dense)).text == "all-to-all within the rows and the columns of a grid of 6 x 5"


def test_a_pair_says_whose_seconds_it_has():
    task = "task rank={} regions=0 rows=1 whole=1 merged=0 dropped=0 wall=10000000000 user=0 system=0 mpi={} host=n"
    lines = ["ipmviz-record 1", "job ranks=2", task.format(0, 1000), "call MPI_Send 1 0 1 8 1000 1000 1000"]
    lines += [task.format(1, 9 * 10**9), f"call MPI_Recv 0 0 1 8{f' {9 * 10**9}' * 3}", "end\n"]
    panel = traffic.cell_panel(opened(read_bytes("\n".join(lines))), range(1), range(1, 2), Filter())
    assert "Seconds are the sender's" in panel.caption
    assert "Rank 1 spent 9 s in receives from 0." in panel.caption


def test_three_ranks_in_a_ring_are_not_all_to_all():
    ring = np.roll(np.eye(3, dtype=int), 1, axis=1)
    assert all(describe(matrix_of(one)).text.startswith("1-D torus") for one in (ring, ring.T))
    assert describe(matrix_of(ring + ring.T)).text == "all-to-all"
