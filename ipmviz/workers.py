"""Worker processes. Every one is started here, by loky.

loky starts fresh interpreters. So OpenMP cannot hang them, as it hangs forked ones, and a script needs no `__main__`
guard. A worker ends when its parent does.
"""

import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

from ipmviz.errors import RECOVERABLE

# Told what is being done, how many steps are finished and how many there are.
Progress = Callable[[str, int, int], None]

REPORT_SECONDS = 0.1
CLEANING_SECONDS = 2
# Without this, a worker would import any module that lies in the current folder, which may be a shared one.
_ENVIRONMENT = {"PYTHONSAFEPATH": "1"}
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


class WorkerDiedError(Exception):
    pass


class WorkFailedError(Exception):
    """By a fault in ipmviz. The worker has printed the details."""


def cores() -> int:
    import loky

    return int(loky.cpu_count())


@contextmanager
def pool(count: int) -> Iterator[Executor]:
    """Workers for many pieces of work."""
    import loky

    _allow_children()
    executor = loky.ProcessPoolExecutor(
        count, initializer=_follow, initargs=(os.getpid(),), env=_ENVIRONMENT | _ONE_THREAD
    )
    try:
        yield executor
    finally:
        executor.shutdown(kill_workers=True)


class Worker:
    """One worker, for work that reports its progress, may be stopped, or may crash. It imports `module` at once."""

    def __init__(self, module: str = __name__) -> None:
        from loky.backend import get_context

        _allow_children()
        self._connection, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = get_context("loky").Process(
                target=_serve, args=(os.getpid(), theirs, module), env=_ENVIRONMENT, daemon=True
            )
            self._process.start()

    @property
    def alive(self) -> bool:
        return bool(self._process.is_alive())

    def start(self, work: Callable[[Progress], Any]) -> None:
        self._connection.send(work)

    def run(self, work: Callable[[Progress], Any], progress: Progress) -> Any:
        """An error that the user can fix is raised again here."""
        try:
            self.start(work)
            while (answer := self._connection.recv())[0] == "progress":
                progress(*answer[1])
        except (EOFError, ConnectionError):
            raise WorkerDiedError from None
        if answer[0] == "error":
            raise answer[1]
        return answer[1]

    def stop(self) -> None:
        self._process.terminate()
        self._process.join(CLEANING_SECONDS)
        if self.alive:
            os.kill(self._process.pid, signal.SIGKILL)
            self._process.join()

    def close(self) -> None:
        self.stop()
        self._connection.close()


def _allow_children() -> None:
    """Python refuses children to a daemon, such as a Worker or one of Dask's, lest they outlive it. Ours do not."""
    multiprocessing.current_process().daemon = False


def _follow(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which then stops its workers
    threading.Thread(target=watch, daemon=True).start()


def _serve(parent: int, connection: Connection, module: str) -> None:
    reported = 0.0

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal reported
        if done in (0, total) or time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            connection.send(("progress", (stage, done, total)))

    _follow(parent)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    importlib.import_module(module)
    with suppress(EOFError, ConnectionError):
        while True:
            work = connection.recv()
            try:
                connection.send(("result", work(progress)))
            except RECOVERABLE as error:
                connection.send(("error", error))
            except Exception:
                traceback.print_exc()
                connection.send(("error", WorkFailedError()))
