"""The poster's call distributions: a run takes the label of the training run with the most matching ranks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import kolmogi

from ipmviz.analysis.comparing.distributions import ALPHA, THRESHOLD, cumulative
from ipmviz.classify.folds import best_by_label
from ipmviz.classify.summary import Summary


@dataclass(frozen=True)
class Distributions:
    cumulative: np.ndarray  # [run, rank, call]
    calls: np.ndarray  # [run, rank]
    labels: np.ndarray

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        """The share of matching ranks, if it reaches the threshold, less the mean D.

        With huge counts every p-value is tiny and no rank matches, so then D alone decides.
        """
        rows = []
        for summary in summaries:
            distance = np.abs(self.cumulative - cumulative(summary.call_counts)).max(axis=2)
            critical = kolmogi(ALPHA) * np.sqrt(1 / self.calls + 1 / summary.call_counts.sum(axis=1).clip(1))
            matching = (distance <= critical).mean(axis=1)
            rows.append(np.where(matching >= THRESHOLD, matching, 0) - distance.mean(axis=1))
        return best_by_label(np.array(rows), self.labels)


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Distributions:
    counts = np.array([summary.call_counts for summary in summaries])
    return Distributions(cumulative(counts), counts.sum(axis=2).clip(1), labels)
