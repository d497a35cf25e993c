"""An evaluation is a table of held-out predictions. Scores and confusions derive from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ipmviz.classify.methods.table import DEFAULT_METHODS, METHODS, check_method
from ipmviz.errors import InputError

PROTOCOLS = {
    "held-out": "Tests whole runs on inputs that training never saw, which shows how well a new job would be named.",
    "hard": "Leaves out a whole kind of input at a time, and then whole codes. This is what to expect of Identify. "
    "For dwarfs, it names those of codes that training never saw.",
    "paper": "Tests single entries, as the paper did. Copies of an entry, and entries of one run, land on both "
    "sides of a split, so the scores are higher than a new job would get.",
}
TARGETS = ("code", "dwarf")
FOLDS = (5, 10)
_UNSEEN_KEYS = ("named", "accepted", "flagged", "dwarf_given", "dwarf_right")


@dataclass(frozen=True)
class EvaluationSettings:
    methods: tuple[str, ...] = DEFAULT_METHODS
    protocol: str = "held-out"
    target: str = "code"
    folds: int = 5
    seed: int = 0
    bias_variance: bool = False

    @property
    def identity(self) -> str:
        """With the version of each method."""
        return " ".join([repr(self), *(METHODS[method].identity for method in self.methods)])

    def __post_init__(self) -> None:
        if not [check_method(method) for method in self.methods]:
            raise InputError("No method is chosen; choose at least one.")
        for name, value, allowed in (
            ("protocol", self.protocol, PROTOCOLS),
            ("target", self.target, TARGETS),
            ("number of folds", self.folds, FOLDS),
        ):
            if value not in allowed:
                raise InputError(f"The {name} cannot be {value!r}; choose {' or '.join(map(str, allowed))}.")
        if self.bias_variance and self.protocol == "hard":
            raise InputError("The hard protocol gives no bias and variance; choose another, or leave them out.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"The seed is out of range; choose from 0 to {2**32 - 1}.")


@dataclass(frozen=True, eq=False)
class Unseen:
    """Shares of runs: of known codes that were named, and also accepted; and of left-out codes that were flagged.

    `dwarfs` is the table of `dwarfs.track_record`, and `dwarf_given` the share of the runs that are in it.
    """

    named: float
    accepted: float
    flagged: float
    dwarfs: pd.DataFrame
    dwarf_given: float = np.nan

    @property
    def dwarf_right(self) -> float:
        """Of the runs that were given a dwarf, the share that have it."""
        runs = self.dwarfs["runs"].sum()
        return float(self.dwarfs["runs right"].sum() / runs) if runs else np.nan


@dataclass(frozen=True, eq=False)
class MethodResult:
    """`predictions` has run, fold, truth and predicted, which index the runs and classes, for each tested `unit`.

    `roc` has class, false positive rate, true positive rate and area. `learned` has fold, feature, parent, value
    and class, as in `networks.Learned`.
    """

    unit: str
    predictions: pd.DataFrame
    roc: pd.DataFrame
    learned: pd.DataFrame
    seconds: float
    bias: float | None = None
    variance: float | None = None
    unseen: Unseen | None = None
    shipped: bool = False  # so its `seconds` are from another machine


@dataclass(frozen=True, eq=False)
class Evaluation:
    """`runs` has id, name, code, dwarf and input. `classes` has name and dwarf, sorted by name."""

    settings: EvaluationSettings
    runs: pd.DataFrame
    classes: pd.DataFrame
    results: dict[str, MethodResult]
    notes: tuple[str, ...]

    def confusion(self, method: str) -> pd.DataFrame:
        """Counts: one row per true class, and one column per predicted one."""
        rows, names = self.results[method].predictions, self.classes["name"].tolist()
        cells = rows["truth"].to_numpy(int) * len(names) + rows["predicted"].to_numpy(int)
        return pd.DataFrame(np.bincount(cells, minlength=len(names) ** 2).reshape(len(names), -1), names, names)

    def per_class(self, method: str) -> pd.DataFrame:
        """Precision, recall, f1 and support of the classes that were tested."""
        counts = self.confusion(method)
        right, support, claimed = np.diag(counts), counts.sum(axis=1), counts.sum(axis=0)
        scores = {
            "precision": right / claimed.clip(1),
            "recall": right / support,
            "f1": 2 * right / (support + claimed),
            "support": support,
        }
        return pd.DataFrame(scores)[support > 0]

    def f1(self, method: str) -> float:
        """Macro F1; but under `paper` weighted by support, as in its Table 1."""
        scores = self.per_class(method)
        return float(np.average(scores["f1"], weights=scores["support"] if self.settings.protocol == "paper" else None))

    def within_dwarf(self, method: str) -> float:
        """The share of errors that name another code of the same dwarf; NaN without errors or dwarfs."""
        rows, dwarfs = self.results[method].predictions, self.classes["dwarf"].to_numpy()
        wrong = rows[(rows["truth"] != rows["predicted"]) & (dwarfs[rows["truth"]] != "")]
        if wrong.empty or self.settings.target == "dwarf":
            return np.nan
        return float(np.mean(dwarfs[wrong["truth"]] == dwarfs[wrong["predicted"]]))

    def mistaken_for(self, method: str, name: str) -> pd.Series:
        """The shares of a class that got each wrong name, largest first."""
        row = self.confusion(method).loc[name]
        return (row[row > 0] / row.sum()).drop(name, errors="ignore").sort_values(ascending=False, kind="stable")

    def cell(self, method: str, truth: int, predicted: int) -> pd.DataFrame:
        """The runs in one cell of the confusion matrix, with how many of their units are there."""
        rows = self.results[method].predictions
        counts = rows["run"][(rows["truth"] == truth) & (rows["predicted"] == predicted)].value_counts()
        return self.runs.iloc[counts.index].assign(count=counts.to_numpy()).reset_index(drop=True)

    def as_json(self) -> dict[str, Any]:
        methods = {
            method: {
                "f1": self.f1(method),
                "per_class": self.per_class(method).to_dict("index"),
                "confusion": {
                    "labels": self.classes["name"].tolist(),
                    "counts": self.confusion(method).to_numpy().tolist(),
                },
                "unit": result.unit,
                "seconds": result.seconds,
                "within_dwarf": self.within_dwarf(method),
                "bias2": result.bias,
                "variance": result.variance,
                "unseen": result.unseen and {name: getattr(result.unseen, name) for name in _UNSEEN_KEYS},
            }
            for method, result in self.results.items()
        }
        settings = {name: getattr(self.settings, name) for name in ("protocol", "target", "folds", "seed")}
        return {**settings, "runs": len(self.runs), "notes": list(self.notes), "methods": methods}
