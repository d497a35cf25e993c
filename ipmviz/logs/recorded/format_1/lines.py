"""Some whole ranks of a log, as columns. Each has a line of its own, then one per region, and then its rows."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs.recorded.batches import Columns
from ipmviz.logs.recorded.fields import DAMAGED, MOST_REGIONS, OUTSIDE_THE_JOB, SECOND
from ipmviz.logs.recorded.tables import WORDS, Table, parse
from ipmviz.model.run import Direction

CALLED = "call"
_ROW = {"kind": WORDS, "call": WORDS} | dict.fromkeys(
    ("peer", "region", "count", "bytes", "total", "fastest", "slowest"), pa.int64()
)
_BLANKS_AT_END = re.compile(rb"[ \t\r]+\n")


@dataclass(frozen=True)
class Batch:
    """`regions` and `rows` name their rank, and a row's `region` is the rank's own number.

    `after_end` is None unless the log ends here, and else says whether other data follow.
    """

    tasks: pa.Table
    regions: pa.Table
    rows: pa.Table
    after_end: bool | None


class _Fields:
    """Lines of a word and then `key=value` pairs."""

    def __init__(self, lines: pa.Array, word: str) -> None:
        if not pc.all(pc.starts_with(lines, f"{word} "), min_count=0).as_py():
            raise InputError(DAMAGED)
        words = pc.split_pattern(pc.binary_slice(lines, len(word) + 1, -1), " ")
        pairs = pc.split_pattern(words.flatten(), "=", max_splits=1).flatten()
        self._count, self._line = len(lines), pc.list_parent_indices(words).to_numpy()
        if len(pairs) != 2 * len(self._line):
            raise InputError(DAMAGED)
        keys = pairs.take(np.arange(0, len(pairs), 2)).dictionary_encode()
        self._pairs, self._key, self._keys = pairs, keys.indices.to_numpy(), keys.dictionary.to_pylist()

    def _values(self, key: str) -> pa.Array:
        """Null where a line lacks the key."""
        places = np.full(self._count, -1)
        if key.encode() in self._keys:
            pair = np.flatnonzero(self._key == self._keys.index(key.encode()))
            places[self._line[pair]] = 2 * pair + 1
        return self._pairs.take(pa.array(places, mask=places < 0))

    def optional(self, key: str) -> np.ndarray:
        """NaN where a line lacks the key."""
        texts = self._values(key).view(pa.large_string())
        try:
            numbers = texts.cast(pa.int64())
        except pa.ArrowInvalid:
            raise InputError(DAMAGED) from None
        if not pc.all(pc.ascii_is_decimal(texts), min_count=0).as_py() or (pc.max(numbers).as_py() or 0) >= 2**62:
            raise InputError(DAMAGED)
        return numbers.to_numpy(zero_copy_only=False)

    def whole(self, key: str) -> np.ndarray:
        if (numbers := self.optional(key)).dtype.kind == "f":
            raise InputError(DAMAGED)
        return numbers

    def texts(self, key: str) -> pa.Array:
        values = self._values(key).fill_null(b"").dictionary_encode()
        texts = [unquote(text.decode(errors="replace")) for text in values.dictionary.to_pylist()]
        return pa.array(texts, pa.large_string()).take(values.indices)


def read_batch(text: bytes, is_last: bool, ranks: int) -> Batch:
    """Only in the last `text` of a log may a rank stop short, and it is then left out."""
    lines, unfinished = _lines(text)
    end = pc.index(lines, b"end\n").as_py()
    after_end = None
    if end >= 0:
        after_end = not is_last or bool(b"".join([*lines[end + 1 :].to_pylist(), unfinished]).strip())
        lines = lines[:end]
    starts = np.flatnonzero(pc.starts_with(lines, "task ").to_numpy(zero_copy_only=False))
    fields = _Fields(lines.take(starts), "task")
    regions, rows, present = fields.whole("regions"), fields.whole("rows"), np.diff(starts, append=len(lines)) - 1
    if (
        is_last
        and end < 0
        and len(starts)
        and present[-1] < regions[-1] + rows[-1]
        and not unfinished.startswith(b"task ")
    ):
        return read_batch(b"".join(lines[: starts[-1]].to_pylist()), is_last, ranks)
    if (present != regions + rows).any() or (regions > MOST_REGIONS).any() or present.sum() + len(starts) < len(lines):
        raise InputError(DAMAGED)
    rank = fields.whole("rank")
    part = np.repeat(
        np.tile(np.arange(3, dtype=np.int8), len(starts)), np.c_[np.ones_like(rows), regions, rows].ravel()
    )
    return Batch(
        pa.table(_tasks(fields)),
        _regions(_Fields(lines.filter(part == 1), "region"), np.repeat(rank, regions)),
        _rows(lines.filter(part == 2), np.repeat(rank.astype(np.int32), rows), ranks),
        after_end,
    )


def _lines(text: bytes) -> tuple[pa.Array, bytes]:
    """The whole lines, without the blanks that an editor or another system has left at their ends, and the rest."""
    letters = np.frombuffer(text, np.uint8)
    ends = np.flatnonzero(letters == ord("\n"))
    if np.isin(letters[ends[ends > 0] - 1], list(b" \t\r")).any():
        return _lines(_BLANKS_AT_END.sub(b"\n", text))
    edges = np.append(0, ends + 1)
    lines = pa.Array.from_buffers(pa.large_binary(), len(ends), [None, pa.py_buffer(edges), pa.py_buffer(text)])
    return lines, text[edges[-1] :]


def _tasks(fields: _Fields) -> Columns:
    return {
        **{key: fields.whole(key) for key in ("rank", "whole", "merged", "dropped")},
        **{key: fields.whole(key) / SECOND for key in ("wall", "mpi")},
        **{key: fields.optional(key) / SECOND for key in ("user", "system", "runnable")},
        "memory": fields.optional("memory").astype(float),
        "host": fields.texts("host"),
    }


def _regions(fields: _Fields, rank: np.ndarray) -> pa.Table:
    times = {key: fields.whole(key) / SECOND for key in ("wall", "mpi")}
    return pa.table({"rank": rank, "parent": fields.whole("parent"), "label": fields.texts("label"), **times})


def _rows(lines: pa.Array, rank: np.ndarray, ranks: int) -> pa.Table:
    text = lines.buffers()[2][: lines.total_values_length] if len(lines) else b""
    rows = Table(parse(text, list(_ROW), _ROW), rank)
    kinds, calls = (rows.rows[name].unique().to_pylist() for name in ("kind", "call"))
    if len(rows.rows) != len(rank) or not set(kinds) <= {CALLED, *Direction}:
        raise InputError(DAMAGED)
    if not all(re.fullmatch("MPI_[A-Za-z_]{1,60}", call) for call in calls):
        raise InputError(DAMAGED)
    return pa.table(
        {
            "rank": rank,
            **{name: rows.rows[name] for name in ("kind", "call")},
            "peer": rows.small_numbers("peer", OUTSIDE_THE_JOB, ranks - 1),
            "region": rows.small_numbers("region"),
            **rows.of_calls(),
        }
    )
