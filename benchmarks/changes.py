"""A real run as another machine, another IPM or another release of its code would have logged it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.model.calls import COMMUNICATION, START_AND_END, Kind, of_kind
from ipmviz.model.run import NO_PEER, NO_REGION, Run, table

MINOR = 0.01


def _with(run: Run, entries: pd.DataFrame) -> Run:
    return replace(run, entries=entries.astype({"call": "str"}).astype({"call": "category"}).reset_index(drop=True))


def other_machine(run: Run) -> Run:
    """Other times, and far more polling."""
    entries = run.entries
    polls = np.where(of_kind(entries["call"], Kind.POLL), 977, 1)
    return _with(run, entries.assign(seconds=entries["seconds"] * 13, count=entries["count"] * polls))


def longer(run: Run) -> Run:
    """Twenty times the steps; what was called once belongs to the start, and is still called once."""
    count = run.entries["count"]
    return _with(run, run.entries.assign(count=count.where(count == 1, count * 20)))


def older_ipm(run: Run) -> Run:
    """As 0.98x logs it: sizes that were not rounded down, and no start or end."""
    entries = run.entries[~run.entries["call"].isin(START_AND_END)]
    size = entries["bytes"].to_numpy()
    lost = np.random.default_rng(0).random(len(size)) * 2.0 ** (np.frexp(size)[1] - 3)
    return _with(run, entries.assign(bytes=size + np.floor(lost)))


def some_ranks(run: Run) -> Run:
    """Only the first quarter of the ranks, and at least four, have entries."""
    kept = max(4, run.facts.ranks // 4)
    tasks = run.tasks.assign(detailed=run.tasks["rank"] < kept)
    return _with(replace(run, tasks=tasks), run.entries[run.entries["rank"] < kept])


def many_ranks(run: Run) -> Run:
    """Sixteen copies of the job side by side, whose collectives share the first copy's roots."""
    ranks, entries = run.facts.ranks, run.entries
    moves = (entries["peer"] >= 0) & ~of_kind(entries["call"], Kind.ROOTED)
    copies = [
        entries.assign(rank=entries["rank"] + i * ranks, peer=entries["peer"] + moves * i * ranks) for i in range(16)
    ]
    tasks = table("tasks", {"rank": np.arange(16 * ranks), "detailed": True})
    return _with(replace(run, facts=replace(run.facts, ranks=16 * ranks), tasks=tasks), pd.concat(copies))


def call_dropped(run: Run) -> Run:
    """Without its rarest communication call, if that is under 1% of them."""
    moving = run.entries[of_kind(run.entries["call"], *COMMUNICATION)]
    calls = moving.groupby("call", observed=True)["count"].sum()
    return _with(run, run.entries[run.entries["call"] != calls.idxmin()]) if calls.min() < MINOR * calls.sum() else run


def call_added(run: Run) -> Run:
    """Each rank once makes a collective call that the code did not make."""
    call = next(
        name
        for name in ("MPI_Barrier", "MPI_Allgather", "MPI_Scan", "MPI_Exscan", "MPI_Iallreduce")
        if name not in run.entries["call"].cat.categories
    )
    size = 0 if call == "MPI_Barrier" else 8
    added = {"rank": run.tasks["rank"], "call": call, "bytes": size, "peer": NO_PEER, "region": NO_REGION, "count": 1}
    return _with(run, pd.concat([run.entries.astype({"call": "str"}), table("entries", added).astype({"call": "str"})]))


# Those that the fingerprint can notice. A test shows that the other two leave no trace in it.
CHANGES: dict[str, Callable[[Run], Run]] = {
    change.__name__.replace("_", " "): change for change in (longer, some_ranks, many_ranks, call_dropped, call_added)
}
