"""How much each part of an overlap counts, learned from the reference itself.

Each input is tried with other inputs of its code among the candidates, where that code should win, and without its
code, where none should. The weights maximise the likelihood of both. Their prior is that everything counts the
same, which is what a small reference then gets.
"""

from dataclasses import dataclass

import numpy as np

# The codes after these have next to no chance, so they are left out of the likelihood.
CANDIDATES = 6
# The prior's standard deviation, on a log scale. With a wide one, the weights fit the known codes and fail on new ones.
PRIOR_SPREAD = 0.25


def logistic(log_odds: np.ndarray) -> np.ndarray:
    """SciPy has this too, but its module takes longer to import than a run takes to identify."""
    return (1 + np.tanh(log_odds / 2)) / 2


@dataclass(frozen=True, eq=False)
class Weights:
    aspects: np.ndarray
    missing: float  # of a trait of the code that the run lacks, against one that they share
    extra: float
    nearest: float  # the share that goes to the code's nearest run instead of its mean

    @classmethod
    def of(cls, parameters: np.ndarray) -> "Weights":
        """All zeros is the prior."""
        missing, extra, nearest, *aspects = parameters
        return cls(np.exp(aspects), np.exp(missing), np.exp(extra), float(logistic(nearest)))

    @property
    def table(self) -> np.ndarray:
        """For shared, missing and extra, by aspect."""
        return np.outer([1, self.missing, self.extra], self.aspects)

    def indexes(self, overlaps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Tversky's index against the mean and the nearest run, and its denominator."""
        whole = (overlaps.reshape(*overlaps.shape[:-2], -1) @ self.table.ravel()).clip(1e-9)
        return overlaps[..., 0, :] @ self.aspects / whole, whole

    def similarity(self, overlaps: np.ndarray) -> np.ndarray:
        return self.indexes(overlaps)[0] @ [1 - self.nearest, self.nearest]


def learn(overlaps: np.ndarray, labels: np.ndarray, rows: np.ndarray, own: np.ndarray) -> Weights:
    """`overlaps` has a row per input and a column per code. `own` has the overlaps of those `rows` with other inputs
    of their own code.
    """
    weights = Weights.of(np.zeros(3 + overlaps.shape[-1]))
    codes = overlaps.shape[1]
    similarity = np.where(np.arange(codes) == labels[:, None], -np.inf, weights.similarity(overlaps))
    nearest = np.argsort(-similarity, kind="stable")[:, : min(codes - 1, CANDIDATES)]
    others = overlaps[np.arange(len(labels))[:, None], nearest]
    if codes > CANDIDATES and len(rows):
        with_own = np.concatenate([own[:, None], others[rows, :-1]], axis=1)
        order = np.argsort(-weights.similarity(with_own), kind="stable")
        trials = np.concatenate([with_own[np.arange(len(rows))[:, None], order], others])
        right = np.concatenate([order == 0, np.zeros(nearest.shape, bool)])
        # A code with many inputs counts for more, but not in proportion. Both kinds of trial count the same in all.
        count = 1 / np.sqrt(np.bincount(labels)[labels])
        counts = np.concatenate([count[rows] / count[rows].sum(), count / count.sum()]) * len(labels)
        weights = _most_likely(trials.astype(float), right, counts)
    return weights


def _most_likely(trials: np.ndarray, right: np.ndarray, counts: np.ndarray) -> Weights:
    from scipy.optimize import minimize  # a saved model is used without it

    start = np.append([-5, 1], np.zeros(3 + trials.shape[-1]))
    fitted = minimize(loss, start, (trials, right, counts), "L-BFGS-B", jac=True, options={"ftol": 1e-6})
    return Weights.of(fitted.x[2:])


def loss(parameters: np.ndarray, trials: np.ndarray, right: np.ndarray, counts: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log posterior and its gradient, for a softmax over each trial's candidates and "none of these".

    The first two parameters turn a score into log odds, in tens; the others are those of `Weights.of`.
    """
    offset, slope, weights = parameters[0], 10 * parameters[1], Weights.of(parameters[2:])
    mix = np.array([1 - weights.nearest, weights.nearest])
    indexes, whole = weights.indexes(trials)
    similarity = indexes @ mix
    logits = offset + slope * similarity
    total = np.logaddexp(0, np.logaddexp.reduce(logits, axis=1))
    value = counts @ (total - (logits * right).sum(axis=1)) + ((parameters[2:] / PRIOR_SPREAD) ** 2).sum() / 2

    by_logit = (np.exp(logits - total[:, None]) - right) * counts[:, None]
    by_similarity = slope * by_logit
    by_index = by_similarity[..., None] * mix / whole
    by_table = -np.tensordot(by_index * indexes, trials, 3)
    by_table[0] += np.tensordot(by_index, trials[..., 0, :], 3)
    by_table *= weights.table
    by_nearest = (by_similarity * (indexes @ [-1, 1])).sum() * mix.prod()
    by_weights = np.concatenate([by_table[1:].sum(axis=1), [by_nearest], by_table.sum(axis=0)])
    return value, np.concatenate(
        [[by_logit.sum(), 10 * (by_logit * similarity).sum()], by_weights + parameters[2:] / PRIOR_SPREAD**2]
    )
