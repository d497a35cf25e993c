"""Reading large logs and archives. Each line measures its baseline in the same run."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from benchmarks.generate import write_log
from benchmarks.material import Material, log
from benchmarks.measure import IPMVIZ, Line, faster, process, scaled
from ipmviz.units import size

LXML = (sys.executable, "-m", "benchmarks.plain_reader")
TEN_TIMES_LARGE = (64, 64, 40)


@dataclass(frozen=True)
class Times:
    wall: float
    cpu: float  # of the process and its workers
    last_line: str


def _timed(*words: object, rounds: int = 1) -> Times:
    """The median round. Watching a process's memory takes time from a core, so that is a run of its own."""
    times = []
    for _ in range(rounds):
        with tempfile.TemporaryFile() as output:
            before, start = os.times(), time.perf_counter()
            ended = subprocess.run([*map(str, words)], stdout=output, stderr=subprocess.PIPE, text=True, check=False)
            wall, after = time.perf_counter() - start, os.times()
        cpu = after.children_user + after.children_system - before.children_user - before.children_system
        times.append(Times(wall, cpu, ended.stderr.strip().rpartition("\n")[2] if ended.returncode else ""))
    return sorted(times, key=lambda one: one.wall)[rounds // 2]


def _worked(*words: object, rounds: int = 1) -> Times:
    if (times := _timed(*words, rounds=rounds)).last_line:
        raise RuntimeError(times.last_line)
    return times


def _with_cpu(line: Line, ours: Times, baseline: Times) -> Line:
    return replace(line, measured=f"{line.measured}; CPU {ours.cpu:.3g} s against {baseline.cpu:.3g} s")


def reading(material: Material) -> Iterator[Line]:
    large = log("large")
    grep = _worked("grep", "-c", "<hent", large, rounds=3)  # first, so that the file is in the cache for all
    ours, lxml = _worked(*IPMVIZ, "matrix", large, rounds=3), _worked(*LXML, large)
    work = f"`ipmviz matrix` on a {large.stat().st_size / 1e9:.2f} GB log, start to finish, against a lean lxml reader"
    yield _with_cpu(faster(work, ours.wall, lxml.wall, 15), ours, lxml)
    against_grep = replace(
        scaled("The same, against `grep -c '<hent'`", ours.wall, grep.wall, 0), target="", holds=True
    )
    yield _with_cpu(against_grep, ours, grep)
    peak, baseline = process(*IPMVIZ, "matrix", large).peak_bytes, process(*LXML, large).peak_bytes
    measured = f"{peak / baseline:.2f} times ({size(peak)} against {size(baseline)})"
    yield Line("Its peak memory with its workers, against the lxml reader's", measured, "at most 1", peak <= baseline)


def ten_gigabytes(material: Material) -> Iterator[Line]:
    """The log is written anew and deleted, since it is too large to leave lying about."""
    huge = write_log(material.folder / "huge.xml", TEN_TIMES_LARGE)
    work = f"`ipmviz matrix` on a {huge.stat().st_size / 1e9:.1f} GB log, against a tenth of that"
    ten = process(*IPMVIZ, "matrix", huge)
    huge.unlink()
    _worked("grep", "-c", "<hent", log("large"))
    one = process(*IPMVIZ, "matrix", log("large"))
    line = scaled(work, ten.seconds, one.seconds, 12)
    yield replace(line, measured=f"{line.measured}; CPU {ten.cpu_seconds:.3g} s against {one.cpu_seconds:.3g} s")
    ratio = ten.peak_bytes / one.peak_bytes
    measured = f"{ratio:.1f} times ({size(ten.peak_bytes)} against {size(one.peak_bytes)})"
    yield Line("Its peak memory, against that for a tenth", measured, "at most 10", ratio <= 10)
