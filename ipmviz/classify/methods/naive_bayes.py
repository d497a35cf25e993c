"""Naive Bayes on discretised entries, with add-one smoothing."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ipmviz.classify.methods.entry_models import Pooled, fit_bayesian
from ipmviz.classify.methods.networks import Learned, Network
from ipmviz.classify.summary import Summary


class NaiveBayes(Network):
    """The same as scikit-learn's CategoricalNB, which takes ten times as long with this many classes."""

    def __init__(self, bins: Sequence[int]) -> None:
        self.bins = bins

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        self.classes_, label, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.class_log_prior_, self.tables_ = np.log(sizes / sizes.sum()), []
        for values, bins in zip(rows.T, self.bins, strict=True):
            counts = np.bincount(values * len(sizes) + label, minlength=bins * len(sizes)).reshape(bins, -1)
            self.tables_.append(np.log((counts + 1) / (sizes + bins)))
        return self

    def predict_joint_log_proba(self, rows: np.ndarray) -> np.ndarray:
        return sum((table[values] for table, values in zip(self.tables_, rows.T, strict=True)), self.class_log_prior_)


def estimator(bins: Sequence[int], seed: int) -> NaiveBayes:
    return NaiveBayes(bins)


def learned(fitted: NaiveBayes) -> list[Learned]:
    return []


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    return fit_bayesian(estimator, summaries, labels, seed)
