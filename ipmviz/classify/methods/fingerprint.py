"""Our method: how much a run's traits overlap with what each code steadily shows.

The overlap is Tversky's index: what both have, divided by that plus what the run is missing and what it has extra.
A trait counts more for a code the less it varies among that code's runs. The run is compared both with the code's
mean, which is its steady core, and with its nearest run, since a big code has several ways of running. Being an
overlap and not a share of votes, the score can say that a run is far from every code.

How much each part counts is learned from the training runs, in `weighing.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ipmviz.analysis.learning.features import evenly
from ipmviz.classify.methods import weighing
from ipmviz.classify.methods.table import ABSENT
from ipmviz.classify.methods.weighing import Weights
from ipmviz.classify.summary import Summary
from ipmviz.classify.traits import TRAITS

ASPECTS = tuple(dict.fromkeys(trait.aspect for trait in TRAITS))
_IN_ASPECT = np.array([[trait.aspect == aspect for aspect in ASPECTS] for trait in TRAITS], np.float32)
# More inputs than this would only make a fit slower.
MOST_TRIALS = 400


@dataclass(frozen=True, eq=False)
class Fingerprints:
    runs: np.ndarray  # [run, trait]
    labels: np.ndarray
    usual: np.ndarray  # how much each trait varies within a code, over all the codes that have it
    weights: Weights
    unrelated: float  # the usual overlap of two codes, which stands in for the rivals that a small reference lacks

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        return self.score_prints(np.array([summary.fingerprint for summary in summaries]), np.full(len(summaries), -1))

    def score_prints(self, prints: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A fingerprint whose place among `runs` is not -1 is compared with the other runs only."""
        overlaps = _against_each(prints, self.runs, self.labels, self.usual)
        alone = np.zeros(overlaps.shape[:2], bool)
        for row in np.flatnonzero(places >= 0):
            own = self.labels[places[row]]
            others = self.runs[np.setdiff1d(np.flatnonzero(self.labels == own), places[row])]
            overlaps[row, own] = _against(prints[row, None], others, self.usual)[0] if len(others) else 0
            alone[row, own] = not len(others)
        return np.where(alone, ABSENT, self.weights.scores(overlaps, self.unrelated))

    @property
    def trait_weights(self) -> np.ndarray:
        """For comparing two runs whose code is not known."""
        return (_IN_ASPECT @ self.weights.aspects / self.usual).astype(np.float32)


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int, inputs: np.ndarray | None = None) -> Fingerprints:
    """Runs with one number in `inputs` are one problem. Without it, each run is a problem of its own."""
    prints = np.array([summary.fingerprint for summary in summaries])
    inputs = np.arange(len(prints)) if inputs is None else inputs
    usual = _usual_variation([prints[labels == label] for label in range(labels.max() + 1)])

    # One run of each input is tried against every code. Its own code is once without that input, and once known by
    # a single other input, as a code in a small reference is.
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(prints))
    tried = evenly(order[np.unique(inputs[order], return_index=True)[1]], MOST_TRIALS)
    rows, own = [], []
    for row, run in enumerate(tried):
        if (others := (labels == labels[run]) & (inputs != inputs[run])).any():
            for known in (others, inputs == rng.choice(np.unique(inputs[others]))):
                rows.append(row)
                own.append(_against(prints[run, None], prints[known], usual)[0])
    overlaps = _against_each(prints[tried], prints, labels, usual)
    weights, unrelated = weighing.learn(overlaps, labels[tried], np.array(rows, int), np.array(own))
    return Fingerprints(prints, labels, usual, weights, unrelated)


def distances(first: np.ndarray, second: np.ndarray | sparse.csr_array) -> np.ndarray:
    """Jaccard's, from 0 (the same) to 1 (nothing in common), between each fingerprint of `first` and of `second`."""
    # A run has one trait in thirty, and only those can be shared.
    used = np.flatnonzero(first.any(axis=0))
    theirs = second[:, used].T
    theirs = np.ascontiguousarray(theirs if isinstance(theirs, np.ndarray) else theirs.toarray())
    shared = np.empty((len(first), second.shape[0]))
    for row, own in enumerate(first[:, used]):
        has = np.flatnonzero(own)
        shared[row] = np.minimum(theirs[has], own[has, None]).sum(axis=0, dtype=float)
    either = first.sum(axis=1, dtype=float)[:, None] + second.astype(float).sum(axis=1) - shared
    return ((either - shared) / either.clip(1e-9)).round(12).clip(0)


def _variation(runs: np.ndarray) -> np.ndarray:
    return np.abs(runs - runs.mean(axis=0)).mean(axis=0)


def _usual_variation(codes: list[np.ndarray]) -> np.ndarray:
    """Each trait's own, drawn towards that of all traits and added to it, since a few runs prove no trait steady."""
    variation, having = np.array([_variation(runs) for runs in codes]), np.array([runs.any(axis=0) for runs in codes])
    overall = variation[having].mean() or 1
    return (overall + (variation.sum(axis=0) + overall) / (having.sum(axis=0) + 1)).astype(np.float32)


def _against_each(prints: np.ndarray, runs: np.ndarray, labels: np.ndarray, usual: np.ndarray) -> np.ndarray:
    packed = sparse.csr_array(prints)
    return np.stack([_against(prints, runs[labels == one], usual, packed) for one in range(labels.max() + 1)], axis=1)


def _against(
    prints: np.ndarray, runs: np.ndarray, usual: np.ndarray, packed: sparse.csr_array | None = None
) -> np.ndarray:
    """Indexed by run, then the code's mean or nearest run, then shared, missing or extra, then aspect."""
    has = np.flatnonzero(runs.any(axis=0))
    runs, here, steadiness = runs[:, has], prints[:, has], 1 / usual
    steadiness[has] = 1 / (usual[has] + _variation(runs))
    by_aspect = _IN_ASPECT * steadiness[:, None]
    whole = (prints if packed is None else packed) @ by_aspect
    nearest = runs[np.argmin([np.abs(here - run) @ steadiness[has] for run in runs], axis=0)]
    parts = []
    for prototype in (runs.mean(axis=0, keepdims=True), nearest):
        shared = np.minimum(here, prototype) @ by_aspect[has]
        parts.append(np.stack([shared, prototype @ by_aspect[has] - shared, whole - shared], axis=1))
    return np.stack(parts, axis=1).clip(0)
