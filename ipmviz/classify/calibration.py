"""How a method scores runs that it has not seen: new inputs of known codes, and codes that it does not know."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.classify.methods import ABSENT
from ipmviz.errors import InputError

FALSE_ALARMS = 0.05
MOST_FALSE_ALARMS = 0.5
RATES = (0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
# Confidence is for a stream of jobs in which this share is of codes that the reference lacks.
UNKNOWN_SHARE = 0.1
PENALTY = 0.05  # on the squared slopes, which keeps them finite when known and unknown runs do not overlap


@dataclass(frozen=True, eq=False)
class Calibration:
    """`held_out[run, code]` are scores with the run's input left out of training, NaN if it is its code's only one.

    `left_out` are scores with the run's whole code left out. `coefficients` give confidence from `_evidence`.
    """

    labels: np.ndarray
    held_out: np.ndarray
    left_out: np.ndarray
    coefficients: np.ndarray

    def threshold(self, false_alarms: float, without: int | None = None) -> float:
        """The score under which `false_alarms` of the held-out runs fall. The code `without` has no say in it."""
        scores = self.held_out
        if without is not None:
            scores = np.delete(scores[self.labels != without], without, axis=1)
        best = np.sort(scores.max(axis=1))
        best = best[~np.isnan(best)]
        # A new run falls under the k-th lowest of n scores with probability k / (n + 1).
        return float(best[max(math.floor(false_alarms * (len(best) + 1)) - 1, 0)]) if len(best) else -math.inf

    def by_code(self, false_alarms: float) -> pd.DataFrame:
        """Each code's runs against a threshold fixed without them.

        Columns: code, runs, caught (flagged when the code is left out), tested, alarms (flagged although it is
        known), taken for (the commonest wrong code among those not caught, or -1).
        """
        rows = []
        for code in range(self.held_out.shape[1]):
            threshold, own = self.threshold(false_alarms, code), self.labels == code
            known, unknown = self.held_out[own].max(axis=1), self.left_out[own]
            slipped = unknown[unknown.max(axis=1) >= threshold].argmax(axis=1)
            taken_for = np.bincount(slipped).argmax() if len(slipped) else -1
            rows.append(
                (
                    code,
                    own.sum(),
                    own.sum() - len(slipped),
                    (~np.isnan(known)).sum(),
                    (known < threshold).sum(),
                    taken_for,
                )
            )
        return pd.DataFrame(rows, columns=["code", "runs", "caught", "tested", "alarms", "taken for"])

    def measured(self, false_alarms: float) -> tuple[float, float]:
        """The shares of known runs, and of runs of left-out codes, that are flagged at this setting."""
        total = self.by_code(false_alarms).sum()
        return float(total["alarms"] / total["tested"]), float(total["caught"] / total["runs"])

    def confidence(self, scores: np.ndarray) -> np.ndarray:
        """The probability that each row's highest score names the right code."""
        return 1 / (1 + np.exp(-(_evidence(scores) @ self.coefficients[1:] + self.coefficients[0]).clip(-30, 30)))


def check_false_alarms(rate: float) -> float:
    if not 0 <= rate <= MOST_FALSE_ALARMS:
        raise InputError(f"The false-alarm rate is a share; choose from 0 to {MOST_FALSE_ALARMS}, such as 0.05.")
    return rate


def _evidence(scores: np.ndarray) -> np.ndarray:
    """The highest score and its lead. A code that was absent from training is no runner-up."""
    ordered = np.sort(scores, axis=1)
    first, second = ordered[:, -1], ordered[:, -min(2, scores.shape[1])]
    return np.column_stack([first, np.where(second > ABSENT, first - second, 0)])


def fit_confidence(labels: np.ndarray, held_out: np.ndarray, left_out: np.ndarray) -> np.ndarray:
    """Logistic regression with Platt's targets, which keep a perfect record from meaning certainty."""
    from scipy.optimize import minimize  # a cached calibration is used without it

    tested = ~np.isnan(held_out).any(axis=1)
    evidence = np.vstack([_evidence(held_out[tested]), _evidence(left_out)])
    right = np.append(held_out[tested].argmax(axis=1) == labels[tested], np.zeros(len(left_out), bool))
    unknown_weight = UNKNOWN_SHARE / (1 - UNKNOWN_SHARE) * tested.mean()
    weights = np.append(np.ones(tested.sum()), np.full(len(left_out), unknown_weight))
    target = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))
    mean, spread = evidence.mean(axis=0), evidence.std(axis=0).clip(1e-9)
    scaled = (evidence - mean) / spread

    def loss(coefficients: np.ndarray) -> float:
        logit = coefficients[0] + scaled @ coefficients[1:]
        return float(weights @ (np.logaddexp(0, logit) - target * logit) + PENALTY * (coefficients[1:] ** 2).sum())

    fitted = minimize(loss, np.zeros(3)).x
    slopes = fitted[1:] / spread
    return np.append(fitted[0] - slopes @ mean, slopes)
