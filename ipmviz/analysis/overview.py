"""A run at a glance, and which picture shows it best."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis.matrix import MEASURES, REQUESTS, Matrix
from ipmviz.logs.calls import COLLECTIVES, Kind, of_kind
from ipmviz.logs.run import Run


@dataclass(frozen=True)
class Overview:
    """`measures` are those that the run can show, the most telling first. The times are means over ranks.

    `hosts` is 0 unless the log names those of all ranks.
    """

    measures: tuple[str, ...]
    collectives_only: bool
    send_calls: tuple[str, ...]
    regions: tuple[str, ...]
    hosts: int
    wall: float
    mpi: float


def overview(run: Run, sends: Matrix) -> Overview:
    entries = run.entries
    calls = entries["call"]
    persistent = of_kind(calls, Kind.SEND_SETUP).any()
    measures = [name for name, (_, needs) in MEASURES.items() if not needs & set(run.facts.lacks)]
    measures = [name for name in measures if name != REQUESTS or persistent]
    if persistent and _count(entries, ["MPI_Start", "MPI_Startall"]) >= sends.pairs["messages"].sum():
        measures.sort(key=lambda name: name != REQUESTS)
    names = pd.Series(calls.cat.categories, dtype="category")
    return Overview(
        tuple(measures),
        sends.pairs.empty and not persistent and bool(of_kind(calls, *COLLECTIVES).any()),
        tuple(names[of_kind(names, Kind.SEND, Kind.SEND_SETUP)]),
        tuple(sorted({*entries["region"].cat.categories, *run.regions["region"].unique()})),
        run.tasks["host"][run.tasks["host"] != ""].nunique() if len(run.tasks) == run.facts.ranks else 0,
        float(run.tasks["wall"].mean()),
        float(run.tasks["mpi"].mean()),
    )


def _count(entries: pd.DataFrame, calls: list[str]) -> int:
    return int(np.sum(entries["count"][entries["call"].isin(calls)]))
