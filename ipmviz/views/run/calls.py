"""A run's calls, by name and by size."""

import pandas as pd

from ipmviz import units
from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.profile.calls import RankCalls, call_table, within_wall_time
from ipmviz.analysis.reasons import Reason, Why, terse, unrecorded
from ipmviz.figures.profile import sizes_figure
from ipmviz.model.calls import EQUAL_BLOCKS, OWN_BLOCK, plain_form
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table, about, empty
from ipmviz.views.run.traffic import VOLUMES
from ipmviz.workspace.open_run import OpenRun


def calls_of(run: OpenRun, filter: Filter) -> RankCalls | Reason:
    """Some calls, or why there are none."""
    if reason := unrecorded(run.facts, Capability.CALLS, *filter.needs):
        return reason
    by_rank = run.rank_calls(filter)
    if len(by_rank.table):
        return by_rank
    if run.rank_calls().table.empty:
        return Reason(Why.NO_CALLS)
    return Reason(Why.FILTERED_OUT if by_rank.covered.any() else Why.TOTALS_ONLY)


def sizes_of(run: OpenRun, filter: Filter) -> pd.DataFrame | Reason:
    if reason := unrecorded(run.facts, Capability.SIZES, Capability.BYTES) or terse(run.warnings):
        return reason
    sizes = run.sizes(filter)
    return sizes if len(sizes) else Reason(Why.NO_MESSAGES if filter == EVERYTHING else Why.FILTERED_OUT)


def unknown_volumes(table: pd.DataFrame) -> str:
    """Why some collectives or receives of a table with `call` and `bytes` have no bytes."""
    calls = {plain_form(call) for call in table["call"][table["bytes"].isna()]}
    causes = {
        EQUAL_BLOCKS: "the log has the size of one block but not that of the communicator",
        OWN_BLOCK: "IPM 2 logs only the rank's own block",
        ("MPI_Recv",): "IPM 2 logs no size under MPI_STATUS_IGNORE",
    }
    return units.sentences(
        *(
            f"The bytes of {units.listing(sorted(calls.intersection(names)))} are unknown, because {cause}."
            for names, cause in causes.items()
            if calls.intersection(names)
        )
    )


def calls_panels(run: OpenRun, filter: Filter = EVERYTHING) -> list[Panel]:
    return about([_calls_panel(run, filter), *_sizes_panels(run, filter)], run.name, filter=filter)


def _calls_panel(run: OpenRun, filter: Filter) -> Panel:
    by_rank = calls_of(run, filter)
    if isinstance(by_rank, Reason):
        return empty(Key.CALLS, "Calls", by_rank)
    formats = VOLUMES | dict.fromkeys(["fastest", "slowest"], "seconds")
    formats |= dict.fromkeys(["share of MPI time", "share of wall time"], "share")
    table = call_table(run.run, by_rank, run.rank_calls())
    caption = [f"Totals over {units.ranks_of(by_rank.covered.sum(), run.facts.ranks)}."]
    if filter != EVERYTHING:
        caption.append("The shares are of those ranks' whole time, whatever the filters.")
    if table[["seconds", "fastest"]].isna().any(axis=None):
        caption.append("A dash is a figure that the log does not give for all of them.")
    if Capability.RECEIVED_SIZES not in run.facts.records:
        caption.append("Bytes of receives are the buffers posted, not what arrived.")
    if Capability.BYTES in run.facts.records:
        caption.append(unknown_volumes(table))
    if filter.by_size:
        caption.append("Calls whose size the log does not give pass no size filter.")
    if len(within_wall_time(table)) < len(table):
        caption.append("MPI_Init and MPI_Finalize have no share, because they lie outside the wall time.")
    covered = wording.coverage(by_rank.covered.sum(), run.facts.ranks)
    headings = {"fastest": "fastest call", "slowest": "slowest call"}
    return Panel(
        "Calls",
        Table(table, formats, headings),
        units.sentences(*caption, run.facts.caption),
        True,
        Key.CALLS,
        settings=covered,
    )


def _sizes_panels(run: OpenRun, filter: Filter) -> list[Panel]:
    sizes = sizes_of(run, filter)
    if isinstance(sizes, Reason):
        return [empty(Key.SIZES, "Message sizes", sizes)]
    notes = [wording.shortfall(run.overview().ranks_with_entries, run.facts.ranks)]
    if sizes["call"].isin(EQUAL_BLOCKS).any():
        notes.append("The size of an all-to-all is that of one block.")
    collectives = run.rank_calls(filter).table
    notes.append(unknown_volumes(collectives[collectives["call"] != "MPI_Recv"]))
    counts = sizes.pivot_table("calls", "size", "call", aggfunc="sum")
    return [
        Panel(
            "Message sizes",
            sizes_figure(counts, "number", stacked=True),
            units.sentences("How many sends and collectives there are of each size.", *notes),
            key=Key.SIZES,
        ),
        Panel(
            "Calls by size",
            Table(sizes.sort_values("seconds", ascending=False), VOLUMES, {"size": "size from"}),
            units.sentences("A row holds the calls from its size up to twice that size.", *notes),
            key=Key.CALLS_BY_SIZE,
            settings=wording.coverage(run.overview().ranks_with_entries, run.facts.ranks),
        ),
    ]
