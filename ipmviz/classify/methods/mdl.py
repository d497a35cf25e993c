"""Fayyad and Irani's supervised discretisation, by minimum description length."""

import functools
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.base import BaseEstimator, TransformerMixin

from ipmviz.analysis.learning.features import CALL


class Discretiser(TransformerMixin, BaseEstimator):
    """Feature rows to bin numbers. Calls are names, not quantities: each has a bin, and unseen ones share one."""

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        self.calls_ = np.unique(rows[:, CALL])
        self.cuts_ = {i: cut_points(column, labels) for i, column in enumerate(rows.T) if i != CALL}
        self.bins_ = [len(self.cuts_.get(i, self.calls_)) + 1 for i in range(rows.shape[1])]
        return self

    def transform(self, rows: np.ndarray) -> np.ndarray:
        binned = np.column_stack(
            [np.searchsorted(self.cuts_.get(i, self.calls_), column) for i, column in enumerate(rows.T)]
        )
        binned[~np.isin(rows[:, CALL], self.calls_), CALL] = len(self.calls_)
        return binned


def cut_points(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    (place, distinct), (label, classes) = (pd.factorize(column, sort=True) for column in (values, labels))
    counts = np.bincount(place * len(classes) + label, minlength=len(distinct) * len(classes)).reshape(
        len(distinct), -1
    )
    below = np.vstack([np.zeros(len(classes), int), counts.cumsum(axis=0)])
    cuts, bits = [], _bits(len(values).bit_length())
    spans = [(0, len(distinct))]
    while spans:
        low, high = spans.pop()
        if high - low < 2:
            continue
        whole = below[high] - below[low]
        left = below[low + 1 : high] - below[low]
        cost = _information(left, bits) + _information(whole - left, bits)
        best = int(np.argmax(cost < cost.min() + 1e-9))  # of equal cuts the lowest, whatever the rounding
        if _worth_its_cost(np.stack([whole, left[best], whole - left[best]]), bits):
            split = low + 1 + best
            cuts.append((float(distinct[split - 1]) + float(distinct[split])) / 2)
            spans += [(low, split), (split, high)]
    return np.sort(cuts)


@functools.cache
def _bits(digits: int) -> np.ndarray:
    """n log2(n) for each n of so many binary digits. Looking it up is quicker than working it out."""
    counts = np.arange(2**digits)
    return xlogy(counts, counts) / np.log(2)


def _information(counts: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The bits that name the classes of these rows: their number times their entropy."""
    return table[counts.sum(axis=-1)] - table[counts].sum(axis=-1)


def _worth_its_cost(parts: np.ndarray, table: np.ndarray) -> bool:
    """`parts` has the counts of the classes in the whole, on the left and on the right."""
    whole, bits, classes = parts[0], _information(parts, table), (parts > 0).sum(axis=1)
    gain = bits[0] - bits[1] - bits[2]
    # log2(3^k - 2), in a form that cannot overflow
    naming = classes[0] * np.log2(3) + np.log2(1 - 2 * 3.0 ** -classes[0])
    delta = naming - (classes * bits / parts.sum(axis=1)) @ [1, -1, -1]
    return bool(gain > 1e-9 and gain > np.log2(whole.sum() - 1) + delta)
