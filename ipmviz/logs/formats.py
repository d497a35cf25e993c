"""Recognise a file by its first bytes, and hand it to its reader."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from ipmviz.errors import InputError
from ipmviz.logs import csv_matrix, csv_tables, ipm, openmpi
from ipmviz.logs.content import Content, open_content
from ipmviz.logs.run import Run

# Raise this when a reader's results change: libraries then read their runs again from the originals.
READER_VERSION = 1

ARCHIVE, OPENMPI, MATRIX = "archive", "openmpi", "matrix"
_READERS: dict[str, tuple[Callable[[bytes], bool], Callable[[Content], Run]]] = {
    "ipm": (ipm.recognises, ipm.read),
    OPENMPI: (openmpi.recognises, lambda content: openmpi.read([content])),
    "table": (csv_tables.recognises, csv_tables.read),
    MATRIX: (csv_matrix.recognises, csv_matrix.read),
}
OTF2 = (
    "This is an OTF2 trace, which ipmviz does not read; supply an IPM log, or export its messages as a "
    "sender,receiver,bytes CSV."
)
_NEAR_MISSES = {
    rb"##IPMv?\d": "This is IPM's text banner, which has no peers; supply the XML log that IPM writes with "
    "IPM_LOG=full.",
    rb"\A\s*@ mpiP": "This is an mpiP report, which has no sender-by-receiver data; supply an IPM log or Open MPI's "
    "monitoring files.",
    rb"\A[\x00-\x08].{0,8}OTF2": OTF2,
}


class NotALogError(InputError):
    """`related` is whether the file comes from a profiler, and so is worth a word even inside a folder."""

    def __init__(self, message: str, related: bool = False) -> None:
        super().__init__(message)
        self.related = related


def recognise(content: Content) -> str:
    """The name of the file's format, or ARCHIVE."""
    raw, head = content.raw_head, content.head
    if raw.startswith((b"PK\x03\x04", b"PK\x05\x06")) or raw[257:262] == b"ustar":
        if b"[Content_Types].xml" in raw or b"opendocument" in raw[:128]:
            raise NotALogError("This is an office document; save its table as CSV.")
        return ARCHIVE
    if ipm.recognises(head):
        return "ipm"
    for pattern, message in _NEAR_MISSES.items():
        if re.search(pattern, head, re.S):
            raise NotALogError(message, related=True)
    if b"\0" not in head[:1024]:
        for name, (recognises, _) in _READERS.items():
            if recognises(head):
                return name
    if not head.strip():
        raise NotALogError("The file is empty or cut off at its start; copy it again or rerun the job.")
    raise NotALogError(
        "This is no log that ipmviz reads; supply IPM's XML log, Open MPI's .prof files, or a CSV with the "
        "header sender,receiver,bytes."
    )


def read(paths: Sequence[Path]) -> Run:
    """One run: from one file, or from Open MPI's files of its ranks."""
    return _read(paths, None)


def read_with_id(paths: Sequence[Path]) -> tuple[Run, str]:
    """The run and the hash of its content, which does not depend on names or compression."""
    digests: list[bytes] = []
    run = _read(paths, digests)
    return run, hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:20]


def _read(paths: Sequence[Path], digests: list[bytes] | None) -> Run:
    def contents() -> Iterator[Content]:
        for path in paths:
            with open_content(path, hashed=digests is not None) as content:
                yield content
                if digests is not None:
                    digests.append(content.digest())

    if len(paths) > 1:
        return openmpi.read(contents())
    (run,) = map(_read_one, contents())
    return run


def _read_one(content: Content) -> Run:
    name = recognise(content)
    if name == ARCHIVE:
        raise InputError("This is an archive inside an archive; unpack the outer one first.")
    return _READERS[name][1](content)
