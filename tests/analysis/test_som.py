import numpy as np
import pytest

from ipmviz.analysis.learning import features
from ipmviz.analysis.learning.som import SomSettings, train_som
from ipmviz.errors import InputError
from tests.support import load, run_of, sample

SETTINGS = SomSettings(grid=8, steps=1500)
SENDS = features.sample(run_of([(rank, "MPI_Isend", 2**20, (rank + 1) % 400, 1000) for rank in range(400)], 400))
SUMS = features.sample(run_of([(rank, "MPI_Allreduce", 8, -1, 3) for rank in range(400)], 400))


def test_two_kinds_of_entry_lie_apart_with_a_ridge_between():
    som = train_som([SENDS, SUMS], SETTINGS)
    sends, sums = som.hits > 0
    assert som.hits.sum(axis=(1, 2)).tolist() == [400, 400]
    assert not (sends & sums).any()
    assert som.distances[~sends & ~sums].mean() > 2 * np.median(som.distances[sends | sums])
    assert np.median(som.layers["bytes"][sends]) == pytest.approx(2**20, rel=0.2)
    assert np.median(som.layers["count"][sums]) == pytest.approx(3, rel=0.2)
    assert {som.calls[round(call)] for call in som.layers["call"][sums]} == {"MPI_Allreduce"}


def test_an_entry_is_listed_under_the_unit_that_resembles_it():
    som = train_som([SENDS], SETTINGS)
    entries = som.entries
    assert np.abs(som.layers["source"][entries["y"], entries["x"]] - entries["source"]).mean() < 10


def test_a_unit_is_named_after_a_call_that_its_entries_make():
    som = train_som([features.sample(load(sample("gromacs-water_seppme-np16")))], SETTINGS)
    for (y, x), calls in som.entries.groupby(["y", "x"])["call"]:
        assert som.calls[int(som.layers["call"][y, x])] in calls.mode().tolist()


def test_few_steps_still_see_the_highest_ranks():
    assert train_som([SENDS], SomSettings(grid=8, steps=100)).layers["source"].max() > 300


def test_the_seed_decides():
    first, again, other = (train_som([SENDS], SomSettings(5, 200, seed)).distances for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()


def test_one_entry_is_enough():
    assert np.isfinite(train_som([SENDS[:1]], SomSettings(3, 100)).distances).all()


def test_settings_are_bounded():
    with pytest.raises(InputError, match="grid"):
        SomSettings(grid=10_000)
