"""Which runs of a library make a series, and the stored values of each."""

from dataclasses import dataclass

import pandas as pd

from ipmviz.analysis.measures import Measures
from ipmviz.model.run import Facts, LogWarning
from ipmviz.storage.labels import MINE, Labels
from ipmviz.workspace.open_run import OpenRun

MOST_IN_SERIES = 60


@dataclass(frozen=True, eq=False)
class Member:
    """It does not hold its log, so a series of large logs needs the memory of only one."""

    id: str
    labels: Labels
    facts: Facts
    warnings: tuple[LogWarning, ...]
    measures: Measures
    shared_cores: bool

    @classmethod
    def of(cls, run: OpenRun) -> "Member":
        return cls(run.id, run.labels, run.facts, run.warnings, run.measures(), run.diagnosis().shared_cores)


def series_in(runs: pd.DataFrame) -> pd.DataFrame:
    """Each `code` and `input` with two rank counts or more: the user's own first, then the longest."""
    labelled = runs[(runs["code"] != "") & (runs["ranks"] > 0)]
    groups = labelled.assign(own=labelled["collection"] == MINE).groupby(["code", "input"], as_index=False)
    table = groups.agg(own=("own", "all"), counts=("ranks", "nunique"), largest=("ranks", "max"))
    table = table[table["counts"] > 1].sort_values(["own", "counts", "largest"], ascending=False, kind="stable")
    return table[["code", "input"]]


def latest(runs: pd.DataFrame) -> pd.DataFrame:
    """The run that was added last for each rank count. Samples count only if the user's own make no series."""
    runs = runs[runs["ranks"] > 0]
    own = runs[runs["collection"] == MINE]
    runs = own if own["ranks"].nunique() > 1 else runs
    return runs.sort_values(["ranks", "added"]).drop_duplicates("ranks", keep="last").tail(MOST_IN_SERIES)
