"""Read a log of format 1, as a stream."""

import itertools
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.reader import OpenLog
from ipmviz.logs.recorded.batches import in_threads, pieces
from ipmviz.logs.recorded.fields import (
    DAMAGED,
    FORMAT,
    NO_WHOLE_RANK,
    OUTSIDE_THE_JOB,
    RECORDS,
    Gaps,
    fields_of,
    optional_number,
    unknown_calls,
    whole_number,
)
from ipmviz.logs.recorded.format_1.lines import CALLED, Batch, read_batch
from ipmviz.logs.recorded.regions import Regions, regions_of
from ipmviz.logs.recorded.tables import named
from ipmviz.model.calls import MOVING, of_kind
from ipmviz.model.run import NO_PEER, Direction, Facts, Run, table


def read(log: OpenLog) -> Run:
    texts = pieces(log.first.bounded_chunks(), b"task ")
    first, is_last = next(texts)
    *head, rest = first.split(b"\n", 2)
    facts = _facts([line.rstrip() for line in head])
    batches = list(_batches(itertools.chain([(rest, is_last)], texts), facts.ranks))
    tasks, marked, rows = (
        pa.concat_tables(getattr(batch, name) for batch in batches) for name in ("tasks", "regions", "rows")
    )
    after_end, batches = batches[-1].after_end, []
    tasks, marked = tasks.to_pandas(), marked.to_pandas()
    if tasks.empty:
        raise InputError(NO_WHOLE_RANK)
    if (np.diff(tasks["rank"]) <= 0).any() or tasks["rank"].max() >= facts.ranks:
        raise InputError(DAMAGED)
    places = np.zeros(facts.ranks, np.intp)
    places[tasks["rank"]] = tasks.index
    regions = regions_of(
        {name: tasks[name].to_numpy() for name in ("rank", "wall", "mpi")},
        {name: marked[name].to_numpy() for name in ("parent", "wall", "mpi")} | {"owner": places[marked["rank"]]},
        pd.Categorical(marked["label"]),
    )
    entries, transfers, strays = _traffic(rows.to_pandas(split_blocks=True, self_destruct=True), regions, places)
    gaps = _gaps(tasks, facts.ranks, strays, cut=after_end is None, trailing=bool(after_end))
    return Run(
        facts,
        entries,
        table("tasks", dict(tasks.assign(detailed=tasks["whole"] == 1))),
        regions=regions.table,
        transfers=transfers,
        warnings=(*gaps.warnings(), *unknown_calls(entries, transfers)),
    )


def _batches(texts: Iterator[tuple[bytes, bool]], ranks: int) -> Iterator[Batch]:
    for batch in in_threads(lambda text: read_batch(*text, ranks), texts):
        yield batch
        if batch.after_end is not None:
            return


def _traffic(rows: pd.DataFrame, regions: Regions, places: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame, int]:
    """Entries, transfers, and the number of messages to and from processes outside the job."""
    outside = rows["peer"] == OUTSIDE_THE_JOB
    strays = rows[outside]
    moves = of_kind(strays["call"], *MOVING) | strays["kind"].isin([Direction.SENT, Direction.FETCHED])
    region = regions.numbering.of(places.take(rows["rank"].to_numpy()), rows["region"].to_numpy())
    rows = rows.assign(peer=rows["peer"].mask(outside, NO_PEER), region=region)
    called, calls = rows["kind"] == CALLED, rows["call"].cat.categories.tolist()

    def with_names(name: str, own: pd.DataFrame, calls: list[str]) -> pd.DataFrame:
        codes = {"call": own["call"].cat.codes, "region": own["region"], "direction": own["kind"].cat.codes}
        texts = {"call": calls, "region": regions.paths, "direction": own["kind"].cat.categories.tolist()}
        names = {column: named(values.to_numpy(), texts[column]) for column, values in codes.items()}
        return table(name, dict(own.reset_index(drop=True)) | names)

    # The parts of a persistent collective go under the name that says they are a collective's.
    plain = [call.removesuffix("_init") for call in calls]
    return (
        with_names("entries", rows[called], calls),
        with_names("transfers", rows[~called & (rows["peer"] >= 0)], plain),
        sum(strays["count"][moves].tolist()),
    )


def _facts(lines: list[bytes]) -> Facts:
    if len(lines) < 2:
        raise InputError(NO_WHOLE_RANK)
    if lines[0] != b"ipmviz-record 1":
        raise InputError(DAMAGED)
    job = fields_of(lines[1], "job")
    started = optional_number(job, "started")
    return Facts(
        FORMAT,
        limits.check_ranks(whole_number(job, "ranks")),
        RECORDS,
        command=job.get("command", ""),
        user=job.get("user", ""),
        job=job.get("id", ""),
        machine=job.get("machine", ""),
        started=float(started) if 0 < started < 2**33 else None,
    )


def _gaps(tasks: pd.DataFrame, ranks: int, strays: int, *, cut: bool, trailing: bool) -> Gaps:
    whole, merged, dropped = (int((tasks[key] > 0).sum()) for key in ("whole", "merged", "dropped"))
    return Gaps(ranks, len(tasks), cut, trailing, (len(tasks) if cut else ranks) - whole, strays, merged, dropped)
