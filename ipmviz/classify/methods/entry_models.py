"""The adapter between scikit-learn classifiers of entries and the run-level interface."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ipmviz.analysis.learning.features import CALL
from ipmviz.analysis.once import once_for_each
from ipmviz.classify.methods.mdl import Discretiser
from ipmviz.classify.summary import Summary

ROWS_PER_RUN = 200
MOST_ROWS = 120_000


@dataclass(frozen=True)
class Pooled:
    """A run's score is the mean of its entries' scores."""

    estimator: Any
    score_entries: Callable[[np.ndarray], np.ndarray]

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        means = []
        for start in range(0, len(summaries), 200):
            samples = [_rows(summary) for summary in summaries[start : start + 200]]
            scores = self.score_entries(np.concatenate(samples))
            means += [part.mean(axis=0) for part in np.split(scores, np.cumsum([len(rows) for rows in samples])[:-1])]
        return np.array(means)


def training_rows(summaries: Sequence[Summary], labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same number of entries from each run, so that a large job does not outvote the others."""
    each = max(1, min(ROWS_PER_RUN, MOST_ROWS // len(summaries)))
    samples = [np.resize(rows := _rows(summary)[:each], (each, rows.shape[1])) for summary in summaries]
    return np.concatenate(samples), np.repeat(labels, each)


@once_for_each
def _rows(summary: Summary) -> np.ndarray:
    """Taking the calls in turn: a halo exchange has thousands of entries, and the telling calls have few."""
    calls = summary.sample[:, CALL]
    order = np.argsort(calls, kind="stable")
    place = np.arange(len(calls)) - np.searchsorted(calls[order], calls[order])
    return summary.sample[order[np.argsort(place, kind="stable")[:ROWS_PER_RUN]]]


def fit_bayesian(estimator: Any, summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    """Scores are log-likelihoods, so the paper's threshold on likelihood applies to them."""
    rows, row_labels = training_rows(summaries, labels)
    discretiser = Discretiser().fit(rows, row_labels)
    fitted = estimator(discretiser.bins_, seed).fit(discretiser.transform(rows), row_labels)
    return Pooled(
        fitted, lambda rows: fitted.predict_joint_log_proba(discretiser.transform(rows)) - fitted.class_log_prior_
    )
