"""The table of methods. Each is a module here with `fit(summaries, labels, seed)`, which returns a Model.

A method that judges entries also has `estimator(bins, seed)`, a scikit-learn classifier of discretised entries,
and `learned(estimator)`.
"""

import importlib
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Protocol

from ipmviz.errors import InputError
from ipmviz.units import listing
from ipmviz.versions import code_version

if TYPE_CHECKING:  # the command line reads this table for its help text, which must be quick
    import numpy as np

    from ipmviz.classify.summary import Summary


class Model(Protocol):
    def score(self, summaries: Sequence["Summary"]) -> "np.ndarray":
        """One row per run and one column per label, in sorted order; the highest wins.

        A row's highest score says how familiar the run is, so scores are not normalised over the labels.
        """


@dataclass(frozen=True)
class Method:
    title: str
    module: str
    sees: tuple[str, ...]  # the fields of a Summary that it reads
    judges_entries: bool = False
    models_a_program: bool = False  # so it learns codes even when dwarfs are asked for, and names the code's dwarf
    holds_out_inputs: bool = False  # to learn its own settings, so its `fit` also takes each run's `inputs`
    quick: bool = False  # fits in a moment, so it is not worth starting worker processes for

    @property
    def identity(self) -> str:
        return code_version(self.module)

    @property
    def code(self) -> ModuleType:
        return importlib.import_module(self.module)

    def fit(
        self, summaries: Sequence["Summary"], labels: "np.ndarray", seed: int = 0, inputs: "np.ndarray | None" = None
    ) -> Model:
        import numpy as np

        extra = {"inputs": inputs} if self.holds_out_inputs else {}
        model: Model = self.code.fit(summaries, np.unique(labels, return_inverse=True)[1], seed, **extra)
        return model


METHODS = {
    "nb": Method("naive Bayes", "ipmviz.classify.methods.naive_bayes", ("sample",), judges_entries=True),
    "tan": Method("tree-augmented Bayes", "ipmviz.classify.methods.tan", ("sample",), judges_entries=True),
    "multinet": Method("one tree per class", "ipmviz.classify.methods.multinet", ("sample",), judges_entries=True),
    "bayesnet": Method("searched network", "ipmviz.classify.methods.bayesnet", ("sample",), judges_entries=True),
    "forest": Method("random forest", "ipmviz.classify.methods.forest", ("sample",), judges_entries=True),
    "hmm": Method("hidden Markov models", "ipmviz.classify.methods.hmm", ("sequences", "walks"), models_a_program=True),
    "ks": Method("Kolmogorov-Smirnov", "ipmviz.classify.methods.ks", ("call_counts",)),
    "motifs": Method("network motifs", "ipmviz.classify.methods.motifs", ("graph", "motifs")),
    "fingerprint": Method(
        "traits of a run",
        "ipmviz.classify.methods.fingerprint",
        (),
        models_a_program=True,
        holds_out_inputs=True,
        quick=True,
    ),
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
