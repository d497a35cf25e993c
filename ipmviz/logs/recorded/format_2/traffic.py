"""The rows of a log: by site as they are, and added up into entries and transfers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.batches import Columns, added_up, joined, where
from ipmviz.logs.recorded.fields import DAMAGED, OUTSIDE_THE_JOB
from ipmviz.logs.recorded.format_2.blocks import read_table
from ipmviz.logs.recorded.format_2.sites import Sites
from ipmviz.logs.recorded.format_2.tasks import Tasks
from ipmviz.logs.recorded.regions import Regions
from ipmviz.logs.recorded.tables import Numbering, Table, named
from ipmviz.model.calls import MOVING, of_kind
from ipmviz.model.evidence import Role
from ipmviz.model.run import NO_PEER, table

# Beyond this many pairs, the equal blocks of all-to-all calls stay out of the matrix, as they do in IPM's logs.
MOST_BLOCKS = 2**25

# The log's kinds of row, and their roles.
_KINDS = {role.value: role.value for role in Role} | {"blocks": Role.SENT.value, "io": Role.CALL.value}
_CALL, _SENT, _FETCHED, _RECEIVED, _BLOCKS = map(list(_KINDS).index, ("call", "sent", "fetched", "received", "blocks"))


@dataclass(frozen=True)
class Traffic:
    """`strays` counts the messages to and from processes outside the job."""

    entries: pd.DataFrame
    transfers: pd.DataFrame
    site_entries: pd.DataFrame
    strays: int


@dataclass(frozen=True)
class _Groups:
    """Runs of ranks. `numbering` gives the first run of a block's group, which `runs` and `sizes` are indexed by."""

    first: np.ndarray
    stride: np.ndarray
    count: np.ndarray
    runs: np.ndarray
    sizes: np.ndarray
    numbering: Numbering


def read_traffic(tasks: Tasks, sites: Sites, regions: Regions) -> Traffic:
    groups = _read_groups(tasks)
    calls, names = sites.sites["call"].cat.codes.to_numpy(), sites.sites["call"].cat.categories.tolist()
    moving, helper = of_kind(sites.sites["call"], *MOVING), sites.sites["helper"].to_numpy()
    delegated = tasks.rows.seconds("delegated")

    def tables_of(text: Table) -> tuple[Columns, Columns, Columns, Columns, int]:
        rows = _read_rows(text, tasks, sites, regions, groups)
        kind, blocks = rows["kind"], rows["kind"] == _BLOCKS
        outside = np.flatnonzero(rows["peer"] == OUTSIDE_THE_JOB)
        moves = np.where(
            kind[outside] == _CALL, moving[rows["site"][outside]], np.isin(kind[outside], (_SENT, _FETCHED))
        )
        rows["peer"][outside] = NO_PEER

        by_site = rows | {"peer": np.where(blocks, NO_PEER, rows["peer"]), "count": rows["count"].copy()}
        by_site["count"][blocks] *= groups.sizes[rows["peer"][blocks]]
        del by_site["region"]

        if helper.any():
            rows["seconds"] = _as_the_ranks_time(rows, helper, delegated[tasks.places[rows["rank"]]])
        rows["call"] = calls.take(rows.pop("site"))
        entries = _without_sites(where(rows, kind == _CALL), seconds=np.add, fastest=np.minimum, slowest=np.maximum)
        messages = {name: rows[name] for name in ("rank", "call", "peer", "region", "kind", "bytes", "count")}
        single = where(messages, ((kind == _SENT) | (kind == _FETCHED) | (kind == _RECEIVED)) & (rows["peer"] >= 0))
        return by_site, entries, single, where(messages, blocks), sum(rows["count"][outside[moves]].tolist())

    *parts, strays = zip(
        *tasks.batches(tables_of, "rows", "site peer region count bytes total fastest slowest", "kind"), strict=True
    )
    by_site, entries, single, blocks = (joined(list(part)) for part in parts)
    counts = np.diff(np.searchsorted(by_site["rank"], np.arange(len(tasks.places) + 1, dtype=np.int32)))
    if (counts[tasks.rank] != tasks.rows.numbers("rows")).any():
        raise InputError(DAMAGED)
    expanded = _to_each_member(_without_sites(blocks), groups)
    transfers = _without_sites({name: np.concatenate([single[name], expanded[name]]) for name in single})

    # The parts of a persistent collective go under the name that says they are a collective's.
    plain = [name.removesuffix("_init") for name in names]
    return Traffic(
        table(
            "entries",
            entries | {"call": named(entries["call"], names), "region": named(entries["region"], regions.paths)},
        ),
        table(
            "transfers",
            transfers
            | {
                "call": named(transfers["call"], plain),
                "region": named(transfers["region"], regions.paths),
                "direction": named(transfers["kind"], list(_KINDS)),
            },
        ),
        table("site_entries", by_site | {"role": named(by_site["kind"], list(_KINDS.values()))}),
        sum(strays),
    )


