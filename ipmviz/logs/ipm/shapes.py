"""The fast way through IPM's entries, for those that stand one per line.

With all its digits made nines, a line is a shape, and millions of lines have a few thousand shapes. Each shape is
checked once, by the grammar of the general way, and tells where the numbers of its lines are. So only the numbers that
are wanted need to be read, and damage to the others is still found.
"""

import functools
import re
import struct
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from ipmviz.logs.ipm import fields
from ipmviz.logs.ipm.entries import ENTRY, FIRST_SPECIAL, KEY_DIGITS, LOW_BITS, NAME, Entries
from ipmviz.logs.ipm.markup import ATTRIBUTE
from ipmviz.model.conventions import NO_PEER

_INTEGERS = (b"bytes", b"orank", b"region", b"count")
_INTEGER = re.compile(rb"(-?)(9{1,15})")
_SCIENTIFIC = (b"9.9999e-99", b"9.9999e+99")
_WORD = re.compile(rb"\S+")
_FIRST_KEY = re.compile(rb'\n([ \t]*<hent)([^<>\n]*?) key="(\w{1,64})"')
_KEY_START = b' key="'
_LONGEST_LINE = 1024  # since shapes are remembered
_MARGIN = b" " * 16
_HEX = np.full(256, -1, np.int64)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
# In a shape each byte is changed so that the digits come first; then one comparison makes them all nines.
_FLIP = ord("0")
_FLIPPED = bytes(letter ^ _FLIP for letter in range(256))
_QUOTE = ord('"') ^ _FLIP

# A shape has three numbers for each field: where it starts and ends, and its sign or whether it is `%.4e`.
_CALL, _KEY, _BYTES, _ORANK, _REGION, _COUNT, _TOTAL, _LEAST, _MOST = range(9)
_ABSENT = (0, 0, 0)
_BLANK = "", np.zeros((9, 3), np.int64).tobytes()


def parse(bodies: Sequence[memoryview], extremes: bool = True) -> Entries | None:
    """None unless each line is blank or a plain entry. Without `extremes`, only the total of the times is read."""
    try:
        return _parse(bodies, extremes)
    except ValueError:  # Arrow's errors too
        return None


def _parse(bodies: Sequence[memoryview], extremes: bool) -> Entries:
    data = b"\n".join([_MARGIN, *bodies, _MARGIN])
    flipped, edges = _flipped(data)
    if np.diff(edges).max() > _LONGEST_LINE:
        raise ValueError
    _hide_keys(data, flipped, edges)
    encoded = fields.pieces(flipped, edges).dictionary_encode()
    if len(encoded.dictionary) > 100 + len(encoded) * 0.9:
        raise ValueError  # no quicker than the general way
    names, packed = zip(*map(_shape, encoded.dictionary.to_pylist()), strict=True)
    table = np.frombuffer(b"".join(packed), np.int64).reshape(-1, 9, 3).transpose(1, 2, 0).copy()
    shapes = fields.values(encoded.indices, np.int32).astype(np.intp)
    filled = np.array([*map(bool, names)])[shapes]
    timed = (_TOTAL, _LEAST, _MOST) if extremes else (_TOTAL,)
    lines = _Lines(data, edges[:-1][filled], shapes[filled], table, timed)

    size, orank, region, count = map(lines.integers, (_BYTES, _ORANK, _REGION, _COUNT))
    if (count < 0).any():
        raise ValueError
    orank[lines.special(np.flatnonzero(orank == 0))] = NO_PEER
    times = np.stack([*map(lines.seconds, timed)]).T
    firsts = np.searchsorted(lines.starts, np.cumsum([len(_MARGIN) + 1, *(len(body) + 1 for body in bodies)]))
    task = np.repeat(np.arange(len(bodies)), np.diff(firsts))
    return Entries(task, *lines.calls(names), size, orank, region, count, times)


