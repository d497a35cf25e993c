"""A simple law for how a quantity follows the rank count P, and how far to trust it."""

import math
from dataclasses import dataclass, replace

import numpy as np

# With this many rank counts, a constant plus one term may replace the power law, as in Extra-P. Each term is
# (i, j) for P^i * log2(P)^j.
ENOUGH_FOR_TERMS = 5
TERMS = ((0, 1), (-1, 0), (-2 / 3, 0), (-1 / 2, 0), (-1 / 3, 0), (1 / 3, 0), (1 / 2, 0), (1, 0), (1, 1), (2, 0))
# It must cut the error in predicting each rank count from the others to this share.
CLEARLY_BETTER = 0.25
FLAT = 0.02  # values that differ by less are constant

# The interval. All of these are in natural logarithms.
CONFIDENCE, _Z = 0.9, 1.645
SCATTER = 0.07  # assumed of two rank counts, which any power law fits
DRIFT = 0.07  # of the exponent beyond the runs
DRIFT_PER_EXPONENT = 0.2


@dataclass(frozen=True, eq=False)
class Law:
    """`constant + factor * P^power * log2(P)^logs`, from the `values` at `ranks`.

    `exponent` is that of the plain power law, whichever law was chosen.
    """

    constant: float
    factor: float
    power: float
    logs: int
    exponent: float
    ranks: np.ndarray
    values: np.ndarray

    @property
    def flat(self) -> bool:
        return self.power == 0 and not self.logs

    @property
    def plain(self) -> bool:
        return self.constant == 0 and not self.logs

    @property
    def misfit(self) -> float:
        """The largest factor between a run and the law."""
        return float(np.exp(np.abs(np.log(self.values / self.at(self.ranks))).max()))

    def at(self, ranks: np.ndarray) -> np.ndarray:
        return self.constant + self.factor * ranks**self.power * np.log2(ranks) ** self.logs

    def interval(self, ranks: np.ndarray, noise: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """It spans the law and the trend of the nearest two rank counts, with a margin for scatter and for drift.

        `noise` is how much the quantity varies between two runs that are the same.
        """
        x, y = _by_count(self.ranks, self.values)
        at, centre = np.log(ranks), np.log(self.at(ranks))
        below, above = (x[0] - at).clip(0), (at - x[-1]).clip(0)
        slopes = np.diff(y) / np.diff(x)
        trend = np.interp(at, x, y) - slopes[0] * below + slopes[-1] * above
        residuals = np.log(self.values / self.at(self.ranks))
        variance = noise**2 + (SCATTER**2 if len(x) == 2 else 0)
        variance += (residuals**2).sum() / max(len(residuals) - 2, 1)
        leverage = 1 + 1 / len(x) + (at - x.mean()) ** 2 / ((x - x.mean()) ** 2).sum()
        drift = (DRIFT + DRIFT_PER_EXPONENT * abs(self.exponent)) * (below + above)
        margin = (_Z * np.sqrt(variance * leverage + drift**2)).clip(max=50)
        return np.exp(np.minimum(centre, trend) - margin), np.exp(np.maximum(centre, trend) + margin)


def fit(ranks: np.ndarray, values: np.ndarray) -> Law | None:
    """None without positive values at two rank counts, or if the quantity has vanished at the largest."""
    known = np.isfinite(values)
    ranks, values = ranks[known].astype(float), values[known]
    if len(np.unique(ranks[values > 0])) < 2 or not values[ranks == ranks.max()].any():
        return None
    ranks, values = ranks[values > 0], values[values > 0]
    power = _fitted(ranks, values, None)
    if values.max() <= values.min() * (1 + FLAT):
        return replace(power, factor=float(values.mean()), power=0, exponent=0)
    if len(np.unique(ranks)) < ENOUGH_FOR_TERMS:
        return power
    errors = {term: _left_out_error(ranks, values, term) for term in TERMS}
    best = min(errors, key=errors.__getitem__)
    if errors[best] < CLEARLY_BETTER * (plain := _left_out_error(ranks, values, None)) and plain > FLAT:
        return replace(_fitted(ranks, values, best), exponent=power.exponent)
    return power


def _by_count(ranks: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In logarithms, with the mean of the runs that share a rank count."""
    counts, place = np.unique(ranks, return_inverse=True)
    return np.log(counts), np.bincount(place, np.log(values)) / np.bincount(place)


def _fitted(ranks: np.ndarray, values: np.ndarray, term: tuple[float, int] | None) -> Law:
    """The power law if there is no term. Both minimise relative errors."""
    if term is None:
        exponent, offset = np.polyfit(*_by_count(ranks, values), 1)
        return Law(0, math.exp(min(offset, 700)), exponent, 0, exponent, ranks, values)
    factor, constant = np.polyfit(ranks ** term[0] * np.log2(ranks) ** term[1], values, 1, w=1 / values)
    return Law(constant, factor, *term, math.nan, ranks, values)


def _left_out_error(ranks: np.ndarray, values: np.ndarray, term: tuple[float, int] | None) -> float:
    """Infinite for a law that would reach zero at some rank count."""
    if term and not (_fitted(ranks, values, term).at(np.array([min(2.0, ranks.min()), 2.0**62])) > 0).all():
        return math.inf
    errors = [
        _fitted(ranks[ranks != count], values[ranks != count], term).at(ranks[ranks == count]) / values[ranks == count]
        for count in np.unique(ranks)
    ]
    return float(np.abs(np.concatenate(errors) - 1).mean())
