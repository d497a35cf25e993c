"""Parse the <hent> entries of many tasks at once.

IPM prints entries of one shape, one per line. Cut at `"`, such lines are a table that Arrow's CSV reader parses
at full speed. That path checks every column that it relies on and gives way to the general one, which takes
entries in any shape and says which tasks are damaged.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from ipmviz.logs import limits
from ipmviz.logs.markup import TAG_REST, attributes, text
from ipmviz.logs.run import NO_PEER

_NUMBERS = (b"bytes", b"orank", b"count")
_ENTRY = re.compile(rb"\s*(?:<hent" + TAG_REST + rb"(?:(?<=/>)|([^<]*)</hent\s*>)|<!--.*?-->)", re.S)
_PLAIN_LINE = re.compile(rb'[ \t]*<hent(?: +\w+="[^"\n]*")+( *>)?(?(1)[^"<\n]*</hent>| */>)(?=\r?\n|\Z)')
_FIRST_LINE = re.compile(rb"\s*\n")
_NAME = re.compile(r"[ -%'-;=?-~]+")  # printable, and free of markup
# IPM 2 prints orank="0" for MPI_PROC_NULL, MPI_ANY_SOURCE and all ranks; the key's low 30 bits tell.
_KEY_DIGITS = 32
_LOW_BITS, _FIRST_SPECIAL = 0x3FFFFFFF, 0x3FFFFFFD
_HEX = np.full(256, -1, np.int64)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_SEPARATOR = "<next task>"


@dataclass(frozen=True)
class Entries:
    """Columns with one row per entry. `task` indexes the bodies that were given and `call` indexes `calls`."""

    task: np.ndarray
    call: np.ndarray
    calls: list[str]
    bytes: np.ndarray
    orank: np.ndarray
    region: np.ndarray
    count: np.ndarray
    times: np.ndarray
    damaged: frozenset[int] = frozenset()


def parse(bodies: Sequence[memoryview]) -> Entries:
    return parse_fast(bodies) or parse_general(bodies)


def parse_general(bodies: Sequence[memoryview]) -> Entries:
    calls: dict[str, int] = {}
    rows, times, damaged = [], [], set()
    for task, body in enumerate(bodies):
        try:
            entries = _general_entries(bytes(body))
        except (ValueError, KeyError):
            damaged.add(task)
            continue
        for call, numbers, seconds in entries:
            rows.append((task, calls.setdefault(call, len(calls)), *numbers))
            times.append(seconds)
    tasks, call_codes, size, orank, region, count = np.array(rows, np.int64).reshape(-1, 6).T
    seconds_table = np.array(times, float).reshape(-1, 3)
    return Entries(tasks, call_codes, list(calls), size, orank, region, count, seconds_table, frozenset(damaged))


def _general_entries(body: bytes) -> list[tuple[str, list[int], list[float]]]:
    entries, position = [], 0
    while entry := _ENTRY.match(body, position):
        position = entry.end()
        if entry[1] is None:
            continue
        tag = attributes(entry[1])
        if b"&" in entry[1]:
            tag = {name: text(value).encode() for name, value in tag.items()}
        call = tag[b"call"].decode().strip()
        size, orank, count = (int(tag[name]) for name in _NUMBERS)
        key = tag.get(b"key", b"")
        if orank == 0 and len(key) == _KEY_DIGITS and int(key[-8:], 16) & _LOW_BITS >= _FIRST_SPECIAL:
            orank = NO_PEER
        numbers = [size, orank, int(tag.get(b"region", 0)), count]
        seconds = [float(part) for part in (entry[3] or b"").split()[:3]]
        if not _NAME.fullmatch(call) or count < 0 or count > limits.VALUE:
            raise ValueError
        # Calls that have no size or peer are logged with whatever was in memory.
        numbers = [value if abs(value) <= limits.VALUE else NO_PEER for value in numbers]
        entries.append((call, numbers, seconds + [math.nan] * (3 - len(seconds))))
    if body[position:].strip():
        raise ValueError
    return entries


def parse_fast(bodies: Sequence[memoryview]) -> Entries | None:
    """None unless every entry has the shape of the first."""
    lines = [_lines(body) for body in bodies]
    first = _PLAIN_LINE.match(next((body for body in lines if len(body)), b""))
    if first is None:
        return None
    fields = first[0].split(b'"')
    places = {field.split()[-1][:-1]: 2 * i + 1 for i, field in enumerate(fields[:-1:2])}
    if not {b"call", *_NUMBERS} <= places.keys():
        return None
    marker = [*fields]
    marker[places[b"call"]] = _SEPARATOR.encode()
    separator = b"\n" + b'"'.join(marker) + b"\n"
    try:
        return _columns(separator.join(lines), fields, places, len(bodies), first[1])
    except ValueError:  # Arrow's errors too
        return None


def _lines(body: memoryview) -> memoryview:
    """The body without the line ends and indentation of the <hash> tags around it."""
    start = _FIRST_LINE.match(body)
    tail = bytes(body[-64:])
    return body[start.end() if start else 0 : len(body) - len(tail) + len(tail.rstrip())]


def _columns(data: bytes, fields: list[bytes], places: dict[bytes, int], tasks: int, timed: bytes | None) -> Entries:
    last = len(fields) - 1
    literals = range(0, last if timed else last + 1, 2)
    types = {i: pa.binary(len(fields[i])) for i in literals}
    types |= {places[name]: pa.int64() for name in (*_NUMBERS, b"region") if name in places}
    types[places[b"call"]] = pa.dictionary(pa.int32(), pa.string())
    if b"key" in places:
        types[places[b"key"]] = pa.binary()
    if timed:
        types[last] = pa.binary()
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=[*map(str, range(last + 1))], use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(delimiter='"', quote_char=False),
        csv.ConvertOptions(
            column_types={str(i): kind for i, kind in types.items()}, include_columns=[*map(str, types)], null_values=[]
        ),
    )
    columns = {int(name): _single(table[name]) for name in table.column_names}
    for i in literals:
        if not columns[i].buffers()[1].equals(pa.py_buffer(fields[i] * len(table))):
            raise ValueError

    names = columns[places[b"call"]].dictionary.to_pylist()
    call = _numbers(columns[places[b"call"]].indices, np.int32)
    between = call == (names.index(_SEPARATOR) if _SEPARATOR in names else -1)
    keep = ~between
    size, orank, count = (_numbers(columns[places[name]], np.int64) for name in _NUMBERS)
    region = _numbers(columns[places[b"region"]], np.int64) if b"region" in places else np.zeros_like(size)
    plain_names = all(name == _SEPARATOR or (_NAME.fullmatch(name) and name == name.strip()) for name in names)
    in_range = all(x.min() >= -limits.VALUE and x.max() <= limits.VALUE for x in (size, orank, count, region))
    if between.sum() != tasks - 1 or not plain_names or not in_range or count.min() < 0:
        raise ValueError
    if b"key" in places:
        orank = _without_special_peers(orank, columns[places[b"key"]])
    times = _times(columns[last], timed) if timed else np.full((len(table), 3), np.nan)
    task = np.cumsum(between)
    return Entries(task[keep], call[keep], names, size[keep], orank[keep], region[keep], count[keep], times[keep])


def _single(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def _numbers(column: pa.Array, dtype: type) -> np.ndarray:
    return np.frombuffer(column.buffers()[1], dtype, len(column))


def _without_special_peers(orank: np.ndarray, keys: pa.Array) -> np.ndarray:
    offsets = np.frombuffer(keys.buffers()[1], np.int32, len(keys) + 1)
    rows = np.flatnonzero((orank == 0) & (np.diff(offsets) == _KEY_DIGITS))
    if len(rows) == 0:
        return orank
    digits = _HEX[np.frombuffer(keys.buffers()[2], np.uint8)[offsets[rows + 1, None] + np.arange(-8, 0)]]
    if digits.min() < 0:
        raise ValueError
    orank = orank.copy()
    orank[rows[(digits @ 16 ** np.arange(7, -1, -1)) & _LOW_BITS >= _FIRST_SPECIAL]] = NO_PEER
    return orank


def _times(tails: pa.Array, opening: bytes) -> np.ndarray:
    """Total, least and most seconds from ` >1.0e-03 1.0e-05 2.0e-04</hent>`."""
    closing = b"</hent>"
    if not (pc.all(pc.starts_with(tails, opening)).as_py() and pc.all(pc.ends_with(tails, closing)).as_py()):
        raise ValueError
    parts = pc.split_pattern(pc.binary_slice(tails, len(opening), -len(closing)), b" ")
    if (np.diff(_numbers(parts.offsets, np.int32)) != 3).any():
        raise ValueError
    return _numbers(parts.values.view(pa.string()).cast(pa.float64()), np.float64).reshape(-1, 3)
