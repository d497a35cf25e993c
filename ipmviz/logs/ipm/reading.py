"""Read IPM's XML log, versions 0.98x and 2.x, as a stream."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import checks
from ipmviz.logs.files.content import Content
from ipmviz.logs.ipm.batches import EXTREMES, Batch
from ipmviz.logs.ipm.markup import real, text
from ipmviz.logs.ipm.stream import Stream
from ipmviz.logs.ipm.tasks import Task
from ipmviz.logs.ipm.versions import ROUNDED, Version, true_resources
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.model.run import COLUMNS, Capability, Facts, Run, table, table_of_rows

_START = re.compile(rb"<ipm_job_profile[\s>]|<task\s[^<>]{0,2000}mpi_(?:rank|size)")
# IPM's entries are longer than this. A file's size is no promise of entries, so the room made for them is bounded.
_LEAST_ENTRY_BYTES, _MOST_ROOM = 120, 2**27


class _Columns:
    """The entries so far. The columns have room to spare, which takes no memory until it is used."""

    def __init__(self, extremes: bool, room: int) -> None:
        self._codes: dict[str, dict[str, int]] = {"call": {}, "region": {}}
        self._columns = {
            column: np.empty(room, np.int32 if column in self._codes else dtype)
            for column, (dtype, _) in COLUMNS["entries"].items()
            if extremes or column not in EXTREMES
        }
        self._rows = 0

    def take(self, batch: Batch) -> Batch:
        start, self._rows = self._rows, self._rows + len(batch.entries["rank"])
        for column in self._columns:
            values = batch.entries.pop(column)
            if column in self._codes:
                codes, values = self._codes[column], values.astype(np.intp)
                recoded = np.zeros(len(batch.names[column]), np.int32)
                for used in np.flatnonzero(np.bincount(values)):
                    recoded[used] = codes.setdefault(batch.names[column][used], len(codes))
                values = recoded[values]
            if self._rows > len(old := self._columns[column]):
                self._columns[column] = np.empty(2 * self._rows, old.dtype)
                self._columns[column][:start] = old[:start]
            self._columns[column][start : self._rows] = values
        return batch

    def table(self) -> pd.DataFrame:
        columns = {}
        for column in list(self._columns):
            values = self._columns.pop(column)[: self._rows]
            if column in self._codes:
                names = list(self._codes[column])
                values = pd.Categorical.from_codes(values, pd.Index(names, dtype="str")).reorder_categories(
                    sorted(names)
                )
            columns[column] = values
        return table("entries", columns)


def recognises(content: Content) -> bool:
    return _START.search(content.head) is not None and b"\0" not in content.head[:256]


def read(opened: OpenLog) -> Run:
    content = opened.first
    content.report_to(opened.progress)
    stream = Stream(content, opened.extremes)
    scanner, version = stream.scanner, stream.version
    facts = _facts(stream.first, version)
    entries = _Columns(opened.extremes, min(content.plain_size // _LEAST_ENTRY_BYTES, _MOST_ROOM))
    batches = [entries.take(batch) for batch in stream.batches()]
    tables = {
        name: table_of_rows(name, (row for batch in batches for row in batch.rows[name])) for name in batches[0].rows
    }
    tables["entries"] = entries.table()
    if scanner.repeated:  # two tasks claim one rank, and nothing says which is right
        tables = {
            name: rows[~rows["rank"].isin(scanner.repeated)].reset_index(drop=True) for name, rows in tables.items()
        }
    tables["tasks"] = tables["tasks"].sort_values("rank", ignore_index=True)
    if tables["tasks"].empty:
        raise InputError("Every rank in the log is damaged; copy it again or rerun the job.")
    tables["tasks"], records = true_resources(version, tables["tasks"])
    tables["totals"] = _own_totals(tables["totals"], tables["regions"])
    if len(tables["entries"]) and tables["entries"]["seconds"].isna().all():
        records -= {Capability.SECONDS}
    run = Run(replace(facts, records=records), **tables)
    damaged = scanner.damaged + sum(batch.damaged for batch in batches)
    unfinished = scanner.opened or scanner.cut_in_task or (len(run.tasks) < facts.ranks and not damaged)
    local_ranks = version.logs_local_ranks or b"<comms" in content.head  # what the vendor fork does is not known
    state = checks.FileState(
        cut=stream.cut or (unfinished and not scanner.closed),
        trailing=scanner.trailing,
        damaged=damaged > 0,
        full_tables=sum(keys >= checks.NEARLY_FULL for batch in batches for keys in batch.keys),
        stray_sends=sum(batch.stray_sends for batch in batches),
        local_ranks=local_ranks,
        world_ranks=version.is_second and not local_ranks,
        unknown_calls=sum((batch.unknown_calls for batch in batches), Counter()),
    )
    return replace(run, warnings=checks.warnings(run, state))


def _facts(task: Task, version: Version) -> Facts:
    header = task.tags[b"task"]
    started = real(header.get(b"stamp_init"))
    job = text(task.texts.get(b"job", b""))
    return Facts(
        format=f"IPM {version.text}".strip(),
        ranks=task.size,
        records=version.records,
        command=text(task.texts.get(b"cmdline", b"")),
        user=text(header.get(b"username", b"")),
        job="" if job == "unknown" else job,
        machine=text(task.tags.get(b"host", {}).get(b"mach_info", b"")),
        started=started if 0 < started < 2**33 else None,
        caption=ROUNDED if version.is_second else "",
    )


def _own_totals(totals: pd.DataFrame, regions: pd.DataFrame) -> pd.DataFrame:
    """A region repeats the totals of those inside it, so theirs are taken off."""
    nested = regions.loc[regions["parent"] != "", ["region", "parent"]].drop_duplicates("region")
    if totals.empty or nested.empty:
        return totals
    keys, amounts = ["rank", "call", "region"], ["count", "bytes", "seconds"]
    totals = totals.astype({"call": "str", "region": "str"})
    inner = totals.merge(nested, on="region").drop(columns="region").rename(columns={"parent": "region"})
    own = totals.groupby(keys)[amounts].sum(min_count=1)
    own -= inner.groupby(keys)[amounts].sum().reindex(own.index, fill_value=0)
    return table("totals", dict(own[own["count"] > 0].clip(lower=0).reset_index()))


READER = Reader("ipm", recognises, read)
