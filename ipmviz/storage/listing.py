"""All the runs of a library as one table."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ipmviz.analysis.profile.efficiency import Usage, usage
from ipmviz.codec import DamagedError
from ipmviz.logs.reader import Options
from ipmviz.model.run import LogWarning, WarningKind
from ipmviz.storage import label_files, run_files
from ipmviz.storage.labels import one_spelling
from ipmviz.storage.run_files import Record

COLUMNS = {
    "id": "str", "name": "str", "code": "str", "dwarf": "str", "input": "str", "collection": "str", "warnings": "str",
    "advice": "str", "ranks": "int64", "entries": "int64", "format": "str", "command": "str", "added": "float64",
    "path": "str", "stamp": "str", "options": "str", "user": "str", "started": "float64", "wall": "float64",
    "core_hours": "float64", "mpi_share": "float64", "efficiency": "float64", "job": "str", "array_task": "str",
    "executable": "str", "build": "str", "ending": "str",
}  # fmt: skip
DAMAGED = LogWarning(WarningKind.DAMAGED, "The stored run is damaged; add its log again, or delete it.")


def rows(folder: Path, states: Iterable[str]) -> pd.DataFrame:
    """One row for each of `Library.states`, which is its `key`. `warnings` has kinds, `advice` their messages."""
    read = [(*row, state) for state in states if (row := _row(folder / state.partition(" ")[0]))]
    return pd.DataFrame(read, columns=[*COLUMNS, "key"]).astype(COLUMNS | {"key": "str"})


def in_order(runs: pd.DataFrame) -> pd.DataFrame:
    """The listing. A run's `title` is its name, told apart from namesakes. Its `key` changes when its data do."""
    runs = one_spelling(runs).sort_values(["code", "input", "ranks", "name", "id"], ignore_index=True)
    return runs.assign(
        title=runs["name"].mask(runs["name"].duplicated(keep=False), runs["name"] + " (" + runs["id"].str[:6] + ")"),
        key=runs["id"] + " " + runs["options"] + " " + runs["warnings"] + runs["added"].astype("int64").astype("str"),
    )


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
        return (
            (*start(DAMAGED, *stored.warnings), 0, 0, "", "", 0, "", "", "", "", *[math.nan] * 5, *[""] * 5)
            if folder.exists()
            else None
        )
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
        facts.user,
        facts.started or math.nan,
        *vars(record.usage or _usage(folder, record)).values(),
        facts.job,
        facts.array_task,
        facts.program,
        facts.build if facts.program == facts.executable.rpartition("/")[2] else "",  # an interpreter's says nothing
        facts.ending,
    )


def _usage(folder: Path, record: Record) -> Usage:
    if any(warning.kind is WarningKind.OUTDATED for warning in record.warnings):
        return Usage()
    try:
        return usage(run_files.read(folder, record))
    except DamagedError:
        return Usage()
