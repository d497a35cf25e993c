"""What the numbers in a Paraver trace stand for. The .pcf file has the events' values, and the .row file the hosts."""

import re
from collections.abc import Iterable

from ipmviz.logs.tracks.track import Frame

Values = dict[int, dict[int, str]]
CALLERS, CALLER_LINES, MOST_CALLERS = 70000000, 80000000, 16
_UNRESOLVED = ("Unresolved", "_NOT_Found")


def event_values(lines: Iterable[bytes]) -> Values:
    """By type of event, the name of each value. Several types may share one list."""
    values: Values = {}
    names: dict[int, str] = {}
    section = ""
    for line in (line.decode(errors="replace").strip() for line in lines):
        if re.fullmatch("[A-Z_]+", line):
            section, names = line, {} if line == "EVENT_TYPE" else names
        elif section == "EVENT_TYPE" and (found := re.match(r"\d+\s+(\d{1,18})\b", line)):
            values[int(found[1])] = names
        elif section == "VALUES" and (found := re.match(r"(\d{1,20})\s+(.*)", line)):
            names[int(found[1])] = found[2]
    return values


def hosts(lines: Iterable[bytes]) -> list[str]:
    text = b"".join(lines).decode(errors="replace").replace("\r", "")
    found = re.search(r"^LEVEL NODE SIZE \d+\n((?:.+\n?)*)", text, re.M)
    return found[1].split() if found else []


def stack(values: Values, events: dict[int, int]) -> tuple[Frame, ...]:
    """From the events at the start of a call. A long name is shortened, and then stands whole in brackets."""
    frames = []
    for level in range(1, MOST_CALLERS + 1):
        function, place = (_whole(values, kind + level, events) for kind in (CALLERS, CALLER_LINES))
        if function and function not in _UNRESOLVED:
            found = re.match(r"(\d{1,9}) \(([^,)]*)", place)
            frames.append(Frame(function, found[2], int(found[1])) if found and int(found[1]) else Frame(function))
    return tuple(frames)


def _whole(values: Values, kind: int, events: dict[int, int]) -> str:
    name = values.get(kind, {}).get(events[kind], "") if events.get(kind) else ""
    return found[1] if ".." in name and (found := re.search(r" \[(.*)\]$", name)) else name
