import numpy as np
import pytest
from scipy import stats

from ipmviz.analysis.comparing import comparison, differences
from ipmviz.analysis.comparing.distributions import compare_ranks
from ipmviz.analysis.profile.resources import rank_times
from ipmviz.analysis.traffic.binning import WHOLE
from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.model.calls import ORDER
from tests.support import RING, case, load, matrix_of, run_of


def test_differences_and_pairs_in_one_run_only():
    runs = load(RING), load(case("proc-null"))
    matrices = tuple(Traffic(run).matrix() for run in runs)
    _, change = differences.side_by_side(*matrices, "bytes", WHOLE)
    assert change.values(ratio=False)[0, 1] == 40960 - 26624
    assert change.values(ratio=True)[0, 1] == 40960 / 26624
    in_a, in_b = (np.argwhere(~np.isnan(values)).tolist() for values in change.one_sided())
    assert (in_a, in_b) == ([[3, 0]], [[1, 0], [2, 1], [3, 2]])
    table = comparison.changes(matrices, tuple(map(rank_times, runs))).set_index("quantity")[["A", "B"]]
    assert table.loc["pairs"].tolist() == [4, 6]
    assert table.loc["pairs in this run only"].tolist() == [1, 3]
    assert table.loc["partners per rank"].tolist() == [1, 1.5]
    assert table.loc["heaviest pair"].tolist() == [26624, 40960]


def test_rows_without_data_are_no_difference():
    runs = load(RING), load(case("partial"))
    matrices = tuple(Traffic(run).matrix() for run in runs)
    assert np.isnan(differences.side_by_side(*matrices, "bytes", WHOLE)[1].one_sided()).all()
    ratios = comparison.changes(matrices, tuple(map(rank_times, runs))).set_index("quantity")["B/A"]
    assert ratios.dropna().to_dict() == {"ranks": 1, "wall time": 1, "MPI time per rank": 1}


def test_other_rank_counts_compare_by_relative_rank_and_per_rank():
    small, large = (matrix_of(7 * np.roll(np.eye(ranks), ranks // 2, axis=1)) for ranks in (4, 16))
    _, change = differences.side_by_side(small, large, "bytes", WHOLE)
    np.testing.assert_array_equal(change.first.values, change.second.values)


@pytest.mark.parametrize("seed", range(12))
def test_ks_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    calls = rng.choice(30, 5, replace=False)
    counts = rng.multinomial(10 ** (1 + seed % 6), rng.dirichlet([3] * 5), 2) + rng.integers(1, 9, (2, 5))
    runs = [run_of([(0, ORDER[call], 8, -1, n) for call, n in zip(calls, row, strict=True)], 1) for row in counts]
    expected = stats.ks_2samp(*(np.repeat(calls, row) for row in counts), method="asymp")
    (row,) = compare_ranks(*runs).table.to_dict("records")
    assert row["D"] == pytest.approx(expected.statistic)
    assert row["p-value"] == pytest.approx(expected.pvalue, abs=2e-3)


def test_the_verdict():
    assert compare_ranks(load(RING), load(case("rounded"))).verdict(0.05, 0.5) == "same"
    assert compare_ranks(load(RING), load(case("collectives"))).verdict(0.05, 0.5) == "different"
