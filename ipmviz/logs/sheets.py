"""Rows and numbers from CSV files as spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.content import decode

DELIMITERS = (",", ";", "\t", "|", " ")
TITLE_LINES = 30

_UNIT = re.compile(r"\(.*?\)|\[.*?\]")
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_FORMULA = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Layout:
    """How a sheet is cut, the line on which its table starts, and the place of each column."""

    delimiter: str
    line: int
    columns: dict[str, int]


def find_header(
    head: bytes, spellings: Mapping[str, Sequence[str]], enough: Callable[[set[str]], bool]
) -> Layout | None:
    """The first line near the top that names enough of the columns in `spellings`."""
    names = {spelling: name for name, known in spellings.items() for spelling in known}
    for index, line in enumerate(head.splitlines()[:TITLE_LINES]):
        for delimiter in DELIMITERS:
            cells = split(line[:4096].lstrip(b"#"), delimiter)
            found = [(names[key], i) for i, cell in enumerate(cells) if (key := _key(cell)) in names]
            columns = dict(reversed(found))
            if enough(set(columns)):
                return Layout(delimiter, index + 1, columns)
    return None


def split(line: bytes, delimiter: str) -> list[str]:
    try:
        return next(_reader([line], delimiter), [])
    except csv.Error:
        return []


def rows(lines: Iterable[bytes], delimiter: str, first: int) -> Iterator[tuple[int, list[str]]]:
    """Each row from line `first` on that has something in it and is no comment, with its line number."""
    remaining = iter(lines)
    for _ in range(first - 1):
        next(remaining, None)
    reader = _reader(remaining, delimiter)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells) and not (cells[0].startswith("#") and not any(cells[1:])) and cells[0][:2] != "# ":
                yield first - 1 + reader.line_num, cells
    except csv.Error:
        raise InputError(
            f"Line {first - 1 + reader.line_num} has an unclosed quote or an overlong cell; correct that line."
        ) from None


def _reader(lines: Iterable[bytes], delimiter: str) -> Any:
    texts = (decode(line).strip() if delimiter == " " else decode(line) for line in lines)
    return csv.reader(texts, delimiter=delimiter, skipinitialspace=True)


def _key(cell: str) -> str:
    return re.sub(r"[\W_]+", "", _UNIT.sub("", cell).casefold())


def numbers(cells: pd.Series, what: str, delimiter: str, *, whole: bool) -> np.ndarray:
    """A column of text, indexed by line, as floats; an empty cell is NaN.

    `1.024` in a column of whole numbers can only be 1024, but `1.000` alone could be either, and is refused.
    """
    text = cells.str.replace("[\\s'’\u00a0\u202f]", "", regex=True).str.replace("−", "-")
    text = text.where(~text.str.lower().isin(("nan", "na", "n/a")), "")  # as NumPy and R write nothing
    for mark, other in (",.", ".,"):
        grouped = text.str.fullmatch("-?" + _GROUPED % re.escape(mark) + rf"(?:{re.escape(other)}\d+)?")
        if not grouped.any():
            continue
        marked = text[grouped]
        certain = (marked.str.count("[.,]") > 1).any() or mark == delimiter
        if certain or (whole and not marked.str.endswith("000").all()):
            if (text.str.contains(mark, regex=False) & ~grouped).any():
                _refuse(cells, grouped, what, "can be read in two ways; save it without thousands separators")
            text = text.where(~grouped, text.str.replace(mark, "", regex=False))
        elif whole and not (text.str.contains(mark, regex=False) & ~grouped).any():
            _refuse(cells, grouped, what, "can be read in two ways; save it without separators or decimals")
    values = pd.to_numeric(text.str.replace(",", "."), errors="coerce").astype(float)
    _refuse(cells, ~(values.abs() <= limits.VALUE) & (text != ""), what, "is no usable number; correct that line")
    if whole:
        _refuse(cells, values % 1 > 0, what, "is no whole number; correct that line")
        shortened = text.str.fullmatch(r"\d[.,]\d{2,5}E\+\d+") & (values >= 1e11)
        _refuse(cells, shortened, what, "was shortened by a spreadsheet; format the column as Number and save again")
    return values.to_numpy()


def _refuse(cells: pd.Series, wrong: pd.Series, what: str, why: str) -> None:
    if wrong.any():
        first = int(np.argmax(wrong.to_numpy()))
        raise InputError(f"On line {cells.index[first]}, the {what} {cells.iloc[first][:40]!r} {why}.")


def write_csv(table: pd.DataFrame) -> str:
    """CSV in which no text can be taken for a formula."""

    def defuse(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value

    texts = {name: table[name].map(defuse) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
    return str(table.assign(**texts).rename(columns=defuse).to_csv(index=False, lineterminator="\n"))


def undefuse(cell: str) -> str:
    """Text as it was before `write_csv`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
