"""One run's matrix, its heaviest pairs, and the calls behind a cell."""

from dataclasses import dataclass

from ipmviz import units
from ipmviz.analysis.course.narrowing import sends
from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.reasons import Reason, Why, terse, unrecorded
from ipmviz.analysis.traffic.binning import WHOLE, Window, bin_matrix
from ipmviz.analysis.traffic.matrix import (
    INSIDE_COLLECTIVES,
    MEAN_SIZE,
    MEASURES,
    REQUESTS,
    VALUES,
    Matrix,
    between,
    heaviest,
    receiving_seconds,
    span_name,
)
from ipmviz.figures.heatmap import Look, matrix_figure, outlined
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table, about, empty
from ipmviz.workspace.open_run import OpenRun

MOST_PAIRS = 200
MOST_CALLS = 1000
VOLUMES = {"bytes": "bytes", "seconds": "seconds", "size": "bytes", MEAN_SIZE: "bytes"}
SENDER_ONLY = "Seconds are the sender's; the time for which the receiver waited is not in them."
SENDER_HEADINGS = {"seconds": "sender's time"}
MEANINGS = {
    "bytes": "Bytes sent",
    "messages": "Messages sent",
    "seconds": "The sender's seconds in send calls",
    VALUES: "The file's values",
    MEAN_SIZE: "Mean bytes per message",
    REQUESTS: "Persistent send requests set up",
    INSIDE_COLLECTIVES: "Bytes sent inside collectives",
}


@dataclass(frozen=True)
class MatrixView:
    """An empty `measure` is the one that shows the run best."""

    measure: str = ""
    filter: Filter = EVERYTHING
    window: Window = WHOLE
    look: Look = Look()  # noqa: RUF009 (frozen)

    def measure_of(self, run: OpenRun) -> str:
        return self.measure or run.overview().measures[0]


def matrix_of(run: OpenRun, measure: str, filter: Filter) -> Matrix | Reason:
    """A matrix with something in it, or why there is none."""
    if reason := unrecorded(run.facts, *MEASURES[measure].needs, *filter.needs) or terse(run.warnings):
        return reason
    if len((matrix := run.matrix(filter, measure)).pairs):
        return matrix
    if len(run.matrix(EVERYTHING, measure).pairs) or filter.calls:
        return Reason(Why.FILTERED_OUT)
    if run.overview().collectives_only:
        return Reason(Why.COLLECTIVES_ONLY)
    if measure == REQUESTS:
        return Reason(Why.NO_REQUESTS)
    if REQUESTS in run.overview().measures:
        return Reason(Why.PERSISTENT_ONLY)
    sees_all = run.facts.records & {Capability.CALLS, Capability.PERSISTENT_VOLUME}
    return Reason(Why.NO_MESSAGES if sees_all else Why.NO_MESSAGES_RECORDED, run.facts.format)


def format_note(run: OpenRun, measure: str) -> str:
    """What the format has to say about this measure."""
    applies = MEASURES[measure].unit == "bytes" or Capability.CALLS not in run.facts.records
    return run.facts.caption if applies else ""


def matrix_panel(run: OpenRun, view: MatrixView, cell: tuple[range, range] | None = None) -> Panel:
    measure = view.measure_of(run)
    matrix = matrix_of(run, measure, view.filter)
    site = view.filter.site
    if isinstance(matrix, Reason) and site is not None and run.matrix(Filter(site=site)).pairs.empty:
        text = f"The log has no messages between pairs of ranks for {view.filter.site_name}."
        return Panel("Matrix", text, key=Key.MATRIX)
    if isinstance(matrix, Reason):
        return empty(Key.MATRIX, "Matrix", matrix, wide=False)
    grid = bin_matrix(matrix, measure, view.window)
    height, width = grid.rows[1] - grid.rows[0], grid.columns[1] - grid.columns[0]
    caption = [
        f"{MEANINGS[measure]} from each row's rank to each column's, with totals along the edges. White is none."
    ]
    if site is not None:
        how = "begin" if sends(run.run, site) else "end"
        caption.append(f"These are the messages that {how} in {view.filter.site_name}.")
    if not matrix.known.all():
        caption.append(f"{wording.shortfall(matrix.known.sum(), matrix.ranks)} Grey rows have no data.")
    if grid.unmeasured.any():
        caption.append("Grey cells have messages with no time of their own; filter by call to see the others.")
    if measure == "seconds":
        caption.append(SENDER_ONLY)
    if measure not in (INSIDE_COLLECTIVES, REQUESTS):
        caption.append(wording.left_out(run.coverage(view.filter)))
    if height * width > 1:
        caption.append(f"A cell holds {height} × {width} ranks.")
    picture = matrix_figure(grid, MEASURES[measure].unit, view.window, view.look)
    panel = Panel(
        "Matrix",
        outlined(picture, *cell) if cell else picture,
        units.sentences(*caption, format_note(run, measure)),
        key=Key.MATRIX,
        settings=(MEANINGS[measure].lower(),),
    )
    return about([panel], run.name, filter=view.filter)[0]


