"""Which collective some messages would make up, judged by who sends how much to whom and by nothing else."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd
import scipy

LEAST_RANKS = 4  # among fewer, a halo exchange has the same links as a collective
# Blocks of a transpose differ by so much where the ranks do not divide the array. A halo's corners differ far more.
UNEVEN = 1.5
FEW_NUMBERS = 64  # bytes


class Form(Enum):
    LOOP = auto()
    CHAIN = auto()
    TREE = auto()
    RING = auto()
    BUTTERFLY = auto()
    EVERY_PAIR = auto()


class Operation(Enum):
    """Where a name has two parts, only the data could tell which it is."""

    BROADCAST = auto()
    BROADCAST_OR_SCATTER = auto()
    BROADCAST_OR_REDUCTION = auto()
    SCATTER = auto()
    UNEQUAL_SCATTER = auto()
    GATHER = auto()
    GATHER_OR_REDUCTION = auto()
    UNEQUAL_GATHER = auto()
    REDUCTION = auto()
    ALLGATHER = auto()
    ALLGATHER_OR_ALLREDUCE = auto()
    UNEQUAL_ALLGATHER = auto()
    ALLREDUCE = auto()
    ALLTOALL_OR_ALLGATHER = auto()
    UNEQUAL_ALLTOALL = auto()


@dataclass(frozen=True)
class Shape:
    """Each of `groups` groups of `size` ranks does it, in the first of them `times` times. `roots` may be empty.

    For a ring, `shape_of` counts single steps, since the messages alone do not tell how many make a round.
    """

    operation: Operation
    form: Form
    size: int
    groups: int
    times: int
    roots: tuple[int, ...]


def shape_of(links: pd.DataFrame) -> Shape | None:
    """`links` has one row per pair. Columns: rank, peer, count, and `volume`, the bytes of all those messages."""
    count, volume = links["count"].to_numpy(), links["volume"].to_numpy()
    ends, ranks = pd.factorize(np.concatenate([links["rank"], links["peer"]]), sort=True)
    sender, receiver = ends.reshape(2, -1)
    # All links of a group have one count, and it has at most one link fewer than ranks.
    most_groups = len(ranks) // LEAST_RANKS
    if not 0 < len(np.unique(count)) <= most_groups or len(count) < len(ranks) - most_groups or not (volume > 0).all():
        return None
    group = scipy.sparse.csgraph.connected_components(_graph(sender, receiver, len(ranks)), connection="weak")[1]
    sizes = np.bincount(group)
    if sizes.min() < LEAST_RANKS or np.ptp(sizes) > 1:
        return None
    shapes: list[tuple[Operation, Form, int, list[int]]] = []
    for rows in np.split(np.argsort(group[sender], kind="stable"), np.cumsum(np.bincount(group[sender]))[:-1]):
        members, own = np.unique([sender[rows], receiver[rows]], return_inverse=True)
        own = own.reshape(2, -1)
        found = None if np.ptp(count[rows]) else _of_group(own[0], own[1], volume[rows] / count[rows])
        if not found or (shapes and found[:2] != shapes[0][:2]):
            return None
        shapes.append((*found[:2], int(count[rows[0]]), [int(ranks[members[root]]) for root in found[2]]))
    operation, form, times, _ = shapes[0]
    return Shape(
        operation, form, int(sizes[0]), len(shapes), times, tuple(root for shape in shapes for root in shape[3])
    )


def _graph(sender: np.ndarray, receiver: np.ndarray, ranks: int) -> scipy.sparse.csr_array:
    return scipy.sparse.csr_array((np.ones(len(sender)), (sender, receiver)), (ranks, ranks))


def _equal(values: np.ndarray) -> bool:
    return bool(np.allclose(values, values[0], rtol=1e-6))


def _of_group(sender: np.ndarray, receiver: np.ndarray, size: np.ndarray) -> tuple[Operation, Form, list[int]] | None:
    ranks = max(sender.max(), receiver.max()) + 1
    sent, received = np.bincount(sender, minlength=ranks), np.bincount(receiver, minlength=ranks)
    if len(size) == ranks - 1 and received.max() == 1:
        return _of_tree(sender, receiver, size, outwards=True)
    if len(size) == ranks - 1 and sent.max() == 1:
        return _of_tree(receiver, sender, size, outwards=False)
    if len(size) == ranks * (ranks - 1):
        if _equal(size):
            return Operation.ALLTOALL_OR_ALLGATHER, Form.EVERY_PAIR, []
        if np.allclose(size, (np.bincount(sender, size) / sent)[sender]):
            return Operation.UNEQUAL_ALLGATHER, Form.EVERY_PAIR, []
        return (Operation.UNEQUAL_ALLTOALL, Form.EVERY_PAIR, []) if size.max() <= UNEVEN * size.min() else None
    if (sent == 1).all() and (received == 1).all():
        return (Operation.ALLGATHER_OR_ALLREDUCE if _equal(size) else Operation.UNEQUAL_ALLGATHER), Form.RING, []
    apart = sender ^ receiver
    if len(size) == ranks * np.log2(ranks) and not (apart & (apart - 1)).any():
        if _equal(size) and size[0] <= FEW_NUMBERS:
            return Operation.ALLREDUCE, Form.BUTTERFLY, []
        if ranks > LEAST_RANKS and (_equal(size / apart) or _equal(size * apart)):
            return Operation.ALLGATHER, Form.BUTTERFLY, []
    return None


def _of_tree(
    parent: np.ndarray, child: np.ndarray, size: np.ndarray, outwards: bool
) -> tuple[Operation, Form, list[int]] | None:
    ranks = len(size) + 1
    root, children = int(np.setdiff1d(parent, child)[0]), np.bincount(parent)
    if children[root] == ranks - 1:
        if _equal(size):
            return (Operation.BROADCAST_OR_SCATTER if outwards else Operation.GATHER_OR_REDUCTION), Form.LOOP, [root]
        return (Operation.UNEQUAL_SCATTER if outwards else Operation.UNEQUAL_GATHER), Form.LOOP, [root]
    order, above = scipy.sparse.csgraph.breadth_first_order(_graph(parent, child, ranks), root)
    below = np.ones(ranks)
    for rank in order[:0:-1]:
        below[above[rank]] += below[rank]
    form = Form.CHAIN if children.max() == 1 else Form.TREE
    if _equal(size / below[child]):
        return (Operation.SCATTER if outwards else Operation.GATHER), form, [root]
    if form is Form.CHAIN:  # it can be read from either end
        if _equal(size / (ranks - below[child])):
            return Operation.GATHER, form, [int(order[-1])]
        return (Operation.BROADCAST_OR_REDUCTION, form, []) if _equal(size) else None
    return ((Operation.BROADCAST if outwards else Operation.REDUCTION), form, [root]) if _equal(size) else None
