"""Which columns sacct's table has, and the allocations that some of its rows describe."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs.accounting import cells
from ipmviz.logs.tables.sheets import plain_name, split
from ipmviz.model.jobs import JOBS, NO_NUMBER

FORMAT = "JobID,JobIDRaw,User,Account,Partition,State,Start,ElapsedRaw,AllocCPUS,TotalCPU"
_IDS = ("jobid", "jobidraw")
# Of each group, the first that a table has is used.
_CORES = {"alloccpus": cells.counts, "ncpus": cells.counts, "alloctres": cells.cores_of_resources}
_WALL = {"elapsedraw": cells.counts, "elapsed": cells.durations}
_CORE_SECONDS = {"cputimeraw": cells.counts}
_WORDS = ("user", "account", "partition", "state")
_KNOWN = {*_CORES, *_WALL, *_CORE_SECONDS, *_WORDS, "cputime", "start", "end", "submit", "exitcode", "jobname"}
# Slurm does not escape the separator, which these may hold.
_FREE_TEXT = re.compile(r"jobname|.*comment|submitline|workdir|constraints|container|extra|std(?:in|out|err)")
_PATTERNS = {
    **dict.fromkeys(_IDS, cells.ID),
    **dict.fromkeys(["alloccpus", "ncpus", "elapsedraw", "cputimeraw", "uid", "gid", "nnodes", "wckeyid"], r"[\d.K]*"),
    **dict.fromkeys(["elapsed", "cputime", "usercpu", "totalcpu", "exitcode"], r"\d[\d:.-]*"),
    **dict.fromkeys(["start", "end", "submit"], r"[\d:T +Z-]*|Unknown|None"),
    "state": r"[A-Z_+]*(?: by \d+)?",
}


@dataclass(frozen=True)
class Header:
    """`names` are in lower case."""

    delimiter: str
    names: tuple[str, ...]

    @classmethod
    def of(cls, line: bytes) -> "Header | None":
        for delimiter in "|,;\t ":
            names = tuple(map(plain_name, split(line.lstrip(b"#"), delimiter)))
            if set(_IDS) & set(names) and len(_KNOWN & set(names)) >= 2:
                return cls(delimiter, names)
        return None

    def first(self, *names: str) -> str:
        return next((name for name in names if name in self.names), "")

    @property
    def used(self) -> list[str]:
        wall, cores, cost = self.first(*_WALL), self.first(*_CORES), self.first(*_CORE_SECONDS)
        wanted = [*_IDS, *_WORDS, "totalcpu", wall, cores, "start", "" if wall and "start" in self.names else "end"]
        wanted.append(cost or ("" if wall and cores else "cputime"))
        return [name for name in wanted if name and name in self.names]

    def check(self) -> None:
        if self.delimiter == " ":
            raise InputError("This table of sacct's has fixed widths, which cut values short; add --parsable2.")
        timed = self.first(*_WALL) or {"start", "end"} <= set(self.names)
        if not (self.first("cputimeraw", "cputime") or (timed and self.first(*_CORES))):
            raise InputError(f"This accounting has no core-hours; run sacct again with --format={FORMAT}.")

    def pattern(self, greedy: bool) -> str:
        """For a row with too many cells. Its groups are the used columns."""
        cell, parts = f"[^{self.delimiter}]*", []
        for place, name in enumerate(self.names):
            if name in self.used and place == self.names.index(name):
                parts.append(f"(?P<{name}>{_PATTERNS.get(name, cell)})")
            else:
                free = ".*" if greedy else ".*?"
                parts.append(free if _FREE_TEXT.fullmatch(name) else f"(?:{_PATTERNS.get(name, cell)})")
        return "(?s)^" + f"[{self.delimiter}]".join(parts) + "$"


@dataclass(frozen=True)
class Part:
    """Of a file. `jobs` also has each one's `line`. `steps` are the lines of srun's steps, and `bad` has reasons."""

    jobs: pa.Table
    steps: np.ndarray
    bad: dict[int, str]


def part_of(header: Header, rows: dict[str, pa.Array], lines: np.ndarray) -> Part:
    ids = pc.ascii_trim_whitespace(rows[header.first(*_IDS)])
    of_step = _mask(pc.match_substring(ids, "."))
    numbered = _mask(pc.ascii_is_decimal(pc.utf8_slice_codeunits(ids.filter(of_step), -1)))
    steps, kept = lines[of_step][numbered], np.flatnonzero(~of_step)
    rows = {name: pc.ascii_trim_whitespace(column.take(kept)) for name, column in rows.items()}
    lines, ids = lines[kept], ids.take(kept)
    unknown, never = np.full(len(lines), np.nan), np.zeros(len(lines), bool)
    wrong = {"id": ~_mask(pc.match_substring_regex(ids, f"^{cells.ID}$"))}

    def amount(readers: dict) -> np.ndarray:
        if not (name := header.first(*readers)) or name not in rows:
            return unknown
        wrong[name] = np.isnan(values := readers[name](rows[name]))
        return values

    def moment(name: str) -> tuple[np.ndarray, np.ndarray]:
        if name not in rows:
            return unknown, never
        values, local, wrong[name] = cells.moments(rows[name])
        return values, local

    cores, wall, cost = amount(_CORES), amount(_WALL), amount(_CORE_SECONDS | {"cputime": cells.durations})
    (started, local), (ended, local_end) = moment("start"), moment("end")
    wall = _either(wall, ended - started, cost / np.where(cores > 0, cores, np.nan))
    cost, cores = _either(cost, cores * wall), _either(cores, cost / np.where(wall > 0, wall, np.nan))
    wrong["end"] = wrong.get("end", never) | (cost < 0)
    words = {name: rows.get(name, pa.repeat("", len(lines))) for name in _WORDS}
    numbers = cells.job_numbers(rows["jobidraw"]) if "jobidraw" in rows else np.full(len(lines), NO_NUMBER)
    if (numbers == NO_NUMBER).any():
        numbers = np.where(numbers == NO_NUMBER, cells.job_numbers(ids), numbers)
    columns = words | {
        "job": ids,
        "number": numbers,
        "state": cells.states(words["state"]),
        "started": _either(started, ended - wall),
        "local": local | local_end,
        "wall": wall,
        "cores": cores,
        "core_hours": cost / 3600,
        "cpu_hours": cells.durations(rows["totalcpu"]) / 3600 if "totalcpu" in rows else unknown,
        "steps": np.zeros(len(lines), np.int32),
    }
    empty = (
        np.logical_and.reduce([_mask(pc.equal(column, "")) for column in rows.values()]) if wrong["id"].any() else never
    )
    bad = {
        int(line): f"its {name} cannot be read"
        for name, mask in reversed(wrong.items())
        for line in lines[mask & ~empty]
    }
    # A job that waits, or was cancelled before it began, has had no allocation.
    ran = ~np.logical_or.reduce(list(wrong.values())) & ((cost > 0) | (~np.isnan(started) & (cores > 0)))
    return Part(pa.table(columns, JOBS).append_column("line", pa.array(lines)).filter(ran), steps, bad)


def _mask(values: pa.Array) -> np.ndarray:
    return values.to_numpy(zero_copy_only=False)


def _either(*choices: np.ndarray) -> np.ndarray:
    values = choices[0]
    for other in choices[1:]:
        values = np.where(np.isnan(values), other, values)
    return values
