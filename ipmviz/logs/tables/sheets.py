"""Rows of text cells from CSV files as programs, spreadsheets and people save them, and CSV for them to open."""

import csv
import io
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.content import Content

Result = TypeVar("Result")

DELIMITERS = (",", ";", "\t", "|", " ")
TITLE_LINES = 30
BLOCK_BYTES = 2**21  # a block takes some twenty times its size while it is parsed
MAY_BE_CUT = "The last line has no line break, so its last number may be cut short"

THREADS = min(4, os.cpu_count() or 1)
_ARROW_COLUMNS = 2**13  # Arrow's reader takes some 8 KiB of memory for each column
_BRACKETS = re.compile(r"\((.*?)\)|\[(.*?)\]")
_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_SPACE, _NEWLINE = b" \n"


@dataclass(frozen=True)
class Layout:
    """How a sheet is cut, and the number and the cells of its first line that is not a title."""

    delimiter: str
    line: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class Rows:
    """Some rows, as columns of text. Short rows are filled up with empty cells; `widths` is how long each row was."""

    lines: np.ndarray
    widths: np.ndarray
    columns: list[pa.Array]

    def without(self, unwanted: np.ndarray) -> "Rows":
        if not unwanted.any():
            return self
        kept = pa.array(~unwanted)
        return Rows(self.lines[~unwanted], self.widths[~unwanted], [column.filter(kept) for column in self.columns])

    def cells(self, row: int) -> list[str]:
        return [column[row].as_py().strip() for column in self.columns]


def top_lines(head: bytes, delimiters: Iterable[str] = DELIMITERS) -> Iterator[Layout]:
    """Each line near the top of a file, cut in each way."""
    for number, line in enumerate(head.splitlines()[:TITLE_LINES], 1):
        for delimiter in delimiters:
            yield Layout(delimiter, number, tuple(split(line.lstrip(b"#"), delimiter)))


def split(line: bytes, delimiter: str) -> list[str]:
    text = (_single_spaced(line + b"\n") if delimiter == " " else line).decode(errors="replace")
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])]
    except csv.Error:
        return []


def plain_name(cell: str) -> str:
    """A column's name without its unit, capitals and punctuation."""
    return re.sub(r"[\W_]+", "", _BRACKETS.sub("", cell).casefold())


def bracketed(cell: str) -> list[str]:
    """What a column's name has in brackets, which is usually its unit."""
    return [(rounded or square).strip().casefold() for rounded, square in _BRACKETS.findall(cell)]


