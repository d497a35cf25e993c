"""Recognise a file by its first bytes, and hand it to its reader."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from ipmviz.errors import InputError
from ipmviz.logs import checks, limits, refusals
from ipmviz.logs.accounting import reading as accounting
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import Log, OpenLog, Options, Reader
from ipmviz.logs.readers import READERS
from ipmviz.logs.tables import csv_columns, csv_tables
from ipmviz.model.cleaning import clean_run
from ipmviz.model.run import Run
from ipmviz.parallel import Progress, silent
from ipmviz.units import size
from ipmviz.versions import code_version

_NO_OPTIONS = Options()


class NotALogError(InputError):
    """`related` is whether the file seems to be a profiler's, and so is worth a word even inside a folder."""

    def __init__(self, message: str, related: bool = False) -> None:
        super().__init__(message)
        self.related = related


class ReportError(NotALogError):
    """A profiler's report, which needs no word if a log that can be read lies beside it."""


class AccountingError(NotALogError):
    """The scheduler's records, which only the library takes."""


def is_archive(content: Content) -> bool:
    raw = content.raw_head
    if not raw.startswith((b"PK\x03\x04", b"PK\x05\x06")) and raw[257:262] != b"ustar":
        return False
    if b"[Content_Types].xml" in raw or b"opendocument" in raw[:128]:
        raise NotALogError("This is an office document; save its table as CSV.")
    return not refusals.is_cube(content)


def recognise(content: Content, options: Options = _NO_OPTIONS, *, search: bool = True) -> Reader:
    """With `search`, text that begins like no log is read to its end, as it may be a job's output."""
    if is_archive(content):
        raise InputError("This is an archive inside an archive; unpack the outer one first.")
    is_text, advice = b"\0" not in content.head[:1024], ""
    reader = _first(content, lambda reader: not reader.by_layout)
    if reader is None and accounting.recognises(content):
        raise AccountingError("This is Slurm's accounting, and not the log of one run; give it to `ipmviz add`.")
    if reader is None and not (advice := refusals.advice(content)) and is_text:
        reader = _by_layout(content, options)
    if content.plain_size > limits.LOG_BYTES:
        raise NotALogError(
            f"The file's size of {size(content.plain_size)} is over the limit of {size(limits.LOG_BYTES)}; check "
            "that it is one job's log.",
            related=reader is not None,
        )
    if reader is not None:
        content.repetitive = reader.repetitive
        return reader
    head = content.head
    while search and is_text and content.advance():
        if reader := _first(content, lambda reader: reader.anywhere):
            return reader
        advice = advice or refusals.advice(content)
        if content.compressed and content.unpacked_size > limits.SEARCHED_BYTES:
            raise NotALogError(
                f"The first {size(limits.SEARCHED_BYTES)} of this compressed file hold no log; to have all of a "
                "job's output searched, unpack it.",
                related=True,
            )
    if advice:
        raise ReportError(advice, related=True)
    raise NotALogError(_why_not(head))


def _first(content: Content, asked: Callable[[Reader], bool]) -> Reader | None:
    return next((reader for reader in READERS.values() if asked(reader) and reader.recognises(content)), None)


def _by_layout(content: Content, options: Options) -> Reader | None:
    if options.columns and csv_tables.incomplete_header(content.head, options.columns):
        return csv_tables.READER
    return _first(content, lambda reader: reader.by_layout)


def _why_not(head: bytes) -> str:
    if not head.strip():
        return "The file is empty or cut off at its start; copy it again or rerun the job."
    if header := csv_tables.incomplete_header(head):
        try:
            csv_columns.columns_of(header.cells, ())
        except InputError as error:
            return str(error)
    return (
        "This is not a log that ipmviz reads; supply IPM's XML log, an OTF2 trace, Open MPI's .prof files, or a "
        "CSV with the header sender,receiver,bytes."
    )


def reader_version(name: str) -> str:
    """Changes with the reader's code. A library then reads that reader's runs again from their logs."""
    return code_version(READERS[name].read.__module__) if name in READERS else ""


def readers_version() -> str:
    return " ".join(map(reader_version, READERS))


def read(log: Log, progress: Progress = silent, *, extremes: bool = True) -> Run:
    with ExitStack() as stack:
        return _read(OpenLog(log, stack, progress, hashed=False, extremes=extremes))


def read_with_id(log: Log, progress: Progress = silent) -> tuple[Run, str]:
    """The run and the hash of its content, which does not depend on names, compression or options."""
    with ExitStack() as stack:
        opened = OpenLog(log, stack, progress, hashed=True)
        run = _read(opened)
        return run, _id(opened)


def id_of(log: Log) -> str:
    """The id alone, which is much quicker to find than the run."""
    with ExitStack() as stack:
        opened = OpenLog(log, stack, silent, hashed=True)
        recognise(opened.first, log.options)  # which settles the limits
        return _id(opened)


def _id(opened: OpenLog) -> str:
    return hashlib.sha256(b"".join(sorted(opened.digests()))).hexdigest()[:20]


def _read(opened: OpenLog) -> Run:
    reader = recognise(opened.first, opened.log.options)
    run = reader.read(opened)
    checks.refuse_impossible_totals(run)
    return clean_run(replace(run, facts=replace(run.facts, reader=reader.name)))
