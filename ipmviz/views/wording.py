"""Reasons, filters and coverage in words."""

import math

from ipmviz import units
from ipmviz.analysis.filters import Filter
from ipmviz.analysis.reasons import Reason, Why
from ipmviz.analysis.traffic.coverage import Coverage
from ipmviz.model.calls import UNNAMED_COLLECTIVE
from ipmviz.model.run import Capability, WarningKind

_REASONS = {
    Why.TERSE: "The log is terse: it has totals, but no peers or sizes; rerun the job with IPM_LOG=full.",
    Why.NO_MPI: "The log holds no MPI calls; the usual cause is a Fortran program run without libipmf preloaded, or "
    "one that uses mpi_f08.",
    Why.NOT_RECORDED: "This format ({format}) does not record {missing}; `ipmviz record` does.",
    Why.NO_UNIT: "The file does not say what its numbers count; set the unit with --unit, or on the run's page.",
    Why.UNREADABLE: "{problem}",
    Why.NOTHING_TO_JUDGE: "The log has no sends, receives or collectives that carry data, so there is nothing to judge "
    "it by.",
    Why.FEW_CALLS: "The log has only a handful of sends and collectives, which are too few to judge it by; record a "
    "longer run.",
    Why.NO_MESSAGES: "The ranks with data sent no messages.",
    Why.NO_MESSAGES_RECORDED: "The log records no messages, but this format ({format}) can miss some, such as those of "
    "persistent requests.",
    Why.COLLECTIVES_ONLY: "This run uses collectives only, so its matrix is empty; see its collectives.",
    Why.PERSISTENT_ONLY: "All messages went through persistent requests; that measure shows the partners on the "
    "run's own page.",
    Why.NO_REQUESTS: "This run set up no persistent requests.",
    Why.FILTERED_OUT: "Nothing that the log has for this view passes the filters.",
    Why.NO_CALLS: "The log has no calls.",
    Why.NO_COLLECTIVES: "The log has no collective calls.",
    Why.NO_HOSTS: "This log ({format}) names no hosts.",
    Why.NO_RANKS_PER_NODE: "The log does not name every rank's host; give the number of ranks per node.",
    Why.NO_BYTES_TO_PLACE: "The log has no bytes in messages between ranks, so there is nothing to order the ranks by.",
    Why.RANKS_MISSING: "The log lacks the messages of some ranks, and an order made without them could be worse than "
    "the present one; record all ranks.",
    Why.WRONG_PEERS: "The log has some wrong peers, so no order can rest on it; record the job with `ipmviz record`.",
    Why.OUTWEIGHED: "No order is advised, because the traffic that the matrix leaves out could outweigh the gain.",
    Why.NO_SHARED_RANKS: "No corresponding ranks have MPI entries in both runs.",
    Why.TOTALS_ONLY: "The log has only totals per call, which cannot be filtered in this way; rerun the job with "
    "IPM_LOG=full.",
    Why.NO_TIMES: "The log lacks the ranks' wall and MPI times; `ipmviz record` and IPM give them.",
    Why.TIMES_MISSING: "The log lacks some ranks, and the busiest may be among them; use the whole log.",
    Why.TIMES_OVERLAP: "Some rank has more MPI time than wall time, as when several threads call MPI at once, so its "
    "useful time is unknown.",
    Why.HELPER_THREAD: "The ranks ran threads, and one of those was in MPI for most of the run. This log cannot tell "
    "a helper thread that waits from the rank waiting.",
    Why.FLUSHED: "The tracer stopped the ranks to write its buffers, and the others waited for that; trace again with "
    "larger buffers.",
    Why.LITTLE_MPI: "The job has next to no MPI traffic. If its ranks wait for each other by other means, the log does "
    "not show it.",
}
_CAPABILITIES = {
    Capability.CALLS: "the names of calls",
    Capability.SIZES: "the sizes of single messages",
    Capability.MESSAGES: "the number of messages",
    Capability.SECONDS: "times",
    Capability.VALUES: "plain values",
    Capability.SITES: "call sites or a time axis",
}
SPAN_ESTIMATE = (
    "For a span this is an estimate: each site counts by its share of calls there, with the peers and sizes that it "
    "has in the whole run. If its peers are seen to change, it has only those of the span's single calls, if any."
)
_LEFT_OUT = {
    WarningKind.PERSISTENT: "persistent requests",
    WarningKind.UNKNOWN_CALL: "calls that ipmviz does not know",
    WarningKind.PARTIAL: "the messages that the log lacks",
    WarningKind.TABLE_FULL: "the messages that did not fit IPM's table",
}


def sentence(reason: Reason) -> str:
    missing = " or ".join(_CAPABILITIES.get(capability, capability) for capability in reason.missing)
    return _REASONS[reason.why].format(format=reason.format, missing=missing, problem=reason.problem)


def shortfall(count: int, ranks: int) -> str:
    """A sentence for a figure that lacks some ranks, and nothing for one that has all."""
    return "" if count == ranks else f"The log has this for {units.ranks_of(count, ranks)}."


def left_out(covered: Coverage, whose: str = "The matrix") -> str:
    """What share of the traffic a matrix holds, unless that is nearly all."""
    if covered.misdirected:
        return f"{whose} has an unknown share of the traffic between the wrong ranks."
    if covered.whole:
        return ""
    return f"{whose} holds {units.share_range(*covered.shares)} of the traffic; it leaves out {omitted(covered)}."


def omitted(covered: Coverage) -> str:
    calls = ["the messages inside collectives" if call == UNNAMED_COLLECTIVE else call for call in covered.calls]
    return units.listing([*(_LEFT_OUT[kind] for kind in covered.warnings if kind in _LEFT_OUT), *calls], 3)


def filter_parts(filter: Filter) -> list[str]:
    parts = [
        f"{noun}: {', '.join(names)}" for noun, names in (("calls", filter.calls), ("regions", filter.regions)) if names
    ]
    if filter.smallest:
        parts.append(f"sizes from {units.size(filter.smallest)}")
    if filter.largest < math.inf:
        parts.append(f"sizes up to {units.size(filter.largest)}")
    if filter.site_name:
        parts.append(filter.site_name)
    if filter.span:
        parts.append(span(*filter.span))
    return parts


def span(start: float, end: float) -> str:
    return f"from {units.duration(start)} to {units.duration(end)}"


def coverage(count: int, ranks: int) -> tuple[str, ...]:
    """As one of a panel's settings, so that a download names it."""
    return () if count == ranks else (units.ranks_of(count, ranks),)