def read_rows(
    chunks: Iterable[bytes], delimiter: str, first_line: int, convert: Callable[[Rows], Result]
) -> Iterator[Result]:
    """What `convert` makes of each block of rows from `first_line` on, in order. Blocks are parsed on threads."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(THREADS) as threads:
        for line, block in blocks(chunks, first_line):
            waiting.append(threads.submit(lambda *where: convert(_rows(*where)), block, delimiter, line))
            if len(waiting) > THREADS:
                yield waiting.popleft().result()
        for future in waiting:
            yield future.result()


def blocks(chunks: Iterable[bytes], first_line: int = 1) -> Iterator[tuple[int, bytes]]:
    """Whole lines that end in a plain line feed, with the number of the first."""
    line = 1
    for block in _whole_lines(chunks):
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        while line < first_line and block:
            line, block = line + 1, block.partition(b"\n")[2]
        if block:
            yield line, block
            line += _count_lines(block)


def _whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    block = rest = b""
    for chunk in (whole[i : i + BLOCK_BYTES] for whole in chunks for i in range(0, len(whole), BLOCK_BYTES)):
        yield block  # one behind, so that the last line is in a block with those before it
        data = rest + chunk
        end = _after_last_line(data, len(data) - 1)
        quote = data.rfind(b'"', max(0, end - 2**16), end)
        if quote >= 0 and data.count(b'"', 0, end) % 2:  # a cell in quotes goes on in the next line
            end = _after_last_line(data, quote)
        block, rest = data[:end], data[end:]
        limits.check_line(len(rest))
    yield block + (rest if rest.endswith((b"\n", b"\r")) or not rest else rest + b"\n")


def _after_last_line(data: bytes, before: int) -> int:
    return data.rfind(b"\n", 0, before) + 1 or data.rfind(b"\r", 0, max(0, before - 1)) + 1


def _count_lines(block: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == _NEWLINE))


def _single_spaced(block: bytes) -> bytes:
    """Columns that were lined up with spaces or tabs, with one space between them."""
    characters = np.frombuffer(block.replace(b"\t", b" "), np.uint8)
    gap = (characters == _SPACE) | (characters == _NEWLINE)
    characters = characters[(characters != _SPACE) | np.append(False, ~gap[:-1])]
    return characters.tobytes().replace(b" \n", b"\n")


def _rows(block: bytes, delimiter: str, line: int) -> Rows:
    if delimiter == " ":
        block = _single_spaced(block)
    if block.count(delimiter.encode(), 0, block.index(b"\n")) >= _ARROW_COLUMNS:
        return _uneven_rows(block, delimiter, line)
    return _even_rows(block, delimiter, line) or _uneven_rows(block, delimiter, line)


def _even_rows(block: bytes, delimiter: str, line: int) -> Rows | None:
    """None unless every line is one row, and all rows have the same number of cells."""
    count, width = _count_lines(block), len(split(block[: block.index(b"\n")], delimiter))
    spaced_quote = delimiter != " " and b'"' in block and b' "' in block  # Arrow would keep these quotes as text
    if spaced_quote or not 0 < width * count <= len(block):
        return None
    names = [str(place) for place in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(block) + 1),
            pyarrow.csv.ParseOptions(delimiter=delimiter, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != count:
        return None
    columns = [column.chunk(0) for column in table.combine_chunks().columns]
    return Rows(np.arange(line, line + count), np.full(count, width), columns)


def _uneven_rows(block: bytes, delimiter: str, line: int) -> Rows:
    for text in block.split(b"\n"):
        if len(text) >= limits.COLUMNS:
            limits.check_columns(text.count(delimiter.encode()) + 1)
    reader = csv.reader(io.StringIO(block.decode(errors="replace")), delimiter=delimiter, skipinitialspace=True)
    rows, lines, start = [], [], line
    try:
        for row in reader:
            # A quote that is never closed swallows the rows below it.
            if line + reader.line_num > start + 1 and any(_holds_a_row(cell, delimiter, len(row)) for cell in row):
                raise csv.Error
            if row:
                rows.append(row)
                lines.append(start)
            start = line + reader.line_num
    except csv.Error:
        raise InputError(f"Line {start} has an unclosed quote or a very long cell; correct that line.") from None
    widths = np.array([len(row) for row in rows], int)
    width = int(widths.max(initial=1))
    if width * len(rows) > 16 * len(block) + 2**20:
        raise InputError(f"Line {lines[widths.argmax()]} has far more cells than the others; correct that line.")
    cells = pa.array([row[i] if i < len(row) else "" for i in range(width) for row in rows], pa.string())
    return Rows(np.array(lines, int), widths, [cells.slice(i * len(rows), len(rows)) for i in range(width)])


def _holds_a_row(cell: str, delimiter: str, width: int) -> bool:
    return any(line.count(delimiter) >= max(width - 1, 1) for line in cell.split("\n")[1:])


def open_end(content: Content) -> str:
    """For a caption. CSV allows a last line without a line break, so that is no ground for a warning."""
    return f"{MAY_BE_CUT}." if content.ends_in_digit else ""


def is_remark(cells: Iterable[str]) -> bool:
    """Whether a row is empty, a comment in words, or the fence around a table that was copied from Markdown."""
    filled = [cell for cell in cells if cell]
    return not filled or (filled[0].startswith(("#", "```")) and sum(cell[-1].isdigit() for cell in filled) < 2)


def write_csv(table: pd.DataFrame) -> str:
    """CSV in which no text can be taken for a formula."""

    def defuse(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA) else value

    texts = {name: table[name].map(defuse) for name in table if not pd.api.types.is_numeric_dtype(table[name])}
    return str(table.assign(**texts).rename(columns=defuse).to_csv(index=False, lineterminator="\n"))


def undefuse(cell: str) -> str:
    """Text as it was before `write_csv`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell
