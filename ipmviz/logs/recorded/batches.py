"""A large log in batches that fit the processor's cache, which threads work on side by side."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa

from ipmviz.parallel import MOST_THREADS

Item = TypeVar("Item")
Result = TypeVar("Result")
Columns = dict[str, np.ndarray]


def pieces(chunks: Iterable[bytes], start: bytes) -> Iterator[tuple[bytes, bool]]:
    """The text, cut only before lines that have this `start`. Each piece comes with whether it is the last."""
    waiting: list[memoryview] = []
    for chunk in chunks:
        if cut := chunk.rfind(b"\n" + start) + 1:
            yield b"".join([*waiting, memoryview(chunk)[:cut]]), False
            waiting = []
        waiting.append(memoryview(chunk)[cut:])
    yield b"".join(waiting), True


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """The results in order. Only a few items are taken ahead of them."""
    count = min(pa.cpu_count(), MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(count) as threads:
        for item in items:
            pending.append(threads.submit(work, item))
            if len(pending) > 2 * count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def joined(parts: list[Columns]) -> Columns:
    """In the order of ranks. The parts are emptied, so that no more than one column is held twice."""
    columns = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    if (columns["rank"][1:] < columns["rank"][:-1]).any():
        order = np.argsort(columns["rank"], kind="stable")
        for name in columns:
            columns[name] = columns[name][order]
    return columns


def where(rows: Columns, mask: np.ndarray) -> Columns:
    places = np.flatnonzero(mask)
    return dict(rows) if len(places) == len(mask) else {name: values.take(places) for name, values in rows.items()}


def added_up(rows: Columns, keys: Iterable[np.ndarray], **amounts: np.ufunc) -> Columns:
    """One row for each set of whole-numbered `keys`, in their order. Each of the `amounts` says how it adds up."""
    if not len(rows["rank"]):
        return rows
    key, spanned = np.zeros(len(rows["rank"]), np.int64), 1
    for values in keys:
        low = int(values.min())
        if spanned * (span := int(values.max()) - low + 1) >= 2**62:
            key, spanned = np.unique(key, return_inverse=True)[1], len(key)
        key, spanned = key * span + values - low, spanned * span
    order = np.argsort(key, kind="stable")
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    first = order[starts]
    return {
        name: amounts[name].reduceat(values[order], starts)
        if name in amounts and len(first) < len(order)
        else values.take(first)
        for name, values in rows.items()
    }
