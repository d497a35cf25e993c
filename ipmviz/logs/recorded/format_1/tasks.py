"""The lines of a recorded log that describe one rank and its regions."""

from dataclasses import dataclass

import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.fields import (
    DAMAGED,
    DEEPEST,
    LABEL_BYTES,
    MOST_REGIONS,
    SECOND,
    fields_of,
    optional_number,
    whole_number,
)
from ipmviz.model.conventions import PATH_SEPARATOR
from ipmviz.model.run import (
    NO_REGION,
    table,
)


@dataclass(frozen=True)
class Task:
    """One rank. `regions` has rows for `Run.regions`, in the order of their numbers."""

    rank: int
    fields: dict[str, str]
    regions: list[tuple[int, str, str, str, float, float]]
    rows: int


def read_task(part: bytes) -> tuple[Task | None, bytes]:
    """The rank and the text of its rows; None if it stops short."""
    line, ended, rest = part.partition(b"\n")
    if not ended:
        return None, b""
    fields = fields_of(line, "task")
    rank, regions, rows = (whole_number(fields, key) for key in ("rank", "regions", "rows"))
    if rest.count(b"\n") < regions + rows:
        return None, b""
    if regions > MOST_REGIONS or rest.count(b"\n") > regions + rows:
        raise InputError(DAMAGED)
    *region_lines, text = rest.split(b"\n", regions)
    # What follows the last line break is the beginning of a next part that was cut off.
    return Task(rank, fields, _regions(rank, fields, region_lines), rows), text[: text.rfind(b"\n") + 1]


def _regions(rank: int, task: dict[str, str], lines: list[bytes]) -> list[tuple[int, str, str, str, float, float]]:
    """Region 0 is what the outermost regions leave of the run."""
    wall_left, mpi_left = whole_number(task, "wall"), whole_number(task, "mpi")
    paths, depths, rows = [""], [0], []
    for line in lines:
        fields = fields_of(line, "region")
        parent, wall, mpi = (whole_number(fields, key) for key in ("parent", "wall", "mpi"))
        label = fields.get("label", "")
        if parent >= len(paths) or depths[parent] >= DEEPEST or not 0 < len(label) <= LABEL_BYTES:
            raise InputError(DAMAGED)
        paths.append(paths[parent] + PATH_SEPARATOR + label if parent else label)
        depths.append(depths[parent] + 1)
        rows.append((rank, paths[-1], label, paths[parent], wall / SECOND, mpi / SECOND))
        if parent == 0:
            wall_left, mpi_left = wall_left - wall, mpi_left - mpi
    return [(rank, NO_REGION, NO_REGION, "", max(wall_left, 0) / SECOND, max(mpi_left, 0) / SECOND), *rows]


def task_table(tasks: list[Task]) -> pd.DataFrame:
    columns = {
        "rank": [task.rank for task in tasks],
        "detailed": [whole_number(task.fields, "whole") == 1 for task in tasks],
        "host": [task.fields.get("host", "") for task in tasks],
        "memory": [optional_number(task.fields, "memory") for task in tasks],
    }
    times = ("wall", "user", "system", "mpi", "runnable")
    return table(
        "tasks", columns | {key: [optional_number(task.fields, key) / SECOND for task in tasks] for key in times}
    )
