"""One hidden Markov model per code; the highest likelihood wins.

A symbol is a call and the number of bits in its size. Most logs have no time order, so a sequence is one rank's entries
by call, size and peer. A code that was recorded with call sites gets a second model, of the true order of its calls.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from hmmlearn.hmm import CategoricalHMM

from ipmviz.analysis.learning.features import BYTES, CALL, SOURCE, evenly
from ipmviz.classify.summary import Summary
from ipmviz.model.calls import ORDER

STATES = 4
ITERATIONS = 8
SEQUENCES_PER_CODE = 48
SIZE_CLASSES = 33
# The probability that a state gives to other sizes of its calls, and to any symbol at all.
OTHER_SIZES, ANYTHING = 0.1, 0.001

# It reports each model that has more parameters than data, or has not converged, as is expected here.
logging.getLogger("hmmlearn").setLevel(logging.ERROR)


@dataclass(frozen=True)
class Chains:
    models: list[CategoricalHMM]
    ordered: dict[int, CategoricalHMM]

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        """Log-likelihood per entry. A code loses as much as another code's order fits better than its own."""
        scores = np.array([_likelihoods(self.models, _sequences(summary)) for summary in summaries])
        for row, summary in zip(scores, summaries, strict=True):
            if self.ordered and len(summary.walks):
                of_order = _likelihoods(list(self.ordered.values()), _walks(summary))
                row[list(self.ordered)] += of_order - of_order.max()
        return scores


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Chains:
    models, ordered = [], {}
    for label in range(labels.max() + 1):
        own = [summaries[index] for index in np.flatnonzero(labels == label).tolist()]
        models.append(_fit_one([one for summary in own for one in _sequences(summary)]))
        if walks := [one for summary in own for one in _walks(summary)]:
            ordered[label] = _fit_one(walks)
    return Chains(models, ordered)


def _likelihoods(models: list[CategoricalHMM], sequences: list[np.ndarray]) -> np.ndarray:
    symbols, lengths = _joined(sequences)
    return np.array([model.score(symbols, lengths) / len(symbols) for model in models])


def _fit_one(sequences: list[np.ndarray]) -> CategoricalHMM:
    sequences = [sequences[i] for i in evenly(np.arange(len(sequences)), SEQUENCES_PER_CODE)]
    symbols = len(ORDER) * SIZE_CLASSES
    model = CategoricalHMM(
        STATES, n_features=symbols, n_iter=ITERATIONS, init_params="", implementation="scaling",
        startprob_prior=1.1, transmat_prior=1.1, emissionprob_prior=1 + 1e-6,
    )  # fmt: skip
    # Each state starts from one stretch of the sequences, which trains faster and more evenly than chance.
    counts = np.full((STATES, symbols), 1e-3)
    for sequence in sequences:
        np.add.at(counts, (np.arange(len(sequence)) * STATES // len(sequence), sequence), 1)
    model.startprob_ = np.full(STATES, 1 / STATES)
    model.transmat_ = 0.8 * np.eye(STATES) + 0.2 / STATES
    model.emissionprob_ = counts / counts.sum(axis=1, keepdims=True)
    model.fit(*_joined(sequences))
    emitted = model.emissionprob_.reshape(STATES, len(ORDER), SIZE_CLASSES)
    smoothed = (1 - OTHER_SIZES - ANYTHING) * emitted + OTHER_SIZES * emitted.mean(axis=2, keepdims=True)
    model.emissionprob_ = smoothed.reshape(STATES, symbols) + ANYTHING / symbols
    return model


def _sequences(summary: Summary) -> list[np.ndarray]:
    rows = summary.sequences
    return np.split(_symbols(rows[:, CALL], rows[:, BYTES]), np.flatnonzero(np.diff(rows[:, SOURCE])) + 1)


def _walks(summary: Summary) -> list[np.ndarray]:
    return list(_symbols(summary.walks[..., 0], summary.walks[..., 1]))


def _symbols(calls: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    return calls * SIZE_CLASSES + np.frexp(sizes)[1]


def _joined(sequences: list[np.ndarray]) -> tuple[np.ndarray, list[int]]:
    return np.concatenate(sequences)[:, None], [len(sequence) for sequence in sequences]