def _flipped(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """The shapes of all lines, and where each line after the first starts."""
    letters, flipped, edges = np.frombuffer(data, np.uint8), np.empty(len(data), np.uint8), []
    nines = np.full(min(len(data), fields.BLOCK_BYTES), 9, np.uint8)
    for first in range(0, len(data), fields.BLOCK_BYTES):
        block, out = (whole[first : first + fields.BLOCK_BYTES] for whole in (letters, flipped))
        np.maximum(np.bitwise_xor(block, _FLIP, out=out), nines[: len(out)], out=out)
        edges.append(np.flatnonzero(block == ord("\n")) + (first + 1))
    return flipped, np.concatenate(edges)


def _hide_keys(data: bytes, flipped: np.ndarray, edges: np.ndarray) -> None:
    """Hexadecimal keys would give each line a shape of its own, so they are made nines too."""
    first = _FIRST_KEY.search(data, 0, 2**14)
    if first is None or (first[3].isdigit() and len(first[3]) != KEY_DIGITS):
        return
    width = len(first[3])
    if first[2]:  # a formatter has sorted the attributes
        starts = np.array(fields.find_all(data, _KEY_START), np.int64) + len(_KEY_START)
    else:
        starts = edges + (first.start(3) - first.start(1))
    starts = starts[starts < len(data) - width]
    found = fields.windows(flipped, len(_KEY_START) + width + 1)[starts - len(_KEY_START)]
    parts = found.view([("start", "<u4"), ("quote", "<u2"), ("key", f"V{width}"), ("end", "u1")])
    start, quote = struct.unpack("<IH", _KEY_START.translate(_FLIPPED))
    keyed = (parts["start"] == start) & (parts["quote"] == quote) & (parts["end"] == _QUOTE)
    if np.count_nonzero(found.compress(keyed).view(np.uint8) == _QUOTE) != 2 * np.count_nonzero(keyed):
        raise ValueError
    fields.windows(flipped, width)[starts[keyed]] = np.void(b"\x09" * width)


@functools.lru_cache(2**15)
def _shape(flipped: bytes) -> tuple[str, bytes]:
    """The call, and the places of the fields. A blank line has no call."""
    line = flipped.translate(_FLIPPED)
    if not line.strip():
        return _BLANK
    entry = ENTRY.match(line)
    if entry is None or entry[1] is None or line[entry.end() :].strip() or b"&" in line:
        raise ValueError
    if b"'" in line or b'"' in (entry[3] or b""):  # then what was hidden as a key may be none
        raise ValueError
    spans = {found[1]: found.span(found.lastindex or 0) for found in ATTRIBUTE.finditer(line, *entry.span(1))}
    if not {b"call", b"bytes", b"orank", b"count"} <= spans.keys():
        raise ValueError
    call, key = line[slice(*spans[b"call"])].decode(), spans.get(b"key", (0, 0))
    if not NAME.fullmatch(call) or call != call.strip():
        raise ValueError
    places = [(*spans[b"call"], 0), (*key, 0)]
    for name in _INTEGERS:
        number = _INTEGER.fullmatch(line, *spans[name]) if name in spans else None
        if name in spans and number is None:
            raise ValueError
        places.append((*number.span(2), -1 if number[1] else 1) if number else _ABSENT)
    words = list(_WORD.finditer(line, *entry.span(3)))[:3] if entry[3] else []
    for word in words:
        float(word[0])
        places.append((*word.span(), word[0] in _SCIENTIFIC))
    return call, np.array(places + [_ABSENT] * (3 - len(words)), np.int64).tobytes()


class _Lines:
    """Where each entry starts, and which of the `table`'s shapes it has."""

    def __init__(
        self, data: bytes, starts: np.ndarray, shapes: np.ndarray, table: np.ndarray, timed: Sequence[int]
    ) -> None:
        self._data, self.starts, self._shapes, self._table = data, starts, shapes, table
        offsets = {(field, 0): table[field, 1] - 8 for field in (_BYTES, _ORANK, _REGION, _COUNT)}
        offsets |= {(field, word): table[field, 0] + 8 * word for field in timed for word in (0, 1)}
        # Fetching is what takes the time, and far less of it in one pass, line after line.
        places = np.stack(list(offsets.values()), axis=1).take(shapes, axis=0)
        places += starts[:, None]
        self._words = dict(zip(offsets, fields.words(data, places).T.copy(), strict=True))

    def _span(self, field: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        start, end, _ = self._table[field]
        return self.starts[rows] + start[self._shapes[rows]], self.starts[rows] + end[self._shapes[rows]]

    def integers(self, field: int) -> np.ndarray:
        start, end, sign = self._table[field]
        digits = (end - start)[self._shapes]
        numbers = fields.integers(self._words[field, 0], digits)
        if len(long := np.flatnonzero(digits > 8)):
            numbers[long] += 10**8 * fields.integers(
                fields.words(self._data, self._span(field, long)[1] - 16), digits[long] - 8
            )
        return numbers * sign[self._shapes] if (sign < 0).any() else numbers

    def seconds(self, field: int) -> np.ndarray:
        start, end, scientific = self._table[field]
        numbers = fields.scientific(self._words[field, 0], self._words[field, 1])
        numbers[(scientific == 0)[self._shapes]] = np.nan
        others = np.flatnonzero(np.isnan(numbers))
        if len(others := others[(end > start)[self._shapes[others]]]):
            words = fields.strings(self._data, *self._span(field, others))
            numbers[others] = fields.values(words.view(pa.large_string()).cast(pa.float64()), np.float64)
        return numbers

    def special(self, rows: np.ndarray) -> np.ndarray:
        """Those of the `rows` whose key says that the peer is no rank."""
        starts, ends = self._span(_KEY, rows)
        keyed = ends - starts == KEY_DIGITS
        digits = _HEX[fields.words(self._data, ends[keyed] - 8).view(np.uint8).reshape(-1, 8)]
        if (digits < 0).any():
            raise ValueError
        return rows[keyed][(digits @ 16 ** np.arange(7, -1, -1)) & LOW_BITS >= FIRST_SPECIAL]

    def calls(self, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        """Each entry's call, as an index. A shape has lost the digits of a name such as cudaMemcpy2D."""
        known: dict[str, int] = {}
        indexes = [known.setdefault(name, len(known)) if name and "9" not in name else -1 for name in names]
        calls = np.array(indexes, np.int32)[self._shapes]
        if len(rows := np.flatnonzero(calls < 0)):
            encoded = fields.strings(self._data, *self._span(_CALL, rows)).dictionary_encode()
            calls[rows] = len(known) + fields.values(encoded.indices, np.int32)
            return calls, [*known, *(name.decode() for name in encoded.dictionary.to_pylist())]
        return calls, list(known)
