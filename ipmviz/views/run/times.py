"""Useful and MPI time by host, on the process grid, and rank by rank."""

import numpy as np
import pandas as pd

from ipmviz import units
from ipmviz.analysis.profile import efficiency, resources
from ipmviz.analysis.reasons import Reason
from ipmviz.figures.times import by_host_figure, on_grid_figure
from ipmviz.findings.case import Kind
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table, about
from ipmviz.workspace.open_run import OpenRun

USEFUL = "Useful time is wall time less MPI time."
_TILES = {
    3: "Each tile is one position along the third axis, row by row.",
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
    groups = times[times["host"] != ""].groupby("host", sort=False)
    if groups.ngroups < 2:
        return []
    hosts = groups.agg(
        ranks=("useful", "size"),
        useful=("useful", "mean"),
        least=("useful", "min"),
        most=("useful", "max"),
        mpi=("mpi", "mean"),
    ).reset_index()
    caption = units.sentences("Means over each host's ranks in the whole run.", USEFUL, caveats)
    body, seconds = by_host_figure(hosts, slow), dict.fromkeys(["useful", "least", "most", "mpi"], "seconds")
    return [Panel("Time by host", body, caption, True, Key.TIME_BY_HOST, data=Table(hosts, seconds))]


def _on_grid(run: OpenRun, times: pd.DataFrame, caveats: str) -> list[Panel]:
    if len(shape := run.pattern().shape) < 2:
        return []
    grid = " x ".join(map(str, shape))
    panels = []
    for column, name, what, key in (
        ("useful", "Useful time", "useful", Key.TIME_ON_GRID),
        ("mpi", "MPI time", "in MPI", Key.MPI_TIME_ON_GRID),
    ):
        values = times[column].reindex(np.arange(run.facts.ranks))
        caption = units.sentences(
            f"Each cell is one rank of the {grid} grid, in the whole run.", _TILES.get(len(shape), ""), caveats
        )
        body, data = on_grid_figure(values.to_numpy(), shape, what), values.rename("seconds").reset_index()
        panels.append(Panel(f"{name} on the grid", body, caption, key=key, data=Table(data)))
    return panels


def ranks_panel(run: OpenRun) -> Panel:
    rows = resources.rank_table(run.run, run.matrix())
    seconds = dict.fromkeys(["wall time", "useful time", "MPI time", "CPU time", "waiting for a core"], "seconds")
    formats = seconds | {"rank": PLAIN, "MPI share": "share", "bytes sent": "bytes", "memory": "bytes"}
    caption = units.sentences(
        "Of the whole run. Click a heading to sort.",
        USEFUL if "useful time" in rows else "",
        "Partners are the other ranks that a rank sends to." if "partners" in rows else "",
        wording.shortfall(len(rows), run.facts.ranks),
    )
    return Panel("Ranks", Table(rows, formats), caption, wide=True, key=Key.RANKS, subject=(run.name,))
