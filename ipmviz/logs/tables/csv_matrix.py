"""Read a square matrix from CSV: one row per sender and one column per receiver, with or without rank labels."""

import itertools
import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs import checks, limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.tables import csv_columns, numerals, sheets, square
from ipmviz.model.run import LogWarning, Run, WarningKind
from ipmviz.units import plural, sentences

_NUMERIC = re.compile("[-+]?\\d[\\d.,'’ \u00a0\u202f]*(?:[eE][-+]?\\d+)?|nan|n/?a|", re.I)
_LABEL = re.compile(r"[A-Za-z _#]*([0-9]{1,9}(?:[.,][0-9]+)?(?:[eE]\+[0-9][0-9])?)")
_WORD = re.compile(r"[^\W\d]|#")
# Commas come last: they may be inside the numbers of a sheet that is cut at something else.
_DELIMITERS = (";", "\t", "|", ",", " ")
_NOT_WHOLE = "is not a whole number; if it holds times, use `--unit seconds`, or else save whole numbers"
_TYPES = {"row": np.int32, "column": np.int32, "value": np.float64}


@dataclass(frozen=True)
class _Block:
    """The cells of some rows that are neither empty nor 0. The top row and the left column may be labels."""

    cells: dict[str, np.ndarray]
    lines: np.ndarray
    widths: np.ndarray
    left: list[str]
    top: list[str]
    skipped: list[int]
    fractions: InputError | None  # raised only once the table is known to be a matrix


def _layout(head: bytes) -> sheets.Layout | None:
    """The first line that is a row of numbers or rank labels and has mostly such rows below it."""
    lines = [(number, line) for number, line in enumerate(head.splitlines()[:200], 1) if line.strip(b",; \t")]
    lines = [(number, line) for number, line in lines if not line.startswith((b"# ", b"```"))]
    for index, (number, line) in enumerate(lines[:10]):
        below = [row for _, row in lines[index + 1 :]]
        for delimiter in _DELIMITERS:
            cells = sheets.split(line[:1024], delimiter)
            if not _is_row(line, delimiter) or not (any(cells[1:]) or cells[0].isdigit()):  # or a title
                continue
            alike = [_is_row(row, delimiter) for row in below]
            if _repeats_a_keyword([line, *itertools.compress(below, alike)], delimiter):
                continue
            if (any(alike[:2]) and sum(alike) >= len(alike) / 2) or (not below and len(line) > 2**15):
                return sheets.Layout(delimiter, number, ())
    return None


def _is_row(line: bytes, delimiter: str) -> bool:
    cells = sheets.split(line[:1024], delimiter)[1:]
    return bool(cells) and all(_NUMERIC.fullmatch(cell) or _LABEL.fullmatch(cell) for cell in cells[:-1] or cells)


def _repeats_a_keyword(rows: list[bytes], delimiter: str) -> bool:
    """The labels of a matrix differ, unlike the words in front of measurements, as in `DATA 1.5 1.6`."""
    labels = [sheets.split(row[:1024], delimiter)[0] for row in rows[-2:]]
    return len(labels) == 2 and labels[0] == labels[1] and labels[0].isalpha() and _is_word(labels[0])


def recognises(content: Content) -> bool:
    return _layout(content.head) is not None


def read(opened: OpenLog) -> Run:
    content, unit = opened.first, opened.log.options.unit
    layout = _layout(content.head)
    assert layout is not None
    buffers = {name: bytearray() for name in _TYPES}  # they grow in place, so no column is ever held twice
    blocks, height = [], 0
    for block in sheets.read_rows(content.chunks(), layout.delimiter, layout.line, lambda r: _block(r, layout, unit)):
        block.cells["row"] += height
        for name, buffer in buffers.items():
            buffer += np.ascontiguousarray(block.cells.pop(name), _TYPES[name]).data
        blocks.append(block)
        height += len(block.lines)
        if height > limits.COLUMNS:
            raise InputError(
                f"The table has over {limits.COLUMNS:,} rows, so it is not a square matrix; give an edge list the "
                "header sender,receiver,bytes."
            )
    if content.cut:
        raise InputError("The compressed table is cut off; copy or export it again.")
    cells = {name: np.frombuffer(buffers.pop(name), kind) for name, kind in _TYPES.items()}
    ranks, caption = _take_off_labels(cells, blocks, layout.delimiter)
    if fractions := next((block.fractions for block in blocks if block.fractions), None):
        raise fractions
    pa.default_memory_pool().release_unused()
    unknown = np.flatnonzero(np.isnan(cells["value"]))
    unknown_rows = np.bincount(cells["row"][unknown], minlength=ranks)
    _keep(cells, cells["value"] > 0)
    run = square.run_of_values("CSV matrix", ranks, cells["row"], cells["column"], cells["value"], unit)
    skipped = _rows_above(content.head, layout, ranks) + [line for block in blocks for line in block.skipped]
    return replace(
        run,
        facts=replace(run.facts, caption=sentences(caption, sheets.open_end(content))),
        tasks=run.tasks.assign(detailed=unknown_rows < ranks),
        warnings=run.warnings + _without_value(len(unknown)) + checks.skipped_rows(skipped),
    )


