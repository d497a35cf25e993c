"""Read a square matrix of bytes from CSV: a row a sender, a column a receiver, with or without rank labels."""

import re

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits, sheets
from ipmviz.logs.content import Content
from ipmviz.logs.pairs import entries_of_pairs
from ipmviz.logs.run import Facts, Run, table

_NUMERIC = re.compile("[-+]?\\d[\\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\\d+)?|")
_LABEL = re.compile(r"[A-Za-z _#]*(\d{1,9})(?:[.,]0+)?")
# Commas come last: they may be inside the numbers of a sheet that is cut at something else.
_DELIMITERS = (";", "\t", "|", ",", " ")


def layout(head: bytes) -> sheets.Layout | None:
    """The first line that is a row of numbers or rank labels and has another below it."""
    lines = [
        (number, line)
        for number, line in enumerate(head.splitlines()[: sheets.TITLE_LINES], 1)
        if line.strip()
    ]
    for index, (number, line) in enumerate(lines[:10]):
        for delimiter in _DELIMITERS:
            below = [row for _, row in lines[index + 1 :] if row.strip(b",; \t")][:1]
            wide = not below and len(line) > 2**15
            if _is_row(line, delimiter) and (wide or (below and _is_row(below[0], delimiter))):
                return sheets.Layout(delimiter, number, {})
    return None


def _is_row(line: bytes, delimiter: str) -> bool:
    cells = [cell.strip() for cell in sheets.split(line[:4096], delimiter)[:200]][1:]
    return any(cells) and all(
        _NUMERIC.fullmatch(cell) or _LABEL.fullmatch(cell) for cell in cells[:-1] or cells
    )


def recognises(head: bytes) -> bool:
    return layout(head) is not None


def read(content: Content) -> Run:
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

    corner = not re.fullmatch(r"\d.*", first[0]) and _counts_up(first[1:])
    top = int(len(first) == len(lines) and corner and _counts_up(row_labels[1:]))
    left = top
    if not top and len(lines) == len(first) + 1 and _counts_up(first):
        top = 1
    elif not top and len(first) == len(lines) + 1 and _counts_up(row_labels):
        left = 1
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
        raise InputError(
            f"Line {text.index[np.argmin(volume)]} has a negative byte count; correct that line."
        )
    sent = volume > 0
    return Run(
        Facts("CSV matrix", ranks, lacks=("calls", "sizes", "messages", "seconds")),
        entries_of_pairs(row[sent] - top, column[sent] - left, np.ones(sent.sum()), volume[sent], np.nan),
        table("tasks", {"rank": np.arange(ranks), "detailed": True}),
    )


def _counts_up(labels: list[str]) -> bool:
    """Whether these are the labels of ranks 0, 1, 2 ... or 1, 2, 3 ..."""
    found = [int(match[1]) for label in labels if (match := _LABEL.fullmatch(label))]
    return bool(found) and found[0] <= 1 and found == list(range(found[0], found[0] + len(labels)))