def pairs_panel(run: OpenRun, view: MatrixView) -> Panel:
    measure = view.measure_of(run)
    matrix = matrix_of(run, measure, view.filter)
    if isinstance(matrix, Reason):
        return empty(Key.PAIRS, "Heaviest pairs", matrix, wide=False)
    pairs = heaviest(matrix, measure, MOST_PAIRS).dropna(axis="columns", how="all")
    if measure == REQUESTS:
        pairs = pairs[["sender", "receiver", "messages"]].rename(columns={"messages": "requests"})
    caption = units.sentences(
        f"The top {len(pairs):,} of {units.plural(len(matrix.pairs), 'pair')} by {measure}.",
        SENDER_ONLY if "seconds" in pairs else "",
        wording.shortfall(matrix.known.sum(), matrix.ranks),
    )
    table = Table(pairs, VOLUMES | {"sender": PLAIN, "receiver": PLAIN}, SENDER_HEADINGS)
    settings = f"by {measure}", *wording.coverage(matrix.known.sum(), matrix.ranks)
    panel = Panel("Heaviest pairs", table, caption, key=Key.PAIRS, settings=settings)
    return about([panel], run.name, filter=view.filter)[0]


def cell_panel(run: OpenRun, senders: range, receivers: range, filter: Filter) -> Panel:
    title = f"Calls between {span_name(senders)} and {span_name(receivers)}"
    if reason := unrecorded(run.facts, Capability.CALLS):
        return Panel(title, wording.sentence(reason))
    silent = [rank for rank in sorted({*senders, *receivers}) if not run.matrix().known[rank]]
    missing = f"The log does not say what was sent by {units.rank_ranges(silent)}." if silent else ""
    calls = between(run.narrowed(filter), senders, receivers, filter)
    if calls.empty:
        return Panel(title, units.sentences("The log has no such call that passes the filters.", missing))
    caption = "Sends in both directions, with one row per call and size."
    if len(calls) > MOST_CALLS:
        caption = f"The largest {MOST_CALLS:,} of {len(calls):,} calls and sizes."
        calls = calls.nlargest(MOST_CALLS, "bytes")
    # There is room for only one of the two, and the bytes are the size times the count.
    calls = calls.drop(columns="region" if len(run.overview().regions) < 2 else "bytes")
    calls = calls.assign(call=calls["call"].astype("str"))
    waits = [_receiving(run, *ends, filter) for ends in dict.fromkeys([(senders, receivers), (receivers, senders)])]
    timed = SENDER_ONLY if calls["seconds"].notna().any() else ""
    panel = Panel(title, Table(calls, VOLUMES, SENDER_HEADINGS), units.sentences(caption, timed, *waits, missing))
    return about([panel], run.name, filter=filter)[0]


def _receiving(run: OpenRun, senders: range, receivers: range, filter: Filter) -> str:
    if not (seconds := receiving_seconds(run.narrowed(filter), senders, receivers, filter)):
        return ""
    who = f"Rank{'s' if len(receivers) > 1 else ''} {span_name(receivers)}"
    return f"{who} spent {units.duration(seconds)} in receives from {span_name(senders)}."
