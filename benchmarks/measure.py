"""Clocks, and the line of a result."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

import psutil

IPMVIZ = (sys.executable, "-m", "ipmviz")


@dataclass(frozen=True)
class Line:
    """A line with no target only reports."""

    work: str
    measured: str
    target: str = ""
    holds: bool = True


def faster(work: str, ours: float, baseline: float, times: float) -> Line:
    measured = f"{baseline / ours:.1f} times as fast ({ours:.3g} s against {baseline:.3g} s)"
    return Line(work, measured, f"{times:g} times", baseline / ours >= times)


def scaled(work: str, large: float, small: float, times: float) -> Line:
    measured = f"{large / small:.1f} times the time ({large:.3g} s against {small:.3g} s)"
    return Line(work, measured, f"at most {times:g}", large / small <= times)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def in_turns(first: Callable[[int], object], second: Callable[[int], object], rounds: int) -> tuple[float, float]:
    """Median seconds. Taking turns gives both the same share of whatever else the machine is doing."""
    times = [(seconds(first, turn), seconds(second, turn)) for turn in range(rounds)]
    return statistics.median(one for one, _ in times), statistics.median(other for _, other in times)


def quietly(*words: object) -> None:
    """Run a command. Watching its memory, as `process` does, would take time from a core."""
    subprocess.run([*map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)


@dataclass(frozen=True)
class Ended:
    seconds: float
    peak_bytes: int  # resident, of the process and its workers together
    output: str
    cpu_seconds: float


def process(*words: object, quiet: bool = True) -> Ended:
    start, before, peak = time.perf_counter(), os.times(), 0
    errors = subprocess.DEVNULL if quiet else subprocess.STDOUT
    with (
        psutil.Popen([*map(str, words)], stdout=subprocess.PIPE, stderr=errors, text=True) as child,
        ThreadPoolExecutor() as thread,
    ):
        output = thread.submit(child.stdout.read)
        while not wait([output], timeout=0.05).done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(one.memory_info().rss for one in [child, *child.children(recursive=True)]))
        if (status := child.wait()) not in (0, 3):
            raise subprocess.CalledProcessError(status, child.args)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Ended(time.perf_counter() - start, peak, output.result(), cpu)
