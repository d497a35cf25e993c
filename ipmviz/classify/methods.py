"""The table of methods. Each is a module here with `fit(summaries, labels, seed)`, which returns a Model.

A method that judges entries also has `estimator(bins, seed)`, a scikit-learn classifier of discretised entries,
and `learned(estimator)`.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Protocol

import numpy as np

from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.units import listing


class Model(Protocol):
    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        """A row a run and a column a label, in sorted order; the highest wins.

        A row's highest score says how familiar the run is, so scores are not normalised over the labels.
        """


@dataclass(frozen=True)
class Method:
    title: str
    module: str
    judges_entries: bool = False
    models_a_program: bool = False  # so it learns codes even when dwarfs are asked for, and names the code's dwarf
    quick: bool = False  # fits in milliseconds, and its model is plain arrays that the cache can hold

    @property
    def code(self) -> ModuleType:
        return importlib.import_module(f"ipmviz.classify.{self.module}")

    def fit(self, summaries: Sequence[Summary], labels: np.ndarray, seed: int = 0) -> Model:
        model: Model = self.code.fit(summaries, np.unique(labels, return_inverse=True)[1], seed)
        return model


METHODS = {
    "nb": Method("naive Bayes", "naive_bayes", judges_entries=True),
    "tan": Method("tree-augmented Bayes", "tan", judges_entries=True),
    "forest": Method("random forest", "forest", judges_entries=True),
    "hmm": Method("hidden Markov models", "hmm", models_a_program=True),
    "ks": Method("Kolmogorov-Smirnov", "ks"),
    "motifs": Method("network motifs", "motifs"),
    "fingerprint": Method("traits of a run", "fingerprint", models_a_program=True, quick=True),
}
DEFAULT_METHODS = ("nb", "tan", "forest", "fingerprint")
IDENTIFYING_METHOD = "fingerprint"
TITLES = {name: f"{name}: {method.title}" for name, method in METHODS.items()}
# The score of a label that was absent from training.
ABSENT = -1e9


def check_method(name: str) -> str:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}; choose from {listing(METHODS, len(METHODS))}.")
    return name


def best_by_label(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From a column a training run, or a code, to a column a label, keeping the best."""
    return np.column_stack([scores[:, labels == label].max(axis=1) for label in range(labels.max() + 1)])
