"""Tree-augmented naive Bayes (Friedman, Geiger and Goldszmidt), as in section 5 of the paper."""

import itertools
from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import xlogy

from ipmviz.analysis.learning.features import FEATURES
from ipmviz.classify.methods.entry_models import Pooled, fit_bayesian
from ipmviz.classify.methods.networks import ALPHA, Learned, Network
from ipmviz.classify.summary import Summary


class TreeAugmentedBayes(Network):
    """The paper leaves the root arbitrary. As in WEKA it is an end of the strongest edge; `seed` says which."""

    def __init__(self, bins: Sequence[int], seed: int = 0) -> None:
        self.bins = bins
        self.seed = seed

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        label = self.fit_prior(labels)
        features = range(rows.shape[1])
        self.information_ = np.zeros((len(features),) * 2)
        for i, j in itertools.combinations(features, 2):
            self.information_[i, j] = self.information_[j, i] = _conditional_information(
                self._counts(rows, label, i, j)
            )
        strongest = divmod(int(self.information_.argmax()), len(features))
        self.parents_: dict[int, int | None] = {strongest[self.seed % 2]: None}
        while len(self.parents_) < len(features):  # Prim's algorithm, which also directs the edges
            edges = ((i, j) for i in self.parents_ for j in features if j not in self.parents_)
            nearest, child = max(edges, key=self.information_.__getitem__)
            self.parents_[child] = nearest
        self.tables_ = {}
        for child, parent in self.parents_.items():
            counts = self._counts(rows, label, parent, child) + ALPHA
            self.tables_[child] = np.log(counts / counts.sum(axis=1, keepdims=True))
        return self

    def _counts(self, rows: np.ndarray, label: np.ndarray, parent: int | None, child: int) -> np.ndarray:
        """Indexed by the parent's value, the child's value and the class."""
        shape = 1 if parent is None else self.bins[parent], self.bins[child], len(self.classes_)
        cells = np.ravel_multi_index((_values(rows, parent), rows[:, child], label), shape)
        return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)

    def predict_joint_log_proba(self, rows: np.ndarray) -> np.ndarray:
        terms = (self.tables_[child][_values(rows, parent), rows[:, child]] for child, parent in self.parents_.items())
        return sum(terms, self.class_log_prior_)


def _values(rows: np.ndarray, feature: int | None) -> np.ndarray:
    return np.zeros(len(rows), int) if feature is None else rows[:, feature]


def _conditional_information(counts: np.ndarray) -> float:
    """I(X; Y | class) in bits."""
    joint, x, y, label = (xlogy(n, n).sum() for n in (counts, counts.sum(1), counts.sum(0), counts.sum((0, 1))))
    return float((joint + label - x - y) / counts.sum() / np.log(2))


def estimator(bins: Sequence[int], seed: int) -> TreeAugmentedBayes:
    return TreeAugmentedBayes(bins, seed=seed)


def learned(fitted: TreeAugmentedBayes) -> list[Learned]:
    """Each edge as feature, parent and their conditional mutual information."""
    edges = [(child, parent) for child, parent in fitted.parents_.items() if parent is not None]
    return [
        Learned(FEATURES[child], FEATURES[parent], float(fitted.information_[child, parent])) for child, parent in edges
    ]


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    return fit_bayesian(estimator, summaries, labels, seed)
