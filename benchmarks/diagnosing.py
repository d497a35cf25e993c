"""Diagnosing a large run, against reading its log."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.material import Material, log
from benchmarks.measure import Line, scaled, seconds
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.workspace.open_run import OpenRun


def diagnosing(material: Material) -> Iterator[Line]:
    runs = []
    reading = seconds(lambda: runs.append(formats.read(Log.of(log("large")))))
    # Times under which every check has work to do: one host in seven is slow.
    host = np.arange(runs[0].facts.ranks) // 32
    times = {"wall": 70.0, "user": 70.0, "system": 0.0, "mpi": np.where(host % 7, 33.0, 10.0)}
    run = OpenRun.from_run("", replace(runs[0], tasks=runs[0].tasks.assign(host=host.astype(str), **times)))
    yield scaled("Diagnosing 16,384 ranks, against reading their log", seconds(run.diagnosis), reading, 1)
    assert {"slow-hosts", "placement"} <= {finding.kind for finding in run.diagnosis().findings}
