"""Laws that are known beforehand, since the values are made from them."""

import math

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis import measures as m
from ipmviz.analysis.scaling.laws import fit
from ipmviz.analysis.scaling.series import Series
from ipmviz.views.scaling.laws import formula

FOUR, SIX = 8 * 2 ** np.arange(4), 8 * 2 ** np.arange(6)
FAR = np.array([4096.0])


def run(ranks, steps=1, collectives=10, **seconds):
    """A halo exchange on a 2-D grid, for a problem of fixed size."""
    messages, volume = 400 * steps, 1e6 * steps / math.sqrt(ranks)
    values = {m.BYTES: volume, m.MESSAGES: messages, m.PARTNERS: 4 - 4 / math.sqrt(ranks), m.WALL: steps / ranks}
    values |= {m.COLLECTIVE_CALLS: collectives, m.BALANCE: 0.5 * ranks**0.1, m.MEAN_SIZE: volume / messages}
    calls = [("MPI_Isend", messages, volume, 1 / ranks), ("MPI_Allreduce", collectives, 8 * collectives, 1e-4)]
    calls += [(call, 1, math.nan, time) for call, time in seconds.items()]
    return m.Measures(ranks, values, pd.DataFrame(calls, columns=["call", "calls", "bytes", "seconds"]))


def test_a_power_law_is_found_and_lies_in_its_interval():
    law = fit(FOUR, 300 * FOUR**-0.5)
    (low,), (high,) = law.interval(FAR)
    assert (law.exponent, law.at(FAR)[0]) == pytest.approx((-0.5, 300 / 64))
    assert low < 300 / 64 < high
    assert high / low > np.divide(*law.interval(np.array([128.0]))[::-1])[0] > 1


@pytest.mark.parametrize(
    ("truth", "words"),
    [
        (lambda p: 5 + 3 * np.log2(p), "5 + 3 × log2 P"),
        (lambda p: 85 + 2 * p, "85 + 2 × P"),
        (lambda p: 2 + 640 / p, "2 + 640 × P^-1"),
        (lambda p: 6 - 6 * p ** (-1 / 3), "6 - 6 × P^(-1/3)"),
        (lambda p: 10 + 0.002 * p**1.5, "10 + 0.002 × P^(3/2)"),
        (lambda p: 40 + p**0.5 * np.log2(p) ** 2, "40 + 1 × P^(1/2) (log2 P)^2"),
    ],
)
def test_a_richer_law_needs_five_rank_counts_or_four_that_it_fits_exactly(truth, words):
    assert fit(FOUR[:3], truth(FOUR[:3])).plain
    assert fit(FOUR, truth(FOUR) * [1, 1.02, 0.98, 1]).plain
    law = fit(SIX, truth(SIX))
    assert (formula(law, "number"), law.at(FAR)[0]) == (words, pytest.approx(truth(4096)))


def test_noise_seldom_passes_for_a_richer_law_and_stays_inside_the_interval():
    rng = np.random.default_rng(0)
    laws = [fit(SIX, SIX**0.4 * rng.lognormal(0, 0.05, 6)) for _ in range(60)]
    assert np.mean([law.plain for law in laws]) > 0.9
    assert np.mean([low[0] < 4096**0.4 < high[0] for low, high in (law.interval(FAR) for law in laws)]) > 0.9


def test_unknown_and_zero_values_make_no_law():
    assert fit(FOUR, np.array([1, np.nan, np.nan, np.nan])) is None
    assert fit(FOUR, np.array([4.0, 2, 1, 0])) is None
    assert fit(np.array([8, 8]), np.array([1.0, 2])) is None
    assert fit(np.array([1, 2, 4, 8]), np.array([0, 2, np.nan, 8])).exponent == pytest.approx(1)


def test_predictions_stay_possible():
    series = Series([run(ranks) for ranks in FOUR])
    assert series.predicted(m.BALANCE, FAR).max() == 1
    assert series.predicted(m.PARTNERS, np.array([2])).max() == 1
    _, low, high = series.predicted(m.PARTNERS, np.array([10**6]))
    assert low < 4 < high


@pytest.mark.parametrize("in_the_loop", [True, False])
@pytest.mark.parametrize("steps", [(1, 1, 1, 1), (1, 1, 1, 0.25), (3, 1, 1, 1), (1, 4, 1, 1), (5, 5, 1, 1)])
def test_runs_with_other_steps_are_left_out(steps, in_the_loop):
    series = Series([run(p, n, 100 * n if in_the_loop else 3) for p, n in zip(FOUR, steps, strict=True)])
    assert series.lengths == pytest.approx(steps, rel=0.2)
    assert series.laws[m.BYTES].exponent == pytest.approx(-0.5)
    assert len(series.laws[m.MEAN_SIZE].ranks) == 4


def test_more_collectives_alone_are_growth_and_not_steps():
    series = Series([run(ranks, collectives=ranks**2) for ranks in FOUR])
    assert (series.lengths == 1).all()
    growth = series.fastest(times_hold=False)
    assert (growth.call, growth.exponent) == ("MPI_Allreduce", pytest.approx(2))


def test_a_call_with_next_to_no_time_is_not_the_fastest():
    series = Series([run(p, MPI_Barrier=1e-3 * p**0.5, MPI_Comm_split=1e-9 * p**2) for p in FOUR])
    growth = series.fastest(times_hold=True)
    assert (growth.call, growth.by, growth.exponent) == ("MPI_Barrier", "seconds", pytest.approx(0.5))


def test_no_wall_time_is_predicted_below_the_mpi_time():
    times = {p: {m.WALL: 1000 / p + p / 100, m.MPI: p / 100} for p in (16, 64, 256)}
    series = Series([m.Measures(p, run(p).values | own, None) for p, own in times.items()])
    value, low, high = series.predicted(m.WALL, np.array([1024]))[:, 0]
    assert value == pytest.approx(10.24)
    assert low < 1000 / 1024 + 10.24 < high


def test_a_poor_fit_gives_no_prediction():
    sizes = {8: 100, 16: 900, 32: 150, 64: 2000}
    series = Series([m.Measures(p, run(p).values | {m.MEAN_SIZE: size}, None) for p, size in sizes.items()])
    assert np.isnan(series.predicted(m.MEAN_SIZE, FAR)).all()


def test_the_call_that_will_dominate_is_not_the_one_that_grows_fastest():
    series = Series([run(p, MPI_Bcast=5, MPI_Barrier=0.02 * p**0.5) for p in FOUR])
    assert (series.fastest(True).call, series.dominant(True, 256).call) == ("MPI_Barrier", "MPI_Bcast")
    assert series.dominant(True, 10**6).call == "MPI_Barrier"


def test_an_efficiency_keeps_to_the_predicted_times():
    """Amdahl's law: 400 s of work that all share, and 2 s in MPI."""

    def timed(ranks):
        wall = 400 / ranks + 2
        times = {m.WALL: wall, m.MPI: 2, m.BALANCE: 1, m.PARALLEL: 1 - 2 / wall, m.COMMUNICATION: 1 - 2 / wall}
        return m.Measures(ranks, run(ranks).values | times, None)

    series = Series([timed(ranks) for ranks in (4, 8, 16, 32, 64)])
    for measure in (m.PARALLEL, m.COMMUNICATION):
        value, low, high = series.predicted(measure, np.array([1000]))[:, 0]
        assert value == pytest.approx(0.4 / 2.4)
        assert low < value < high
