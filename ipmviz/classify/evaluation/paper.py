"""The paper's experiments on entries: its balanced sample, and bias and variance."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ipmviz.classify.summary import Summary

SHARE = 0.05
ROWS_PER_CLASS = 40
MOST_ROWS = 150_000
TRAINING_SETS = 25


def balanced_sample(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Feature rows, drawn with replacement to equal classes at 5% of the data, and the run of each."""
    rng = np.random.default_rng(seed)
    entries = np.array([summary.entries for summary in summaries])
    classes = np.unique(labels)
    each = max(ROWS_PER_CLASS, int(min(SHARE * entries.sum(), MOST_ROWS) / len(classes)))
    drawn = np.zeros(len(summaries), int)
    for label in classes:
        own = labels == label
        drawn[own] = rng.multinomial(each, entries[own] / entries[own].sum())
    rows = [rng.choice(summary.sample, count) for summary, count in zip(summaries, drawn, strict=True)]
    return np.concatenate(rows), np.repeat(np.arange(len(summaries)), drawn)


def bias_and_variance(
    estimator: Callable[[int], Any], rows: np.ndarray, labels: np.ndarray, pool: np.ndarray, seed: int
) -> tuple[float, float]:
    """Kohavi and Wolpert's squared bias and variance, as WEKA estimates them.

    Each training set is half of the rows in `pool`. The other rows are a fixed test set.
    `estimator` makes a classifier from a seed.
    """
    rng = np.random.default_rng(seed)
    test = np.setdiff1d(np.arange(len(rows)), pool)
    votes = np.zeros((len(test), labels.max() + 1))
    for number in range(TRAINING_SETS):
        train = rng.permutation(pool)[: len(pool) // 2]
        votes[np.arange(len(test)), estimator(number).fit(rows[train], labels[train]).predict(rows[test])] += 1
    share = votes / TRAINING_SETS
    truth = labels[test, None] == np.arange(votes.shape[1])
    bias = ((truth - share) ** 2 - share * (1 - share) / (TRAINING_SETS - 1)).sum(axis=1).mean() / 2
    return float(bias), float((1 - (share**2).sum(axis=1)).mean() / 2)
