"""What every method must do."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB

from ipmviz.analysis.learning.features import rounded
from ipmviz.analysis.learning.motifs import motif_profile
from ipmviz.analysis.reasons import Why
from ipmviz.classify.methods import multinet, naive_bayes
from ipmviz.classify.methods.table import METHODS
from ipmviz.classify.summary import summarise, summary_or_reason
from tests.support import RING, case, load, run_of, sample

TRAINING = {
    2: ["comd-lj-np16", "comd-lj-np32", "comd-eam-np18"],
    5: ["phyml-aa8_lg-np12", "phyml-dna7_hky-np16"],
    7: ["lulesh-s10-np27"],
}
HELD_OUT = ["comd-eam_hot-np16", "phyml-dna10_gtr-np18", "lulesh-s16-np27"]
ODD_RUNS = [
    run_of([(i, "MPI_Send", 8, j, 1) for i in range(6) for j in range(6) if i != j], 6),
    run_of([(0, "MPI_Allreduce", 8, -1, 1)], 1),
    run_of([(0, "MPI_Ialltoallv", 2**40, -1, 2**45), (1, "MPI_Not_yet_invented", 3, -1, 1)], 100_000),
    load(case("collectives")),
    load(case("partial")),
]


@functools.cache
def summary(run):
    made = summarise(run)
    return replace(made, motifs=motif_profile(made.graph))


@pytest.fixture(params=METHODS)
def fit(request):
    def fit(runs, labels):
        model = METHODS[request.param].fit([*map(summary, runs)], np.array(labels))
        return lambda runs: model.score([*map(summary, runs)])

    return fit


def trained(fit):
    named = [(load(sample(name)), label) for label, names in TRAINING.items() for name in names]
    return fit(*zip(*named, strict=True))


def test_new_inputs_are_named_the_same_each_time_and_one_by_one(fit):
    runs, score = [load(sample(name)) for name in HELD_OUT], trained(fit)
    scores = score(runs)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]
    np.testing.assert_allclose(trained(fit)(runs[1:2]), scores[1:2], rtol=1e-5)


def test_complete_and_empty_graphs_and_unseen_calls_get_scores(fit):
    assert np.isfinite(trained(fit)(ODD_RUNS)).all()
    assert np.isfinite(fit(ODD_RUNS, range(len(ODD_RUNS)))([load(RING), *ODD_RUNS])).all()


def test_a_summary_does_not_grow_with_the_log():
    def size(ranks):
        entries = [(rank, "MPI_Isend", 2**i, (rank + i) % ranks, 1) for rank in range(ranks) for i in range(1, 21)]
        return sum(getattr(part, "nbytes", 0) for part in vars(summarise(run_of(entries, ranks))).values())

    assert size(4000) == size(400)


def test_runs_with_too_little_are_declined_with_the_reason(read):
    assert summary_or_reason(load(case("terse"))).why is Why.TERSE
    assert summary_or_reason(read("sender,receiver,bytes\n0,1,8\n")).missing == ("calls",)
    assert summary_or_reason(run_of([(0, "MPI_Barrier", 0, -1, 1)], 1)).why is Why.NOTHING_TO_JUDGE


def test_sizes_are_rounded_as_ipm_2_does():
    assert rounded([0, 7, 9, 599_136, 100 * 2**20, 2**27]).tolist() == [0, 7, 8, 524_288, 32 * 2**20, 2**27]
    assert rounded([72 * 2**20, 64 * 2**20]).tolist() == [8 * 2**20, 0]
    logged = load(sample("gromacs-slab_min-np12")).entries["bytes"]
    assert (rounded(logged) == logged).all()


def test_the_multinet_learns_a_different_tree_for_each_class():
    """In class 0 the last feature copies the first, and in class 1 the second. Each feature alone says nothing."""
    rows, labels = np.random.default_rng(0).integers(0, 4, (4000, 5)), np.arange(4000) % 2
    rows[:, 4] = rows[np.arange(4000), labels]
    fitted = multinet.estimator([4] * 5, 0).fit(rows, labels)
    strong = {(edge.label, frozenset(edge[:2])) for edge in multinet.learned(fitted) if edge.value > 1}
    assert strong == {(0, frozenset(["source", "count"])), (1, frozenset(["destination", "count"]))}
    # In a quarter of the rows the first two features are equal, and then it can only guess.
    assert (fitted.predict_proba(rows).argmax(axis=1) == labels).mean() == pytest.approx(7 / 8, abs=0.02)


def test_naive_bayes_is_that_of_scikit_learn():
    random, bins = np.random.default_rng(0), [3, 9, 2]
    rows, labels = random.integers(0, [3, 7, 2], (500, 3)), random.choice([2, 5, 6], 500, p=[0.7, 0.2, 0.1])
    asked = random.integers(0, bins, (50, 3))
    ours, theirs = naive_bayes.estimator(bins, 0), CategoricalNB(alpha=1, min_categories=bins)
    assert np.allclose(*(one.fit(rows, labels).predict_joint_log_proba(asked) for one in (ours, theirs)))
