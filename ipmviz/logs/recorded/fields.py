"""What both formats of a recorded log have in common: their limits, their `key=value` lines and their warnings."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from urllib.parse import unquote

import pandas as pd

from ipmviz.errors import InputError
from ipmviz.model.calls import is_unknown, spread
from ipmviz.model.run import Capability, LogWarning, WarningKind
from ipmviz.units import listing, plural

DAMAGED = "The log is damaged; copy it again from where the job wrote it."
NO_WHOLE_RANK = "The log ends before its first whole rank; copy it again from where the job wrote it."
MOST_REGIONS, DEEPEST, LABEL_BYTES = 1024, 32, 127  # the recorder's limits
OUTSIDE_THE_JOB = -2
SECOND = 1e9
FORMAT = "ipmviz record"
RECORDS = frozenset(
    {
        Capability.CALLS,
        Capability.SIZES,
        Capability.MESSAGES,
        Capability.BYTES,
        Capability.SECONDS,
        Capability.EXACT_SIZES,
        Capability.RECEIVED_SIZES,
        Capability.VECTOR_SIZES,
        Capability.PERSISTENT_VOLUME,
        Capability.RANK_MEMORY,
        Capability.WHOLE_HOST_NAMES,
    }
)


def text_of(word: str) -> str:
    return "" if word == "-" else unquote(word)


def fields_of(line: bytes, word: str, decode: Callable[[str], str] = unquote) -> dict[str, str]:
    first, *pairs = line.decode(errors="replace").split(" ")
    if first != word or not all("=" in pair for pair in pairs):
        raise InputError(DAMAGED)
    return {key: decode(value) for key, _, value in (pair.partition("=") for pair in pairs)}


def whole_number(fields: dict[str, str], key: str) -> int:
    if not re.fullmatch("[0-9]{1,19}", fields.get(key, "")) or int(fields[key]) >= 2**62:
        raise InputError(DAMAGED)
    return int(fields[key])


def optional_number(fields: dict[str, str], key: str) -> float:
    return whole_number(fields, key) if key in fields else math.nan


@dataclass(frozen=True)
class Gaps:
    """What a log lacks. Except for `strays`, which are messages, the numbers count ranks."""

    ranks: int
    present: int
    cut: bool
    trailing: bool
    out_of_memory: int
    strays: int
    merged: int
    dropped: int
    unrecorded: int = 0

    def warnings(self) -> Iterator[LogWarning]:
        if self.cut:
            yield LogWarning(
                WarningKind.TRUNCATED,
                f"The log is cut off and holds {self.present} of {self.ranks} ranks; copy it again from where the job "
                "wrote it.",
            )
        if self.trailing:
            yield LogWarning(
                WarningKind.TRAILING_DATA,
                "Other data follow the log and were not read; keep each log in its own file.",
            )
        for kind, sentences in ((WarningKind.PARTIAL, self._partial()), (WarningKind.TABLE_FULL, self._full())):
            if message := " ".join(sentences):
                yield LogWarning(kind, message)

    def _partial(self) -> Iterator[str]:
        if self.unrecorded:
            yield (
                f"The log lacks {self.unrecorded} of {self.ranks} ranks, which ran without the recorder, or whose "
                "node's .part file is not beside the log; record all ranks, into a folder that all nodes share."
            )
        if self.out_of_memory:
            yield (
                f"The traffic of {self.out_of_memory} of {self.ranks} ranks is unknown, because the recorder ran out "
                "of memory there; record the job with more memory per rank."
            )
        if self.strays:
            yield (
                f"The matrix leaves out {plural(self.strays, 'message')} to or from processes that the job started or "
                "connected to, which are not recorded."
            )

    def _full(self) -> Iterator[str]:
        if self.merged:
            yield (
                f"The recorder's table filled up on {self.merged} of {self.ranks} ranks, so some sizes are means of "
                "several; messages and bytes per pair are still exact."
            )
        if self.dropped:
            yield (
                f"There are over {MOST_REGIONS:,} regions, or over {DEEPEST} inside each other, on {self.dropped} of "
                f"{self.ranks} ranks, and the later ones count towards the region around them; use fewer labels."
            )


def unknown_calls(entries: pd.DataFrame, transfers: pd.DataFrame) -> tuple[LogWarning, ...]:
    """The recorder gives a size or a peer only to calls that are known here, and to their persistent forms."""
    names: set[str] = set()
    for rows in (entries, transfers):
        strange = [is_unknown(call) and is_unknown(call.removesuffix("_init")) for call in rows["call"].cat.categories]
        rows = rows[spread(rows["call"], strange, bool)]
        names.update(rows["call"][(rows["peer"] >= 0) | (rows["bytes"] > 0)])
    message = (
        f"The log has traffic under {listing(sorted(names))}, which ipmviz does not know, so the matrix may be wrong; "
        "the log is most likely damaged, so copy it again from where the job wrote it."
    )
    return (LogWarning(WarningKind.UNKNOWN_CALL, message),) if names else ()
