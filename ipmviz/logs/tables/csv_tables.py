"""Read traffic from a CSV table: the paper's five columns, or an edge list."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import checks
from ipmviz.logs.files.content import Content
from ipmviz.logs.pairs import entries_of_pairs
from ipmviz.logs.reader import OpenLog, Options, Reader
from ipmviz.logs.tables import csv_columns, csv_rows, sheets, square
from ipmviz.logs.tables.csv_rows import Sheet, Values
from ipmviz.model import calls
from ipmviz.model.calls import Kind
from ipmviz.model.run import NO_PEER, Capability, Facts, LogWarning, Run, WarningKind, table
from ipmviz.units import listing, plural, sentences

_PAPER_ORDER = ("sender", "receiver", "call", "bytes", "messages")
_RECORDS = {
    "call": {Capability.CALLS, Capability.MESSAGES},  # without a count, each row is one call
    "bytes": {Capability.BYTES, Capability.EXACT_SIZES},
    "messages": {Capability.MESSAGES},
    "seconds": {Capability.SECONDS},
}
# No job runs for three years, and every time stamp since 1973 is larger.
_LONGEST_SECONDS = 1e8
_DIRECTION = re.compile(r"i?recv|receive[ds]?|rx|in|incoming", re.I)
_GETS = (
    "In a row of MPI_Get the first rank is taken as the caller, so the data count from the second rank to the first."
)


def _layout(head: bytes, chosen: Sequence[tuple[str, str]] = ()) -> tuple[sheets.Layout, bool] | None:
    """The table's first line, and whether that is a header."""
    for layout in sheets.top_lines(head):
        roles = csv_columns.roles_in(layout.cells, chosen)
        if {"sender", "receiver"} <= roles and roles & {"bytes", "messages"} and not _is_prose(head, layout):
            return layout, True
        cells = layout.cells  # the paper's columns need no header: the call's name gives them away
        if len(cells) == len(_PAPER_ORDER) and cells[0].isdigit() and cells[2].startswith("MPI_"):
            first = next(number for number, line in enumerate(head.splitlines(), 1) if line.strip())
            if layout.line == first:
                return layout, False
    return None


def _is_prose(head: bytes, layout: sheets.Layout) -> bool:
    """A sentence in a script or a note may have the words "rank", "to" and "count". It is long, and heads no rows."""
    below = [line.split() for line in head.splitlines()[layout.line :][:10] if line.strip()]
    has_rows = not below or any(sum(cell[-1:].isdigit() for cell in row) > len(row) / 2 for row in below)
    return layout.delimiter == " " and len(layout.cells) > 6 and not has_rows


def recognises(content: Content) -> bool:
    return _layout(content.head) is not None


def incomplete_header(head: bytes, chosen: Sequence[tuple[str, str]] = ()) -> sheets.Layout | None:
    """A line that names some of the columns and has a row of as many cells below it."""
    lines = head.splitlines()
    for layout in sheets.top_lines(head):
        needed = 2 if layout.delimiter == " " else 1  # any sentence may have a word such as "to"
        if len(csv_columns.roles_in(layout.cells, chosen)) >= needed and layout.line < len(lines):
            below = sheets.split(lines[layout.line], layout.delimiter)
            labelled = sum(cell[-1:].isdigit() for cell in layout.cells) >= len(layout.cells) - 1  # a square matrix
            if len(below) == len(layout.cells) and sum(map(str.isdigit, below)) > 1 and not labelled:
                return layout
    return None


def read(opened: OpenLog) -> Run:
    content, options = opened.first, opened.log.options
    sheet = _sheet(content.head, options)
    values = csv_rows.read(content.chunks(), sheet)
    if content.cut:
        raise InputError("The compressed table is cut off; copy or export it again.")
    if "sender" not in values.columns:
        raise InputError("The table has no rows; export it again.")
    if not values.columns.keys() & {"bytes", "messages"}:
        raise InputError("The table has neither bytes nor messages; fill in one of those columns.")
    names = {role: sheet.header[place] if sheet.header else role for role, place in sheet.columns.items()}
    about_times = _settle_times(values.columns, names.get("seconds", ""), sheet.doubtful_times)
    size_name = sheets.plain_name(names.get("bytes", ""))
    if size_name == "size" and "bytes" in values.columns and "bytes" not in _chosen_roles(options):
        _check_size(values.columns, names["bytes"])
    if "call" in values.columns:
        run = _run_of_entries(values, size_name)
    elif size_name in csv_columns.WITHOUT_UNIT and len(values.columns) == 3 and "bytes" not in _chosen_roles(options):
        run = _run_without_unit(values.columns, options.unit)
    else:
        run = _run_of_pairs(values.columns, size_name)
    skipped = _rows_above(content.head, sheet) + values.skipped
    facts = replace(
        run.facts, caption=sentences(run.facts.caption, about_times, _unused(sheet), sheets.open_end(content))
    )
    return replace(run, facts=facts, warnings=run.warnings + checks.skipped_rows(skipped))


