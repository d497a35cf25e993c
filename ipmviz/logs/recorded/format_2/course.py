"""The course of a job: its flow, its time axis, its events, its threads, and where its ranks were at the end."""

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.batches import Columns, added_up, joined, where
from ipmviz.logs.recorded.fields import DAMAGED, OUTSIDE_THE_JOB, SECOND, whole_number
from ipmviz.logs.recorded.format_2.sites import Sites
from ipmviz.logs.recorded.format_2.tasks import Tasks
from ipmviz.logs.recorded.tables import Table
from ipmviz.model.evidence import ANY_PEER, UNKNOWN, Doing, LinkKind, Stage, ThreadRole
from ipmviz.model.run import NO_PEER, table

_MOST_SLICES = 4096
_AMOUNTS = ("count", "work", "io", "mpi")
# A node's axis counts as the job's if both its ends are within this share of a slice.
_SAME_AXIS = 0.1


def read_course(tasks: Tasks, sites: Sites) -> dict[str, pd.DataFrame]:
    flow = tasks.batches(lambda rows: _by_step(_steps(rows, sites), "rank"), "flow", "from to count work io mpi")
    return {
        "flow": table("flow", joined(list(flow))),
        **_axis(tasks, sites),
        **_events(tasks, sites),
        "threads": _threads(tasks),
    }


def _steps(rows: Table, sites: Sites) -> Columns:
    return {
        "rank": rows.small_numbers("rank"),
        "before": sites.of(rows, "from", -1),
        "after": sites.of(rows, "to", -1),
        "count": rows.numbers("count"),
        **{name: rows.seconds(name) for name in ("work", "io", "mpi")},
    }


def _by_step(steps: Columns, *keys: str) -> Columns:
    """Two addresses on one line are one site, so steps may repeat."""
    return added_up(steps, [steps[key] for key in (*keys, "before", "after")], **dict.fromkeys(_AMOUNTS, np.add))


def _axis(tasks: Tasks, sites: Sites) -> dict[str, pd.DataFrame]:
    """Each node has divided its own time, so its cells are shared out among the job's slices."""
    if not any(block.sections["axis"].rows for block in tasks.blocks if "axis" in block.sections):
        return {}
    start, end, counts = (
        np.array([whole_number(block.fields, key) for block in tasks.blocks]) for key in ("start", "end", "slices")
    )
    slices = int(counts[0])
    if not 0 < slices <= _MOST_SLICES or (counts != slices).any() or (end < start).any():
        raise InputError(DAMAGED)
    start, end = (start + tasks.origins).clip(0), (end + tasks.origins).clip(1)
    width = end.max() / slices
    differ = max(start.max(), end.max() - end.min()) > _SAME_AXIS * width
    own_start, own_width = start / width, (end - start).clip(1) / slices / width

    def cells_of(rows: Table) -> Columns:
        cells = _steps(rows, sites) | {"slice": rows.small_numbers("slice", 0, slices - 1)}
        if differ:
            cells = _shared_out(cells, own_start[rows.block], own_width[rows.block], slices)
        cells = _by_step(cells, "rank", "slice")
        return cells | {name: cells[name].astype(np.float32) for name in _AMOUNTS}

    cells = joined(list(tasks.batches(cells_of, "axis", "slice from to count work io mpi")))
    bounds = np.arange(slices + 1) * width / SECOND
    tables = {"slices": {"slice": np.arange(slices), "start": bounds[:-1], "end": bounds[1:]}, "timeline": cells}
    return {name: table(name, columns) for name, columns in tables.items()} if len(cells["rank"]) else {}


def _shared_out(cells: Columns, start: np.ndarray, width: np.ndarray, slices: int) -> Columns:
    """`start` and `width` are those of each cell's own axis, in the job's slices. No cell meets more than two."""
    begins = start + cells["slice"] * width
    first = begins.astype(np.int32).clip(0, slices - 1)
    share = np.where(first < slices - 1, ((first + 1 - begins) / width).clip(0, 1), 1)
    cells = {name: np.concatenate([values, values]) for name, values in cells.items()}
    cells |= {name: cells[name] * np.concatenate([share, 1 - share]) for name in _AMOUNTS}
    return where(cells | {"slice": np.concatenate([first, first + 1])}, np.concatenate([share > 0, share < 1]))


