"""A run's labels on disk: those that it was added with, and the edits since.

Each edit is a file of its own that holds only the fields that it changed, and the latest edit of a field wins. So
two programs that change different fields at once both succeed, with no lock, and an edit is whole or absent.
"""

import dataclasses
import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ipmviz.model.run import LogWarning, WarningKind
from ipmviz.storage import files
from ipmviz.storage.labels import FIELDS, Labels

FIRST, EDITS = "labels.json", "edits"
OVERRULED = ".overruled"
DAMAGED = LogWarning(
    WarningKind.LABELS_DAMAGED,
    "The file with this run's labels is damaged, so some may be missing; label the run again in the Library.",
)


@dataclass(frozen=True)
class StoredLabels:
    """`corrected` names the fields that a person set, which a sheet of labels then leaves alone."""

    labels: Labels
    corrected: frozenset[str]
    damaged: tuple[Path, ...]
    last_edit: int

    @property
    def warnings(self) -> tuple[LogWarning, ...]:
        return (DAMAGED,) if self.damaged else ()


def write_first(folder: Path, labels: Labels, *, durable: bool = True) -> None:
    with files.create(folder / FIRST, durable=durable) as file:
        file.write(_json(dataclasses.asdict(labels)))


def read(folder: Path) -> StoredLabels:
    first = files.read_json(folder / FIRST)
    damaged = [] if first and all(isinstance(first.get(name, ""), str) for name in FIELDS) else [folder / FIRST]
    edits = []
    for path in sorted((folder / EDITS).glob("*.json")) if os.path.isdir(folder / EDITS) else []:
        edit = files.read_json(path)
        if isinstance(edit.get("at"), int) and isinstance(edit.get("labels"), dict):
            edits.append(edit)
        else:
            damaged.append(path)
    values, last_edit = {"name": folder.name} | _texts(first), 0
    by_person: dict[str, bool] = {}
    for edit in sorted(edits, key=lambda edit: edit["at"]):
        values |= _texts(edit["labels"])
        by_person |= dict.fromkeys(edit["labels"], bool(edit.get("by person")))
        last_edit = edit["at"]
    corrected = frozenset(name for name in by_person if by_person[name])
    return StoredLabels(Labels(**values), corrected, tuple(damaged), last_edit)


def write_edit(folder: Path, stored: StoredLabels, changes: Mapping[str, str], by_person: bool) -> None:
    """Files are written aside in the folder of all runs, so that the one rename also changes its revision."""
    # Another machine's clock may be ahead of ours.
    edit = {"at": max(time.time_ns(), stored.last_edit + 1), "by person": by_person, "labels": dict(changes)}
    for path in stored.damaged:  # kept, in case someone can still read it
        with suppress(FileNotFoundError):
            path.rename(path.with_suffix(".damaged"))
    if folder / FIRST in stored.damaged:
        files.replace(folder / FIRST, _json(dataclasses.asdict(stored.labels)), folder.parent)
    (folder / EDITS).mkdir(mode=0o700, exist_ok=True)
    try:
        files.replace(folder / EDITS / f"{'+'.join(sorted(changes))}.json", _json(edit), folder.parent)
    except OSError:
        with suppress(OSError):
            (folder / EDITS).rmdir()
        raise
    if not by_person:
        for name in changes:
            (folder / EDITS / f"{name}{OVERRULED}").unlink(missing_ok=True)


def read_overruled(folder: Path) -> dict[str, str]:
    """What a sheet has said of the corrected fields since their correction. It holds again if that is undone."""
    values: dict[str, str] = {}
    for path in (folder / EDITS).glob(f"*{OVERRULED}"):
        values |= _texts(files.read_json(path))
    return values


def write_overruled(folder: Path, labels: Mapping[str, str]) -> None:
    for name, value in labels.items() - read_overruled(folder).items():
        files.replace(folder / EDITS / f"{name}{OVERRULED}", _json({name: value}), folder.parent)


def _texts(stored: Mapping[str, Any]) -> dict[str, str]:
    return {name: value for name, value in stored.items() if name in FIELDS and isinstance(value, str)}


def _json(value: Mapping[str, Any]) -> bytes:
    return json.dumps(value, indent=1).encode()
