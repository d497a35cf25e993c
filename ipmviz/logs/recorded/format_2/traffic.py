"""The rows of a log: by site as they are, and added up into entries and transfers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.recorded.fields import DAMAGED, OUTSIDE_THE_JOB
from ipmviz.logs.recorded.format_2.sites import Sites
from ipmviz.logs.recorded.format_2.tables import Numbering, named, read_table
from ipmviz.logs.recorded.format_2.tasks import Regions, Tasks
from ipmviz.model.calls import MOVING, of_kind
from ipmviz.model.evidence import Role
from ipmviz.model.run import NO_PEER, table

# Beyond this many pairs, the equal blocks of all-to-all calls stay out of the matrix, as they do in IPM's logs.
MOST_BLOCKS = 2**25

# The log's kinds of row, and their roles.
_KINDS = {role.value: role.value for role in Role} | {"blocks": Role.SENT.value, "io": Role.CALL.value}
_CALL, _SENT, _FETCHED, _RECEIVED, _BLOCKS = map(list(_KINDS).index, ("call", "sent", "fetched", "received", "blocks"))

_Columns = dict[str, np.ndarray]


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
    rows = _read_rows(tasks, sites, regions, groups)
    kind, blocks = rows["kind"], rows["kind"] == _BLOCKS
    calls, names = sites.sites["call"].cat.codes.to_numpy(), sites.sites["call"].cat.categories.tolist()
    rows["call"] = calls[rows["site"]]
    outside = rows["peer"] == OUTSIDE_THE_JOB
    moves = np.where(kind[outside] == _CALL, of_kind(sites.sites["call"], *MOVING)[rows["site"][outside]], False)
    strays = sum(rows["count"][outside][moves | np.isin(kind[outside], (_SENT, _FETCHED))].tolist())
    rows["peer"][outside] = NO_PEER

    by_site = rows | {"role": named(kind, list(_KINDS.values())), "peer": np.where(blocks, NO_PEER, rows["peer"])}
    by_site["count"] = rows["count"].copy()
    by_site["count"][blocks] *= groups.sizes[rows["peer"][blocks]]

    rows["seconds"] = _as_the_ranks_time(rows, tasks, sites)
    entries = _added_up(
        _where(rows, kind == _CALL), ("seconds", np.add), ("fastest", np.minimum), ("slowest", np.maximum)
    )
    messages = {name: rows[name] for name in ("rank", "call", "peer", "region", "kind", "bytes", "count")}
    single = _where(messages, np.isin(kind, (_SENT, _FETCHED, _RECEIVED)) & (rows["peer"] >= 0))
    expanded = _to_each_member(_added_up(_where(messages, blocks)), groups)
    transfers = _added_up({name: np.concatenate([single[name], expanded[name]]) for name in messages})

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
        table("site_entries", by_site),
        strays,
    )


def _read_rows(tasks: Tasks, sites: Sites, regions: Regions, groups: _Groups) -> _Columns:
    rows = tasks.read("rows", "site peer region count bytes total fastest slowest", "kind")
    rank, kinds = rows.small_numbers("rank"), rows.words("kind", _KINDS)
    owner = tasks.places[rank]
    kind = np.array([list(_KINDS).index(name) for name in kinds.categories], np.int8)[kinds.codes]
    peer, blocks = rows.small_numbers("peer", OUTSIDE_THE_JOB), kind == _BLOCKS
    count, volume = rows.numbers("count", 1, limits.VALUE), rows.numbers("bytes")
    size, rest = np.divmod(volume, count)
    if (
        (np.bincount(owner, minlength=len(tasks.rank)) != tasks.rows.numbers("rows")).any()
        or np.where(blocks, peer < 0, peer >= len(tasks.places)).any()
        or size.max(initial=0) > limits.VALUE
    ):
        raise InputError(DAMAGED)
    peer[blocks] = groups.numbering.of(rows.block[blocks], peer[blocks])
    return {
        "rank": rank,
        "kind": kind,
        "site": sites.of(rows),
        "peer": peer,
        "region": regions.numbering.of(owner, rows.numbers("region")),
        "count": count,
        "bytes": size + rest / count,  # whole, unless the row merges several sizes
        "seconds": rows.seconds("total"),
        "fastest": rows.seconds("fastest").astype(np.float32),
        "slowest": rows.seconds("slowest").astype(np.float32),
    }


def _as_the_ranks_time(rows: _Columns, tasks: Tasks, sites: Sites) -> np.ndarray:
    """The calls of helper threads share only the time for which the rank had nothing to do but wait for them."""
    helper = sites.sites["helper"].to_numpy()[rows["site"]]
    if not helper.any():
        return rows["seconds"]
    owner = tasks.places[rows["rank"]]
    total = np.bincount(owner, rows["seconds"] * helper, len(tasks.rank))
    share = np.divide(tasks.rows.seconds("delegated"), total, np.zeros(len(total)), where=total > 0).clip(0, 1)
    return np.where(helper, rows["seconds"] * share[owner], rows["seconds"])


def _where(rows: _Columns, mask: np.ndarray) -> _Columns:
    return rows if mask.all() else {name: values[mask] for name, values in rows.items()}


def _added_up(rows: _Columns, *others: tuple[str, np.ufunc]) -> _Columns:
    """One row for all that differ only in their site, in the order of ranks."""
    if not len(rows["rank"]):
        return rows
    key = np.zeros(len(rows["rank"]), np.int64)
    for values in (
        rows["rank"],
        rows["kind"],
        rows["call"],
        rows["region"],
        rows["peer"] + 1,
        pd.factorize(rows["bytes"])[0],
    ):
        if int(key.max() + 1) * (span := int(values.max()) + 1) >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key = key * span + values
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    first = order[starts]
    sums = {name: add.reduceat(rows[name][order], starts) for name, add in (("count", np.add), *others)}
    return {name: sums[name] if name in sums else values[first] for name, values in rows.items()}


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


def _to_each_member(rows: _Columns, groups: _Groups) -> _Columns:
    if groups.sizes[rows["peer"]].sum() > MOST_BLOCKS:
        rows = {name: values[:0] for name, values in rows.items()}
    group = rows["peer"]
    run = np.repeat(group, groups.runs[group]) + _counting_up(groups.runs[group])
    count = groups.count[run]
    peer = np.repeat(groups.first[run], count) + np.repeat(groups.stride[run], count) * _counting_up(count)
    expanded = {name: np.repeat(values, groups.sizes[group]) for name, values in rows.items()}
    return expanded | {"peer": peer.astype(np.int32), "kind": np.full(len(peer), _SENT, np.int8)}
