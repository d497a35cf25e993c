"""Naive Bayes on discretised entries, with add-one smoothing."""

from collections.abc import Sequence

import numpy as np
from sklearn.naive_bayes import CategoricalNB

from ipmviz.classify.methods.entry_models import Pooled, fit_bayesian
from ipmviz.classify.methods.networks import Learned
from ipmviz.classify.summary import Summary


def estimator(bins: Sequence[int], seed: int) -> CategoricalNB:
    return CategoricalNB(alpha=1, min_categories=list(bins))


def learned(fitted: CategoricalNB) -> list[Learned]:
    return []


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    return fit_bayesian(estimator, summaries, labels, seed)
