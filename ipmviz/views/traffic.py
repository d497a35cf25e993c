"""One run's matrix, its heaviest pairs, and the calls behind a cell."""

import math
from dataclasses import dataclass

from ipmviz import units
from ipmviz.analysis.binning import WHOLE, Window, bin_matrix
from ipmviz.analysis.hosts import NAME_LENGTH, host_traffic
from ipmviz.analysis.matrix import EVERYTHING, MEASURES, REQUESTS, Filter, between, heaviest, span_name
from ipmviz.figures.collectives import collectives_figure
from ipmviz.figures.heatmap import Look, matrix_figure, outlined
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace.opened import OpenRun

MOST_PAIRS = 200
MOST_CALLS = 1000
VOLUMES = {"bytes": "bytes", "seconds": "seconds", "size": "bytes", "mean size": "bytes"}
MEANINGS = {
    "bytes": "Bytes sent",
    "messages": "Messages sent",
    "seconds": "Time in send calls",
    "mean size": "Mean message size",
    REQUESTS: "Persistent send requests set up",
}


@dataclass(frozen=True)
class MatrixView:
    """An empty `measure` is the one that shows the run best."""

    measure: str = ""
    only: Filter = EVERYTHING
    window: Window = WHOLE
    look: Look = Look()  # noqa: RUF009 (frozen)

    def measure_of(self, run: OpenRun) -> str:
        return self.measure or run.overview().measures[0]


def why_lacking(run: OpenRun, measure: str, only: Filter) -> str:
    """Why this run cannot answer this view at all; empty if it can."""
    lacks, sized = set(run.facts.lacks), (only.smallest, only.largest) != (0, math.inf)
    needs = MEASURES[measure][1] | ({"calls"} if only.calls else set()) | ({"sizes"} if sized else set())
    if missing := sorted(needs & lacks):
        return f"{run.name} ({run.facts.format}) does not record {units.listing(missing)}, which this view needs."
    return run.why_no_matrix()


def why_empty(run: OpenRun, measure: str, only: Filter) -> str:
    if lacking := why_lacking(run, measure, only):
        return lacking
    if len(run.matrix(only, measure).pairs):
        return ""
    if len(run.matrix(EVERYTHING, measure).pairs):
        return "No message passes these filters."
    if run.overview().collectives_only:
        return "This run uses collectives only, so its matrix is empty; see its collectives."
    if REQUESTS in run.overview().measures:
        return "All messages went through persistent requests; choose that measure to see the partners."
    return "This run set up no persistent requests." if measure == REQUESTS else "This run sent no messages."


def matrix_panel(run: OpenRun, view: MatrixView, cell: tuple[range, range] | None = None) -> Panel:
    measure = view.measure_of(run)
    if empty := why_empty(run, measure, view.only):
        return Panel("Matrix", empty)
    grid = bin_matrix(run.matrix(view.only, measure), measure, view.window)
    height, width = grid.rows[1] - grid.rows[0], grid.columns[1] - grid.columns[0]
    caption = [
        f"{MEANINGS[measure]} from each row to each column, with totals along the edges. White is none"
        + ("; grey rows have no data." if grid.unknown.any() else "."),
        f"A cell holds {height} × {width} ranks." * bool(height * width > 1),
        run.facts.caption * (MEASURES[measure][0] == "bytes" or "calls" in run.facts.lacks),
    ]
    picture = matrix_figure(grid, MEASURES[measure][0], view.window, view.look)
    return Panel("Matrix", outlined(picture, *cell) if cell else picture, " ".join(filter(None, caption)))


