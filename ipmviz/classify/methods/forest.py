"""A random forest of entries."""

from collections.abc import Sequence

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from ipmviz.analysis.learning.features import FEATURES
from ipmviz.classify.methods.entry_models import Pooled, training_rows
from ipmviz.classify.methods.networks import Learned
from ipmviz.classify.summary import Summary

PAPER_TREES = 10
TREES = 20
# Each node stores one value per class, so the trees' size is bounded by the rows that each one draws.
ROWS_PER_TREE = 15_000
# Pooling logarithms lets one entry that rules a code out count for much; this floor keeps it from being a veto.
FLOOR = 0.01


def estimator(bins: Sequence[int], seed: int) -> RandomForestClassifier:
    """The paper's forest, which is WEKA's default."""
    return RandomForestClassifier(PAPER_TREES, random_state=seed)


def learned(fitted: RandomForestClassifier) -> list[Learned]:
    return [Learned(name, "", float(value)) for name, value in zip(FEATURES, fitted.feature_importances_, strict=True)]


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Pooled:
    rows, row_labels = training_rows(summaries, labels)
    # Most entries fit several codes. Unless the codes weigh the same, those go to the one with the most runs.
    drawn = min(len(rows), ROWS_PER_TREE)
    forest = RandomForestClassifier(TREES, max_samples=drawn, class_weight="balanced", random_state=seed)
    forest.fit(rows, row_labels)
    return Pooled(forest, lambda rows: np.log(forest.predict_proba(rows) + FLOOR))
