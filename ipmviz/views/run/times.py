"""Useful and MPI time by host, on the process grid, and rank by rank."""

import math

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.analysis.profile import efficiency
from ipmviz.analysis.reasons import Reason
from ipmviz.analysis.traffic.pattern import grid_positions
from ipmviz.figures.times import by_host_figure, on_grid_figure
from ipmviz.findings.case import Kind
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table, about
from ipmviz.workspace.open_run import OpenRun

USEFUL = "Useful time is wall time less MPI time."
MOST_BARS, MOST_CELLS = 512, 4096
_TILES = {
    3: "Each tile is {} along the third axis, row by row.",
    4: "The tiles go across the third axis and down the fourth.",
}


def time_panels(run: OpenRun) -> list[Panel]:
    """Of the whole run. There is none for a single host, or for a run without a grid."""
    times = efficiency.useful_times(run.run)
    if isinstance(times, Reason):
        return []
    diagnosis = run.diagnosis()
    caveats = units.sentences(
        wording.shortfall(len(times), run.facts.ranks),
        "The ranks shared cores, so these times mean little." if diagnosis.shared_cores else "",
    )
    slow = next((one.hosts for one in diagnosis.findings if one.kind is Kind.SLOW_HOSTS), ())
    return about([*_by_host(times, slow, caveats), *_on_grid(run, times, caveats)], run.name)


def _by_host(times: pd.DataFrame, slow: tuple[str, ...], caveats: str) -> list[Panel]:
    times = times[times["host"] != ""]
    number, names = pd.factorize(times["host"])
    if len(names) < 2:
        return []
    width = math.ceil(len(names) / MOST_BARS)
    hosts = (
        times.assign(slow=names.isin(slow)[number])
        .groupby(number // width)
        .agg(
            host=("host", "first"),
            ranks=("useful", "size"),
            useful=("useful", "mean"),
            least=("useful", "min"),
            most=("useful", "max"),
            mpi=("mpi", "mean"),
            slow=("slow", "any"),
        )
    )
    merged = ""
    if width > 1:
        last = names[np.minimum((hosts.index + 1) * width, len(names)) - 1]
        hosts["host"] = hosts["host"].where(hosts["host"] == last, hosts["host"] + " to " + last)
        merged = f"A bar stands for {width} hosts, in the order of their ranks. It is marked if one is slow."
    caption = units.sentences("Means over each host's ranks in the whole run.", merged, USEFUL, caveats)
    data = Table(hosts.drop(columns="slow"), dict.fromkeys(["useful", "least", "most", "mpi"], "seconds"))
    return [Panel("Time by host", by_host_figure(hosts), caption, True, Key.TIME_BY_HOST, data=data)]


def _on_grid(run: OpenRun, times: pd.DataFrame, caveats: str) -> list[Panel]:
    if len(shape := run.pattern().shape) < 2:
        return []
    sides, grid = _block_sides(shape), " x ".join(map(str, shape))
    blocks = tuple(math.ceil(whole / side) for whole, side in zip(shape, sides, strict=True))
    block = np.ravel_multi_index(tuple(grid_positions(shape) // np.array(sides)[:, None]), blocks, order="F")
    everyone = times.reindex(np.arange(run.facts.ranks))
    busiest = everyone.iloc[everyone["useful"].fillna(-1).groupby(block).idxmax()]
    cell = "one rank" if blocks == shape else f"the busiest of {' x '.join(map(str, sides))} ranks"
    tiles = _TILES.get(len(shape), "").format("one position" if sides[-1] == 1 else f"{sides[-1]} positions")
    panels = []
    for column, name, what, key in (
        ("useful", "Useful time", "useful", Key.TIME_ON_GRID),
        ("mpi", "MPI time", "in MPI", Key.MPI_TIME_ON_GRID),
    ):
        values = busiest[column].rename("seconds")
        caption = units.sentences(f"Each cell is {cell} of the {grid} grid, in the whole run.", tiles, caveats)
        body = on_grid_figure(values, shape, sides, what)
        panels.append(Panel(f"{name} on the grid", body, caption, key=key, data=Table(values.reset_index())))
    return panels


def _block_sides(shape: tuple[int, ...]) -> tuple[int, ...]:
    """Of the blocks of ranks that the cells stand for. The axis with the most cells is halved first."""
    sides = np.ones(len(shape), int)
    while (cells := np.ceil(np.divide(shape, sides))).prod() > MOST_CELLS:
        sides[cells.argmax()] *= 2
    return tuple(sides.tolist())


def ranks_panel(run: OpenRun) -> Panel:
    rows = run.rank_table()
    seconds = dict.fromkeys(["wall time", "useful time", "MPI time", "CPU time", "waiting for a core"], "seconds")
    formats = seconds | {"rank": PLAIN, "MPI share": "share", "bytes sent": "bytes", "memory": "bytes"}
    caption = units.sentences(
        "Of the whole run. Click a heading to sort.",
        USEFUL if "useful time" in rows else "",
        "Partners are the other ranks that a rank sends to." if "partners" in rows else "",
        wording.shortfall(len(rows), run.facts.ranks),
    )
    return Panel("Ranks", Table(rows, formats), caption, wide=True, key=Key.RANKS, subject=(run.name,))
