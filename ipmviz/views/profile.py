"""One run in words and totals: what IPM's own report gives, its pattern and its motifs."""

import math
from datetime import UTC, datetime

import pandas as pd

from ipmviz import units
from ipmviz.analysis import motifs, profile
from ipmviz.analysis.binning import edges
from ipmviz.analysis.matrix import EVERYTHING, REQUESTS, Filter
from ipmviz.analysis.roles import rank_groups
from ipmviz.figures.graphs import motifs_figure
from ipmviz.figures.profile import balance_figure, by_rank_figure, sizes_figure
from ipmviz.views.panels import BY_ROW, Panel, Table
from ipmviz.views.traffic import VOLUMES, why_lacking
from ipmviz.workspace.opened import OpenRun

MOTIFS_A_FAMILY = 3


def pattern_sentence(run: OpenRun) -> str:
    if run.why_no_matrix():
        return ""
    if run.overview().collectives_only:
        return "Collectives only: no messages between ranks."
    pattern = run.pattern()
    text = pattern.text[0].upper() + pattern.text[1:]
    if not run.matrix().known.all():
        text = f"As far as the ranks with data show, {pattern.text}"
    if math.isnan(pattern.share):
        return f"{text}."
    measure = run.overview().measures[0]
    return f"{text}. This explains {units.percent(pattern.share)} of the {measure} between ranks."


def groups_sentence(run: OpenRun) -> str:
    """The largest group that makes other calls than most ranks do."""
    groups = _groups(run).to_dict("records")
    if len(groups) < 2:
        return ""
    size, ranks, also, never = groups[1].values()
    who = f"Rank {ranks} differs" if size == 1 else f"{size:,} ranks ({ranks}) differ"
    how = ", but ".join(filter(None, [also and f"also {also}", never and f"no {never}"]))
    return f"{who}: {how}." + f" There are {len(groups)} groups in all." * (len(groups) > 2)


def _groups(run: OpenRun) -> pd.DataFrame:
    return run.remember("groups", lambda: rank_groups(run.rank_calls()))


def headline(run: OpenRun) -> str:
    seen = run.overview()
    parts = [units.plural(run.facts.ranks, "rank") + (f" on {units.plural(seen.hosts, 'host')}" if seen.hosts else "")]
    if seen.wall > 0:
        parts.append(f"{units.duration(seen.wall)} wall time, {units.percent(seen.mpi / seen.wall)} in MPI")
    return " · ".join([*parts, run.facts.format])


def job_facts(run: OpenRun) -> dict[str, str]:
    facts, seen, pairs = run.facts, run.overview(), run.matrix().table()
    sent = not run.why_no_matrix()
    rows = {
        "command": facts.command,
        "user": facts.user,
        "job": facts.job,
        "machine": facts.machine,
        "started": facts.started and f"{datetime.fromtimestamp(facts.started, UTC):%Y-%m-%d %H:%M:%S} UTC",
        "format": facts.format,
        "ranks": f"{facts.ranks:,}",
        "hosts": seen.hosts and f"{seen.hosts:,}",
        "wall time": seen.wall > 0 and units.duration(seen.wall),
        "MPI time": seen.wall > 0 and f"{units.duration(seen.mpi)} a rank ({units.percent(seen.mpi / seen.wall)})",
        "entries": f"{len(run.run.entries):,}",
        "pairs": sent and f"{len(pairs):,}",
        "messages": sent and units.number(pairs["messages"].sum(skipna=False)),
        "bytes sent": sent and units.size(pairs["bytes"].sum(skipna=False)),
    }
    return {fact: str(value) for fact, value in rows.items() if value}


def job_panels(run: OpenRun) -> list[Panel]:
    facts, regions = pd.DataFrame(job_facts(run).items(), columns=["fact", "value"]), profile.region_table(run.run)
    panels = [Panel("Job", Table(facts), run.facts.caption, wide=len(regions) < 2)]
    if len(regions) > 1:
        formats = {"wall time": "seconds", "MPI time": "seconds"}
        panels.append(Panel("Regions", Table(regions, formats), "Means over ranks; a region includes those inside it."))
    counters = profile.counter_table(run.run)
    body = (
        Table(counters) if len(counters) else "No hardware counters were logged; IPM records them when built with PAPI."
    )
    return [*panels, Panel("Counters", body, "Totals and means over ranks.", wide=True)]


