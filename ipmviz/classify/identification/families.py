"""Runs that look like one program, whatever that is."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ipmviz.analysis.learning.features import evenly
from ipmviz.classify.methods.fingerprint import distances

MOST_RUNS = 1000
CUTS = np.linspace(0.05, 0.95, 37)
USUAL_CUT = 0.5  # for a reference that has no two inputs of any code


@dataclass(frozen=True, eq=False)
class Families:
    """Runs are joined, by average linkage, until the groups are further apart than `cut`."""

    weights: np.ndarray
    cut: float

    @classmethod
    def fit(cls, prints: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> "Families":
        """The cut is the one that would best have found the reference's own codes, had they been unknown."""
        chosen = evenly(np.argsort(labels, kind="stable"), MOST_RUNS)
        tree, labels = _tree(prints[chosen], weights), labels[chosen]
        scores = np.array([pairwise_f1(labels, _cut(tree, cut), by_code=True) for cut in CUTS])
        return cls(weights, float(np.median(CUTS[scores == scores.max()])) if scores.any() else USUAL_CUT)

    def group(self, prints: np.ndarray | sparse.csr_array) -> np.ndarray:
        """Each run's family, numbered from 1 and from the largest down."""
        prints = sparse.csr_array(prints)
        groups, waiting = np.zeros(prints.shape[0], int), np.arange(prints.shape[0])
        # Of very many runs, some are linked, and the others join the nearest of those if it is within the cut.
        while len(waiting) > 1:
            linked = evenly(waiting, MOST_RUNS)
            known, waiting = prints[linked].toarray(), np.setdiff1d(waiting, linked)
            groups[linked] = groups.max() + _cut(_tree(known, self.weights), self.cut)
            for part in np.array_split(waiting, len(waiting) // (4 * MOST_RUNS) + 1) if len(waiting) else []:
                apart = distances(known * self.weights, prints[part].multiply(self.weights).tocsr())
                groups[part] = np.where(apart.min(axis=0) <= self.cut, groups[linked][apart.argmin(axis=0)], 0)
            waiting = waiting[groups[waiting] == 0]
        _, first, group, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
        return 1 + np.argsort(np.lexsort([first, -sizes]))[group]


def pairwise_f1(codes: np.ndarray, groups: np.ndarray, by_code: bool = False) -> float:
    """Over pairs of runs: whether they are in one group, against whether they are of one code.

    `by_code`, a code with many runs counts no more than the others.
    """
    table = np.zeros((codes.max() + 1, groups.max() + 1))
    np.add.at(table, (codes, groups), 1)
    sizes = table.sum(axis=1)
    each = 1 / sizes.clip(1) if by_code else np.ones(len(sizes))
    table, alone = table * each[:, None], sizes @ each**2
    both, same_code, same_group = (
        (counts**2).sum() - alone for counts in (table, table.sum(axis=1), table.sum(axis=0))
    )
    return float(2 * both / (same_code + same_group)) if same_code + same_group > 1e-9 else 0


def _tree(prints: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy.cluster.hierarchy import linkage  # slow to import

    return linkage(distances(prints * weights, prints * weights)[np.triu_indices(len(prints), 1)], "average")


def _cut(tree: np.ndarray, cut: float) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster

    return fcluster(tree, cut, "distance")