def _sheet(head: bytes, options: Options) -> Sheet:
    if start := _layout(head, options.columns):
        layout, has_header = start
    elif partial := incomplete_header(head, options.columns):
        layout, has_header = partial, True
    else:
        raise InputError("No line near the top has the columns that --column names; check the names in the header.")
    if not has_header:
        return Sheet(layout.delimiter, layout.line, (), {role: place for place, role in enumerate(_PAPER_ORDER)})
    columns = csv_columns.columns_of(layout.cells, options.columns)
    chosen = _chosen_roles(options)
    if "call" not in columns and "call" not in chosen:
        _check_only_sends(head, layout)
    called_time = "seconds" in columns and sheets.plain_name(layout.cells[columns["seconds"]]) == "time"
    return Sheet(layout.delimiter, layout.line + 1, layout.cells, columns, called_time and "seconds" not in chosen)


def _unused(sheet: Sheet) -> str:
    """Where an amount is missing, it may be in a column whose name is not known."""
    missing = [role for role in csv_columns.AMOUNTS if role not in sheet.columns]
    if not missing or not (names := csv_columns.unused(sheet.header, sheet.columns)):
        return ""
    return (
        f"ipmviz does not use the {'column' if len(names) == 1 else 'columns'} {listing(map(repr, names))}; "
        f"--column {missing[0]}=NAME reads one as the {missing[0]}."
    )


def _chosen_roles(options: Options) -> set[str]:
    return {csv_columns.role_of(role) for role, _ in options.columns}


def _ranks(columns: dict[str, np.ndarray]) -> int:
    return int(max(columns["sender"].max(), columns["receiver"].max())) + 1


def _check_size(columns: dict[str, np.ndarray], name: str) -> None:
    if (columns["bytes"] == _ranks(columns)).all():
        raise InputError(
            f"The column {name!r} always equals the number of ranks, so it may be the communicator's size; name the "
            "column of bytes with --column bytes=NAME."
        )


def _check_only_sends(head: bytes, header: sheets.Layout) -> None:
    """Every row of an edge list counts as sent, so one that also lists receives would count messages twice."""
    for line in head.splitlines()[header.line : header.line + 1000]:
        cells = sheets.split(line, header.delimiter)
        if sum(map(str.isdigit, cells)) < 2:
            continue
        for name, cell in zip(header.cells, cells, strict=False):
            kind = calls.kind_of(calls.standard_name(cell)) if "mpi" in cell.casefold() else Kind.OTHER
            if (kind in calls.COMMUNICATION and kind not in (Kind.SEND, Kind.PUT)) or _DIRECTION.fullmatch(cell):
                raise InputError(
                    f"The column {name!r} holds {cell[:40]!r}, so some rows may not be sends; use "
                    f"--column call={name} if it names MPI calls, or --column call= to count every row as sent."
                )


def _rows_above(head: bytes, sheet: Sheet) -> list[int]:
    """Lines above the header that look like rows of the table, not like a title."""
    above = head.splitlines()[: sheet.first_line - 1]
    rows = {number: sheets.split(line, sheet.delimiter) for number, line in enumerate(above, 1)}
    places = sheet.columns["sender"], sheet.columns["receiver"]
    return [number for number, row in rows.items() if len(row) > max(places) and all(row[i].isdigit() for i in places)]


def _settle_times(columns: dict[str, np.ndarray], name: str, doubtful: bool) -> str:
    """Take out the seconds unless they are durations, and return a sentence on that choice."""
    if "seconds" not in columns:
        return ""
    stamps = np.nanmax(columns["seconds"]) > _LONGEST_SECONDS
    if not stamps and not doubtful:
        return ""
    if not stamps and _is_summary(columns):
        return f"The column {name!r} is taken as the seconds spent; --column seconds= leaves it out."
    del columns["seconds"]
    if stamps:
        return f"The column {name!r} holds time stamps, not durations, so seconds are unknown."
    return (
        f"The column {name!r} may hold time stamps, so seconds are unknown; if it holds durations in seconds, "
        f"use --column seconds={name}."
    )


