"""Read a square matrix of bytes from CSV: a row a sender, a column a receiver, with or without rank labels."""

import re

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits, sheets
from ipmviz.logs.content import Content
from ipmviz.logs.pairs import entries_of_pairs
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.run import Capability, Facts, Run, table

_NUMERIC = re.compile("[-+]?\\d[\\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\\d+)?|")
_LABEL = re.compile(r"[A-Za-z _#]*(\d{1,9}(?:[.,]\d+)?(?:[eE]\+\d\d)?)")
# Commas come last: they may be inside the numbers of a sheet that is cut at something else.
_DELIMITERS = (";", "\t", "|", ",", " ")


def layout(head: bytes) -> sheets.Layout | None:
    """The first line that is a row of numbers or rank labels and has another below it."""
    lines = [(number, line) for number, line in enumerate(head.splitlines()[: sheets.TITLE_LINES], 1) if line.strip()]
    for index, (number, line) in enumerate(lines[:10]):
        for delimiter in _DELIMITERS:
            below = [row for _, row in lines[index + 1 :] if row.strip(b",; \t")][:1]
            wide = not below and len(line) > 2**15
            if _is_row(line, delimiter) and (wide or (below and _is_row(below[0], delimiter))):
                return sheets.Layout(delimiter, number, {})
    return None


def _is_row(line: bytes, delimiter: str) -> bool:
    cells = [cell.strip() for cell in sheets.split(line[:4096], delimiter)[:200]][1:]
    return any(cells) and all(_NUMERIC.fullmatch(cell) or _LABEL.fullmatch(cell) for cell in cells[:-1] or cells)


def recognises(content: Content) -> bool:
    return layout(content.head) is not None


def read(opened: OpenLog) -> Run:
    content = opened.first
    sheet = layout(content.head)
    assert sheet is not None
    first: list[str] = []
    lines: list[int] = []
    row_labels: list[str] = []
    filled: list[tuple[int, int, str]] = []
    widths = set()
    for line, cells in sheets.rows(content.lines(), sheet.delimiter, sheet.line):
        first = first or cells
        filled += [(len(lines), column, cell) for column, cell in enumerate(cells) if cell not in ("", "0")]
        lines.append(line)
        row_labels.append(cells[0])
        widths.add(len(cells))
        limits.check_ranks(max(len(cells), len(lines)) - 1)
    width = max(column for _, column, _ in filled) + 1 if filled else 0
    while len(first) > max(width, len(lines)) and not first[-1]:
        first = first[:-1]

    top, left = _label_margins(first, row_labels)
    ranks = len(lines) - top
    if len(first) - left != ranks or width > len(first) or min(widths) < len(first) or content.cut:
        raise InputError(
            f"The table has {len(lines):,} rows of {min(widths):,} to {max(widths):,} cells, so it is no square "
            "matrix; complete it, or give an edge list the header sender,receiver,bytes."
        )
    cells_table = pd.DataFrame(filled, columns=["row", "column", "text"])
    cells_table = cells_table[(cells_table["row"] >= top) & (cells_table["column"] >= left)]
    row, column = cells_table["row"].to_numpy(int), cells_table["column"].to_numpy(int)
    text = pd.Series(cells_table["text"].to_numpy(), np.array(lines)[row], dtype="str")
    volume = sheets.numbers(text, "byte count", sheet.delimiter, whole=True)
    if (volume < 0).any():
        raise InputError(f"Line {text.index[np.argmin(volume)]} has a negative byte count; correct that line.")
    sent = volume > 0
    return Run(
        Facts("CSV matrix", ranks, frozenset({Capability.BYTES, Capability.EXACT_SIZES})),
        entries_of_pairs(row[sent] - top, column[sent] - left, np.ones(sent.sum()), volume[sent], np.nan),
        table("tasks", {"rank": np.arange(ranks), "detailed": True}),
    )


def _label_margins(first_row: list[str], first_column: list[str]) -> tuple[bool, bool]:
    """Whether the first row and the first column are ranks rather than bytes."""
    if len(first_row) != len(first_column):
        taller = len(first_column) > len(first_row)
        return taller and _counts_up(first_row), not taller and _counts_up(first_column)
    across, down = _counts_up(first_row[1:]), _counts_up(first_column[1:])
    corner = not first_row[0][:1].isdigit()
    if across and down and (corner or len(first_row) > 3):
        return True, True
    skipping = first_row[1:] == first_column[1:] and first_row[1:2] == ["0"] and len(set(first_row)) == len(first_row)
    if corner and len(first_row) > 2 and (across or down or skipping):
        raise InputError("The matrix's row and column labels do not both count every rank in order; complete them.")
    return False, False


def _counts_up(labels: list[str]) -> bool:
    """Whether these are the labels of ranks 0, 1, 2 ... or 1, 2, 3 ..."""
    found = [float(match[1].replace(",", ".")) for label in labels if (match := _LABEL.fullmatch(label))]
    return any(found == list(range(start, start + len(labels))) for start in (0, 1)) and bool(found)


# A job's folder is full of columns of numbers that are not matrices of traffic.
READER = Reader("matrix", recognises, read, by_layout=True, suffixes=(".csv", ".tsv"))