def _block(rows: sheets.Rows, layout: sheets.Layout, unit: str) -> _Block:
    remarks = pc.match_substring_regex(rows.columns[0], r"^\s*(?:#(?:\D|$)|```)").to_numpy(zero_copy_only=False)
    remarks &= rows.lines != layout.line
    skipped = [
        int(rows.lines[row]) for row in np.flatnonzero(remarks).tolist() if any(map(str.isdigit, rows.cells(row)[1:]))
    ]
    left = [cell.strip() for cell in rows.columns[0].to_pylist()]
    blank = np.array([not cell and not any(rows.cells(row)) for row, cell in enumerate(left)], bool)
    left = [cell for cell, unwanted in zip(left, remarks | blank, strict=True) if not unwanted]
    rows = rows.without(remarks | blank)
    height = len(rows.lines)
    top = rows.cells(0)[: rows.widths[0]] if height and rows.lines[0] == layout.line else []

    text = pa.concat_arrays(rows.columns)
    filled = pc.and_(pc.not_equal(text, "0"), pc.not_equal(text, "")).to_numpy(zero_copy_only=False)
    # Labels with words in them are not numbers. Whether the margins may have any is checked at the end.
    filled[[row for row, cell in enumerate(left) if _is_word(cell)]] = False
    filled[[column * height for column, cell in enumerate(top) if _is_word(cell)]] = False
    column, row = np.divmod(np.flatnonzero(filled).astype(np.int32), max(height, 1))
    cells = numerals.Cells(text.filter(pa.array(filled)), rows.lines[row], "value", layout.delimiter, not unit)
    values = numerals.numbers(cells, whole=unit != "seconds", fractions_pass=True)
    cells.refuse(values < 0, "is negative; correct that line")
    wanted = values != 0
    if (missing := np.isnan(values)).any():  # a cell of spaces is as good as an empty one
        wanted &= ~missing | pc.not_equal(pc.utf8_trim_whitespace(cells.text), "").to_numpy(zero_copy_only=False)
    return _Block(
        {"row": row[wanted], "column": column[wanted], "value": values[wanted]},
        rows.lines,
        rows.widths,
        left,
        top,
        skipped,
        cells.error(values > np.floor(values), _NOT_WHOLE) if unit in square.WHOLE_UNITS else None,
    )


def _is_word(cell: str) -> bool:
    return _WORD.search(cell) is not None and not _NUMERIC.fullmatch(cell)


def _keep(cells: dict[str, np.ndarray], wanted: np.ndarray) -> None:
    if not wanted.all():
        for name in cells:
            cells[name] = cells[name][wanted]


