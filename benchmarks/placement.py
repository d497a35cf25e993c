"""Placing the ranks of a large log, against reading it."""

import time
from collections.abc import Iterator

from benchmarks.material import Material, log
from benchmarks.measure import Line, scaled
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.units import percent
from ipmviz.views.run.placement import order_of
from ipmviz.workspace.open_run import OpenRun


def placement(material: Material) -> Iterator[Line]:
    """Each time includes making the matrix and naming its pattern. No block of 7 ranks fits the grid."""
    path, start = log("large"), time.perf_counter()
    run = formats.read(Log.of(path))
    reading = time.perf_counter() - start
    for per_node in (64, 7):
        start = time.perf_counter()
        order = order_of(OpenRun.from_run("large", run), per_node)
        shares = f"{percent(order.before)} to {percent(order.after)} leave"
        work = f"Place {run.facts.ranks:,} ranks, {per_node} per node ({shares}), against reading their log"
        yield scaled(work, time.perf_counter() - start, reading, 1)
