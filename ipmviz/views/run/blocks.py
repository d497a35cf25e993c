"""What the program does, as building blocks."""

import pandas as pd

from ipmviz import units
from ipmviz.analysis.reasons import Reason
from ipmviz.analysis.structure.blocks import Block
from ipmviz.classify.identification.dwarfs import likely_dwarf
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table, empty
from ipmviz.workspace.open_run import OpenRun

TITLE = "Building blocks"
LEAST_SHARE = 0.001
NAMES = {
    Block.GRID_HALO: "halo exchange on a grid",
    Block.NEIGHBOURS: "exchange with neighbours, on no grid that can be named",
    Block.MIGRATION: "exchange whose sizes keep changing, as when particles migrate",
    Block.TRANSPOSE: "transposes, and other all-to-all exchanges",
    Block.PANELS: "broadcasts or sums with changing roots, as along rows and columns",
    Block.DOT_PRODUCTS: "dot products or other small sums between exchanges",
    Block.TASK_FARM: "task farm: requests to one rank, and its replies",
    Block.SCATTERED: "scattered messages",
    Block.SMALL_SUMS: "collectives of a few numbers",
    Block.LARGE_SUMS: "sums and gathers of whole arrays",
    Block.ROOT: "one rank hands out or collects",
    Block.BARRIERS: "barriers",
    Block.SHIFTS: "one-way shifts, as in a ring or a pipeline",
}


def blocks_panel(run: OpenRun) -> Panel:
    if isinstance(summary := run.fingerprint(), Reason):
        return empty(Key.BLOCKS, TITLE, summary, wide=True)
    if run.coverage().misdirected:
        return Panel(TITLE, "They cannot be named, because the log has some wrong peers.", wide=True, key=Key.BLOCKS)
    rows = pd.DataFrame({"block": [NAMES[block] for block in Block]})
    rows[["calls", "bytes"]] = summary.blocks.astype(float)
    # A task farm is worth a line however small, since other traffic may be there only to hide it.
    shown = (rows[["calls", "bytes"]].max(axis=1) >= LEAST_SHARE) | (
        (rows.index == Block.TASK_FARM) & (rows["calls"] > 0)
    )
    dwarf = likely_dwarf(summary.blocks)
    caption = units.sentences(
        "The shares are of all ranks' sends and collective calls, and of the bytes that the log gives for those.",
        f"This mix is typical of the dwarf {dwarf}." if dwarf else "This mix does not decide the dwarf.",
        wording.shortfall(run.overview().ranks_with_entries, run.facts.ranks),
    )
    rows = rows[shown].sort_values("calls", ascending=False, kind="stable", ignore_index=True)
    table = Table(rows, {"calls": "share", "bytes": "share"}, {"calls": "share of calls", "bytes": "share of bytes"})
    return Panel(TITLE, table, caption, True, Key.BLOCKS, (run.name,))
