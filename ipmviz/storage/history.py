"""The library's recent changes, each with what it takes to undo it.

Each change is a file of its own, written aside and renamed, so several programs can add to the history with no lock.
"""

import dataclasses
import json
import re
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ipmviz.storage import files
from ipmviz.storage.library import HISTORY, Library

MOST_KEPT = 100
# A number that orders the changes, and random digits that keep those of two programs apart.
_ID = re.compile(r"\d{20}-[0-9a-f]{8}")


@dataclass(frozen=True)
class RunChange:
    """`before` and `after` have the labels that changed. Of a deleted run, `before` has all of them.

    `corrected` names those in `before` that a person had set.
    """

    id: str
    name: str
    before: dict[str, str]
    after: dict[str, str]
    corrected: list[str]


@dataclass(frozen=True)
class Change:
    """`authorised` says of each code whether it came onto the list or left it. A recorded change has an `id`."""

    relabelled: list[RunChange] = field(default_factory=list)
    deleted: list[RunChange] = field(default_factory=list)
    authorised: dict[str, bool] = field(default_factory=dict)
    samples_hidden: bool | None = None
    id: str = ""
    made: float = 0
    undone: bool = False


def record(library: Library, change: Change) -> Change:
    earlier = _ids(library)
    # Another machine's clock may be ahead of ours.
    number = max(time.time_ns(), int(earlier[0].partition("-")[0]) + 1 if earlier else 0)
    change = replace(change, id=f"{number:020}-{uuid.uuid4().hex[:8]}", made=time.time())
    _write(library, change)
    for old in earlier[MOST_KEPT - 1 :]:
        with suppress(OSError):
            _path(library, old).unlink()
    return change


def mark_undone(library: Library, change: Change) -> None:
    _write(library, replace(change, undone=True))


def listed(library: Library, most: int = MOST_KEPT) -> list[Change]:
    """Newest first."""
    return [change for change_id in _ids(library)[:most] if (change := read(library, change_id))]


def read(library: Library, change_id: str) -> Change | None:
    """None if it is gone or damaged."""
    stored = files.read_json(_path(library, change_id)) if _ID.fullmatch(change_id) else {}
    try:
        relabelled, deleted = ([RunChange(**run) for run in stored[kind]] for kind in ("relabelled", "deleted"))
        authorised, hidden = dict(stored["authorised"]), stored["samples_hidden"]
        return Change(relabelled, deleted, authorised, hidden, change_id, float(stored["made"]), bool(stored["undone"]))
    except (LookupError, TypeError, ValueError):
        return None


def _ids(library: Library) -> list[str]:
    names = (path.stem for path in (library.root / HISTORY).glob("*.json"))
    return sorted(filter(_ID.fullmatch, names), reverse=True)


def _write(library: Library, change: Change) -> None:
    files.private_folder(library.root / HISTORY)
    files.replace(_path(library, change.id), json.dumps(dataclasses.asdict(change)).encode(), library.incoming)


def _path(library: Library, change_id: str) -> Path:
    return library.root / HISTORY / f"{change_id}.json"
