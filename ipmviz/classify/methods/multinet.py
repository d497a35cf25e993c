"""A Bayesian multi-net: like TAN, but each class has a tree of its own (Chow and Liu)."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from ipmviz.classify.methods import tan
from ipmviz.classify.methods.entry_models import Pooled, fit_bayesian
from ipmviz.classify.methods.networks import Learned, Network
from ipmviz.classify.summary import Summary


class MultiNet(Network):
    def __init__(self, bins: Sequence[int], seed: int = 0) -> None:
        self.bins = bins
        self.seed = seed

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        """TAN on the rows of one class is that class's tree, and its prior is 1."""
        self.fit_prior(labels)
        members = (labels == label for label in self.classes_)
        self.trees_ = [tan.estimator(self.bins, self.seed).fit(rows[own], labels[own]) for own in members]
        return self

    def predict_joint_log_proba(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([tree.predict_joint_log_proba(rows) for tree in self.trees_]) + self.class_log_prior_


def estimator(bins: Sequence[int], seed: int) -> MultiNet:
    return MultiNet(bins, seed)


def learned(fitted: MultiNet) -> list[Learned]:
    trees = zip(fitted.classes_, fitted.trees_, strict=True)
    return [edge._replace(label=int(label)) for label, tree in trees for edge in tan.learned(tree)]


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    return fit_bayesian(estimator, summaries, labels, seed)
