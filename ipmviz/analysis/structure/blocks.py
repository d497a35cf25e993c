"""What a program does, as building blocks: a halo exchange, transposes, dot products, a task farm and so on.

It rests on the entries alone, so that it is the same whichever tool logged the run.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.features import rounded
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.analysis.traffic.pattern import Topology, describe
from ipmviz.model.calls import COLLECTIVES, Kind, matching, named, of_kind
from ipmviz.model.run import Run

FEW_NUMBERS = 64  # bytes
PANEL_BYTES = 256
NEARLY_ALL, MOST = 0.98, 0.75
FEW_RANKS = 8  # among so few, all may be neighbours
# A pair sends data that keep changing if it has this many sizes in a row, each unlike what comes back.
CHANGING_SIZES = 4
# In a transpose, the pairs' volumes differ by no more than this share of their mean.
EVEN = 0.35
FIXED_SIZES = 6  # and its messages have few sizes
# A solver has a dot product for every exchange or few, and an exchange has up to this many messages.
MESSAGES_PER_SUM, SUMS_PER_MESSAGE = 60, 10


class Block(IntEnum):
    GRID_HALO = 0
    NEIGHBOURS = 1
    MIGRATION = 2
    TRANSPOSE = 3
    PANELS = 4
    DOT_PRODUCTS = 5
    TASK_FARM = 6
    SCATTERED = 7
    SMALL_SUMS = 8
    LARGE_SUMS = 9
    ROOT = 10
    BARRIERS = 11
    SHIFTS = 12


@dataclass(frozen=True)
class _Sends:
    """One item for each entry."""

    sender: np.ndarray
    receiver: np.ndarray
    call: np.ndarray
    size: np.ndarray
    count: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "_Sends":
        return _Sends(*(column[chosen] for column in vars(self).values()))


def building_blocks(run: Run) -> np.ndarray:
    """For each Block, its share of the calls and of their bytes. The calls are all ranks' sends and collectives."""
    entries, call = run.entries, run.entries["call"]
    rank, peer = (entries[end].to_numpy(np.int64) for end in ("rank", "peer"))
    size, count = np.nan_to_num(entries["bytes"].to_numpy(float)), entries["count"].to_numpy(float, copy=True)
    # A persistent request stands for its share of the starts.
    set_up, starts = of_kind(call, Kind.SEND_SETUP), count[named(call, ("MPI_Start", "MPI_Startall"))].sum()
    count[set_up] *= max(starts / max(count[set_up].sum(), 1), 1)
    sent = of_kind(call, Kind.SEND, Kind.SEND_SETUP, Kind.PUT, Kind.GET) & (peer >= 0) & (peer != rank) & (count > 0)
    together = of_kind(call, *COLLECTIVES)
    of_sends = _of_sends(_Sends(rank, peer, call.cat.codes.to_numpy(), size, count)[sent], run.known)
    exchanges = count[sent][~np.isin(of_sends, [Block.TASK_FARM, Block.ROOT])].sum()
    blocks = np.append(of_sends, _of_collectives(entries[together], exchanges))
    sums = [
        np.bincount(blocks, np.append(amount[sent], amount[together]), len(Block)) for amount in (count, count * size)
    ]
    return np.column_stack([amounts / max(amounts.sum(), 1) for amounts in sums]).astype(np.float32)


def _of_collectives(rows: pd.DataFrame, exchanges: float) -> np.ndarray:
    called = partial(matching, rows["call"])
    size, count = rows["bytes"].to_numpy(), rows["count"].to_numpy()
    small = size <= FEW_NUMBERS
    sums, spreading = called("allreduce") & small, called("bcast|_i?reduce$")
    roots = rows[spreading & (size >= PANEL_BYTES)].groupby("rank")["peer"].nunique()
    between = 0 < exchanges / MESSAGES_PER_SUM <= count[sums].sum() <= SUMS_PER_MESSAGE * exchanges
    choices = {
        Block.BARRIERS: called("barrier"),
        Block.NEIGHBOURS: called("neighbor"),
        Block.TRANSPOSE: called("alltoall") & ~(small & called("alltoall$")),
        Block.DOT_PRODUCTS if between else Block.SMALL_SUMS: sums,
        Block.PANELS: spreading & ~small & (roots.median() >= 2),
        Block.ROOT: of_kind(rows["call"], Kind.ROOTED),
    }
    rest = np.where(small & ~called("v$|reduce_scatter"), Block.SMALL_SUMS, Block.LARGE_SUMS)
    return np.select(list(choices.values()), list(choices), rest)


