"""A run at a glance, and which picture shows it best."""

import math
from dataclasses import dataclass

import pandas as pd

from ipmviz.analysis.traffic.matrix import INSIDE_COLLECTIVES, MEASURES, REQUESTS, Matrix
from ipmviz.model.calls import COLLECTIVES, MOVING, UNNAMED_COLLECTIVE, Kind, of_kind
from ipmviz.model.run import Capability, Direction, Run


@dataclass(frozen=True)
class Overview:
    """`measures` are those that the run can show, the most telling first. `matrix_calls` are those that a matrix can
    be filtered by. `regions` has each label, and the paths of a label that has several.

    `wall` is the longest of the `ranks_in_log`, `mpi` their mean, and `mpi_share` the part of all their time
    that is in MPI. `hosts` is 0 unless the log names those of all ranks.
    """

    measures: tuple[str, ...]
    collectives_only: bool
    matrix_calls: tuple[str, ...]
    regions: tuple[str, ...]
    ranks_in_log: int
    ranks_with_entries: int
    hosts: int
    wall: float
    mpi: float
    mpi_share: float


def overview(run: Run, sends: Matrix) -> Overview:
    calls = run.entries["call"]
    persistent = bool(of_kind(calls, Kind.SEND_SETUP).any())
    transferring = set(run.transfers["call"][run.transfers["direction"] != Direction.RECEIVED].unique())
    optional = {REQUESTS: persistent, INSIDE_COLLECTIVES: UNNAMED_COLLECTIVE in transferring}
    measures = [
        name
        for name, measure in MEASURES.items()
        if set(measure.needs) <= run.facts.records and optional.get(name, True)
    ]
    starts = run.entries["count"][calls.isin(["MPI_Start", "MPI_Startall"])].sum()
    if persistent and Capability.PERSISTENT_VOLUME not in run.facts.records and starts >= sends.pairs["messages"].sum():
        measures.sort(key=lambda name: name != REQUESTS)
    elif sends.pairs.empty:
        measures.sort(key=lambda name: name != INSIDE_COLLECTIVES)
    names = pd.Series(calls.cat.categories, dtype="category")
    # The ranks that have only totals may be the ones that send.
    others_send = of_kind(run.totals["call"][~run.known[run.totals["rank"]]], *MOVING, Kind.SEND_SETUP).any()
    return Overview(
        tuple(measures),
        sends.pairs.empty and not persistent and not others_send and bool(of_kind(calls, *COLLECTIVES).any()),
        tuple(sorted({*names[of_kind(names, *MOVING, Kind.SEND_SETUP)], *transferring})),
        _regions(run),
        len(run.tasks),
        int(sends.known.sum()),
        run.tasks["host"][run.tasks["host"] != ""].nunique() if len(run.tasks) == run.facts.ranks else 0,
        float(run.tasks["wall"].max()),
        float(run.tasks["mpi"].mean()),
        float(run.tasks["mpi"].mean() / (run.tasks["wall"].mean() or math.nan)),
    )


def _regions(run: Run) -> tuple[str, ...]:
    regions = run.regions.drop_duplicates("region")
    unlisted = set(run.entries["region"].cat.categories) - set(regions["region"])
    return tuple(sorted({*regions["label"], *regions["region"][regions["label"].duplicated(keep=False)], *unlisted}))
