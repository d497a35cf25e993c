"""One run's data in the library, as docs/architecture.md describes them."""

import dataclasses
import functools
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

from ipmviz import bundled
from ipmviz.analysis.profile.efficiency import Usage, usage
from ipmviz.codec import DamagedError
from ipmviz.logs import formats
from ipmviz.logs.files.content import unpacked
from ipmviz.logs.reader import Log, Options
from ipmviz.logs.tables import square
from ipmviz.model.cleaning import clean_facts, clean_run, clean_warnings
from ipmviz.model.run import COLUMNS, Capability, Facts, LogWarning, Run, WarningKind, table
from ipmviz.storage import format_1, seed
from ipmviz.storage.files import create, private_folder
from ipmviz.versions import code_version

RECORD, ORIGINALS = "run.json", "originals"
# The parts of a record that follow from the log's content alone.
OF_CONTENT = ("reader", "facts", "warnings", "entries", "usage", "usage_version")
# Release a5245a7 wrote no `usage_version`.
_OLD_TRACE = LogWarning(
    WarningKind.OUTDATED,
    "An earlier release read this trace, and could take a thread's time or the start-up for the rank's; add it again.",
)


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
    """A sample that `is_shipped` has no tables here: they are read from the log that ships with the program.

    There is no `usage` if other code worked it out.
    """

    facts: Facts
    warnings: tuple[LogWarning, ...]
    entries: int
    origin: Origin
    reader_version: str
    checksums: dict[str, int]
    of_format_1: bool
    usage: Usage | None
    is_shipped: bool

    @property
    def is_current(self) -> bool:
        """Whether today's reader would give the same run."""
        return self.reader_version == formats.reader_version(self.facts.reader)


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
            columns = pa.table({column: pa.array(values) for column, values in rows.items()})
            parquet.write_table(columns, sink, compression="zstd", write_statistics=False)
            data = sink.getvalue()
            with create(folder / f"{name}.parquet") as file:
                file.write(data)
            checksums[name] = zlib.crc32(data)
    record = {
        **dataclasses.asdict(origin),
        "reader": formats.reader_version(run.facts.reader),
        "facts": dataclasses.asdict(run.facts) | {"records": sorted(run.facts.records)},
        "warnings": [dataclasses.asdict(warning) for warning in run.warnings],
        "entries": len(run.entries),
        "usage": dataclasses.asdict(usage(run)),
        "usage_version": _usage_version(),
        "checksums": checksums,
    }
    with create(folder / RECORD) as file:
        file.write(json.dumps(record, indent=1).encode())


def _usage_version() -> str:
    return code_version(f"{usage.__module__}.usage")


def loading_version() -> str:
    """Of what is done to a run between its files and its user."""
    return code_version(f"{__name__}.read", f"{__name__}.read_record")


def write_shipped(folder: Path) -> None:
    with create(folder / RECORD, durable=False) as file:
        file.write(json.dumps({"prepared": True, "added": time.time()}).encode())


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
        if is_shipped := "prepared" in stored or _is_outdated_sample(folder.name, stored):
            sample = seed.records()[folder.name]
            stored |= sample | {"paths": [str(_samples() / sample["sample"])], "checksums": {}}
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
        facts = Facts(**facts | {"records": frozenset(map(Capability, facts["records"]))})
        warnings = [LogWarning(WarningKind(one["kind"]), one["message"]) for one in stored["warnings"]]
        # Formats 1 and 2 called the numbers of a matrix bytes until someone gave their unit.
        if facts.unit == "bytes" and not origin.options.unit:
            facts = square.without_unit(facts)
            warnings = [square.NO_UNIT, *(one for one in warnings if one.kind is not WarningKind.UNIT_ASSUMED)]
        if facts.reader == "otf2" and "usage_version" not in stored:
            warnings.append(_OLD_TRACE)
        return Record(
            clean_facts(facts),
            clean_warnings(tuple(warnings)),
            stored["entries"],
            origin,
            str(stored["reader"]),
            dict(stored["checksums"]),
            old,
            Usage(**stored["usage"]) if stored.get("usage_version") == _usage_version() else None,
            is_shipped,
        )
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DamagedError from error


def _is_outdated_sample(run_id: str, stored: dict) -> bool:
    """One that an earlier reader read. It need not be read again, since its id says that it is that very log."""
    sample = seed.records().get(run_id)
    return sample is not None and stored["reader"] != formats.reader_version(sample["facts"]["reader"])


@functools.cache
def _samples() -> Path:
    return bundled.folder("sample_logs")


def read(folder: Path, record: Record) -> Run:
    if record.is_shipped:
        return formats.read(Log.of(Path(record.origin.paths[0])))
    tables = {name: table(name) for name in COLUMNS if name not in record.checksums}
    for name, checksum in record.checksums.items():
        rows = _frame(_checked(folder, name, checksum))
        tables[name] = rows if list(rows) == list(COLUMNS[name]) else table(name, dict(rows))
    run = Run(record.facts, warnings=record.warnings, **tables)
    return clean_run(format_1.run_today(run) if record.of_format_1 else run)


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