def pairs_panel(run: OpenRun, view: MatrixView) -> Panel:
    measure = view.measure_of(run)
    if empty := why_empty(run, measure, view.only):
        return Panel("Heaviest pairs", empty)
    matrix = run.matrix(view.only, measure)
    pairs = heaviest(matrix, measure, MOST_PAIRS).dropna(axis="columns", how="all")
    if measure == REQUESTS:
        pairs = pairs[["sender", "receiver", "messages"]].rename(columns={"messages": "requests"})
    caption = f"The top {len(pairs):,} of {units.plural(len(matrix.pairs), 'pair')} by {measure}."
    return Panel("Heaviest pairs", Table(pairs, VOLUMES | {"sender": PLAIN, "receiver": PLAIN}), caption)


def cell_panel(run: OpenRun, senders: range, receivers: range, only: Filter) -> Panel:
    title = f"Calls between {span_name(senders)} and {span_name(receivers)}"
    if "calls" in run.facts.lacks:
        return Panel(title, f"This format ({run.facts.format}) has each pair's totals, but not its calls.")
    calls = between(run.run, senders, receivers, only)
    if calls.empty:
        return Panel(title, "These ranks sent each other nothing that passes the filters.")
    caption = "Sends in both directions, a row a call and size."
    if len(calls) > MOST_CALLS:
        calls, caption = (
            calls.nlargest(MOST_CALLS, "bytes"),
            f"The largest {MOST_CALLS:,} of {len(calls):,} calls and sizes.",
        )
    if len(run.overview().regions) < 2:
        calls = calls.drop(columns="region")
    return Panel(title, Table(calls, VOLUMES), caption)


def collectives_panels(run: OpenRun, view: MatrixView) -> list[Panel]:
    measure = {"messages": "calls", "seconds": "seconds"}.get(view.measure, "bytes")
    if lacking := why_lacking(run, REQUESTS, view.only) or why_lacking(run, view.measure or "bytes", view.only):
        return [Panel("Collectives", lacking, wide=True)]
    found = run.collectives(view.only)
    if not found.calls:
        return [Panel("Collectives", "No collective call is in this run, or passes these filters.", wide=True)]
    caption = (
        f"Each rank's {measure} in each collective; a diamond marks a root, and white a rank that takes no part. "
        "Bytes are the rank's own buffer, not what crossed the network."
    ) + " Grey ranks have no data." * bool(found.unknown.any())
    return [
        Panel("Collectives", collectives_figure(found, measure, view.look), caption, wide=True),
        Panel("Collectives and their roots", Table(found.table, VOLUMES), "Totals over all ranks.", wide=True),
    ]


def hosts_panels(run: OpenRun, view: MatrixView) -> list[Panel]:
    measure = view.measure_of(run)
    empty = why_empty(run, measure, view.only)
    hosts = None if empty else host_traffic(run.run, run.matrix(view.only, measure))
    if hosts is None:
        return [Panel("Matrix by host", empty or f"This log ({run.facts.format}) names no hosts.", wide=True)]
    if len(hosts.table) == 1:
        alone = f"All ranks in the log ran on {hosts.table['host'][0]}, so no traffic leaves a node."
        cut = f" But IPM cuts names to {NAME_LENGTH} characters, which can merge nodes." * hosts.names_cut
        return [Panel("Matrix by host", alone + cut, wide=True)]
    caption = f"{MEANINGS[measure]} between hosts; the diagonal stays on a node."
    if not math.isnan(hosts.leaving):
        caption = f"{units.percent(hosts.leaving)} of the bytes leave their node. {caption}"
    if hosts.names_cut:
        caption += f" IPM cuts names to {NAME_LENGTH} characters, which can merge nodes."
    grid = bin_matrix(hosts.matrix, measure)
    picture = matrix_figure(grid, MEASURES[measure][0], WHOLE, view.look, hosts.table["host"].tolist())
    formats = {"bytes sent": "bytes", "bytes leaving": "bytes", "share leaving": "share"}
    return [
        Panel("Matrix by host", picture.update_layout(height=480), caption),
        Panel(
            "Hosts",
            Table(hosts.table.head(5000), formats),
            "What each node's ranks send, and how much goes to other nodes.",
        ),
    ]
