"""Why there is no result. `views/wording.py` puts each reason into words."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from ipmviz.model.run import Capability, Facts, LogWarning, WarningKind


class Why(Enum):
    TERSE = auto()
    NO_MPI = auto()
    NOT_RECORDED = auto()
    NO_UNIT = auto()
    UNREADABLE = auto()
    NOTHING_TO_JUDGE = auto()
    FEW_CALLS = auto()
    NO_MESSAGES = auto()
    NO_MESSAGES_RECORDED = auto()  # by a format that would not show them if they were persistent
    COLLECTIVES_ONLY = auto()
    PERSISTENT_ONLY = auto()
    NO_REQUESTS = auto()
    FILTERED_OUT = auto()
    NO_CALLS = auto()
    NO_COLLECTIVES = auto()
    NO_HOSTS = auto()
    NO_RANKS_PER_NODE = auto()
    NO_BYTES_TO_PLACE = auto()
    RANKS_MISSING = auto()
    WRONG_PEERS = auto()
    OUTWEIGHED = auto()  # by traffic that the matrix leaves out
    NO_SHARED_RANKS = auto()
    TOTALS_ONLY = auto()
    NO_TIMES = auto()
    TIMES_MISSING = auto()
    TIMES_OVERLAP = auto()
    HELPER_THREAD = auto()
    LITTLE_MPI = auto()
    FLUSHED = auto()


@dataclass(frozen=True)
class Reason:
    """`format` and `missing` go with NOT_RECORDED, and `problem`, the sentence of an error, with UNREADABLE."""

    why: Why
    format: str = ""
    missing: tuple[Capability, ...] = ()
    problem: str = ""


def unrecorded(facts: Facts, *needs: Capability) -> Reason | None:
    missing = tuple(need for need in Capability if need in needs and need not in facts.records)
    if Capability.VALUES in facts.records and missing in ((Capability.BYTES,), (Capability.MESSAGES,)):
        return Reason(Why.NO_UNIT)
    return Reason(Why.NOT_RECORDED, facts.format, missing) if missing else None


def terse(warnings: Iterable[LogWarning]) -> Reason | None:
    return Reason(Why.TERSE) if any(warning.kind is WarningKind.TERSE for warning in warnings) else None
