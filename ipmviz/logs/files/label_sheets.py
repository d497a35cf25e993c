"""Read a labels.csv, which names the code, the dwarf and the input of each log beside it."""

import re
import unicodedata
from pathlib import Path, PurePosixPath

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.archives import member_name
from ipmviz.logs.files.content import open_content
from ipmviz.logs.tables import sheets
from ipmviz.units import listing

_SUFFIXES = re.compile(r"(?:\.(?:ipm|ipmviz|xml|csv|tsv|mtx|txt|gz|bz2|xz|zst|zip|tar|tgz))+$", re.I)
# The first name of a column beats the others.
_NAMES = {
    "file": ("file", "filename", "path", "log", "logfile"),
    "code": ("code", "label", "application", "app"),
    "dwarf": ("dwarf",),
    "input": ("input",),
}


def is_sheet(name: PurePosixPath) -> bool:
    return name.name.casefold() == "labels.csv"


def without_suffixes(name: str) -> str:
    return _SUFFIXES.sub("", name)


def key_of(name: PurePosixPath | str) -> str:
    """A sheet still names a log after that is compressed, or moved from a Mac."""
    return without_suffixes(unicodedata.normalize("NFC", str(name)))


def read(path: Path, folder: PurePosixPath) -> dict[str, dict[str, str]]:
    """The labels under each log's key."""
    labels: dict[str, dict[str, str]] = {}
    # The only accent may be in the last line, so the encoding is judged on all of the sheet.
    with open_content(path, head_bytes=limits.LINE_BYTES) as content:
        header, columns = _header(content.head)
        for rows in sheets.read_rows(content.chunks(), header.delimiter, header.line + 1, lambda rows: rows):
            for index, line in enumerate(rows.lines):
                cells = rows.cells(index)
                if sheets.is_remark(cells) or cells[0].startswith("# "):
                    continue
                row = {name: sheets.undefuse(cells[i]) for name, i in columns.items() if i < len(cells) and cells[i]}
                file = row.pop("file", "")
                if not file or not row or file.casefold() in _NAMES["file"]:
                    continue
                if labels.setdefault(key_of(folder / member_name(file)), row) != row:
                    raise InputError(f"Line {line} labels {file} a second time, differently; keep one of the lines.")
    return labels


def _header(head: bytes) -> tuple[sheets.Layout, dict[str, int]]:
    for layout in sheets.top_lines(head):
        names = [sheets.plain_name(cell) for cell in layout.cells]
        candidates = {
            role: [i for i, name in enumerate(names) if name == role]
            or [i for i, name in enumerate(names) if name in known]
            for role, known in _NAMES.items()
        }
        if candidates["file"] and candidates["code"]:
            for role, places in candidates.items():
                if len(places) > 1:
                    rivals = listing(repr(layout.cells[place]) for place in places)
                    raise InputError(f"The columns {rivals} could each hold the {role}; call only one of them {role}.")
            return layout, {role: places[0] for role, places in candidates.items() if places}
    raise InputError("The sheet has no header with the columns file and code; add one.")