def _of_sends(sends: _Sends, known: np.ndarray) -> np.ndarray:
    blocks = np.full(len(sends.count), int(Block.SCATTERED))
    if not len(blocks):
        return blocks
    ranks = len(known)
    hub, star = _star(sends, ranks)
    out, back = (sends.count[star & (end == hub)].sum() for end in (sends.sender, sends.receiver))
    blocks[star] = Block.TASK_FARM if min(out, back) >= max(2 * (ranks - 1), max(out, back) / 10) else Block.ROOT
    if not star.all():
        rest = sends[~star]
        block = _shape(rest, known)
        exchange = block in (Block.GRID_HALO, Block.NEIGHBOURS)
        blocks[~star] = np.where(_changing(rest, ranks), Block.MIGRATION, block) if exchange else block
    return blocks


def _star(sends: _Sends, ranks: int) -> tuple[int, np.ndarray]:
    """A rank, and the messages of the sorts that only go to it or come from it. They may be few beside the others."""
    ends, twice = np.append(sends.sender, sends.receiver), np.tile(sends.count, 2)
    handled = np.bincount(ends, twice)
    hub = int(handled.argmax())
    # In a line of three, all messages pass the middle rank.
    if ranks > 2 and handled[hub] >= NEARLY_ALL * sends.count.sum() and (ranks, hub) != (3, 1):
        return hub, (sends.sender == hub) | (sends.receiver == hub)
    sort = pd.factorize(rounded(sends.size) * (int(sends.call.max()) + 1) + sends.call)[0]
    cell, cells = pd.factorize(np.tile(sort, 2) * ranks + ends)
    of_sort, end = np.divmod(cells, ranks)
    counts = np.bincount(cell, twice)
    own = (counts >= NEARLY_ALL * np.bincount(sort, sends.count)[of_sort]) & (
        np.bincount(of_sort)[of_sort] >= max(ranks / 2, 4)
    )
    hub = int(np.bincount(end[own], counts[own], 1).argmax())
    return hub, np.isin(sort, of_sort[own & (end == hub)])


def _shape(sends: _Sends, known: np.ndarray) -> Block:
    ranks = len(known)
    links, link = np.unique(sends.sender * ranks + sends.receiver, return_inverse=True)
    sender, receiver = np.divmod(links, ranks)
    volume = np.bincount(link, sends.count * sends.size)
    pairs = pd.DataFrame(
        {"sender": sender, "receiver": receiver, "messages": np.bincount(link, sends.count), "bytes": volume}
    )
    answered = np.isin(receiver * ranks + sender, links)[known[receiver]]
    both_ways = answered.sum() >= 0.9 * len(answered)
    # Weighed by messages first, since the faces of a grid can be far heavier along one axis.
    for blank in (("bytes",), ()):
        if (kind := describe(Matrix(pairs, known, blank)).kind) is Topology.GRID:
            return Block.GRID_HALO if both_ways else Block.SHIFTS
    if kind in (Topology.ALL_TO_ALL, Topology.GROUPS) and volume.std() <= EVEN * volume.mean() and ranks > 3:
        fixed = len(np.unique(rounded(sends.size))) <= FIXED_SIZES and volume.sum() >= PANEL_BYTES * sends.count.sum()
        return Block.TRANSPOSE if fixed else Block.SCATTERED
    sparse = len(links) <= MOST * known.sum() * (ranks - 1) or ranks <= FEW_RANKS
    return Block.NEIGHBOURS if sparse and both_ways else Block.SCATTERED


def _changing(sends: _Sends, ranks: int) -> np.ndarray:
    """The levels of a multigrid have many sizes too, but those lie far apart."""
    fraction, exponent = np.frexp(sends.size)
    step = 4 * exponent + (8 * fraction).astype(int)  # IPM has four sizes between two powers of two
    steps = int(step.max()) + 2 * CHANGING_SIZES
    keys, key = np.unique((sends.sender * ranks + sends.receiver) * steps + step, return_inverse=True)
    counts, (pair, step) = np.bincount(key, sends.count), np.divmod(keys, steps)
    opposite = (pair % ranks * ranks + pair // ranks) * steps + step
    back = np.searchsorted(keys, opposite).clip(max=len(keys) - 1)
    unlike = np.flatnonzero((keys[back] != opposite) | (counts[back] != counts))
    # A few particles more or less may skip a size.
    series = np.cumsum(np.diff(keys[unlike], prepend=-steps) > 2)
    return np.isin(key, unlike[np.bincount(series)[series] >= CHANGING_SIZES])
