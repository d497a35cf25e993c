"""The user's runs and labels: plain files, one folder a run, named by the hash of its content.

Everything is written aside and renamed into place. That needs no lock, so several programs on several machines
can share a library, and one that is killed leaves nothing half-written.
"""

import dataclasses
import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.run import Run
from ipmviz.storage import codec, files, run_files
from ipmviz.storage.codec import DamagedError
from ipmviz.storage.labels import Labels

Result = TypeVar("Result")

FORMAT = 1
ID = re.compile(r"[0-9a-f]{20}")
DAMAGED = "damaged"
ABANDONED_SECONDS = 2 * 24 * 3600
LISTING = {
    "id": "str", "name": "str", "code": "str", "dwarf": "str", "input": "str", "collection": "str", "ranks": "int64",
    "entries": "int64", "format": "str", "command": "str", "warnings": "str", "advice": "str", "added": "float64",
    "path": "str", "stamp": "str",
}  # fmt: skip


@dataclass(frozen=True)
class Library:
    root: Path

    @classmethod
    def open(cls, root: Path, *, disposable: bool = False) -> "Library":
        """Create the library if there is none. One of a newer format is refused before anything is written."""
        marker = root / "format.json"
        if disposable and marker.exists() and _read_json(marker).get("format") != FORMAT:
            shutil.rmtree(root)
        if marker.exists():
            version = _read_json(marker).get("format")
            if version != FORMAT:
                raise InputError(
                    f"The library in {root} has format {version}, newer than this ipmviz reads; upgrade ipmviz."
                    if isinstance(version, int)
                    else f'The file {marker} is damaged; restore it, or write in it {{"format": {FORMAT}}}.'
                )
        library = cls(files.private_folder(root))
        for name in ("runs", "incoming"):
            files.private_folder(root / name)
        if not marker.exists():
            files.replace(marker, json.dumps({"format": FORMAT}).encode(), library.incoming)
        return library

    @property
    def incoming(self) -> Path:
        return self.root / "incoming"

    def folder(self, run_id: str) -> Path:
        if not self.has(run_id):
            raise InputError("That run is not in the library; it may have been deleted, so choose another.")
        return self.root / "runs" / run_id

    def has(self, run_id: str) -> bool:
        return ID.fullmatch(run_id) is not None and (self.root / "runs" / run_id).is_dir()

    def is_whole(self, run_id: str) -> bool:
        return self.has(run_id) and run_files.is_whole(self.folder(run_id))

    @contextmanager
    def aside(self) -> Iterator[Path]:
        """A folder on the library's file system that is gone afterwards."""
        folder = Path(tempfile.mkdtemp(dir=self.incoming))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def sweep(self) -> None:
        """Remove what killed programs left aside, once no live one can still be using it."""
        for path in [*self.incoming.iterdir(), *(self.root / "runs").glob(".*")]:
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def store(self, run_id: str, run: Run, labels: Labels, paths: Sequence[Path], stamp: str | None) -> bool:
        """Whether the run is new. Without a `stamp` the files will not last, so a copy of them is kept.

        A run that is already here keeps its labels, and is mended if it was damaged.
        """
        if self.is_whole(run_id):
            return False
        origin = {"paths": [str(path.absolute()) for path in paths], "stamp": stamp} if stamp else {}
        with self.aside() as folder:
            run_files.write(folder, run, origin)
            if not stamp:
                run_files.keep_originals(folder, paths)
            with files.create(folder / run_files.LABELS) as file:
                file.write(_labels_json(labels))
            try:
                folder.rename(self.root / "runs" / run_id)
            except OSError:
                if not self.has(run_id):
                    raise
                if not self.is_whole(run_id):
                    self._mend(run_id, folder)
                return False
        return True

    def _mend(self, run_id: str, fresh: Path) -> None:
        """Move the data of `fresh` over the run's. The record goes last, since its checksums vouch for the rest."""
        folder = self.folder(run_id)
        shutil.rmtree(folder / "derived", ignore_errors=True)
        if (fresh / run_files.ORIGINALS).exists():
            shutil.rmtree(folder / run_files.ORIGINALS, ignore_errors=True)
        for path in fresh.iterdir():
            if path.name not in (run_files.RECORD, run_files.LABELS):
                path.replace(folder / path.name)
        files.replace(folder / run_files.RECORD, (fresh / run_files.RECORD).read_bytes(), folder.parent)

    def load(self, run_id: str) -> Run:
        """A damaged run, or one that an older reader read, is read again from its log if that is still there."""
        folder, record, run = self.folder(run_id), {}, None
        with suppress(DamagedError):
            record = run_files.read_record(folder)
            run = run_files.read(folder)
        if run is not None and record["reader"] >= formats.READER_VERSION:
            return run
        paths = sorted((folder / run_files.ORIGINALS).glob("*")) or [Path(path) for path in record.get("paths", [])]
        with suppress(InputError, OSError):
            if paths and (fresh := formats.read_with_id(paths))[1] == run_id:
                run = fresh[0]
                with self.aside() as aside:
                    run_files.write(
                        aside, run, {key: record[key] for key in ("added", "paths", "stamp") if key in record}
                    )
                    self._mend(run_id, aside)
        if run is None:
            raise InputError(f"The stored run {self.labels(run_id).name} is damaged; add its log again, or delete it.")
        return run

    def derived(self, run_id: str, name: str, compute: Callable[[], Result]) -> Result:
        """Something small that is worked out from the run and kept beside it. `name` includes its version."""
        path = self.folder(run_id) / "derived" / f"{name}-{formats.READER_VERSION}"
        with suppress(OSError, DamagedError):
            stored: Result = codec.loads(path.read_bytes())
            return stored
        value = compute()
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, exist_ok=True)
            files.replace(path, codec.dumps(value), self.incoming, durable=False)
        return value

    def labels(self, run_id: str) -> Labels:
        return _read_labels(self.folder(run_id))

    def relabel(self, run_id: str, changes: Mapping[str, str]) -> None:
        before = self.labels(run_id)
        if (after := before.changed(changes)) != before:
            # Written aside in runs/ itself, so that the one rename also changes `revision`.
            files.replace(self.folder(run_id) / run_files.LABELS, _labels_json(after), self.root / "runs")

    def delete(self, run_id: str) -> None:
        with self.aside() as folder:
            self.folder(run_id).rename(folder / run_id)

    def revision(self) -> tuple[str, int, int] | None:
        """Changes with every add, relabel and deletion. None while a further change could get the same time."""
        stat = (self.root / "runs").stat()
        tick = 0.05 if stat.st_ctime_ns % 10**9 else 2
        return (str(self.root), stat.st_ino, stat.st_ctime_ns) if time.time() - stat.st_ctime > tick else None

    def listing(self) -> pd.DataFrame:
        """A row a run, with the columns of LISTING. `warnings` has the kinds and `advice` their messages."""
        folders = [path for path in (self.root / "runs").iterdir() if ID.fullmatch(path.name)]
        rows = [row for row in map(_row, folders) if row]
        table = pd.DataFrame(rows, columns=list(LISTING)).astype(LISTING)
        return table.sort_values(["code", "input", "ranks", "name", "id"], ignore_index=True)

    def setting(self, name: str) -> bool:
        return (self.root / name).exists()

    def set(self, name: str, on: bool) -> None:
        """A setting is on while a file of its name exists."""
        (self.root / name).touch(0o600) if on else (self.root / name).unlink(missing_ok=True)


def _row(folder: Path) -> tuple | None:
    start = folder.name, *vars(_read_labels(folder)).values()
    try:
        record = run_files.read_record(folder)
    except DamagedError:
        advice = "The stored run is damaged; add its log again, or delete it."
        return (*start, 0, 0, "", "", DAMAGED, advice, 0, "", "") if folder.exists() else None
    facts, warnings = record["facts"], record["warnings"]
    return (
        *start,
        facts.ranks,
        record["entries"],
        facts.format,
        facts.command[:300],
        " ".join(warning.kind for warning in warnings),
        "\n".join(warning.message for warning in warnings),
        record["added"],
        os.fsencode(record.get("paths", [""])[0]).decode(errors="replace"),
        record.get("stamp", ""),
    )


def _read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def _read_labels(folder: Path) -> Labels:
    stored = _read_json(folder / run_files.LABELS)
    known = {name: value for name, value in stored.items() if name in Labels.__annotations__ and isinstance(value, str)}
    return Labels(**{"name": folder.name} | known)


def _labels_json(labels: Labels) -> bytes:
    return json.dumps(dataclasses.asdict(labels), indent=1).encode()
