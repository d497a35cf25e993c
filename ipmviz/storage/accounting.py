"""The files of accounting in a library: each one's jobs as a table, beside a copy of the file."""

import json
import shutil
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import feather

from ipmviz.errors import InputError
from ipmviz.logs.accounting import reading
from ipmviz.logs.files.content import open_content
from ipmviz.storage import files, run_files
from ipmviz.storage.library import ACCOUNTING, ID, Library
from ipmviz.versions import code_version

_JOBS, _RECORD = "jobs.arrow", "record.json"


@dataclass(frozen=True)
class Ledger:
    """One file that was added. `problems` name the first of its `bad` rows."""

    id: str
    title: str
    added: float
    jobs: int
    bad: int
    problems: list[str]
    reader: str
    checksum: int


def store(library: Library, path: Path, title: str) -> tuple[Ledger, bool]:
    """Also whether it is new."""
    with library.aside() as folder, ThreadPoolExecutor(1) as thread:
        before, copying = run_files.stamp([path]), thread.submit(run_files.keep_originals, folder, [path])
        ledger = _read(path, folder, title, time.time())
        copying.result()
        if run_files.stamp([path]) != before:
            raise InputError("The file changed while it was being read; add it again when sacct has finished.")
        target = files.private_folder(library.root / ACCOUNTING) / ledger.id
        if (old := _ledger(target)) and _stored_jobs(target, old) is not None:
            return old, False
        library.claim_format()
        shutil.rmtree(target, ignore_errors=True)
        with suppress(FileExistsError):
            folder.rename(target)
    return ledger, True


def revision(library: Library) -> tuple[str, ...]:
    return tuple(sorted(filter(ID.fullmatch, (path.name for path in (library.root / ACCOUNTING).glob("*")))))


def records(library: Library) -> list[Ledger]:
    """As they are stored, which is quick."""
    return list(filter(None, (_ledger(library.root / ACCOUNTING / name) for name in revision(library))))


def tables(library: Library) -> list[tuple[Ledger, pa.Table]]:
    """The oldest first. One that is damaged, or that another reader read, is read again from its copy."""
    return sorted((_current(library, name) for name in revision(library)), key=lambda one: one[0].added)


def jobs_of(library: Library, ledger: Ledger) -> pa.Table:
    return _current(library, ledger.id)[1]


def remove(library: Library, ledger: Ledger) -> None:
    with suppress(FileNotFoundError), library.aside() as folder:
        (library.root / ACCOUNTING / ledger.id).rename(folder / "removed")


def _version() -> str:
    return code_version(f"{reading.__name__}.read")


def _read(path: Path, folder: Path, title: str, added: float) -> Ledger:
    with open_content(path, hashed=True) as content:
        content.repetitive = True
        if not reading.recognises(content):
            raise InputError("This is no longer the output of sacct; add it again when it is complete.")
        accounting, name = reading.read(content), content.digest().hex()[:20]
    sink = pa.BufferOutputStream()
    feather.write_feather(accounting.jobs, sink, compression="lz4")
    data = sink.getvalue()
    counts = len(accounting.jobs), accounting.bad, list(accounting.problems)
    ledger = Ledger(name, title, added, *counts, _version(), zlib.crc32(data))
    files.replace(folder / _JOBS, data, folder)
    files.replace(folder / _RECORD, json.dumps(asdict(ledger), indent=1).encode(), folder)
    return ledger


def _ledger(folder: Path) -> Ledger | None:
    with suppress(TypeError):
        return Ledger(**files.read_json(folder / _RECORD))
    return None


def _stored_jobs(folder: Path, ledger: Ledger) -> pa.Table | None:
    with suppress(FileNotFoundError):
        if zlib.crc32(data := (folder / _JOBS).read_bytes()) == ledger.checksum:
            return feather.read_table(pa.BufferReader(data))
    return None


def _current(library: Library, name: str) -> tuple[Ledger, pa.Table]:
    folder = library.root / ACCOUNTING / name
    ledger = _ledger(folder)
    jobs = ledger and _stored_jobs(folder, ledger)
    if jobs is None or not ledger or ledger.reader != _version():
        with suppress(InputError, OSError):  # then the stored table serves
            title, added = (ledger.title, ledger.added) if ledger else ("accounting", 0)
            ledger = _read(folder / run_files.ORIGINALS / "0", folder, title, added)
            jobs = _stored_jobs(folder, ledger)
    if jobs is None or not ledger:
        raise InputError(f"The accounting in {folder} is damaged; add its file again, or delete that folder.")
    return ledger, jobs
