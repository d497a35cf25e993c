"""Read traffic from CSV: the paper's five columns, or an edge list."""

import itertools
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import calls, checks, limits, sheets
from ipmviz.logs.content import Content
from ipmviz.logs.pairs import entries_of_pairs
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.run import ENTRIES, NO_PEER, NO_REGION, Capability, Facts, Run, table

SPELLINGS = {
    "sender": "sender source src from rank sourcerank srcrank senderrank fromrank origin send",
    "receiver": "receiver destination dest dst to target peer orank destinationrank destrank dstrank receiverrank "
    "torank targetrank recv",
    "call": "call callname mpicall function",
    "bytes": "bytes size volume weight value bytessent sentbytes totalbytes nbytes numbytes messagesize",
    "messages": "messages count msgs repeat repeats repeatcount calls nmessages nummessages messagecount msgcount",
    "seconds": "seconds time totaltime",
}
BATCH_ROWS = 200_000

_PAPER_ORDER = ("sender", "receiver", "call", "bytes", "messages")
_OTHER_UNIT = re.compile(r"[(\[]\s*([kmgt]i?b|[mµun]s|min)\s*[)\]]", re.I)
_CALL_NAMES = {name.casefold().removeprefix("mpi_"): name for name in calls.KINDS}


def layout(head: bytes) -> sheets.Layout | None:
    named = sheets.find_header(
        head,
        {name: known.split() for name, known in SPELLINGS.items()},
        lambda found: {"sender", "receiver"} <= found and bool({"bytes", "messages"} & found),
    )
    if named:
        return named
    for delimiter in sheets.DELIMITERS:  # the paper's columns need no header: the call's name gives them away
        cells = sheets.split(head.lstrip()[:1024].splitlines()[0], delimiter) if head.strip() else []
        if len(cells) == len(_PAPER_ORDER) and cells[0].isdigit() and cells[2].startswith("MPI_"):
            return sheets.Layout(delimiter, 0, {name: i for i, name in enumerate(_PAPER_ORDER)})
    return None


def recognises(content: Content) -> bool:
    return layout(content.head) is not None


def read(opened: OpenLog) -> Run:
    content = opened.first
    sheet = layout(content.head)
    assert sheet is not None
    header = sheets.split(content.head.splitlines()[sheet.line - 1], sheet.delimiter) if sheet.line else []
    for place in sheet.columns.values():
        if header and _OTHER_UNIT.search(header[place]):
            raise InputError(f"The column {header[place]!r} is in another unit; give bytes and seconds.")
    rows = (row for row in sheets.rows(content.lines(), sheet.delimiter, sheet.line + 1) if row[1] != header)
    batches = iter(lambda: list(itertools.islice(rows, BATCH_ROWS)), [])
    parts = [_values(batch, sheet, len(header) or len(_PAPER_ORDER)) for batch in batches]
    values = pd.concat(parts) if parts else pd.DataFrame()
    if values.empty or content.cut:
        raise InputError("The table has no rows or is cut off; export it again.")
    values = values.dropna(axis="columns", how="all")
    for name in sorted({"sender", "receiver", *values} - {"seconds", "call"}):
        wrong = values[name].isna() if name in values else pd.Series(True, values.index)
        if not wrong.any() and not (name == "receiver" and "call" in values):
            wrong = values[name] < 0
        if wrong.any():
            raise InputError(f"On line {wrong.idxmax()}, {name} is empty or negative; correct that line.")
    ranks = limits.check_ranks(int(values[["sender", "receiver"]].max(axis=None)) + 1)
    lacks = tuple(name for name in ("messages", "bytes", "seconds") if name not in values)
    if "bytes" in lacks and "messages" in lacks:
        raise InputError("The table has neither bytes nor messages; fill in one of those columns.")
    values = values.assign(**{name: {"messages": 1, "bytes": 0, "seconds": np.nan}[name] for name in lacks})
    tasks = table("tasks", {"rank": np.arange(ranks), "detailed": True})
    records = (ENTRIES | {Capability.EXACT_SIZES, Capability.VECTOR_SIZES}) - set(lacks)
    if "call" in values:  # without a count, each row is one call
        run = Run(Facts("CSV of entries", ranks, records | {Capability.MESSAGES}), _entries(values), tasks)
        return replace(run, warnings=checks.warnings(run, checks.FileState()))
    empty = (values["messages"] == 0) & (values["bytes"] > 0)
    if empty.any():
        raise InputError(f"Line {empty.idxmax()} has bytes but no messages; correct that line.")
    values = values[values["bytes" if "messages" in lacks else "messages"] > 0]
    columns = (values[name].to_numpy() for name in ("sender", "receiver", "messages", "bytes", "seconds"))
    facts = Facts("CSV edge list", ranks, records - {Capability.CALLS, Capability.SIZES})
    return Run(facts, entries_of_pairs(*columns), tasks)


def _values(batch: list[tuple[int, list[str]]], sheet: sheets.Layout, width: int) -> pd.DataFrame:
    batch = [row for row in batch if not next(filter(None, row[1])).casefold().startswith(("total", "sum"))]
    for line, cells in batch:
        if any(cells[width:]):
            raise InputError(f"Line {line} has more cells than the header; quote or remove the extra separators.")
    lines = [line for line, _ in batch]
    values = {}
    for name, place in sheet.columns.items():
        column = pd.Series([cells[place] if place < len(cells) else "" for _, cells in batch], lines, dtype="str")
        if name == "call":
            if (wrong := ~column.str.fullmatch("[A-Za-z@_][A-Za-z0-9@_ ]*")).any():
                raise InputError(f"On line {wrong.idxmax()}, the call is no name of a call; give one such as MPI_Send.")
            values[name] = column.to_numpy()
        else:
            values[name] = sheets.numbers(column, name, sheet.delimiter, whole=name != "seconds")
    return pd.DataFrame(values, lines)


def _entries(values: pd.DataFrame) -> pd.DataFrame:
    spelled = {
        name: _CALL_NAMES.get(re.sub(r"^mpi[ _]", "", name.casefold()), name) for name in values["call"].unique()
    }
    call = values["call"].map(spelled).astype("category")
    has_peer = calls.of_kind(call, *calls.WITH_PEER)
    return table(
        "entries",
        {
            "rank": values["sender"].to_numpy(),
            "call": call.array,
            "bytes": values["bytes"].to_numpy(),
            "peer": np.where(has_peer & (values["receiver"] >= 0), values["receiver"], NO_PEER),
            "region": NO_REGION,
            "count": values["messages"].to_numpy(),
            "seconds": values["seconds"].to_numpy(),
        },
    )


READER = Reader("table", recognises, read, by_layout=True)
