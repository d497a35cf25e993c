"""What has been done about the files of a watched folder. It is kept in the library, so that a restart goes on."""

import hashlib
import json
import os
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ipmviz.logs.files.folder_states import State
from ipmviz.storage import files
from ipmviz.storage.library import Library

WATCHED = "watched"
MOST_PROBLEMS = 200


class Taken(NamedTuple):
    """The run that a file is part of, and the file as it was then. `key` is the run's name in a sheet of labels."""

    id: str
    whole: bool
    key: str
    size: int
    checksum: int | None


@dataclass
class Notes:
    """Files go by their path inside the folder."""

    options: str = ""  # with which the files were read
    states: dict[str, State] = field(default_factory=dict)  # when each file was last read
    taken: dict[str, Taken] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)  # those that were reported
    sheets: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)  # their rows, as they were applied
    ids: set[str] = field(default_factory=set)  # of the runs that came from here; those that are gone were deleted
    by_folder: bool = False  # whether the names of sub-folders were taken for codes


def read(library: Library, folder: Path) -> Notes:
    """Without notes, or with damaged ones, the files are looked at again and the library knows its own."""
    stored = files.read_json(_path(library, folder))
    try:
        return Notes(
            stored["options"],
            {name: tuple(state) for name, state in stored["states"].items()},
            {name: Taken(*taken) for name, taken in stored["taken"].items()},
            dict(stored["problems"]),
            dict(stored["sheets"]),
            set(stored["ids"]),
            bool(stored.get("by_folder")),
        )
    except (LookupError, TypeError, ValueError, AttributeError):
        return Notes()


def write(library: Library, folder: Path, notes: Notes) -> None:
    path = _path(library, folder)
    stored = {"folder": str(folder.resolve()), **vars(notes), "ids": sorted(notes.ids)}
    files.replace(path, json.dumps(stored).encode(), files.private_folder(path.parent))


@dataclass(frozen=True)
class Status:
    """What a watch last said of itself. One that was killed still says `watching`. `problems` are the first of them."""

    folder: str
    watching: bool
    looked: float
    failed: int
    problems: list[str]


def write_status(library: Library, folder: Path, watching: bool, problems: list[str]) -> None:
    path, name = _path(library, folder).with_suffix(".status"), os.fsencode(folder.resolve()).decode(errors="replace")
    status = Status(name, watching, time.time(), len(problems), problems[:MOST_PROBLEMS])
    files.replace(path, json.dumps(vars(status)).encode(), files.private_folder(path.parent), durable=False)


def statuses(library: Library) -> list[Status]:
    found = []
    for path in (library.root / WATCHED).glob("*.status"):
        with suppress(TypeError):
            found.append(Status(**files.read_json(path)))
    return sorted(found, key=lambda status: status.folder)


def _path(library: Library, folder: Path) -> Path:
    return library.root / WATCHED / f"{hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:20]}.json"
