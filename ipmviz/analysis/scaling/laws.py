"""A simple law for how a quantity follows the rank count P, and how far to trust it."""

import math
from dataclasses import dataclass, replace

import numpy as np

# A constant plus one term may replace the power law, as in Extra-P. Each term is (i, j) for P^i * log2(P)^j. They
# take in all of Extra-P's usual ones, and the falling powers of strong scaling.
_RISING = sorted({*(i / 4 for i in range(13)), *(i / 3 for i in range(9)), 4 / 5})
_FALLING = (-2, -3 / 2, -1, -3 / 4, -2 / 3, -1 / 2, -1 / 3, -1 / 4)
TERMS = (*((i, j) for j in (0, 1, 2) for i in _RISING if i or j), *((i, 0) for i in _FALLING))
# The term must cut the error in predicting each rank count from the others to this share. With one rank count fewer
# than ENOUGH_FOR_TERMS, one of so many terms would often do that by chance, so there it must also be EXACT.
ENOUGH_FOR_TERMS, CLEARLY_BETTER, EXACT = 5, 0.25, 0.002
FLAT = 0.02  # values that differ by less are constant
POOR_FIT = 1.2  # the factor between a run and its law
# The largest runs are a regime of their own if they span this many rank counts and follow a law this closely.
REGIME_COUNTS, CLOSE_FIT = 3, 1.05

# The interval. All of these are in natural logarithms.
CONFIDENCE, _Z = 0.9, 1.645
SCATTER = 0.07  # assumed of two rank counts, which any power law fits
DRIFT = 0.07  # of the exponent beyond the runs
DRIFT_PER_EXPONENT = 0.2


@dataclass(frozen=True, eq=False)
class Law:
    """`constant + factor * P^power * log2(P)^logs`, from the `values` at `ranks`.

    `exponent` is that of the plain power law, whichever law was chosen. `regime` is whether smaller runs were left out
    because they follow another law.
    """

    constant: float
    factor: float
    power: float
    logs: int
    exponent: float
    ranks: np.ndarray
    values: np.ndarray
    regime: bool = False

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

    @property
    def poor(self) -> bool:
        return self.misfit > POOR_FIT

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
    """None without positive values at two rank counts, or if the quantity has vanished at the largest.

    Where the largest runs follow a law closely and the smaller ones are far from it, the law is that of the largest.
    """
    known = np.isfinite(values)
    ranks, values = ranks[known].astype(float), values[known]
    if len(np.unique(ranks[values > 0])) < 2 or not values[ranks == ranks.max()].any():
        return None
    ranks, values = ranks[values > 0], values[values > 0]
    law = _best(ranks, values)
    if law.misfit > CLOSE_FIT:
        for first in np.unique(ranks)[1 : 1 - REGIME_COUNTS]:
            later = _best(ranks[ranks >= first], values[ranks >= first])
            if later.misfit <= CLOSE_FIT and replace(later, ranks=ranks, values=values).poor:
                return replace(later, regime=True)
    return law


def _best(ranks: np.ndarray, values: np.ndarray) -> Law:
    power, counts = _fitted(ranks, values, None), len(np.unique(ranks))
    if values.max() <= values.min() * (1 + FLAT):
        return replace(power, factor=float(values.mean()), power=0, exponent=0)
    if counts < ENOUGH_FOR_TERMS - 1 or (plain := _error_of_power(ranks, values)) <= EXACT:
        return power
    errors = dict(zip(TERMS, _errors_of_terms(ranks, values), strict=True))
    best = min(errors, key=errors.__getitem__)
    enough = errors[best] < EXACT or (counts >= ENOUGH_FOR_TERMS and plain > FLAT)
    if enough and errors[best] < CLEARLY_BETTER * plain:
        return replace(_fitted(ranks, values, best), exponent=power.exponent)
    return power


def exponent(ranks: np.ndarray, values: np.ndarray) -> float:
    """That of the plain power law, or NaN. It is much quicker than `fit`."""
    usable = values > 0
    if len(np.unique(ranks[usable])) < 2 or not values[ranks == ranks[np.isfinite(values)].max()].any():
        return math.nan
    return float(_fitted(ranks[usable].astype(float), values[usable], None).exponent)


def _by_count(ranks: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In logarithms, with the mean of the runs that share a rank count."""
    counts, place = np.unique(ranks, return_inverse=True)
    return np.log(counts), np.bincount(place, np.log(values)) / np.bincount(place)


def _fitted(ranks: np.ndarray, values: np.ndarray, term: tuple[float, int] | None) -> Law:
    """The power law if there is no term. Both minimise relative errors."""
    if term is None:
        exponent, offset = np.polyfit(*_by_count(ranks, values), 1)
        return Law(0, math.exp(min(offset, 700)), exponent, 0, exponent, ranks, values)
    constant, factor = _lines(_terms(ranks)[:, [TERMS.index(term)]], values)
    return Law(float(constant[0]), float(factor[0]), *term, math.nan, ranks, values)


def _terms(ranks: np.ndarray) -> np.ndarray:
    """A row per run and a column per term."""
    powers, logs = np.transpose(TERMS)
    return ranks[:, None] ** powers * np.log2(ranks)[:, None] ** logs


def _lines(terms: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The constant and the factor for each column of `terms`, by weighted least squares."""
    weights = (values.min() / values) ** 2
    mean_term, mean_value = np.average(terms, 0, weights), np.average(values, 0, weights)
    factor = (weights * (values - mean_value)) @ (terms - mean_term) / (weights @ (terms - mean_term) ** 2)
    return mean_value - factor * mean_term, factor


def _error_of_power(ranks: np.ndarray, values: np.ndarray) -> float:
    """The mean relative error in predicting each rank count from the others."""
    outs = [ranks == count for count in np.unique(ranks)]
    ratios = [_fitted(ranks[~out], values[~out], None).at(ranks[out]) / values[out] for out in outs]
    return float(np.abs(np.concatenate(ratios) - 1).mean())


def _errors_of_terms(ranks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The same for each term. It is infinite for a law that would reach zero from the smallest run on."""
    terms, errors = _terms(ranks), np.zeros(len(TERMS))
    for out in (ranks == count for count in np.unique(ranks)):
        constant, factor = _lines(terms[~out], values[~out])
        errors += np.abs((constant + factor * terms[out]) / values[out, None] - 1).sum(axis=0) / len(ranks)
    constant, factor = _lines(terms, values)
    return np.where((constant + factor * _terms(np.append(ranks, 2.0**62)) > 0).all(axis=0), errors, math.inf)
