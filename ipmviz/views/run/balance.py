"""How time, memory and calls differ between ranks."""

from ipmviz import units
from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.profile import resources
from ipmviz.analysis.profile.calls import within_wall_time
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.binning import edges
from ipmviz.figures.profile import balance_figure, by_rank_figure, single_bar_figure
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import BY_ROW, Panel, Table, about, empty
from ipmviz.views.run import times
from ipmviz.views.run.calls import calls_of
from ipmviz.workspace.open_run import OpenRun


def balance_panels(run: OpenRun, filter: Filter = EVERYTHING) -> list[Panel]:
    return [
        *about([load_panel(run, filter)], run.name, filter=filter),
        *times.time_panels(run),
        *about(_spread_panels(run, filter), run.name, filter=Filter(regions=filter.regions)),
        *about([*_memory_panels(run), _groups_panel(run)], run.name),
    ]


def load_panel(run: OpenRun, filter: Filter) -> Panel:
    by_rank, ranks = calls_of(run, filter), run.facts.ranks
    if isinstance(by_rank, Reason):
        return empty(Key.BALANCE, "Load balance", by_rank)
    if by_rank.table["seconds"].isna().any():
        return empty(Key.BALANCE, "Load balance", Reason(Why.NOT_RECORDED, run.facts.format, (Capability.SECONDS,)))
    wall = resources.rank_times(run.narrowed(filter), filter)["wall"]
    where = " in the chosen regions" if filter.regions else " in the span" if filter.span else ""
    caption = units.sentences(
        f"Each rank's wall time{where}, by call. Ranks that wait longer have less to do.",
        f"A bar is the mean of {width} ranks." if (width := edges(ranks)[1]) > 1 else "",
        wording.shortfall(by_rank.covered.sum(), ranks),
    )
    figure = balance_figure(within_wall_time(by_rank.table), wall[by_rank.covered[wall.index]], ranks)
    return Panel("Load balance", figure, caption, wide=True, key=Key.BALANCE)


def _spread_panels(run: OpenRun, filter: Filter) -> list[Panel]:
    spread = resources.spread_over_ranks(run.run, filter)
    if spread.empty:
        return []
    of_writer = spread["writing rank"].notna().any()
    caption = units.sentences(
        f"Of {'the chosen regions' if filter.regions else 'the whole run'}, with all calls.",
        "Imbalance is the most divided by the mean.",
        wording.shortfall(run.overview().ranks_in_log, run.facts.ranks),
        "IPM 2 gives some figures only for the rank that wrote the log." if of_writer else "",
    )
    formats = dict.fromkeys(["total", "mean", "least", "most", "writing rank"], BY_ROW)
    table = Table(spread if of_writer else spread.drop(columns="writing rank"), formats)
    covered = wording.coverage(run.overview().ranks_in_log, run.facts.ranks)
    return [Panel("Spread over ranks", table, caption, key=Key.SPREAD, settings=covered)]


def _memory_panels(run: OpenRun) -> list[Panel]:
    memory, ranks = run.run.tasks.set_index("rank")[["memory"]].dropna(), run.facts.ranks
    if not memory["memory"].sum() > 0:
        return []
    if Capability.RANK_MEMORY not in run.facts.records:
        figure = single_bar_figure(f"rank {memory.index[0]}, the writing rank", memory["memory"].iloc[0], "bytes")
        caption = "The peak memory of the rank that wrote the log. IPM 2 does not give that of the other ranks."
        return [Panel("Memory", figure, caption, key=Key.MEMORY)]
    caption = units.sentences(
        "Each rank's peak memory in the whole run.",
        f"A bar is the highest of {width} ranks." if (width := edges(ranks)[1]) > 1 else "",
        wording.shortfall(len(memory), ranks),
    )
    return [Panel("Memory", by_rank_figure(memory, ranks, "bytes", "memory", "max"), caption, key=Key.MEMORY)]


def _groups_panel(run: OpenRun) -> Panel:
    title, by_rank = "Groups of ranks", calls_of(run, EVERYTHING)
    if isinstance(by_rank, Reason):
        return empty(Key.GROUPS, title, by_rank)
    shortfall = wording.shortfall(by_rank.covered.sum(), run.facts.ranks)
    if (groups := run.groups()).empty:
        return Panel(title, units.sentences("The ranks make the same calls.", shortfall), wide=True, key=Key.GROUPS)
    caption = units.sentences(
        "Ranks that make different calls in the whole run, compared with the largest group.", shortfall
    )
    return Panel(title, Table(groups, headings={"size": "number of ranks"}), caption, wide=True, key=Key.GROUPS)
