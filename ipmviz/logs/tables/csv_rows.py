"""The values in the rows of an edge list or a table of entries."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.tables import numerals, sheets
from ipmviz.model import calls
from ipmviz.model.run import NO_PEER

_WHAT = {"bytes": "byte count", "messages": "message count", "seconds": "time"}
_TYPES = {"sender": np.int32, "receiver": np.int32, "call": np.int32, "messages": np.int64}
_SUM = re.compile(r"(?:grand |sub-?)?(?:totals?|sum)\b.*", re.I)
_SUM_WORDS = [
    spell(word) + colon
    for word in ("total", "totals", "grand total", "subtotal", "sum")
    for spell in (str.lower, str.upper, str.capitalize, str.title)
    for colon in ("", ":")
]
_CALL = re.compile(r"[A-Za-z@_][A-Za-z0-9@_ ]*(?:\(\))?")
_MOST_FILLED_IN = 2**24  # empty cells, to complete the short rows of one block
_NO_CALL = "is not the name of a call; give one such as MPI_Send"


@dataclass(frozen=True)
class Sheet:
    """`header` is empty if the table has none. With `doubtful_times`, the seconds may be anything, such as dates."""

    delimiter: str
    first_line: int
    header: tuple[str, ...]
    columns: dict[str, int]
    doubtful_times: bool = False


@dataclass(frozen=True)
class Values:
    """One array per role that has values, and the lines that were left out. `call` holds indexes into `calls`."""

    columns: dict[str, np.ndarray]
    calls: list[str]
    skipped: list[int]


@dataclass(frozen=True)
class _Block:
    values: Values
    gaps: dict[str, int]  # the first line on which a role's cell is empty


def read(chunks: Iterable[bytes], sheet: Sheet) -> Values:
    buffers: dict[str, bytearray] = defaultdict(bytearray)  # they grow in place, so no column is ever held twice
    names: dict[str, int] = {}
    gaps: dict[str, int] = {}
    filled, skipped = set(), []
    for block in sheets.read_rows(chunks, sheet.delimiter, sheet.first_line, lambda rows: _block(rows, sheet)):
        codes = np.array([names.setdefault(name, len(names)) for name in block.values.calls], np.int32)
        for role, values in block.values.columns.items():
            if role not in filled and not np.isnan(values).all():
                filled.add(role)
            if role == "call":
                values = codes[values]
            elif role == "messages":
                values = np.nan_to_num(values)
            buffers[role] += np.ascontiguousarray(values, _TYPES.get(role, float)).data
        gaps = block.gaps | gaps
        skipped += block.values.skipped
    if partly_filled := filled & gaps.keys():
        role = min(partly_filled)
        raise InputError(f"On line {gaps[role]}, the {_WHAT[role]} is missing; fill it in or remove that line.")
    columns = {role: np.frombuffer(buffers[role], _TYPES.get(role, float)) for role in filled}
    return Values(columns, list(names), skipped)


def _block(rows: sheets.Rows, sheet: Sheet) -> _Block:
    width = len(sheet.header) or len(sheet.columns)
    if (width - len(rows.columns)) * len(rows.lines) > _MOST_FILLED_IN:
        raise InputError(f"The rows from line {rows.lines[0]} on have far fewer cells than the header; correct it.")
    missing = [pa.repeat("", len(rows.lines)) for _ in range(width - len(rows.columns))]
    rows, skipped = _data_rows(sheets.Rows(rows.lines, rows.widths, rows.columns + missing), sheet)
    for column in rows.columns[width:]:
        if (line := pc.index(pc.not_equal(pc.utf8_trim_whitespace(column), ""), True).as_py()) >= 0:
            raise InputError(
                f"Line {rows.lines[line]} has more cells than the header; quote or remove the extra separators."
            )
    if sheet.delimiter == " " and (short := rows.widths < width).any():
        raise InputError(
            f"Line {rows.lines[short.argmax()]} has fewer cells than the header, and spaces do not show which one "
            "is missing; fill it in, or separate the cells with commas."
        )
    cells = {
        role: numerals.Cells(rows.columns[place], rows.lines, _WHAT.get(role, role), sheet.delimiter)
        for role, place in sheet.columns.items()
    }
    columns: dict[str, np.ndarray] = {}
    names: list[str] = []
    gaps: dict[str, int] = {}
    for role in ("sender", "receiver", "messages", "bytes"):
        if role in cells:
            columns[role] = numerals.numbers(cells[role], whole=True)
    if "seconds" in cells:
        columns["seconds"] = _seconds(cells["seconds"], sheet.doubtful_times)
    if "call" in cells:
        columns["call"], names = _calls(cells["call"])
        columns["receiver"] = _peers(cells["receiver"], columns["receiver"], columns["call"], names)
    else:
        cells["receiver"].refuse(~(columns["receiver"] >= 0), "is missing or negative; correct that line")
    cells["sender"].refuse(~(columns["sender"] >= 0), "is missing or negative; correct that line")
    limits.check_ranks(int(max(columns["sender"].max(initial=0), columns["receiver"].max(initial=0))) + 1)
    for role in sorted(columns.keys() & {"messages", "bytes"}):
        cells[role].refuse(columns[role] < 0, "is negative; correct that line")
        if (empty := np.isnan(columns[role])).any():
            gaps[role] = int(rows.lines[empty.argmax()])
    if "call" not in cells and {"messages", "bytes"} <= cells.keys():
        unsent = (columns["messages"] == 0) & (columns["bytes"] > 0)
        cells["bytes"].refuse(unsent, "goes with no messages; correct that line")
    return _Block(Values(columns, names, skipped), gaps)


def _data_rows(rows: sheets.Rows, sheet: Sheet) -> tuple[sheets.Rows, list[int]]:
    """A row whose sender is a number is data, unless it is commented out or is a total at the end."""
    sender = rows.columns[sheet.columns["sender"]]
    odd = pc.invert(pc.ascii_is_decimal(sender))
    if pc.any(odd).as_py():
        odd = pc.invert(pc.match_substring_regex(sender, r"^\s*[-+]?[0-9]"))
    odd = pc.or_(odd, pc.starts_with(rows.columns[0], "#"))
    if sheet.columns["sender"] > 0:
        named = pc.is_in(rows.columns[0], pa.array(_SUM_WORDS))
        if pc.sum(named).as_py() == 1 and pc.any(named[-3:]).as_py():  # or else the word names a host or a phase
            odd = pc.or_(odd, named)
    unwanted, skipped = np.zeros(len(rows.lines), bool), []
    for row in pc.indices_nonzero(odd).to_pylist():
        cells = rows.cells(row)
        if sheets.is_remark(cells):
            unwanted[row] = True
        elif _is_not_data(cells, sheet):
            unwanted[row] = True
            skipped.append(int(rows.lines[row]))
        elif not cells[sheet.columns["sender"]].lstrip("+-")[:1].isdigit():
            break  # its sender is refused next
    return rows.without(unwanted), skipped


def _is_not_data(cells: list[str], sheet: Sheet) -> bool:
    """A comment of several cells, a sum of the rows, or the header again."""
    first = next(cell for cell in cells if cell)
    commented = first.startswith("#") and not first[1:].isdigit() and not first.endswith(("!", "N/A"))
    summed = _SUM.fullmatch(first) is not None and not cells[sheet.columns["receiver"]].isdigit()
    summed |= cells[0] in _SUM_WORDS
    again = [cell.lstrip("\ufeff") for cell in cells[: len(sheet.header)]] == list(sheet.header)
    return commented or summed or (again and bool(sheet.header))


def _seconds(cells: numerals.Cells, doubtful: bool) -> np.ndarray:
    try:
        return numerals.numbers(cells, whole=False)
    except InputError:
        if not doubtful:
            raise
        return np.full(len(cells.lines), np.inf)


def _calls(cells: numerals.Cells) -> tuple[np.ndarray, list[str]]:
    encoded = cells.text.dictionary_encode()
    codes, names = encoded.indices.to_numpy(), [name.strip() for name in encoded.dictionary.to_pylist()]
    cells.refuse(np.array([not _CALL.fullmatch(name) for name in names], bool)[codes], _NO_CALL)
    return codes, [calls.standard_name(name) for name in names]


def _peers(cells: numerals.Cells, peers: np.ndarray, codes: np.ndarray, names: list[str]) -> np.ndarray:
    """Calls that have no peer may leave the cell empty, or hold anything there."""
    kinds = pd.Series([calls.kind_of(name) for name in names], dtype=object)
    cells.refuse(kinds.isin(calls.MOVING).to_numpy()[codes] & np.isnan(peers), "is missing; correct that line")
    may_have_peer = kinds.isin([*calls.WITH_PEER, calls.Kind.OTHER]).to_numpy()[codes]
    return np.where(may_have_peer & (peers >= 0), peers, NO_PEER)
