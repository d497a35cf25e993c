"""Recognise a file by its first bytes, and hand it to its reader."""

import hashlib
import re
from contextlib import ExitStack
from dataclasses import replace

from ipmviz.errors import InputError
from ipmviz.logs.content import Content
from ipmviz.logs.reader import Log, OpenLog, Reader
from ipmviz.logs.readers import READERS
from ipmviz.logs.run import Run
from ipmviz.parallel import Progress, silent
from ipmviz.versions import code_version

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


def is_archive(content: Content) -> bool:
    raw = content.raw_head
    if not raw.startswith((b"PK\x03\x04", b"PK\x05\x06")) and raw[257:262] != b"ustar":
        return False
    if b"[Content_Types].xml" in raw or b"opendocument" in raw[:128]:
        raise NotALogError("This is an office document; save its table as CSV.")
    return True


def recognise(content: Content) -> Reader:
    if is_archive(content):
        raise InputError("This is an archive inside an archive; unpack the outer one first.")
    for reader in READERS.values():
        if not reader.by_layout and reader.recognises(content):
            return reader
    for pattern, message in _NEAR_MISSES.items():
        if re.search(pattern, content.head, re.S):
            raise NotALogError(message, related=True)
    if b"\0" not in content.head[:1024]:
        for reader in READERS.values():
            if reader.by_layout and reader.recognises(content):
                return reader
    if not content.head.strip():
        raise NotALogError("The file is empty or cut off at its start; copy it again or rerun the job.")
    raise NotALogError(
        "This is not a log that ipmviz reads; supply IPM's XML log, Open MPI's .prof files, or a CSV with the "
        "header sender,receiver,bytes."
    )


def reader_version(name: str) -> str:
    """Changes with the reader's code. A library then reads that reader's runs again from their logs."""
    return code_version(READERS[name].read.__module__) if name in READERS else ""


def read(log: Log, progress: Progress = silent) -> Run:
    with ExitStack() as stack:
        return _read(OpenLog(log, stack, progress, hashed=False))


def read_with_id(log: Log, progress: Progress = silent) -> tuple[Run, str]:
    """The run and the hash of its content, which does not depend on names, compression or options."""
    with ExitStack() as stack:
        opened = OpenLog(log, stack, progress, hashed=True)
        run = _read(opened)
        return run, hashlib.sha256(b"".join(sorted(opened.digests()))).hexdigest()[:20]


def _read(opened: OpenLog) -> Run:
    reader = recognise(opened.first)
    run = reader.read(opened)
    return replace(run, facts=replace(run.facts, reader=reader.name))