def _take_off_labels(cells: dict[str, np.ndarray], blocks: list[_Block], delimiter: str) -> tuple[int, str]:
    """Leave only the cells of the matrix, numbered by rank. Returns the ranks, and a sentence on the labels."""
    lines, widths = np.concatenate([b.lines for b in blocks]), np.concatenate([b.widths for b in blocks])
    first_row, first_column = blocks[0].top, [cell for block in blocks for cell in block.left]
    width = int(cells["column"].max(initial=-1)) + 1
    while len(first_row) > max(width, len(lines)) and not first_row[-1]:
        first_row = first_row[:-1]
    if len(first_row) < len(blocks[0].top) and (gaps := np.diff(lines) > 1).any():
        raise InputError(
            f"Line {lines[gaps.argmax()] + 1} and the last column are empty, which may mean an idle rank; write 0 in "
            "empty cells, or remove that line."
        )
    if not first_row or not len(lines):
        raise InputError("The table has no rows; export it again.")
    top, left = _label_margins(first_row, first_column)
    ranks = len(lines) - top
    if len(first_row) - left != ranks or width > len(first_row) or widths.min() < len(first_row):
        across = f"{widths.min():,} to {widths.max():,}" if np.ptp(widths) else f"{widths.max():,}"
        raise InputError(
            f"The table has {len(lines):,} rows of {across} cells, so it is not a square matrix; complete it, or "
            "give an edge list the header sender,receiver,bytes."
        )
    margins = [] if top else [(cell, lines[0]) for cell in first_row[left:]]
    margins += [] if left else list(zip(first_column, lines, strict=True))[top:]
    text = pa.array([cell for cell, _ in margins], pa.string())
    numerals.Cells(text, np.array([line for _, line in margins]), "value", delimiter).refuse(
        np.array([_is_word(cell) for cell, _ in margins]), "is not a number; correct that line"
    )
    if top or left:
        _keep(cells, (cells["row"] >= top) & (cells["column"] >= left))
    cells["row"] -= top
    cells["column"] -= left
    labels = first_row[left:] if top else first_column if left else []
    return ranks, "The file's labels count from 1, so its label 1 is rank 0 here." if _start(labels) == 1 else ""


def _label_margins(first_row: list[str], first_column: list[str]) -> tuple[bool, bool]:
    """Whether the first row and the first column are ranks rather than values."""
    if len(first_row) != len(first_column):
        taller = len(first_column) > len(first_row)
        return taller and _start(first_row) is not None, not taller and _start(first_column) is not None
    across, down, corner = _start(first_row[1:]), _start(first_column[1:]), first_row[0]
    if corner[:1].isdigit():
        if across == down == 0 and len(first_row) > 3:
            return True, True
        if across == down == 1 and len(first_row) > 3:
            raise InputError(
                "The first row and column count 1, 2, 3 and could be labels or values; empty the top left cell if "
                "they are labels, or else add labels."
            )
        return False, False
    if csv_columns.role_of(re.split(r"[\\/]", corner)[0]) == "receiver":
        raise InputError(
            f"The top left cell {corner!r} suggests that the rows are receivers; save one row per sender, with "
            "`sender` in that cell."
        )
    if across is not None and across == down:
        return True, True
    distinct = all(all(margin) and len(set(margin)) == len(margin) for margin in (first_row[1:], first_column[1:]))
    # An empty corner may also be the start of an empty diagonal.
    like_labels = distinct and first_row[1:] == first_column[1:] and all(len(cell) < 3 for cell in first_row[1:3])
    counting = across is not None or down is not None
    if (_is_word(corner) and distinct) or (len(first_row) > 2 and (counting or like_labels)):
        raise InputError("The matrix's row and column labels do not both count every rank in order; complete them.")
    return False, False


def _start(labels: list[str]) -> int | None:
    """0 for the labels of ranks 0, 1, 2 ..., 1 for those of 1, 2, 3 ..., and None for anything else."""
    ranks = [float(match[1].replace(",", ".")) for label in labels if (match := _LABEL.fullmatch(label))]
    return next((start for start in (0, 1) if ranks and ranks == list(range(start, start + len(labels)))), None)


def _rows_above(head: bytes, layout: sheets.Layout, ranks: int) -> list[int]:
    """Lines above the matrix that look like one of its rows, not like a title."""
    above = enumerate(head.splitlines()[: layout.line - 1], 1)
    rows = {number: sheets.split(line, layout.delimiter) for number, line in above if not line.startswith(b"#")}
    return [number for number, row in rows.items() if len(row) >= ranks and sum(map(str.isdigit, row)) > len(row) / 2]


def _without_value(count: int) -> tuple[LogWarning, ...]:
    message = (
        f"The matrix has no value in {plural(count, 'cell')}, so its totals may be too low; fill them in, with 0 "
        "where nothing was sent."
    )
    return (LogWarning(WarningKind.PARTIAL, message),) if count else ()


# A job's folder is full of columns of numbers that are not matrices of traffic.
READER = Reader("matrix", recognises, read, by_layout=True, suffixes=(".csv", ".tsv"), repetitive=True)
