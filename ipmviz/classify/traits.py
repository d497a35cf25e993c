"""A run's fingerprint: traits between 0 and 1 that follow from a program's source rather than from its job.

What is left out, and why:
- times, and how often polling calls are made: they belong to the machine;
- counts above FEW: they follow the length of the job, so there are only shares and ratios of those. A call that
  is made only a few times belongs to the set-up, which is the same however long the job runs;
- sizes above SMALL, apart from their spread: they follow the input and the rank count;
- the sizes of receives, waits and v-collectives, start-up and communicator calls, and messages to
  MPI_PROC_NULL: IPM's versions log them differently.
"""

from dataclasses import dataclass

import numpy as np

from ipmviz.analysis.learning.features import feature_rows, rounded
from ipmviz.model.calls import COLLECTIVES, ORDER, Kind, kind_of
from ipmviz.model.run import Run

# Shares settle long before this many ranks, and a partial log has only its first ranks anyway.
MOST_RANKS = 1024
SMALL = 448
TINY = 32
FEW, FEW_OF_A_SIZE = 8, 4
SIZES = np.unique(rounded(np.arange(SMALL + 1)))
SIZED_CALLS = tuple(
    f"MPI_{name}" for name in ["Allreduce", "Reduce", "Bcast", "Allgather", "Gather", "Scatter", "Alltoall", "Scan"]
)
PER_SEND = tuple(f"MPI_{name}" for name in ["Recv", "Irecv", "Wait", "Waitall", "Waitany", "Probe"])
SHAPE = (
    "partners per rank",
    "most ranks send to nearly all",
    "some rank sends to nearly all",
    "partners send back",
    "partners send back as often",
    "ranks send to themselves",
    "different sizes per pair",
    "spread of message counts over pairs",
    "spread of message sizes",
    "spread of sizes over a rank's partners",
)


@dataclass(frozen=True)
class Trait:
    aspect: str
    call: str = ""
    detail: str = ""


def _calls(*kinds: Kind) -> np.ndarray:
    return np.array([kind_of(call) in kinds for call in ORDER])


_USED = ~_calls(Kind.BOOKKEEPING, Kind.OTHER)
_SENDS = _calls(Kind.SEND)
_FAMILIES = _SENDS, _calls(Kind.RECEIVE), _calls(*COLLECTIVES)
_MOVING = np.any(_FAMILIES, axis=0)
_ROOTED = _calls(Kind.ROOTED)
_COLLECTIVE = _calls(*COLLECTIVES)
_SIZED_PLACES = np.array([SIZED_CALLS.index(call) if call in SIZED_CALLS else -1 for call in ORDER])
_SIZE_NAMES = [*map(str, SIZES), "large"]
_TINY_SIZES = int(np.searchsorted(SIZES, TINY, "right"))


def _per_call(aspect: str, chosen: np.ndarray) -> list[Trait]:
    return [Trait(aspect, call) for call, used in zip(ORDER, chosen, strict=True) if used]


def _per_size(aspect: str, names: list[str]) -> list[Trait]:
    return [Trait(aspect, call, size) for call in SIZED_CALLS for size in names]


TRAITS = (
    *_per_call("makes", _USED),
    *_per_call("share of its kind", _MOVING),
    *_per_call("share of all", _MOVING),
    *_per_call("other roots", _ROOTED),
    *(Trait("per send", call) for call in PER_SEND),
    *_per_size("size", _SIZE_NAMES),
    *_per_size("size share", _SIZE_NAMES),
    *_per_size("tiny size", _SIZE_NAMES[:_TINY_SIZES]),
    *(Trait("tiny send", detail=size) for size in _SIZE_NAMES[:_TINY_SIZES]),
    *(Trait("tiny send share", detail=size) for size in [*_SIZE_NAMES[:_TINY_SIZES], "large"]),
    *(Trait("shape", detail=name) for name in SHAPE),
    *(
        Trait("few calls", trait.call, str(count))
        for trait in _per_call("", _COLLECTIVE)
        for count in range(1, FEW + 1)
    ),
    *_per_size("set-up", [f"{size} B, {count} times" for size in SIZES for count in range(1, FEW_OF_A_SIZE + 1)]),
)


