"""A Bayesian network whose structure is found by Cooper and Herskovits's K2 search, as in WEKA's BayesNet.

The class is a parent of every feature. Each feature in turn then takes as a parent the earlier feature that raises
its Bayesian score most, for as long as one does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import gammaln

from ipmviz.analysis.learning.features import FEATURES
from ipmviz.classify.methods.entry_models import Pooled, fit_bayesian
from ipmviz.classify.methods.networks import ALPHA, Learned, Network
from ipmviz.classify.summary import Summary

MOST_PARENTS = 2  # besides the class


@dataclass(frozen=True)
class _Counts:
    """How often each class has each combination of values of some features. Most combinations never occur."""

    features: list[int]
    bins: Sequence[int]
    table: sparse.csr_array

    @classmethod
    def of(cls, features: list[int], bins: Sequence[int], rows: np.ndarray, label: np.ndarray) -> "_Counts":
        shape = int(np.prod([bins[feature] for feature in features])), label.max() + 1
        table = sparse.csr_array((np.ones(len(rows)), (_combination(rows, features, bins), label)), shape)
        return cls(features, bins, table)

    def at(self, rows: np.ndarray) -> np.ndarray:
        return self.table[_combination(rows, self.features, self.bins)].toarray()

    def log_gamma_ratio(self, prior: float) -> float:
        return float((gammaln(self.table.data + prior) - gammaln(prior)).sum())


def _combination(rows: np.ndarray, features: list[int], bins: Sequence[int]) -> np.ndarray:
    number = np.zeros(len(rows), np.int64)
    for feature in features:
        number = number * bins[feature] + rows[:, feature]
    return number


class SearchedNetwork(Network):
    def __init__(self, bins: Sequence[int]) -> None:
        self.bins = bins

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        label = self.fit_prior(labels)

        def counts(child: int, parents: list[int]) -> tuple[_Counts, _Counts]:
            return _Counts.of([*parents, child], self.bins, rows, label), _Counts.of(parents, self.bins, rows, label)

        def score(child: int, parents: list[int]) -> float:
            """The log probability of the child's values, with a Dirichlet prior on each of its tables."""
            joint, given = counts(child, parents)
            return joint.log_gamma_ratio(ALPHA) - given.log_gamma_ratio(ALPHA * self.bins[child])

        self.gains_: dict[tuple[int, int], float] = {}
        self.counts_ = []
        for child in range(rows.shape[1]):
            parents: list[int] = []
            best = score(child, parents)
            while len(parents) < min(child, MOST_PARENTS):
                scores = {other: score(child, [*parents, other]) for other in range(child) if other not in parents}
                parent = max(scores, key=scores.__getitem__)
                if scores[parent] <= best:
                    break
                self.gains_[child, parent] = (scores[parent] - best) / len(rows) / np.log(2)
                parents, best = [*parents, parent], scores[parent]
            self.counts_.append(counts(child, parents))
        return self

    def predict_joint_log_proba(self, rows: np.ndarray) -> np.ndarray:
        terms = (
            np.log((joint.at(rows) + ALPHA) / (given.at(rows) + ALPHA * self.bins[child]))
            for child, (joint, given) in enumerate(self.counts_)
        )
        return sum(terms, self.class_log_prior_)


def estimator(bins: Sequence[int], seed: int) -> SearchedNetwork:
    return SearchedNetwork(bins)


def learned(fitted: SearchedNetwork) -> list[Learned]:
    """Each edge with the bits per entry that it adds to the score."""
    return [Learned(FEATURES[child], FEATURES[parent], gain) for (child, parent), gain in fitted.gains_.items()]


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    return fit_bayesian(estimator, summaries, labels, seed)
