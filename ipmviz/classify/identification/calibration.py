"""How a method scores what it has not seen: other kinds of input of known codes, and unknown codes."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.classify.methods.weighing import logistic
from ipmviz.errors import InputError

# A lower rate lets the threshold sink to inputs that are nothing like their code, and so lets relatives pass.
FALSE_ALARMS = 0.075
MOST_FALSE_ALARMS = 0.5
RATES = (0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5)
# Nothing in a log rules out a sibling that communicates through the same library, and such programs are common.
MOST_CONFIDENCE = 0.8
PENALTY = 0.05  # on the squared slope, which keeps it finite when known and unknown runs do not overlap


@dataclass(frozen=True, eq=False)
class Calibration:
    """`held_out[run, code]` are scores with the run's kind of input left out of training, NaN if it is its code's
    only one. `left_out` are scores with the run's whole code left out.

    `slope` is the log odds that one unit of score is worth, and `inputs` how many inputs were held out.
    """

    labels: np.ndarray
    held_out: np.ndarray
    left_out: np.ndarray
    slope: float
    inputs: int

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
        known), named, accepted (named and not flagged), and taken for (the commonest wrong code among those not
        caught, or -1).
        """
        rows = []
        for code in range(self.held_out.shape[1]):
            threshold, own = self.threshold(false_alarms, code), self.labels == code
            known, unknown = self.held_out[own].max(axis=1), self.left_out[own]
            named = ~np.isnan(known) & (self.held_out[own].argmax(axis=1) == code)
            slipped = unknown[unknown.max(axis=1) >= threshold].argmax(axis=1)
            taken_for = np.bincount(slipped).argmax() if len(slipped) else -1
            rows.append(
                (
                    code,
                    own.sum(),
                    own.sum() - len(slipped),
                    (~np.isnan(known)).sum(),
                    (known < threshold).sum(),
                    named.sum(),
                    (named & (known >= threshold)).sum(),
                    taken_for,
                )
            )
        return pd.DataFrame(
            rows, columns=["code", "runs", "caught", "tested", "alarms", "named", "accepted", "taken for"]
        )

    def measured(self, false_alarms: float) -> tuple[float, float]:
        """The shares of known runs, and of runs of left-out codes, that are flagged at this setting."""
        total = self.by_code(false_alarms).sum()
        return float(total["alarms"] / total["tested"]), float(total["caught"] / total["runs"])

    def most_confidence(self, false_alarms: float) -> float:
        """Both limits follow Laplace's rule of succession, so little evidence gives little confidence.

        The named code may have a relative that the reference lacks. That is as likely as a left-out code was to pass
        for another, and its runs would be as common as the code's own.
        """
        passed = self.left_out.max(axis=1) >= self.threshold(false_alarms)
        relatives = (len(np.unique(self.labels[passed])) + 1) / (self.left_out.shape[1] + 2)
        return min(1 / (1 + relatives), (self.inputs + 1) / (self.inputs + 2), MOST_CONFIDENCE)

    def confidence(self, scores: np.ndarray, false_alarms: float) -> np.ndarray:
        """How sure it is that each row's highest score names the right code.

        The odds are even at the threshold, so a run has half or more exactly if it is accepted. They are no better
        than the odds against the runner-up.
        """
        ordered = np.sort(scores, axis=1)
        first, second = ordered[:, -1], ordered[:, -2]
        margin = first - np.maximum(self.threshold(false_alarms), second)
        return np.minimum(logistic(self.slope * margin), self.most_confidence(false_alarms))


def check_false_alarms(rate: float) -> float:
    if not 0 <= rate <= MOST_FALSE_ALARMS:
        raise InputError(f"The false-alarm rate is a share; choose from 0 to {MOST_FALSE_ALARMS}, such as 0.05.")
    return rate


def fit_slope(labels: np.ndarray, held_out: np.ndarray, left_out: np.ndarray) -> float:
    """By logistic regression with Platt's targets, which keep a perfect record from meaning certainty."""
    from scipy.optimize import minimize  # a saved calibration is used without it

    tested = ~np.isnan(held_out).any(axis=1)
    best = np.append(held_out[tested].max(axis=1), left_out.max(axis=1))
    right = np.append(held_out[tested].argmax(axis=1) == labels[tested], np.zeros(len(left_out), bool))
    target = np.where(right, (right.sum() + 1) / (right.sum() + 2), 1 / ((~right).sum() + 2))
    spread = max(best.std(), 1e-9)
    scaled = (best - best.mean()) / spread

    def loss(coefficients: np.ndarray) -> float:
        logit = coefficients[0] + scaled * coefficients[1]
        return float((np.logaddexp(0, logit) - target * logit).sum() + PENALTY * coefficients[1] ** 2)

    return float(minimize(loss, [0, 1], bounds=[(None, None), (0.01, None)]).x[1] / spread)