def fingerprint(run: Run) -> np.ndarray:
    """One value for each of TRAITS."""
    ranks = np.flatnonzero(run.known)[:MOST_RANKS]
    rows = feature_rows(run.entries[run.entries["rank"] <= ranks.max(initial=0)])
    rows = rows[_USED[rows[:, 2]] & ~(_SENDS[rows[:, 2]] & (rows[:, 1] < 0)) & (rows[:, 4] > 0)]
    rank, peer, call, size, count = rows.T
    size = rounded(size)
    calls = np.bincount(call, count, len(ORDER))

    of_kind = np.zeros(len(ORDER))
    for family in _FAMILIES:
        of_kind[family] = _shares(calls[family])
    # Four decades of share: a call made once in ten thousand counts as absent here.
    of_all = (1 + np.log10(_shares(calls[_MOVING]) + 1e-12) / 4).clip(0)
    other_roots = np.bincount(call, peer > 0, len(ORDER)) > 0
    sends = calls[_SENDS].sum()
    per_send = calls[[ORDER.index(name) for name in PER_SEND]] / (sends or np.inf)

    by_size = np.zeros((len(ORDER), len(_SIZE_NAMES)))
    np.add.at(by_size, (call, np.searchsorted(SIZES, size)), count)
    sized = by_size[[ORDER.index(name) for name in SIZED_CALLS]]
    sent = by_size[_SENDS].sum(axis=0)
    sent = np.append(sent[:_TINY_SIZES], sent[_TINY_SIZES:].sum())

    logged = np.searchsorted(ranks, rank)
    per_rank = np.zeros((len(ranks), len(ORDER)))
    np.add.at(per_rank, (logged, call), count)
    of_a_size = np.zeros((len(ranks), len(SIZED_CALLS), len(_SIZE_NAMES)))
    place = _SIZED_PLACES[call]
    np.add.at(of_a_size, (logged, place, np.searchsorted(SIZES, size)), count * (place >= 0))
    set_up = np.ravel(_typical(of_a_size)[:, :-1, None] == np.arange(1, FEW_OF_A_SIZE + 1))

    links = _calls(Kind.SEND, Kind.SEND_SETUP)[call] & (peer >= 0)
    parts = [
        calls[_USED] > 0,
        np.sqrt(of_kind[_MOVING]),
        of_all,
        other_roots[_ROOTED],
        np.sqrt(per_send.clip(max=2) / 2),
        np.sqrt(_shares(sized > 0)),  # a few fixed sizes say more than many that follow the data
        np.sqrt(_shares(sized)),
        sized[:, :_TINY_SIZES] > 0,
        sent[:-1] > 0,
        np.sqrt(_shares(sent)),
        _shape(rank[links], peer[links], size[links], count[links], ranks, run.facts.ranks),
        _typical(per_rank)[_COLLECTIVE, None] == np.arange(1, FEW + 1),
        np.sqrt(_shares(set_up)),
    ]
    return np.concatenate([np.ravel(part) for part in parts]).astype(np.float32)


def _typical(counts: np.ndarray) -> np.ndarray:
    """The median over the ranks, which are the first axis, of those that make the call at all."""
    middle = len(counts) - 1 - (counts > 0).sum(axis=0) // 2
    return np.take_along_axis(np.sort(counts, axis=0), middle[None], axis=0)[0]


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / counts.sum(axis=-1, keepdims=True).clip(1)


def _shape(
    sender: np.ndarray, receiver: np.ndarray, size: np.ndarray, count: np.ndarray, seen: np.ndarray, ranks: int
) -> np.ndarray:
    """The values of SHAPE. Those on a log scale reach 1 at about 32 times their least."""
    if len(sender) == 0:
        return np.zeros(len(SHAPE))
    pairs, pair = np.unique(sender * ranks + receiver, return_inverse=True)
    first, second = np.divmod(pairs, ranks)
    partners = np.bincount(first, first != second, seen.max() + 1)[seen]
    messages = np.bincount(pair, count)
    back = np.searchsorted(pairs, second * ranks + first).clip(max=len(pairs) - 1)
    answered = pairs[back] == second * ranks + first
    visible = np.isin(second, seen)
    log_size = np.log2(1 + size)
    sizes_per_pair = np.bincount(np.unique(np.column_stack([pair, size]), axis=0)[:, 0])
    largest = np.zeros(len(pairs))
    np.maximum.at(largest, pair, log_size)
    starts = np.flatnonzero(np.diff(first, prepend=-1))
    over_partners = np.maximum.reduceat(largest, starts) - np.minimum.reduceat(largest, starts)
    values = [
        np.log2(1 + np.median(partners)) / 5,
        np.median(partners) >= 0.9 * (ranks - 1),
        partners.max() >= 0.9 * (ranks - 1),
        answered[visible].mean() if visible.any() else 1,
        (answered & (messages[back] == messages))[visible].mean() if visible.any() else 1,
        (first == second).any(),
        np.log2(np.median(sizes_per_pair)) / 5,
        np.log2(messages).std() / 3,
        log_size.std() / 5,
        np.median(over_partners) / 5,
    ]
    return np.clip(values, 0, 1)
