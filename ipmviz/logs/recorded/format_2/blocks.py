"""A file as its job line and its nodes' blocks, whose tables are still text."""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ipmviz.errors import InputError
from ipmviz.logs.reader import OpenLog
from ipmviz.logs.recorded.batches import pieces
from ipmviz.logs.recorded.fields import DAMAGED, NO_WHOLE_RANK, fields_of, text_of, whole_number
from ipmviz.logs.recorded.tables import WORDS, Table, parse

_HEAD = re.compile(rb"ipmviz-record 2\n(job [^\n]*)\n")
_BLANKS_AT_END = re.compile(rb"[ \t\r]+\n")
_END = b"# end\n"
BATCH_BYTES = 2**22


class Section(NamedTuple):
    columns: tuple[str, ...]
    rows: int
    text: memoryview


@dataclass
class Block:
    fields: dict[str, str]
    sections: dict[str, Section] = field(default_factory=dict)


@dataclass(frozen=True)
class File:
    """If it is `cut`, the last block may lack tables, and its `rows` may stop short."""

    job: dict[str, str]
    blocks: list[Block]
    cut: bool
    trailing: bool


def job_fields(head: bytes) -> dict[str, str]:
    """Empty if these are not the first bytes of a log of this format."""
    found = _HEAD.match(head)
    with suppress(InputError):
        return fields_of(found[1], "job", text_of) if found else {}
    return {}


def is_live(head: bytes) -> bool:
    until = job_fields(head).get("until", "")
    return until.isdecimal() and int(until[:19]) >= time.time()


def read_files(log: OpenLog) -> File:
    """The log, with the blocks that other nodes have not yet merged into it."""
    file = _parse(log.first.bounded_chunks())
    ranks, held = whole_number(file.job, "ranks"), whole_number(file.job, "holds")
    seen = {_identity(block) for block in file.blocks}
    for data in _parts(log.log.paths[0], file.job.get("key", "")) if held < ranks and not file.cut else ():
        part = _parse([data])
        if not part.cut and (new := [block for block in part.blocks if _identity(block) not in seen]):
            log.also_depends_on(data)
            seen.update(map(_identity, new))
            file.blocks.extend(new)
    return file


def _identity(block: Block) -> bytes:
    """Its first rank."""
    return bytes(block.sections["tasks"].text[:16]).partition(b" ")[0]


def _parts(log: Path, key: str) -> Iterator[bytes]:
    """The log itself comes last, since the parts may have been merged into it meanwhile."""
    if not re.fullmatch("[0-9a-f]{16}", key) or not log.is_file():
        return
    log = log.resolve()
    for path in [*sorted(log.parent.glob(f".ipmviz-{key}-*.part")), log]:
        with suppress(FileNotFoundError):
            if path.is_file() and path.stat().st_uid == log.stat().st_uid:
                data = path.read_bytes()
                if job_fields(data).get("key") == key:
                    yield data


def _parse(chunks: Iterable[bytes]) -> File:
    blocks: list[Block] = []
    head, untidy, cut, trailing = None, False, True, False
    for data, is_last in pieces(chunks, b"# node "):
        start = 0
        # As an editor or another system leaves it.
        if untidy := untidy or (not head and data[: data.find(b"\n")].endswith((b" ", b"\t", b"\r"))):
            data = _BLANKS_AT_END.sub(b"\n", data)
        if not head:
            if not (head := _HEAD.match(data)):
                raise InputError(NO_WHOLE_RANK if data.count(b"\n", 0, 2**16) < 2 else DAMAGED)
            start = head.end()
        if data.startswith(_END, start := _add_blocks(blocks, data, start, is_last)):
            cut, trailing = False, not is_last or bool(data[start + len(_END) :].strip())
            break
    assert head is not None
    if cut and blocks and "rows" not in blocks[-1].sections:
        blocks.pop()
    if not blocks:
        raise InputError(NO_WHOLE_RANK if cut else DAMAGED)
    if not all({"frames", "sites", "tasks", "rows"} <= block.sections.keys() for block in blocks):
        raise InputError(DAMAGED)
    return File(fields_of(head[1], "job", text_of), blocks, cut, trailing)


def _add_blocks(blocks: list[Block], data: bytes, start: int, is_last: bool) -> int:
    """Returns where they end."""
    while not data.startswith(_END, start) and (line_end := data.find(b"\n", start)) >= 0:
        heading, start = data[start:line_end], _next_heading(data, line_end)
        if heading.startswith(b"# node "):
            blocks.append(Block(fields_of(heading[2:], "node", text_of)))
            if start != line_end + 1:
                raise InputError(DAMAGED)
        else:
            _add_section(blocks, heading, data, line_end + 1, start, is_last and start == len(data))
    return start


def _next_heading(data: bytes, place: int) -> int:
    """Searching for one byte is many times as fast as for two."""
    while (place := data.find(b"#", place + 1)) >= 0:
        if data[place - 1] == ord("\n"):
            return place
    return len(data)


def _add_section(blocks: list[Block], heading: bytes, data: bytes, start: int, end: int, cut: bool) -> None:
    words = heading.decode(errors="replace").split(" ")
    if not blocks or len(words) < 4 or words[0] != "#" or not re.fullmatch("[0-9]{1,12}", words[2]):
        raise InputError(DAMAGED)
    name, rows = words[1], int(words[2])
    if cut:
        end = data.rfind(b"\n") + 1
        present = data.count(b"\n", start, end)
        if present < rows and name != "rows":
            return
        rows = min(rows, present)
    if name in blocks[-1].sections:
        raise InputError(DAMAGED)
    blocks[-1].sections[name] = Section(tuple(words[3:]), rows, memoryview(data)[start:end])


def spans(blocks: list[Block], name: str) -> list[range]:
    """Of blocks, each with about BATCH_BYTES of this table."""
    ends = np.cumsum([len(section.text) if (section := block.sections.get(name)) else 0 for block in blocks])
    starts = np.flatnonzero(np.diff(ends // BATCH_BYTES, prepend=-1)).tolist()
    return list(map(range, starts, [*starts[1:], len(blocks)]))


def read_table(blocks: list[Block], name: str, numbers: str, words: str = "", span: range | None = None) -> Table:
    """Of all blocks, or of a `span` of them. `numbers` and `words` name the wanted columns; a log may have more."""
    span = span or range(len(blocks))
    sections = [blocks[place].sections.get(name) for place in span]
    counts = [section.rows if section else 0 for section in sections]
    layouts = {section.columns for section in sections if section}
    text = b"".join(section.text for section in sections if section)
    types = dict.fromkeys(numbers.split(), pa.int64()) | dict.fromkeys(words.split(), WORDS)
    rows = parse(text, next(iter(layouts), ()), types)
    if len(rows) != sum(counts) or (text and len(layouts) > 1):
        raise InputError(DAMAGED)
    return Table(rows, np.repeat(span, counts))
