"""Runs of made-up programs on a made-up machine, with all the tables of a recording and exactly known times.

A program is a function of the rank and the number of ranks. It yields `work`, `send`, `receive` and `allreduce`.
"""

from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from ipmviz.model.evidence import WORLD
from ipmviz.model.run import ENTRIES, Capability, Facts, Run, table

SLICES, WINDOWS, WINDOW_CALLS = 64, 8, 48
_CALLS = {"send": "MPI_Send", "receive": "MPI_Recv", "collective": "MPI_Allreduce", "end": "MPI_Finalize"}


def work(seconds, io=0.0):
    return "work", seconds, io


def send(line, peer):
    return "send", line, peer


def receive(line, peer):
    return "receive", line, peer


def allreduce(line):
    return "collective", line, -1


def play(program, ranks, latency):
    """One row per call: rank, kind, line, peer, number, work, io, start, end, waiting."""
    scripts = [list(program(rank, ranks)) for rank in range(ranks)]
    place, clock, pending = [0] * ranks, [0.0] * ranks, [(0.0, 0.0)] * ranks
    counts, begun, rows = Counter(), defaultdict(dict), []
    while any(place[rank] < len(script) for rank, script in enumerate(scripts)):
        before = sum(place)
        for rank, script in enumerate(scripts):
            for kind, first, second in script[place[rank] :]:
                if kind == "work":
                    clock[rank] += first + second
                    pending[rank] = pending[rank][0] + first + second, pending[rank][1] + second
                else:
                    number = counts[rank, kind, second]
                    key = {"send": (rank, second), "receive": (second, rank)}.get(kind), number
                    if kind != "receive":
                        begun[key][rank] = clock[rank]
                    if len(begun[key]) < (ranks if kind == "collective" else 1):
                        break
                    ready = max(clock[rank], *begun[key].values())
                    times = clock[rank], ready + latency, ready - clock[rank]
                    rows.append((rank, kind, first, second, number, *pending[rank], *times))
                    clock[rank], pending[rank] = ready + latency, (0.0, 0.0)
                    counts[rank, kind, second] += 1
                place[rank] += 1
        assert sum(place) > before, "The program hangs."
    columns = ["rank", "kind", "line", "peer", "number", "work", "io", "start", "end", "waiting"]
    return pd.DataFrame(rows, columns=columns).sort_values(["rank", "start"], kind="stable", ignore_index=True)


def simulated(program, ranks, latency=1e-5, hosts=1, skew=0.0):
    """Each host's clock is `skew` ahead of the one before, in the windows. The program must end with a call."""
    calls = play(program, ranks, latency)
    last = calls.drop_duplicates("rank", keep="last").assign(kind="end", line=99, peer=-1, work=0.0, io=0.0)
    calls = pd.concat([calls, last.assign(start=last["end"])]).sort_values("rank", kind="stable", ignore_index=True)
    calls["call"], calls["mpi"] = calls["kind"].map(_CALLS), calls["end"] - calls["start"]
    places = pd.concat([pd.DataFrame({"call": ["MPI_Init"], "line": [1]}), calls[["call", "line"]]]).drop_duplicates()
    places = places.assign(site=range(len(places)))
    calls = calls.merge(places, how="left").rename(columns={"site": "after"})
    calls = calls.assign(before=calls.groupby("rank")["after"].shift(fill_value=0), count=1, bytes=8.0)
    by_rank, host = calls.groupby("rank"), np.arange(ranks) * hosts // ranks
    wall = by_rank["end"].max()
    tasks = {"rank": wall.index, "host": [f"node{one}" for one in host], "wall": wall, "end": wall, "start": 0.0}
    tasks |= {"mpi": by_rank["mpi"].sum(), "user": wall, "system": 0.0, "runnable": 0.0, "ending": "finished"}
    sums = {"count": ("count", "sum"), "seconds": ("mpi", "sum"), "fastest": ("mpi", "min"), "slowest": ("mpi", "max")}
    entries = (
        calls[calls["kind"] != "end"].groupby(["rank", "after", "call", "peer", "bytes"], as_index=False).agg(**sums)
    )
    flow = calls.groupby(["rank", "before", "after"], as_index=False)[["count", "work", "io", "mpi"]].sum()
    edges = np.linspace(0, wall.max(), SLICES + 1)
    events = _windows(calls[calls["kind"] != "end"], wall.max())
    events = events.assign(**{end: events[end] + skew * host[events["rank"]] for end in ("start", "end")})
    tables = {
        "entries": entries,
        "tasks": tasks,
        "sites": places,
        "frames": places.assign(function="main", file="made_up.c"),
        "site_entries": entries.assign(site=entries["after"], role="call"),
        "flow": flow,
        "slices": {"slice": range(SLICES), "start": edges[:-1], "end": edges[1:]},
        "timeline": _timeline(calls, edges),
        "events": events.assign(site=events["after"]),
        "links": events.assign(event=events.index, stage="whole", tag=0, communicator=WORLD),
    }
    facts = Facts("simulation", ranks, ENTRIES | {Capability.SITES, Capability.EXACT_SIZES}, ending="finished")
    return Run(
        facts, **{name: table(name, dict(pd.DataFrame(rows).reset_index(drop=True))) for name, rows in tables.items()}
    )


def _timeline(calls, edges):
    first = np.searchsorted(edges, calls["start"] - calls["work"], "right").clip(1, SLICES) - 1
    count = (np.searchsorted(edges, calls["end"]).clip(1, SLICES) - first).clip(1)
    rows = calls.loc[calls.index.repeat(count)]
    rows = rows.assign(slice=first.repeat(count) + rows.groupby(level=0).cumcount().to_numpy()).reset_index(drop=True)
    low, high, start = edges[rows["slice"]], edges[rows["slice"] + 1], rows["start"].to_numpy()
    worked = start.clip(low, high) - (start - rows["work"].to_numpy()).clip(low, high)
    rows = rows.assign(
        count=(low <= start) & (start < high),
        io=(worked * rows["io"] / rows["work"]).fillna(0),
        work=worked,
        mpi=rows["end"].to_numpy().clip(low, high) - start.clip(low, high),
    )[(rows["end"] > low) & (rows["start"] - rows["work"] < high)]
    return rows.groupby(["slice", "rank", "before", "after"], as_index=False)[["count", "work", "io", "mpi"]].sum()


def _windows(calls, wall):
    parts, left = [], calls
    for window in range(WINDOWS):
        rows = left[left["end"] > wall * window / WINDOWS].groupby("rank").head(WINDOW_CALLS)
        parts.append(rows.assign(window=window))
        left = left.drop(rows.index)
    return pd.concat(parts).sort_index().reset_index(drop=True)
