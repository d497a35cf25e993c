"""Work on the pieces of one large file on several cores.

Threads would wait for each other, since much of the work is Python's. The workers are fresh interpreters, as in
`parallel`. They are spoken to in whole messages, because each small read from a pipe would wait for the busy main
thread. A worker ends when its socket is closed.
"""

import multiprocessing
import os
import pickle
import socket
import subprocess
import sys
import threading
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# More than this only wait for the process that reads the file.
MOST_WORKERS = 3
_KEPT_BYTES = 30 * 2**20


def spare_cores() -> int:
    """None in a pool's worker, since the other cores have their own logs to read."""
    import loky

    return min(loky.cpu_count() - 1, MOST_WORKERS) if multiprocessing.current_process().name == "MainProcess" else 0


def ahead(
    work: Callable[[list[bytes]], Result], jobs: Iterable[tuple[Item, list[bytes]]], workers: int
) -> Iterator[tuple[Item, Result | None]]:
    """Each job's item in order, with the result for its buffers, or None if its worker was lost.

    This process works too, whenever all workers are busy or have not started yet.
    """
    _reuse_memory()
    pending: deque[tuple[Item, Future[Result | None]]] = deque()
    with ExitStack() as stack:
        pool = []
        with suppress(OSError):  # a login node may allow no more processes
            for _ in range(workers):
                pool.append(stack.enter_context(_Worker(work)))
        for item, buffers in jobs:
            future: Future[Result | None] = Future()
            worker = min((one for one in pool if one.ready.is_set()), key=lambda one: one.jobs.qsize(), default=None)
            if worker and worker.jobs.empty():
                worker.jobs.put((buffers, future))
            else:
                future.set_result(work(buffers))
            pending.append((item, future))
            while pending and (pending[0][1].done() or len(pending) > 2 * workers + 2):
                item, future = pending.popleft()
                yield item, future.result()
        for item, future in pending:
            yield item, future.result()


class _Worker:
    """Has one job in hand and at most one waiting, so that it need not wait for the next."""

    def __init__(self, work: Callable[[list[bytes]], Any]) -> None:
        self.ready = threading.Event()
        self.jobs: SimpleQueue[tuple[list[bytes], Future[Any]] | None] = SimpleQueue()
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # work that fails is done again by the caller, who then sees the error
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            )
        self._thread = threading.Thread(target=self._attend, args=(work,), daemon=True)
        self._thread.start()

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self.jobs.put(None)
        self._thread.join()
        self._process.wait()
        self._socket.close()

    def _attend(self, work: Callable[[list[bytes]], Any]) -> None:
        if self._ask([pickle.dumps(work)]):
            self.ready.set()
        while job := self.jobs.get():
            job[1].set_result(self._ask(job[0]))

    def _ask(self, buffers: list[bytes]) -> Any:
        try:
            _send(self._socket, buffers)
            return pickle.loads(_receive(self._socket)[0])
        except (OSError, EOFError, MemoryError):
            self.ready.clear()
            self._process.kill()
            return None


def _send(channel: socket.socket, buffers: list[bytes]) -> None:
    channel.sendall(array("Q", [len(buffers), *map(len, buffers)]))
    for buffer in buffers:
        channel.sendall(buffer)


def _receive(channel: socket.socket) -> list[bytes]:
    (count,) = array("Q", _exactly(channel, 8))
    return [_exactly(channel, size) for size in array("Q", _exactly(channel, 8 * count))]


def _exactly(channel: socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (part := channel.recv(size - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += part
    return data


def _reuse_memory() -> None:
    """glibc hands each freed buffer back to the system and faults the next one in, unless it has seen a larger one."""
    bytes(_KEPT_BYTES)


def _serve() -> None:
    _reuse_memory()
    with socket.socket(fileno=0) as channel, suppress(EOFError, OSError):
        work = pickle.loads(_receive(channel)[0])
        _send(channel, [pickle.dumps(True)])
        while True:
            _send(channel, [pickle.dumps(work(_receive(channel)), pickle.HIGHEST_PROTOCOL)])


if __name__ == "__main__":
    _serve()
