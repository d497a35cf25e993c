"""The output of `sacct --json`, of one call or of several in a row."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ipmviz.errors import InputError
from ipmviz.logs.files.content import Content
from ipmviz.model.jobs import JOBS
from ipmviz.units import size

MOST_BYTES = 2**30
_NOT_SET = 2**32 - 2  # what Slurm 22 has for no number
_BLANKS = re.compile(r"\s*")


def recognises(head: bytes) -> bool:
    start = re.match(rb'\s*\{\s*"(?:meta|jobs|errors|warnings)"', head)
    return bool(start and b'"jobs"' in head and re.search(rb'"(?:[Ss]lurm|job_id)"', head))


def read(content: Content) -> tuple[pa.Table, dict[int, str]]:
    """The jobs, and why some could not be read, by their places in the file."""
    rows, bad = [], {}
    for place, job in enumerate(_jobs(_text(content)), 1):
        try:
            row = _row(job)
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            bad[place] = "it lacks its id, its times or its allocation"
            continue
        if row["cores"] > 0 and (row["wall"] > 0 or row["started"] > 0):
            rows.append(row)
    return pa.Table.from_pylist(rows, JOBS), bad


def _text(content: Content) -> str:
    chunks = []
    for chunk in content.chunks():
        if max(content.plain_size, content.unpacked_size) > MOST_BYTES:
            raise InputError(
                f"This JSON is over the limit of {size(MOST_BYTES)}; use sacct --parsable2 for so many jobs."
            )
        chunks.append(chunk)
    return b"".join(chunks).decode(errors="replace")


def _jobs(text: str) -> Iterator[Any]:
    at = 0
    try:
        while (at := _BLANKS.match(text, at).end()) < len(text):  # type: ignore[union-attr]
            document, at = json.JSONDecoder(strict=False).raw_decode(text, at)
            yield from document["jobs"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise InputError("This JSON of sacct's is cut off or damaged; run sacct again.") from None


def _number(value: Any) -> int | None:
    """From Slurm 23 on, a number that may be absent is an object."""
    if isinstance(value, dict):
        value = value["number"] if value.get("set") and not value.get("infinite") else None
    if value is not None and not 0 <= int(value) < 2**53:
        raise ValueError
    return None if value is None or value == _NOT_SET else int(value)


def _row(job: Any) -> dict[str, Any]:
    number, times = _number(job["job_id"]), job["time"]
    name = str(int(number))  # type: ignore[arg-type]
    for group, sign, place in (("array", "_", "task_id"), ("het", "+", "job_offset")):
        first, own = (_number((job.get(group) or {}).get(key)) for key in ("job_id", place))
        if first and own is not None:
            name = f"{first}{sign}{own}"
    cores = sum(_number(one["count"]) or 0 for one in job["tres"]["allocated"] if one["type"] == "cpu")
    state, wall = job["state"]["current"], _number(times["elapsed"]) or 0
    steps = [str((step.get("step") or {}).get("id")) for step in job.get("steps") or []]
    return {
        "job": name,
        "number": number,
        **{key: str(job.get(key) or "") for key in ("user", "account", "partition")},
        "state": str(state[0] if isinstance(state, list) else state).partition(" ")[0],
        "started": float(_number(times["start"]) or math.nan),
        "local": False,
        "wall": float(wall),
        "cores": float(cores),
        "core_hours": cores * wall / 3600,
        "cpu_hours": (_number((times.get("total") or {}).get("seconds")) or math.nan) / 3600,
        "steps": sum(not re.search("batch|extern|interactive", step) for step in steps),
    }
