"""Our method: how much a run's traits overlap with what each code steadily shows.

The overlap is Tversky's index: what both have, divided by that plus what the run is missing and what it has extra.
A trait counts more for a code the less it varies among that code's runs. The run is compared both with the code's
mean, which is its steady core, and with its nearest run, since a big code has several ways of running. Being an
overlap and not a share of votes, the score can say that a run is far from every code.

How much each part counts is learned from the training runs, in `weighing.py`. What the overlap proves, and the order
of the calls where that is known, are in `standing.py`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from ipmviz.analysis.learning.features import evenly
from ipmviz.classify.methods import weighing
from ipmviz.classify.methods.standing import Scale, SteadyOrder, rarities
from ipmviz.classify.methods.table import ABSENT
from ipmviz.classify.methods.weighing import Weights
from ipmviz.classify.summary import Summary
from ipmviz.classify.traits import TRAITS

ASPECTS = tuple(dict.fromkeys(trait.aspect for trait in TRAITS))
_IN_ASPECT = np.array([[trait.aspect == aspect for aspect in ASPECTS] for trait in TRAITS], np.float32)
# More inputs than this would only make a fit slower.
MOST_TRIALS, MOST_INPUTS = 400, 40


@dataclass(frozen=True, eq=False)
class Fingerprints:
    runs: np.ndarray  # [run, trait]
    paths: np.ndarray  # [run, byte], as `order.paths` gives them
    labels: np.ndarray
    inputs: np.ndarray
    usual: np.ndarray  # how much each trait varies within a code, over all the codes that have it
    weights: Weights

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        prints, paths = (np.array([getattr(one, part) for one in summaries]) for part in ("fingerprint", "paths"))
        return self.score_prints(prints, paths, np.full(len(summaries), -1))

    def score_prints(self, prints: np.ndarray, paths: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A row is on the scale of its best code. A run with a place among `runs` is no reference of its own."""
        likeness = self.weights.similarity(_against_each(prints, self.runs, self.labels, self.usual))
        kept = np.column_stack([order.kept(paths) if order else np.ones(len(paths)) for order in self._orders])
        for row in np.flatnonzero(places >= 0).tolist():
            own = self.labels[places[row]]
            others = self._runs_of(own, places[row])
            likeness[row, own] = self._likeness(prints[row, None], others)[0] if len(others) else -np.inf
            order = SteadyOrder.of(self.paths[others], self.inputs[others])
            kept[row, own] = order.kept(paths[row, None])[0] if order else 1
        scores = np.zeros(likeness.shape)
        scales: dict[tuple[int, int], Scale] = {}
        for row, place in enumerate(places.tolist()):
            ranking = np.where(np.isinf(likeness[row]), -np.inf, likeness[row].clip(0) * kept[row])
            best = int(ranking.argmax())
            key = best, place if place >= 0 and self.labels[place] == best else -1
            if key not in scales:
                scales[key] = self._scale(*key)
            behind = ranking[best] - ranking
            lead = np.delete(behind, best).min(initial=np.inf)
            has = np.flatnonzero(prints[row])
            shared = np.minimum(prints[row, has], self.runs[np.ix_(self._runs_of(*key), has)])
            standing = scales[key].standing(
                likeness[row, best], lead, (shared @ self._rarities[has]).max(), kept[row, best]
            )
            scores[row] = standing - behind / scales[key].span
        return scores.clip(ABSENT)

    @cached_property
    def _orders(self) -> list[SteadyOrder | None]:
        of_codes = map(self._runs_of, range(self.labels.max() + 1))
        return [SteadyOrder.of(self.paths[runs], self.inputs[runs]) for runs in of_codes]

    def _runs_of(self, label: int, without: int = -1) -> np.ndarray:
        runs = np.flatnonzero(self.labels == label)
        return runs[runs != without]

    def _likeness(self, prints: np.ndarray, runs: np.ndarray, packed: sparse.csr_array | None = None) -> np.ndarray:
        return self.weights.similarity(_against(prints, self.runs[runs], self.usual, packed))

    def _scale(self, label: int, without: int) -> Scale:
        own = self._runs_of(label, without)
        likeness = pd.Series(self._likeness(self.runs, own, self._packed))
        other_codes = likeness.groupby(self.labels).quantile(0.9).drop(label).to_numpy()
        left_out = (self.inputs[own] == one for one in evenly(np.unique(self.inputs[own]), MOST_INPUTS))
        own_inputs = [self._likeness(self.runs[own[one]], own[~one]).mean() for one in left_out if not one.all()]
        return Scale.of(other_codes, np.array(own_inputs))

    @cached_property
    def _rarities(self) -> np.ndarray:
        return rarities(np.array([self.runs[self.labels == one].any(axis=0) for one in range(self.labels.max() + 1)]))

    @cached_property
    def _packed(self) -> sparse.csr_array:
        return sparse.csr_array(self.runs)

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
    weights = weighing.learn(overlaps, labels[tried], np.array(rows, int), np.array(own))
    return Fingerprints(prints, np.array([summary.paths for summary in summaries]), labels, inputs, usual, weights)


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
