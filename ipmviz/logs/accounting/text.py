"""The output of `sacct --parsable2`, also as a spreadsheet saves it, or with several days' output in one file."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ipmviz.logs.accounting.columns import Header, Part, part_of
from ipmviz.logs.files.content import Content
from ipmviz.logs.tables.sheets import THREADS, blocks

TITLE_LINES = 5
MOST_LINES_OF_A_ROW = 200
# The rows that have too many or too few cells, by their lines.
_Uneven = dict[int, str]


def first_header(head: bytes) -> tuple[int, bytes] | None:
    """Its line's number, and that line."""
    lines = [(number, line) for number, line in enumerate(head.splitlines()[:100], 1) if line.strip(b" \t,;")]
    return next((one for one in lines[:TITLE_LINES] if b"job" in one[1].lower() and Header.of(one[1])), None)


def read(content: Content) -> list[Part]:
    parts, uneven = [], dict[Header, _Uneven]()
    waiting: deque[tuple[Header, Future[tuple[Part, _Uneven]]]] = deque()

    def finish() -> None:
        header, future = waiting.popleft()
        part, rows = future.result()
        parts.append(part)
        uneven.setdefault(header, {}).update(rows)

    with ThreadPoolExecutor(THREADS) as threads:
        for header, line, block in _sections(content):
            waiting.append((header, threads.submit(_of_block, header, line, block)))
            if len(waiting) > 2 * THREADS:
                finish()
        while waiting:
            finish()
    return parts + [_repaired(header, rows) for header, rows in uneven.items() if rows]


def _sections(content: Content) -> Iterator[tuple[Header, int, bytes]]:
    """Blocks of rows, each with the header above it and its first line's number."""
    first = first_header(content.head)
    assert first is not None
    word = next(iter(re.findall(rb"(?i)job[ _-]?id", first[1])), first[1])
    header = None
    for line, block in blocks(content.chunks(), first[0]):
        done = 0
        for start, end, new in _headers(block, word):
            if header and start > done:
                yield header, line, block[done:start]
            new.check()
            header, line, done = new, line + block.count(b"\n", done, end), end
        if header and done < len(block):
            yield header, line, block[done:]


def _headers(block: bytes, word: bytes) -> Iterable[tuple[int, int, Header]]:
    end = 0
    while (at := block.find(word, end)) >= 0:
        start, end = block.rfind(b"\n", 0, at) + 1, block.index(b"\n", at) + 1
        if (header := Header.of(block[start : end - 1])) and (header.delimiter != " " or b"|" not in block[start:end]):
            yield start, end, header


def _of_block(header: Header, line: int, block: bytes) -> tuple[Part, _Uneven]:
    uneven: _Uneven = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[line + row.number - 1] = row.text
        return "skip"

    places = {name: str(header.names.index(name)) for name in header.used}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(block if block.isascii() else block.decode(errors="replace").encode()),
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=3 * len(block) + 1, column_names=[*map(str, range(len(header.names)))]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=header.delimiter,
            quote_char=header.delimiter != "|" and '"',
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            include_columns=list(places.values()),
            column_types=dict.fromkeys(places.values(), pa.string()),
        ),
    )
    lines = np.delete(np.arange(len(table) + len(uneven)), [one - line for one in uneven]) + line
    return part_of(header, {name: table[place].combine_chunks() for name, place in places.items()}, lines), uneven


def _repaired(header: Header, uneven: _Uneven) -> Part:
    """A job's name or command may hold the separator, or a line break. Such a row is taken if it has one reading."""
    rows: _Uneven = {}
    first = 0
    for line, text in sorted(uneven.items()):
        short = first in rows and rows[first].count(header.delimiter) < len(header.names) - 1
        if short and line == first + rows[first].count("\n") + 1 < first + MOST_LINES_OF_A_ROW:
            rows[first] += f"\n{text}"
        elif text.strip():
            rows[first := line] = text
    lines, texts = np.array(list(rows), int), pa.array(rows.values(), pa.string())
    greedy, lazy = (pc.extract_regex(texts, header.pattern(one)) for one in (True, False))
    agree = [pc.equal(one, other).fill_null(False) for one, other in zip(greedy.flatten(), lazy.flatten(), strict=True)]
    clear = np.logical_and.reduce([one.to_numpy(zero_copy_only=False) for one in agree])
    kept = greedy.filter(clear)
    part = part_of(header, {field.name: kept.field(field.name) for field in kept.type}, lines[clear])
    bad = {
        line: "its cells do not match the header"
        for first in lines[~clear].tolist()
        for line in range(first, first + rows[first].count("\n") + 1)
    }
    return Part(part.jobs, part.steps, part.bad | bad)
