"""Naive Bayes on discretised entries, with add-one smoothing."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd
from sklearn.naive_bayes import CategoricalNB

from ipmviz.classify.methods.entry_models import Pooled, fit_bayesian
from ipmviz.classify.methods.networks import Learned
from ipmviz.classify.summary import Summary


class NaiveBayes(CategoricalNB):
    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        """Equal rows are counted first, since scikit-learn spends its time on each row and class."""
        counts = pd.DataFrame(rows).assign(label=labels).value_counts(sort=False)
        distinct = counts.index.to_frame().to_numpy()
        super().fit(distinct[:, :-1], distinct[:, -1], sample_weight=counts.to_numpy())
        return self


def estimator(bins: Sequence[int], seed: int) -> NaiveBayes:
    return NaiveBayes(alpha=1, min_categories=list(bins))


def learned(fitted: CategoricalNB) -> list[Learned]:
    return []


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    return fit_bayesian(estimator, summaries, labels, seed)
