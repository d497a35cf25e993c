"""One run's folder in the library: format 1, as docs/architecture.md describes it."""

import dataclasses
import json
import shutil
import time
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from ipmviz.logs.content import unpacked
from ipmviz.logs.formats import READER_VERSION
from ipmviz.logs.run import COLUMNS, Facts, LogWarning, Run, table
from ipmviz.storage.codec import DamagedError
from ipmviz.storage.files import create, private_folder

RECORD, LABELS, ORIGINALS = "run.json", "labels.json", "originals"


def stamp(paths: Sequence[Path]) -> str:
    """Tells whether local files are still the ones that were added, without reading them."""
    states = [
        (str(path.absolute()), (stat := path.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns) for path in paths
    ]
    return f"{zlib.crc32(ascii(states).encode()):08x}-{states[0][1]}-{states[0][2]}"


def write(folder: Path, run: Run, origin: dict[str, Any]) -> None:
    """`origin` says where the run came from: `paths` and `stamp` for local files, and when it was `added`."""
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
        "added": time.time(),
        **origin,
        "reader": READER_VERSION,
        "facts": dataclasses.asdict(run.facts),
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


def read_record(folder: Path) -> dict[str, Any]:
    try:
        record: dict[str, Any] = json.loads((folder / RECORD).read_bytes())
        record["facts"] = Facts(**record["facts"] | {"lacks": tuple(record["facts"]["lacks"])})
        record["warnings"] = tuple(LogWarning(**warning) for warning in record["warnings"])
        if not record.keys() >= {"added", "reader", "entries", "checksums"}:
            raise DamagedError
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise DamagedError from error
    return record


def read(folder: Path) -> Run:
    record = read_record(folder)
    tables = {name: table(name) for name in COLUMNS}
    for name, checksum in record["checksums"].items():
        tables[name] = _frame(_checked(folder, name, checksum))
    return Run(record["facts"], warnings=record["warnings"], **tables)


def is_whole(folder: Path) -> bool:
    try:
        return all(_checked(folder, *item) for item in read_record(folder)["checksums"].items())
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
