"""The entry models against WEKA 3.6.14, on the sample that it was given."""

import json
from functools import partial

import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.weka import read_sample
from ipmviz.analysis.learning.features import COUNT, FEATURES
from ipmviz.classify.evaluation import paper
from ipmviz.classify.evaluation.cross_validation import prepare_entries, score_entries
from ipmviz.classify.methods import bayesnet, tan
from ipmviz.classify.methods.mdl import cut_points
from ipmviz.classify.methods.table import METHODS
from tests.support import CASES

WEKA = json.loads((CASES / "weka" / "expected.json").read_text())


@pytest.fixture(scope="module")
def sample():
    return read_sample()


@pytest.fixture(scope="module")
def entries(sample):
    return prepare_entries(*sample, np.arange(len(sample[0])), 5, 0)


@pytest.mark.parametrize("feature", ["source", "destination", "bytes"])
def test_mdl_cuts_equal_wekas(sample, feature):
    rows, labels = sample
    assert cut_points(rows[:, FEATURES.index(feature)], labels).tolist() == WEKA["mdl_cuts"][feature]


def test_the_cuts_of_count_differ_only_by_a_tie(sample):
    """Between 944 and 1004 two cuts are exactly as good. We take the lower; WEKA's rounding takes the upper."""
    count, labels = sample[0][:, COUNT], sample[1]
    ours, theirs = set(cut_points(count, labels)), set(WEKA["mdl_cuts"]["count"])
    assert (ours - theirs, theirs - ours) == ({975.5}, {984.0, 991.5})

    def entropy(low, high):
        counts = np.unique(labels[(count > low) & (count < high)], return_counts=True)[1]
        return -(counts * np.log2(counts / counts.sum())).sum()

    costs = [entropy(944, cut) + entropy(cut, 1004) for cut in (975.5, 984, 991.5)]
    assert costs[0] == pytest.approx(min(costs[1:]), abs=1e-9)


def test_tan_has_wekas_edges(entries):
    learned = tan.learned(tan.estimator(entries.bins, 0).fit(entries.rows, entries.labels))
    assert {frozenset(edge[:2]) for edge in learned} == set(map(frozenset, WEKA["tan_edges"]))


def test_the_searched_network_has_the_edges_of_wekas_k2(entries):
    learned = bayesnet.learned(bayesnet.estimator(entries.bins, 0).fit(entries.rows, entries.labels))
    expected = [(child, parent) for child, parents in WEKA["k2_parents"].items() for parent in parents]
    assert [edge[:2] for edge in learned] == expected


@pytest.mark.parametrize(("method", "gap"), [("nb", 0.01), ("tan", 0.01), ("bayesnet", 0.01), ("forest", 0.02)])
def test_f1(entries, method, gap):
    predicted = np.zeros_like(entries.labels)
    for fold in range(5):
        tested = score_entries(method, entries, fold, 0)
        predicted[tested.rows] = tested.scores.argmax(axis=1)
    assert abs(f1_score(entries.labels, predicted, average="weighted") - WEKA["weighted_f1"][method]) <= gap


@pytest.mark.parametrize("method", ["nb", "tan"])
def test_bias_and_variance(entries, method):
    pool = np.random.default_rng(0).permutation(len(entries.rows))[:20_926]  # the size that WEKA was given
    estimator = partial(METHODS[method].code.estimator, entries.bins)
    measured = paper.bias_and_variance(estimator, entries.rows, entries.labels, pool, 0)
    assert measured == pytest.approx((WEKA["bias2"][method], WEKA["variance"][method]), abs=0.02)
