"""Our method: how far a run's traits are from what each code steadily shows.

The distance is a weighted Jaccard distance, from 0 (the same) to 1 (nothing in common). A trait weighs more
for a code the less it varies among that code's runs, and among the runs of other codes that have it. Being a
distance and not a share of votes, it can say that a run is far from every code.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ipmviz.classify.summary import Summary
from ipmviz.classify.traits import TRAITS

# Three aspects describe the mix of calls, so each counts half. The small sizes of collectives are written
# in the source, and the shape is the one aspect that sees the matrix.
ASPECT_WEIGHTS = {
    "makes": 0.5,
    "share of its kind": 0.5,
    "share of all": 0.5,
    "other roots": 1,
    "per send": 1,
    "size": 2,
    "size share": 0.5,
    "tiny size": 0.5,
    "tiny send": 0.5,
    "tiny send share": 0.5,
    "shape": 2,
}
WEIGHTS = np.array([ASPECT_WEIGHTS[trait.aspect] for trait in TRAITS], np.float32)
# No trait is taken to be steadier than this, however few runs a code has.
LEAST_VARIATION = 0.1
# Another release may add or drop a call. One call under 1% of all calls is forgiven by half.
MINOR_SHARE, FORGIVEN = 0.5, 0.5
# A run may be unlike its code's average and yet all but the same as one run of it, such as a confirmed one.
SINGLE_RUN_PENALTY = 2
# A simple unknown program is fairly like many codes; an odd input of a known code is fairly like just one.
RIVALS, RIVAL_WEIGHT = 3, 0.5
UNRELATED = 0.4  # the usual similarity of two codes, which stands in for rivals that a small reference lacks

_SHARES = [i for i, trait in enumerate(TRAITS) if trait.aspect == "share of all"]
_MAKES = [next(i for i, t in enumerate(TRAITS) if (t.aspect, t.call) == ("makes", TRAITS[j].call)) for j in _SHARES]
_OF_CALL = np.array([[trait.call == TRAITS[j].call for j in _SHARES] for trait in TRAITS], np.float32)


@dataclass(frozen=True, eq=False)
class Fingerprints:
    means: np.ndarray  # [label, trait]
    weights: np.ndarray
    runs: np.ndarray
    labels: np.ndarray

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        """Similarity, which is one less the distance, lowered by how well the runners-up fit too."""
        prints = np.array([summary.fingerprint for summary in summaries])
        columns = []
        for label, (mean, weights) in enumerate(zip(self.means, self.weights, strict=True)):
            nearest = distances(prints, self.runs[self.labels == label], weights).min(axis=1)
            columns.append(np.minimum(_from_mean(prints, mean, weights), SINGLE_RUN_PENALTY * nearest))
        similarity = 1 - np.column_stack(columns)
        rivals = np.pad(-np.sort(-similarity), ((0, 0), (0, RIVALS)), constant_values=UNRELATED)[:, 1 : 1 + RIVALS]
        return similarity - RIVAL_WEIGHT * (rivals.mean(axis=1, keepdims=True) - UNRELATED)


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Fingerprints:
    prints = np.array([summary.fingerprint for summary in summaries])
    groups = [prints[labels == label] for label in range(labels.max() + 1)]
    means = np.array([group.mean(axis=0) for group in groups])
    variation = np.array([np.abs(group - mean).mean(axis=0) for group, mean in zip(groups, means, strict=True)])
    usual = (variation.sum(axis=0) + LEAST_VARIATION) / ((means > 0).sum(axis=0) + 1)
    return Fingerprints(means, (WEIGHTS / (LEAST_VARIATION + variation + usual)).astype(np.float32), prints, labels)


def distances(first: np.ndarray, second: np.ndarray, weights: np.ndarray = WEIGHTS) -> np.ndarray:
    """Between each fingerprint of `first` and each of `second`."""
    a, b = first * weights, second * weights
    # Most traits are zero throughout `second`, and then the difference is just the trait.
    used = b.any(axis=0)
    apart = cdist(a[:, used], b[:, used], "cityblock") + a[:, ~used].sum(axis=1, keepdims=True)
    return 2 * apart / (apart + a.sum(axis=1, keepdims=True) + b.sum(axis=1)).clip(1e-9)


def _from_mean(prints: np.ndarray, mean: np.ndarray, weights: np.ndarray) -> np.ndarray:
    apart = np.abs(prints - mean) * weights
    minor = np.maximum(prints[:, _SHARES], mean[_SHARES]) < MINOR_SHARE
    added_or_dropped = np.abs(prints[:, _MAKES] - mean[_MAKES]) > 0.5
    forgiven = FORGIVEN * (apart @ _OF_CALL * (minor & added_or_dropped)).max(axis=1)
    return (apart.sum(axis=1) - forgiven) / (np.maximum(prints, mean) @ weights - forgiven).clip(1e-9)