def _peers(rows: Table, tasks: Tasks) -> np.ndarray:
    peer = rows.small_numbers("peer", ANY_PEER, len(tasks.places) - 1)
    return np.where(peer == OUTSIDE_THE_JOB, NO_PEER, peer)


def _link(rows: Table, tasks: Tasks) -> dict[str, np.ndarray | pd.Categorical]:
    return {
        "kind": rows.words("kind", ["", *LinkKind]),
        "peer": _peers(rows, tasks),
        "tag": rows.small_numbers("tag", -(2**31)).clip(UNKNOWN),
        "communicator": rows.numbers("comm", UNKNOWN),
        "number": rows.small_numbers("number", UNKNOWN),
    }


def _events(tasks: Tasks, sites: Sites) -> dict[str, pd.DataFrame]:
    """A row without a site is a further link of the call before it."""
    rows = tasks.read("events", "window site start span peer tag comm number bytes", "kind stage")
    if not len(rows):
        return {}
    is_call = rows.numbers("site", -1) >= 0
    if not is_call[0]:
        raise InputError(DAMAGED)
    calls = rows.where(is_call)
    start, label = tasks.moments(calls, "start"), calls.numbers("window", -1)
    labels, which = np.unique(label, return_inverse=True)
    begins = pd.Series(start).groupby(which).min().to_numpy()
    window = np.lexsort((labels, begins, labels < 0)).argsort()[which]
    order = np.argsort(calls.numbers("rank"), kind="stable")
    events = {
        "rank": calls.small_numbers("rank"),
        "window": window,
        "site": sites.of(calls),
        "start": start,
        "end": start + calls.seconds("span"),
    }
    linked = np.asarray(rows.words("kind") != "")
    links = rows.where(linked)
    columns = {
        "event": order.argsort()[is_call.cumsum() - 1][linked],
        **_link(links, tasks),
        "stage": links.words("stage", list(Stage)),
        "bytes": links.numbers("bytes"),
    }
    return {
        "events": table("events", {name: values[order] for name, values in events.items()}),
        "links": table("links", columns).sort_values("event", kind="stable", ignore_index=True),
    }


def _threads(tasks: Tasks) -> pd.DataFrame:
    rows = tasks.read("threads", "thread span cpu runnable busy mpi io core", "role cores")
    columns = {
        "rank": rows.small_numbers("rank"),
        "thread": rows.small_numbers("thread"),
        "role": rows.words("role", list(ThreadRole)),
        "measured": rows.seconds("span"),
        **{name: rows.amounts(name) / SECOND for name in ("cpu", "runnable", "busy", "mpi", "io")},
        "core": rows.small_numbers("core", UNKNOWN),
        "cores": rows.words("cores"),
    }
    return _by_rank(table("threads", columns))


def _by_rank(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sort_values("rank", kind="stable", ignore_index=True)


def read_positions(tasks: Tasks, sites: Sites) -> dict[str, pd.DataFrame]:
    now = tasks.read("now", "thread site since peer tag comm number", "doing kind")
    channels = tasks.read("channels", "peer class tag comm sent received")
    members = tasks.read("communicators", "comm size place collectives site")
    tables = {
        "positions": {
            "rank": now.small_numbers("rank"),
            "thread": now.small_numbers("thread"),
            "doing": now.words("doing", list(Doing)),
            "site": sites.of(now, low=-1),
            "since": tasks.moments(now, "since"),
            **_link(now, tasks),
        },
        "channels": {
            **{name: channels.small_numbers(name) for name in ("rank", "tag")},
            "peer": _peers(channels, tasks),
            "channel": channels.small_numbers("class"),
            "communicator": channels.numbers("comm", UNKNOWN),
            **{name: channels.numbers(name) for name in ("sent", "received")},
        },
        "communicators": {
            **{name: members.small_numbers(name) for name in ("rank", "size", "place")},
            "communicator": members.numbers("comm", UNKNOWN),
            "collectives": members.numbers("collectives"),
            "site": sites.of(members, low=-1),
        },
    }
    return {name: _by_rank(table(name, columns)) for name, columns in tables.items()}