def _is_summary(columns: dict[str, np.ndarray]) -> bool:
    """Whether each row counts all the messages of its kind, in no order of time, and so cannot be one moment."""
    if "messages" not in columns or columns["messages"].max() <= 1:
        return False
    in_order = pd.Series(columns["seconds"]).groupby(columns["sender"]).diff().dropna() >= 0
    if (np.diff(columns["seconds"]) >= 0).all() or (len(in_order) > 2 and in_order.all()):
        return False
    keys = ("sender", "receiver", "call", "bytes") if "call" in columns else ("sender", "receiver")
    return not pd.DataFrame({key: columns[key] for key in keys if key in columns}, copy=False).duplicated().any()


def _run(format: str, columns: dict[str, np.ndarray], entries: pd.DataFrame) -> Run:
    ranks = _ranks(columns)
    records = frozenset(capability for role in columns for capability in _RECORDS.get(role, ()))
    return Run(Facts(format, ranks, records), entries, table("tasks", {"rank": np.arange(ranks)}))


def _run_without_unit(columns: dict[str, np.ndarray], unit: str) -> Run:
    ranks = _ranks(columns)
    sent = columns["bytes"] > 0
    sender, receiver, values = (columns.pop(role)[sent] for role in ("sender", "receiver", "bytes"))
    return square.run_of_values("CSV edge list", ranks, sender, receiver, values, unit)


def _run_of_pairs(columns: dict[str, np.ndarray], size_name: str) -> Run:
    run = _run("CSV edge list", columns, table("entries"))
    sent = columns["messages" if "messages" in columns else "bytes"] > 0
    if not sent.all():
        for role in columns:
            columns[role] = columns[role][sent]
    counted = {"bytes", "messages"} <= columns.keys()
    if counted and size_name in csv_columns.PER_MESSAGE:
        columns["bytes"] *= columns["messages"]
    amounts = columns.get("messages", 1), columns.get("bytes", 0), columns.get("seconds", np.nan)
    caption = "The size is taken as the total of a row's messages." if counted and size_name == "size" else ""
    entries = entries_of_pairs(columns["sender"], columns["receiver"], *amounts)
    return replace(run, facts=replace(run.facts, caption=caption), entries=entries)


def _run_of_entries(values: Values, size_name: str) -> Run:
    columns = values.columns
    call = pd.Series(pd.Categorical.from_codes(columns["call"], pd.Index(values.calls, dtype="str")))
    call = call.cat.reorder_categories(sorted(values.calls))
    unknown = calls.spread(call, [calls.is_unknown(name) for name in call.cat.categories], bool)
    unknown &= (columns["receiver"] >= 0) & (columns.get("bytes", 1) > 0)
    columns["receiver"][~calls.of_kind(call, *calls.WITH_PEER)] = NO_PEER
    if {"bytes", "messages"} <= columns.keys() and size_name in csv_columns.TOTAL:
        columns["bytes"] /= np.maximum(columns["messages"], 1)
    entries = {
        "rank": columns["sender"],
        "call": call.array,
        "bytes": columns.get("bytes", 0),
        "peer": columns["receiver"],
        "count": columns.get("messages", 1),
        "seconds": columns.get("seconds", np.nan),
    }
    run = _run("CSV of entries", columns, table("entries", entries))
    sizes = {Capability.SIZES, Capability.VECTOR_SIZES} if "bytes" in columns else set()
    caption = _GETS if calls.of_kind(call, Kind.GET).any() else ""
    warnings = checks.unknown_calls(call[unknown].value_counts().to_dict()) + _missing_sends(call)
    return replace(run, facts=replace(run.facts, records=run.facts.records | sizes, caption=caption), warnings=warnings)


def _missing_sends(call: pd.Series) -> tuple[LogWarning, ...]:
    if (setups := calls.of_kind(call, Kind.SEND_SETUP)).any():
        message = (
            f"The matrix leaves out {plural(int(setups.sum()), 'row')} of {listing(sorted(set(call[setups])))}, "
            "because setting up a persistent request sends nothing; list each start of such a request as MPI_Isend."
        )
        return (LogWarning(WarningKind.PERSISTENT, message),)
    if (receives := calls.of_kind(call, Kind.RECEIVE)).any() and not calls.of_kind(call, *calls.MOVING).any():
        message = (
            f"The table has {plural(int(receives.sum()), 'row')} of receives but no sends, and only sends make the "
            "matrix; list each message under its sender as MPI_Send."
        )
        return (LogWarning(WarningKind.ROWS_SKIPPED, message),)
    return ()


READER = Reader("table", recognises, read, by_layout=True)
