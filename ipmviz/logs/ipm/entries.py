"""The general way through IPM's <hent> entries. It takes them in any form, and says which tasks are damaged."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ipmviz.logs import limits
from ipmviz.logs.ipm.markup import TAG_REST, attributes, text
from ipmviz.model.conventions import NO_PEER

_NUMBERS = (b"bytes", b"orank", b"count")
ENTRY = re.compile(rb"\s*(?:<hent" + TAG_REST + rb"(?:(?<=/>)|([^<]*)</hent\s*>)|<!--.*?-->)", re.S)
NAME = re.compile(r"[ -%'-;=?-~]+")  # printable, and free of markup
# IPM 2 prints orank="0" for MPI_PROC_NULL, MPI_ANY_SOURCE and all ranks; the key's low 30 bits tell.
KEY_DIGITS = 32
LOW_BITS, FIRST_SPECIAL = 0x3FFFFFFF, 0x3FFFFFFD


@dataclass(frozen=True)
class Entries:
    """Columns with one row per entry. `task` indexes the bodies that were given and `call` indexes `calls`.

    `times` has the total, least and most seconds in three columns, or the total alone.
    """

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
    calls: dict[str, int] = {}
    rows, times, damaged = [], [], set()
    for task, body in enumerate(bodies):
        try:
            entries = _general_entries(bytes(body))
        except (ValueError, KeyError):
            damaged.add(task)
            continue
        for call, values, seconds in entries:
            rows.append((task, calls.setdefault(call, len(calls)), *values))
            times.append(seconds)
    tasks, call_codes, size, orank, region, count = np.array(rows, np.int64).reshape(-1, 6).T
    seconds_table = np.array(times, float).reshape(-1, 3)
    return Entries(tasks, call_codes, list(calls), size, orank, region, count, seconds_table, frozenset(damaged))


def _general_entries(body: bytes) -> list[tuple[str, list[int], list[float]]]:
    entries, position = [], 0
    while entry := ENTRY.match(body, position):
        position = entry.end()
        if entry[1] is None:
            continue
        tag = attributes(entry[1])
        if b"&" in entry[1]:
            tag = {name: text(value).encode() for name, value in tag.items()}
        call = tag[b"call"].decode().strip()
        size, orank, count = (int(tag[name]) for name in _NUMBERS)
        key = tag.get(b"key", b"")
        if orank == 0 and len(key) == KEY_DIGITS and int(key[-8:], 16) & LOW_BITS >= FIRST_SPECIAL:
            orank = NO_PEER
        values = [size, orank, int(tag.get(b"region", 0)), count]
        seconds = [float(part) for part in (entry[3] or b"").split()[:3]]
        if not NAME.fullmatch(call) or count < 0 or count > limits.VALUE:
            raise ValueError
        # Calls that have no size or peer are logged with whatever was in memory.
        values = [value if abs(value) <= limits.VALUE else NO_PEER for value in values]
        entries.append((call, values, seconds + [math.nan] * (3 - len(seconds))))
    if body[position:].strip():
        raise ValueError
    return entries
