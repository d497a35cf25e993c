"""All the runs of a library as one table."""

import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ipmviz.codec import DamagedError
from ipmviz.logs.reader import Options
from ipmviz.logs.run import LogWarning, WarningKind
from ipmviz.storage import label_files, run_files
from ipmviz.storage.labels import one_spelling

COLUMNS = {
    "id": "str", "name": "str", "code": "str", "dwarf": "str", "input": "str", "collection": "str", "warnings": "str",
    "advice": "str", "ranks": "int64", "entries": "int64", "format": "str", "command": "str", "added": "float64",
    "path": "str", "stamp": "str", "options": "str",
}  # fmt: skip
DAMAGED = LogWarning(WarningKind.DAMAGED, "The stored run is damaged; add its log again, or delete it.")


def table(folders: Iterable[Path]) -> pd.DataFrame:
    """One row per run. `warnings` has the kinds and `advice` their messages."""
    rows = pd.DataFrame([row for row in map(_row, folders) if row], columns=list(COLUMNS)).astype(COLUMNS)
    return one_spelling(rows).sort_values(["code", "input", "ranks", "name", "id"], ignore_index=True)


def options_text(options: Options) -> str:
    return "" if options == Options() else repr(options)


def _row(folder: Path) -> tuple | None:
    stored = label_files.read(folder)

    def start(*warnings: LogWarning) -> tuple:
        kinds, advice = " ".join(one.kind for one in warnings), "\n".join(one.message for one in warnings)
        return folder.name, *vars(stored.labels).values(), kinds, advice

    try:
        record = run_files.read_record(folder)
    except DamagedError:
        return (*start(DAMAGED, *stored.warnings), 0, 0, "", "", 0, "", "", "") if folder.exists() else None
    facts, origin = record.facts, record.origin
    return (
        *start(*record.warnings, *stored.warnings),
        facts.ranks,
        record.entries,
        facts.format,
        facts.command[:300],
        origin.added,
        os.fsencode(origin.paths[0] if origin.paths else "").decode(errors="replace"),
        origin.stamp,
        options_text(origin.options),
    )