def _read_rows(rows: Table, tasks: Tasks, sites: Sites, regions: Regions, groups: _Groups) -> Columns:
    rank, kinds = rows.small_numbers("rank"), rows.words("kind", _KINDS)
    kind = np.array([list(_KINDS).index(name) for name in kinds.categories], np.int8).take(kinds.codes)
    peer, blocks = rows.small_numbers("peer", OUTSIDE_THE_JOB), kind == _BLOCKS
    if np.where(blocks, peer < 0, peer >= len(tasks.places)).any():
        raise InputError(DAMAGED)
    peer[blocks] = groups.numbering.of(rows.block[blocks], peer[blocks])
    return {
        "rank": rank,
        "kind": kind,
        "site": sites.of(rows),
        "peer": peer,
        "region": regions.numbering.of(tasks.places.take(rank), rows.numbers("region")),
        **rows.of_calls(),
    }


def _as_the_ranks_time(rows: Columns, helper: np.ndarray, delegated: np.ndarray) -> np.ndarray:
    """The calls of helper threads share only the time for which the rank had nothing to do but wait for them.

    `helper` is by site, and `delegated` by row.
    """
    helps, owner = helper[rows["site"]], pd.factorize(rows["rank"])[0]
    total = np.bincount(owner, rows["seconds"] * helps)[owner]
    share = np.divide(delegated, total, np.zeros(len(total)), where=total > 0).clip(0, 1)
    return np.where(helps, rows["seconds"] * share, rows["seconds"])


def _without_sites(rows: Columns, **amounts: np.ufunc) -> Columns:
    """One row for all that differ only in their site, in the order of ranks."""
    keys = [*(rows[name] for name in ("rank", "kind", "call", "region", "peer")), pd.factorize(rows["bytes"])[0]]
    return added_up(rows, keys, count=np.add, **amounts)


def _read_groups(tasks: Tasks) -> _Groups:
    rows, ranks = read_table(tasks.blocks, "groups", "group first stride count"), len(tasks.places)
    first, stride, count = (
        rows.numbers("first", 0, ranks - 1),
        rows.numbers("stride", -ranks, ranks),
        rows.numbers("count", 1, ranks),
    )
    last = first + stride * (count - 1)
    if ((last < 0) | (last >= ranks)).any():
        raise InputError(DAMAGED)
    starts = np.flatnonzero(np.diff(rows.numbers("group"), prepend=-1) | np.diff(rows.block, prepend=-1))
    runs, sizes = np.zeros(len(rows), np.int64), np.zeros(len(rows), np.int64)
    runs[starts] = np.diff(starts, append=len(rows))
    sizes[starts] = np.add.reduceat(count, starts)
    if sizes.max(initial=0) > ranks:
        raise InputError(DAMAGED)
    numbering = Numbering(starts, np.bincount(rows.block[starts], minlength=len(tasks.blocks)))
    return _Groups(first, stride, count, runs, sizes, numbering)


def _counting_up(counts: np.ndarray) -> np.ndarray:
    """0 to n - 1 for each count n in turn."""
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)


def _to_each_member(rows: Columns, groups: _Groups) -> Columns:
    if groups.sizes[rows["peer"]].sum() > MOST_BLOCKS:
        rows = {name: values[:0] for name, values in rows.items()}
    group = rows["peer"]
    run = np.repeat(group, groups.runs[group]) + _counting_up(groups.runs[group])
    count = groups.count[run]
    peer = np.repeat(groups.first[run], count) + np.repeat(groups.stride[run], count) * _counting_up(count)
    expanded = {name: np.repeat(values, groups.sizes[group]) for name, values in rows.items()}
    return expanded | {"peer": peer.astype(np.int32), "kind": np.full(len(peer), _SENT, np.int8)}
