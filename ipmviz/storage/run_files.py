"""One run's data in the library, as docs/architecture.md describes them."""

import dataclasses
import json
import shutil
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ipmviz.codec import DamagedError
from ipmviz.logs.content import unpacked
from ipmviz.logs.formats import reader_version
from ipmviz.logs.reader import Log, Options
from ipmviz.logs.run import COLUMNS, Capability, Facts, LogWarning, Run, WarningKind, table
from ipmviz.storage import format_1
from ipmviz.storage.files import create, private_folder

RECORD, ORIGINALS = "run.json", "originals"


@dataclass(frozen=True)
class Origin:
    """Where a run came from. Only local files have `paths` and a `stamp`; the library keeps a copy of the others."""

    names: tuple[str, ...] = ()
    options: Options = field(default_factory=Options)
    paths: tuple[str, ...] = ()
    stamp: str = ""
    added: float = field(default_factory=time.time)

    def log(self, folder: Path) -> Log | None:
        """The log of the run in `folder`, to be read again."""
        copies = sorted((folder / ORIGINALS).glob("[0-9]*"), key=lambda path: (len(path.name), path.name))
        paths = tuple(copies or map(Path, self.paths))
        return Log(paths, self.names or tuple(path.name for path in paths), self.options) if paths else None


@dataclass(frozen=True)
class Record:
    facts: Facts
    warnings: tuple[LogWarning, ...]
    entries: int
    origin: Origin
    reader_version: str
    checksums: dict[str, int]
    of_format_1: bool

    @property
    def is_current(self) -> bool:
        """Whether today's reader would give the same run."""
        return self.reader_version == reader_version(self.facts.reader)


def stamp(paths: Sequence[Path]) -> str:
    """Tells whether local files are still the ones that were added, without reading them."""
    states = [
        (str(path.absolute()), (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in paths
    ]
    return f"{zlib.crc32(ascii(states).encode()):08x}-{states[0][1]}-{states[0][2]}"


def write(folder: Path, run: Run, origin: Origin) -> None:
    checksums = {}
    for name in COLUMNS:
        if len(rows := getattr(run, name)):
            sink = pa.BufferOutputStream()
            parquet.write_table(pa.Table.from_pandas(rows, preserve_index=False, nthreads=1), sink, compression="zstd")
            data = sink.getvalue()
            with create(folder / f"{name}.parquet") as file:
                file.write(data)
            checksums[name] = zlib.crc32(data)
    record = {
        **dataclasses.asdict(origin),
        "reader": reader_version(run.facts.reader),
        "facts": dataclasses.asdict(run.facts) | {"records": sorted(run.facts.records)},
        "warnings": [dataclasses.asdict(warning) for warning in run.warnings],
        "entries": len(run.entries),
        "checksums": checksums,
    }
    with create(folder / RECORD) as file:
        file.write(json.dumps(record, indent=1).encode())


def keep_originals(folder: Path, paths: Sequence[Path]) -> None:
    """The bytes as they arrived, compressed unless they already are."""
    for number, path in enumerate(paths):
        with path.open("rb") as source, create(private_folder(folder / ORIGINALS) / str(number)) as target:
            if unpacked(source) is source:
                target.writelines(pa.compress(part, "zstd") for part in iter(lambda: source.read(2**24), b""))
            else:
                with path.open("rb") as packed:
                    shutil.copyfileobj(packed, target)


def read_record(folder: Path) -> Record:
    try:
        stored = json.loads((folder / RECORD).read_bytes())
        old = format_1.wrote(stored["facts"])
        facts = format_1.facts_today(stored["facts"]) if old else stored["facts"]
        options = stored.get("options", {})
        origin = Origin(
            tuple(stored.get("names", ())),
            Options(options.get("unit", ""), tuple(map(tuple, options.get("columns", ())))),
            tuple(stored.get("paths", ())),
            stored.get("stamp", ""),
            stored["added"],
        )
        return Record(
            Facts(**facts | {"records": frozenset(map(Capability, facts["records"]))}),
            tuple(LogWarning(WarningKind(warning["kind"]), warning["message"]) for warning in stored["warnings"]),
            stored["entries"],
            origin,
            str(stored["reader"]),
            dict(stored["checksums"]),
            old,
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedError from error


def read(folder: Path, record: Record) -> Run:
    tables = {name: table(name) for name in COLUMNS if name not in record.checksums}
    for name, checksum in record.checksums.items():
        rows = _frame(_checked(folder, name, checksum))
        tables[name] = rows if list(rows) == list(COLUMNS[name]) else table(name, dict(rows))
    run = Run(record.facts, warnings=record.warnings, **tables)
    return format_1.run_today(run) if record.of_format_1 else run


def is_whole(folder: Path) -> bool:
    try:
        return all(_checked(folder, *item) for item in read_record(folder).checksums.items())
    except DamagedError:
        return False


def _checked(folder: Path, name: str, checksum: int) -> bytes:
    try:
        data = (folder / f"{name}.parquet").read_bytes()
    except OSError as error:
        raise DamagedError from error
    if zlib.crc32(data) != checksum:
        raise DamagedError
    return data


def _frame(data: bytes) -> pd.DataFrame:
    return parquet.ParquetFile(pa.BufferReader(data)).read().to_pandas(split_blocks=True, self_destruct=True)
