"""Run independent pieces of work here, on all cores, or on a Dask cluster."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from ipmviz import workers
from ipmviz.errors import InputError
from ipmviz.workers import Progress as Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# More threads than these would only wait for Python's lock.
MOST_THREADS = 4
CONNECT_SECONDS = 5
WORKER_WAIT_SECONDS = 600
_PROBE = "ipmviz.parallel:CONNECT_SECONDS"


def silent(stage: str, done: int, total: int) -> None:
    """The progress of a caller who does not watch."""


@dataclass(frozen=True)
class Pool:
    """Where work runs: `jobs` local processes (one per core by default), or the workers of `scheduler`."""

    jobs: int | None = None
    scheduler: str | None = None
    progress: Progress = silent

    def map(
        self,
        stage: str,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        *,
        light: bool = False,
        threads: bool = False,
    ) -> list[Result]:
        """Results in the order of `items`. `light` work is not worth starting local processes for.

        Work that mostly runs outside Python's lock can have `threads` in their place.
        """
        if not items:
            return []
        results = {}
        self.progress(stage, 0, len(items))
        for index, result in self._finish(work, items, light, threads):
            results[index] = result
            self.progress(stage, len(results), len(items))
        return [results[index] for index in range(len(items))]

    def _finish(
        self, work: Callable[[Item], Result], items: Sequence[Item], light: bool, threads: bool
    ) -> Iterator[tuple[int, Result]]:
        if not self.scheduler and (light or self.jobs == 1 or len(items) == 1):
            yield from enumerate(map(work, items))
            return
        local = _threads if threads else _processes
        with _cluster(self.scheduler) if self.scheduler else local(self.jobs, len(items)) as executor:
            futures = {executor.submit(work, item): index for index, item in enumerate(items)}
            for future in as_completed(futures):
                yield futures[future], future.result()


@contextmanager
def _threads(jobs: int | None, items: int) -> Iterator[Executor]:
    from threadpoolctl import threadpool_limits

    executor = ThreadPoolExecutor(min(jobs or workers.cores(), items, MOST_THREADS))
    try:
        with threadpool_limits(1):
            yield executor
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _processes(jobs: int | None, items: int) -> Iterator[Executor]:
    try:
        with workers.pool(min(jobs or workers.cores(), items)) as executor:
            yield executor
    except BrokenExecutor:
        raise InputError(
            "A worker process was killed, most likely for lack of memory; try again with fewer --jobs."
        ) from None


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask; install ipmviz with its `cluster` extra.") from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {address}; check the address and that the scheduler is running."
        ) from None
    with client:
        try:
            # The scheduler unpickles the work too. This function is in every Python, so it gets that far.
            client.run_on_scheduler(pkgutil.resolve_name, _PROBE)
        except ImportError as error:
            raise InputError(_not_installed(f"The Dask scheduler at {address}", error)) from None
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no workers; start some and try again.") from None
        try:
            client.run(pkgutil.resolve_name, _PROBE)
            yield client.get_executor(pure=False)
        except ImportError as error:
            raise InputError(_not_installed("A Dask worker", error)) from None
        except distributed.KilledWorker:
            raise InputError(
                "Several Dask workers died on the same piece of work; give them more memory and try again."
            ) from None


def _not_installed(who: str, error: ImportError) -> str:
    return f"{who} cannot import {error.name or 'ipmviz'}; start it from the environment in which ipmviz is installed."
