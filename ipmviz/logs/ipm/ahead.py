"""Work on the pieces of one large file on several cores. Threads would wait for each other, so these are processes."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import ExitStack, suppress
from typing import TypeVar

from ipmviz import workers

Item = TypeVar("Item")
Result = TypeVar("Result")

# More than this only wait for the process that reads the file.
MOST_WORKERS = 3
# A worker must not run out of jobs while this process is busy with one of its own.
JOBS_EACH = 3
_KEPT_BYTES = 12 * 2**20


def spare_cores() -> int:
    """None in a pool's worker, since the other cores have their own logs to read."""
    return min(workers.cores() - 1, MOST_WORKERS) if multiprocessing.current_process().name == "MainProcess" else 0


def ahead(
    work: Callable[[list[bytes]], Result], jobs: Iterable[tuple[Item, list[bytes]]], count: int
) -> Iterator[tuple[Item, Result | None]]:
    """Each job's item in order, with the result for its buffers, or None if its worker was lost.

    This process works too, whenever all `count` workers are busy or have not started yet.
    """
    pending: deque[tuple[Item, Future[Result]]] = deque()
    started: Future[None] = Future()
    with ExitStack() as stack:
        with suppress(OSError):  # a login node may allow no more processes
            executor = stack.enter_context(workers.pool(count))
            started = executor.submit(_warm_up, work)
        _warm_up(work)
        for item, buffers in jobs:
            future: Future[Result] | None = None
            if started.done() and sum(not one.done() for _, one in pending) < JOBS_EACH * count:
                with suppress(BrokenExecutor):
                    future = executor.submit(work, buffers)
            if future is None:
                future = Future()
                future.set_result(work(buffers))
            pending.append((item, future))
            while pending and (pending[0][1].done() or len(pending) > (JOBS_EACH + 1) * count + 3):
                yield _answer(*pending.popleft())
        for item, future in pending:
            yield _answer(item, future)


def _answer(item: Item, future: Future[Result]) -> tuple[Item, Result | None]:
    """Work that failed is done again by the caller, who then sees the error."""
    return item, None if future.exception() else future.result()


def _warm_up(work: Callable) -> None:
    """Being handed `work` makes a worker import its modules.

    glibc hands each freed buffer back to the system and faults the next one in, unless it has seen a larger one.
    """
    bytes(_KEPT_BYTES)
