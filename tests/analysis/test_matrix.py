"""Filters, bins and drill-down, against dense arithmetic."""

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.filters import Filter
from ipmviz.analysis.traffic.binning import CELLS, Window, bin_matrix
from ipmviz.analysis.traffic.hosts import host_traffic
from ipmviz.analysis.traffic.matrix import Traffic, between, heaviest, whole_matrix
from tests.support import case, load, matrix_of, rows_of, run_of, sample

MIXED = run_of(
    [
        (0, "MPI_Send", 8, 1, 10),
        (0, "MPI_Isend", 1024, 1, 2),
        (1, "MPI_Sendrecv", 64, 0, 3),
        (1, "MPI_Irecv", 4096, 0, 12),
        (2, "MPI_Isend", 100, 3, 1),
        (3, "MPI_Isend", 50, 0, 2),
        (2, "MPI_Bcast", 16, 0, 1),
    ],
    4,
    hosts=["a", "a", "b", "b"],
)


def random_dense(ranks, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(1, 1000, (ranks, ranks)) * (rng.random((ranks, ranks)) < 0.05)


@pytest.mark.parametrize(
    ("filter", "rows"),
    [
        (Filter(), [[0, 1, 12, 2128], [1, 0, 3, 192], [2, 3, 1, 100], [3, 0, 2, 100]]),
        (Filter(calls=("MPI_Send", "MPI_Sendrecv")), [[0, 1, 10, 80], [1, 0, 3, 192]]),
        (Filter(smallest=64, largest=100), [[1, 0, 3, 192], [2, 3, 1, 100]]),
        (Filter(calls=("MPI_Bcast",)), []),
    ],
)
def test_filters(filter, rows):
    assert rows_of(MIXED, filter) == rows


def test_a_cell_lists_its_calls_in_both_directions():
    calls = between(MIXED, range(1), range(1, 2))
    assert calls[["sender", "call", "size", "count", "bytes"]].to_numpy().tolist() == [
        ["0", "MPI_Isend", 1024, 2, 2048],
        ["0", "MPI_Send", 8, 10, 80],
        ["1", "MPI_Sendrecv", 64, 3, 192],
    ]


def test_the_share_that_leaves_a_node():
    hosts = host_traffic(MIXED, Traffic(MIXED).matrix())
    assert hosts.leaving == 100 / 2520
    assert hosts.table["share leaving"].tolist() == [0, 0.5]


def test_mean_size_is_bytes_over_messages_not_a_mean_of_means():
    grid = bin_matrix(Traffic(MIXED).matrix(), "mean size", cells=2)
    assert grid.values[0, 0] == (2128 + 192) / 15


@pytest.mark.parametrize("seed", range(10))
def test_each_bin_holds_the_sum_of_its_ranks(seed):
    rng = np.random.default_rng(seed)
    dense = random_dense(int(rng.integers(5, 900)), seed)
    grid = bin_matrix(matrix_of(dense), "bytes", Window(*(tuple(np.sort(rng.random(2))) for _ in "xy")), cells=16)
    assert max(grid.values.shape) <= 17
    for (i, j), value in np.ndenumerate(np.nan_to_num(grid.values)):
        assert value == dense[grid.rows[i] : grid.rows[i + 1], grid.columns[j] : grid.columns[j + 1]].sum()
    np.testing.assert_array_equal(grid.sent, np.nansum(grid.values, axis=1))


def test_zooming_reaches_single_pairs():
    dense = random_dense(1024)
    assert bin_matrix(matrix_of(dense), "bytes").values.shape == (CELLS, CELLS)
    grid = bin_matrix(matrix_of(dense), "bytes", Window((0.5, 0.625), (0, 0.125)))
    np.testing.assert_array_equal(np.nan_to_num(grid.values), dense[:128, 512:640])


def test_unknown_ranks_are_not_silent_ones():
    grid = bin_matrix(Traffic(load(case("partial"))).matrix(), "bytes")
    assert grid.unknown.tolist() == [False, False, True, True]
    assert not bin_matrix(Traffic(load(case("collectives"))).matrix(), "bytes").unknown.any()


def test_heaviest_pairs():
    dense = random_dense(700)
    top = heaviest(matrix_of(dense), "bytes", 50)
    assert top["bytes"].tolist() == np.sort(dense, axis=None)[::-1][:50].tolist()
    assert (dense[top["sender"], top["receiver"]] == top["bytes"]).all()


@pytest.mark.parametrize("name", ["comd-lj-np8", "npb_ft-a-np8", "hpcg-n16-np8"])
def test_the_whole_matrix_is_that_without_a_filter(name):
    run = load(sample(name))
    pd.testing.assert_frame_equal(whole_matrix(run).pairs, Traffic(run).matrix().pairs)
