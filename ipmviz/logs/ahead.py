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
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from queue import SimpleQueue
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# More than this only wait for the process that reads the file.
MOST_WORKERS = 3
# A worker must not run out of jobs while this process is busy with one of its own.
JOBS_EACH = 3
_KEPT_BYTES = 12 * 2**20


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
            free = [worker for worker in pool if worker.ready.is_set() and worker.load < JOBS_EACH]
            if free:
                future = min(free, key=lambda worker: worker.load).submit(buffers)
            else:
                future = Future()
                future.set_result(work(buffers))
            pending.append((item, future))
            while pending and (pending[0][1].done() or len(pending) > (JOBS_EACH + 1) * workers + 3):
                item, future = pending.popleft()
                yield item, future.result()
        for item, future in pending:
            yield item, future.result()


class _Worker:
    """One thread sends the jobs and another takes the answers, so that the process need not wait for either."""

    def __init__(self, work: Callable[[list[bytes]], Any]) -> None:
        self.ready = threading.Event()
        self._sender, self._receiver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._answers: list[Future[Any]] = []
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,  # work that fails is done again by the caller, who then sees the error
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            )
        self.submit([pickle.dumps(work)]).add_done_callback(self._started)

    def __enter__(self) -> "_Worker":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._sender.shutdown()
        self._receiver.shutdown()
        self._process.wait()
        self._socket.close()

    @property
    def load(self) -> int:
        self._answers = [answer for answer in self._answers if not answer.done()]
        return len(self._answers)

    def submit(self, buffers: list[bytes]) -> Future[Any]:
        self._sender.submit(self._or_give_up, _send, self._socket, buffers)
        self._answers.append(self._receiver.submit(self._or_give_up, self._answer))
        return self._answers[-1]

    def _started(self, answer: Future[Any]) -> None:
        if answer.result():
            self.ready.set()

    def _answer(self) -> Any:
        return pickle.loads(_receive(self._socket)[0])

    def _or_give_up(self, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(*arguments)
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
    channel = socket.socket(fileno=0)
    jobs: SimpleQueue[list[bytes]] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                jobs.put(_receive(channel))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    work = pickle.loads(jobs.get()[0])
    _send(channel, [pickle.dumps(True)])
    while True:
        _send(channel, [pickle.dumps(work(jobs.get()), pickle.HIGHEST_PROTOCOL)])


if __name__ == "__main__":
    _serve()
