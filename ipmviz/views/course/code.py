"""A run's sites and stretches, its loop, and where its ranks were when the log ended."""

import pandas as pd

from ipmviz import units
from ipmviz.analysis.course import code
from ipmviz.analysis.course.places import Places
from ipmviz.figures.course.code import loop_figure
from ipmviz.views import wording
from ipmviz.views.course.timeline import Span
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.views.run.positions import positions_table
from ipmviz.workspace import courses
from ipmviz.workspace.open_run import OpenRun

MOST_ROWS = 200
_IN_A_SPAN = "The log has the smaller steps only as sums, so their part in a span is an estimate."


def _table_panel(run: OpenRun, key: Key, table: Table, caption: str, count: int, span: Span) -> Panel:
    caption = units.sentences(
        caption,
        f"These are the largest {len(table.rows):,} of {count:,}." if count > len(table.rows) else "",
        _IN_A_SPAN if span else "",
        wording.shortfall(len(run.run.tasks), run.facts.ranks),
    )
    return Panel(str(key), table, caption, True, key, (run.name,), (wording.span(*span),) if span else ())


def sites_panel(run: OpenRun, span: Span = None) -> Panel:
    """A row's `id` is the number of its site."""
    times, places = code.site_times(run.run, run.axis(), span), Places(run.run)
    times = times[(times["calls"] > 0) | (times["seconds"] > 1e-9)]
    rows = times.head(MOST_ROWS).reset_index(names="id")
    rows.insert(1, "site", rows["id"].map(places.named))
    table = Table(rows, dict.fromkeys(["seconds", "waiting", "transfer"], "seconds"), {"seconds": "time"})
    caption = "The calls of all ranks, and their mean time per rank. Click a site to filter the matrix by it."
    return _table_panel(run, Key.SITES, table, caption, len(times), span)


def stretches_panel(run: OpenRun, span: Span = None) -> Panel:
    """A row's `id` has the numbers of the sites at its ends."""
    axis, places = run.axis(), Places(run.run)
    times = code.stretch_times(run.run, axis, span)
    times["caused"] = code.waiting_caused(courses.course(run), axis.slices(span)).reindex(times.index, fill_value=0)
    times = times[(times["passes"] > 0) | (times["seconds"] > 1e-9)]
    shown = times[times[["seconds", "caused"]].max(axis=1).rank(method="first", ascending=False) <= MOST_ROWS]
    names = {
        "id": [f"{before},{after}" for before, after in shown.index],
        "stretch": [places.between(*one) for one in shown.index],
    }
    rows = pd.DataFrame(names).join(shown.reset_index(drop=True).drop(columns=[] if shown["io"].any() else "io"))
    formats = dict.fromkeys(["seconds", "io", "longest", "caused"], "seconds") | {"rank": PLAIN}
    headings = {"seconds": "time", "io": "file I/O", "rank": "on rank", "caused": "waiting caused"}
    caption = (
        "The program's own code between two sites, with its mean time per rank and the longest of any rank. The "
        "waiting that it causes is a mean per rank too. Click a stretch to see its lines."
    )
    return _table_panel(run, Key.STRETCHES, Table(rows, formats, headings), caption, len(times), span)


def loop_panel(run: OpenRun) -> Panel:
    title = "The main loop"
    if not (steps := courses.outline(run).steps):
        return Panel(title, "The run has no loop with MPI calls in it.", wide=True, key=Key.LOOP)
    loop, places = code.loop_graph(run.run, run.axis(), steps.loop), Places(run.run)
    sites = loop.nodes.index
    caption = units.sentences(
        f"It took {steps.count:,} steps in the whole run. An arrow leads from a call to the next, and a blue one leads "
        "back. A bar is the mean time per rank in the call and in the code just before it.",
        f"These are the {len(sites)} largest of its {loop.sites:,} sites, and dotted arrows lead through the others."
        if loop.sites > len(sites)
        else "",
        "Click a site to filter by it.",
    )
    picture = loop_figure(loop, [*map(places.named, sites)], [*map(places.call, sites)])
    return Panel(title, picture, caption, True, Key.LOOP, (run.name,))


def positions_panels(run: OpenRun) -> list[Panel]:
    """There is none for a job that finished."""
    if run.run.positions.empty:
        return []
    caption = "What the ranks were doing when the log ended. The smallest groups come first, as the likeliest cause."
    return [Panel("Where the ranks are", positions_table(run), caption, True, Key.POSITIONS, (run.name,))]