def _why_no_calls(run: OpenRun, only: Filter) -> str:
    if "calls" in run.facts.lacks:
        return f"This format ({run.facts.format}) does not name calls."
    return "No call is in this run, or passes these filters." if run.rank_calls(only).empty else ""


def calls_panels(run: OpenRun, only: Filter = EVERYTHING) -> list[Panel]:
    formats = VOLUMES | dict.fromkeys(["fastest", "slowest"], "seconds")
    formats |= dict.fromkeys(["share of MPI time", "share of wall time"], "share")
    calls = _why_no_calls(run, only) or Table(profile.call_table(run.run, run.rank_calls(only)), formats)
    sizes = why_lacking(run, REQUESTS, only) or run.sizes(only)
    caption = "Totals over all ranks. Bytes of receives are the buffers posted, not what arrived."
    panels = [Panel("Calls", calls, caption, wide=True)]
    if isinstance(sizes, str) or sizes.empty:
        return [
            *panels,
            Panel("Message sizes", sizes if isinstance(sizes, str) else "There are no messages.", wide=True),
        ]
    counts = sizes.pivot_table("calls", "size", "call", aggfunc="sum")
    return [
        *panels,
        Panel(
            "Message sizes",
            sizes_figure(counts, "number", stacked=True),
            "How many sends and collectives there are of each size.",
        ),
        Panel(
            "Calls by size",
            Table(sizes.sort_values("seconds", ascending=False), VOLUMES),
            "Each size stands for those up to its double.",
        ),
    ]


def balance_panels(run: OpenRun, only: Filter = EVERYTHING) -> list[Panel]:
    tasks, ranks, by_rank = run.run.tasks, run.facts.ranks, run.rank_calls(only)
    untimed = f"This log ({run.facts.format}) has no times for these calls."
    timed = _why_no_calls(run, only) or (
        balance_figure(by_rank, tasks, ranks) if by_rank["seconds"].sum() > 0 else untimed
    )
    width = edges(ranks)[1]
    caption = "Each rank's wall time, by call. Ranks that wait longer have less to do."
    panels = [
        Panel("Load balance", timed, caption + f" A bar is the mean of {width} ranks." * int(width > 1), wide=True)
    ]
    if len(spread := profile.spread_over_ranks(run.run)):
        formats = dict.fromkeys(["total", "mean", "least", "most"], BY_ROW)
        panels.append(Panel("Spread over ranks", Table(spread, formats), "Imbalance is the most over the mean."))
    if tasks["memory"].sum() > 0:
        memory = by_rank_figure(tasks.set_index("rank")[["memory"]], ranks, "bytes", "memory", "max")
        caption = "Each rank's high-water mark." + f" A bar is the highest of {width} ranks." * int(width > 1)
        panels.append(Panel("Memory", memory, caption))
    return panels


def groups_panel(run: OpenRun) -> Panel:
    groups = _groups(run)
    body = _why_no_calls(run, EVERYTHING) or (Table(groups) if len(groups) else "All logged ranks make the same calls.")
    return Panel(
        "Groups of ranks", body, "Ranks that make different calls, compared with the largest group.", wide=True
    )


def motifs_panel(run: OpenRun, title: str = "Motifs", each: int = MOTIFS_A_FAMILY, columns: int = 6) -> Panel:
    if terse := run.why_no_matrix():
        return Panel(title, terse, wide=columns > 5)
    found = run.motifs()
    strongest = motifs.strongest(found, each)
    caption = (
        f"Subgraphs of 3 and 4 ranks that occur more often than in {motifs.REWIRINGS} rewirings that keep each rank's "
        "degrees: their count against the rewirings' mean. An arrow points from the calling rank to its peer or root."
    )
    if run.facts.ranks > motifs.MOST_NODES:
        caption += f" Counted among {motifs.MOST_NODES} neighbouring ranks."
    if found.empty:
        return Panel(title, "No three ranks are connected, so there are no subgraphs to count.", wide=columns > 5)
    if strongest.empty:
        reason = "No subgraph is over-represented. A complete graph or a star, for one, is the same after any rewiring."
        return Panel(title, reason, wide=columns > 5)
    return Panel(title, motifs_figure(strongest, columns), caption, wide=columns > 5)
