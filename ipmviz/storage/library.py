"""The user's runs and labels: plain files, one folder per run, named by the hash of its content.

Everything is written aside and renamed into place. That needs no lock, so several programs on several machines
can share a library, and one that is killed leaves nothing half-written.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ipmviz.codec import DamagedError
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.model.run import LogWarning, Run, WarningKind
from ipmviz.storage import files, label_files, listing, run_files
from ipmviz.storage.label_files import StoredLabels
from ipmviz.storage.labels import Labels
from ipmviz.storage.run_files import Origin, Record

FORMAT = 3
ID = re.compile(r"[0-9a-f]{20}")
DERIVED, HISTORY, ACCOUNTING = "derived", "history", "accounting"
KEPT_SECONDS = 2 * 24 * 3600  # what a killed program left, and a deleted run


@dataclass(frozen=True)
class Library:
    root: Path

    @classmethod
    def open(cls, root: Path, *, disposable: bool = False) -> "Library":
        """Create the library if there is none. One of a newer format is refused before anything is written."""
        marker = root / "format.json"
        if disposable and marker.exists() and files.read_json(marker).get("format") != FORMAT:
            shutil.rmtree(root)
        if marker.exists() and (version := files.read_json(marker).get("format")) not in range(1, FORMAT + 1):
            raise InputError(
                f"The library in {root} has format {version}, which is newer than this ipmviz; upgrade ipmviz."
                if isinstance(version, int)
                else f'The file {marker} is damaged; restore it, or write {{"format": {FORMAT}}} in it.'
            )
        library = cls(root)
        if marker.exists():
            with suppress(OSError):  # it may be read-only
                library._make_folders()
        else:
            library._make_folders()
            library.claim_format()
        return library

    def _make_folders(self) -> None:
        for folder in (self.root, self.root / "runs", self.incoming):
            files.private_folder(folder)

    def claim_format(self) -> None:
        """Before each write. An older release would misread what this one stores, and now refuses the library."""
        marker = self.root / "format.json"
        if files.read_json(marker).get("format") != FORMAT:
            files.replace(marker, json.dumps({"format": FORMAT}).encode(), self.incoming)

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

    def is_writable(self) -> bool:
        """Not if it is read-only or somebody else's, or if its disk is full."""
        with suppress(OSError), self.aside() as folder:
            files.replace(folder / "trial", b"trial", folder)
            return all(os.access(path, os.W_OK) for path in (self.root, self.root / "runs"))
        return False

    def sweep(self) -> None:
        """Remove deleted runs, and what killed programs left aside, once nobody can still want them."""
        for path in [*self.incoming.glob("*"), *(self.root / "runs").glob(".*")]:
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > KEPT_SECONDS:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()

    def store(self, run_id: str, run: Run, labels: Labels, log: Log, stamp: str) -> bool:
        """Whether the run is new. Without a `stamp` the files will not last, so a copy of them is kept.

        A run that is already here keeps its labels. Its data are replaced if they were damaged, or if `log` brings
        other options.
        """
        old = self.record(run_id) if self.is_whole(run_id) else None
        if old and listing.options_text(log.options) in ("", listing.options_text(old.origin.options)):
            return False
        self.claim_format()
        paths = tuple(str(path.absolute()) for path in log.paths) if stamp else ()
        with self.aside() as folder:
            run_files.write(folder, run, Origin(log.names, log.options, paths, stamp))
            if not stamp:
                run_files.keep_originals(folder, log.paths)
            label_files.write_first(folder, labels)
            try:
                folder.rename(self.root / "runs" / run_id)
            except OSError:
                if not self.has(run_id):
                    raise
                if old or not self.is_whole(run_id):
                    self._take_data(run_id, folder)
                return False
        return True

    def store_shipped(self, samples: Mapping[str, Labels]) -> list[str]:
        """Samples, by id. Returns those that are new. Nothing waits for the disk, since they can be restored."""
        self.claim_format()
        new = []
        with self.aside() as aside:
            for run_id, labels in samples.items():
                if self.is_whole(run_id):
                    continue
                (folder := aside / run_id).mkdir(0o700)
                run_files.write_shipped(folder)
                label_files.write_first(folder, labels, durable=False)
                try:
                    folder.rename(self.root / "runs" / run_id)
                    new.append(run_id)
                except OSError:
                    if not self.has(run_id):
                        raise
                    self._take_data(run_id, folder)
        return new

    def rewrite(self, run_id: str, run: Run, origin: Origin) -> None:
        self.claim_format()
        with self.aside() as folder:
            run_files.write(folder, run, origin)
            self._take_data(run_id, folder)

    def _take_data(self, run_id: str, fresh: Path) -> None:
        """Move the data of `fresh` over the run's. The record goes last, since its checksums vouch for the rest."""
        folder = self.folder(run_id)
        shutil.rmtree(folder / DERIVED, ignore_errors=True)
        if (fresh / run_files.ORIGINALS).exists():
            shutil.rmtree(folder / run_files.ORIGINALS, ignore_errors=True)
        for path in fresh.iterdir():
            if path.name not in (run_files.RECORD, label_files.FIRST):
                path.replace(folder / path.name)
        files.replace(folder / run_files.RECORD, (fresh / run_files.RECORD).read_bytes(), folder.parent)

    def record(self, run_id: str) -> Record | None:
        """None if it is damaged."""
        try:
            return run_files.read_record(self.folder(run_id))
        except DamagedError:
            return None

    def load(self, run_id: str) -> Run:
        """A damaged run, or one that another reader read, is read again from its log if that is still there."""
        folder, record = self.folder(run_id), self.record(run_id)
        if record and record.is_current and (run := _stored(folder, record)):
            return run
        origin, outdated = record.origin if record else Origin(), []
        fresh = None
        with suppress(InputError, OSError):
            log = origin.log(folder)
            try:
                if log and (read := formats.read_with_id(log))[1] == run_id:
                    fresh = read[0]
                    self.rewrite(run_id, fresh, origin)
            except InputError as refusal:
                if log and formats.id_of(log) == run_id:
                    message = f"An earlier release read this log, and may have misread it. It is now refused: {refusal}"
                    outdated.append(LogWarning(WarningKind.OUTDATED, message))
        if fresh:
            return fresh
        if not record or not (run := _stored(folder, record)):
            raise InputError(f"The stored run {self.labels(run_id).name} is damaged; add its log again, or delete it.")
        return replace(run, warnings=(*run.warnings, *outdated))

    def stored_labels(self, run_id: str) -> StoredLabels:
        return label_files.read(self.folder(run_id))

    def labels(self, run_id: str) -> Labels:
        return self.stored_labels(run_id).labels

    def relabel(self, run_id: str, changes: Mapping[str, str], *, by_person: bool = True) -> dict[str, str]:
        """Only the fields that differ are written. Returns what those were before."""
        stored = self.stored_labels(run_id)
        before, after = vars(stored.labels), vars(stored.labels.changed(changes))
        written = {name: after[name] for name in changes if stored.damaged or after[name] != before[name]}
        if written:
            self.claim_format()
            label_files.write_edit(self.folder(run_id), stored, written, by_person)
        return {name: before[name] for name in written}

    def put_back(self, run_id: str, labels: Mapping[str, str], corrected: Collection[str]) -> None:
        """Earlier labels. Only the `corrected` ones were a person's, so a sheet may replace the others again."""
        self.claim_format()
        for by_person in (True, False):
            if own := {name: value for name, value in labels.items() if (name in corrected) == by_person}:
                label_files.write_edit(self.folder(run_id), self.stored_labels(run_id), own, by_person)

    def delete(self, run_id: str, *, for_good: bool = False) -> None:
        """Otherwise `restore` brings the run back, until it is swept away."""
        folder, deleted = self.folder(run_id), self._deleted(run_id)
        shutil.rmtree(deleted, ignore_errors=True)
        folder.touch()
        folder.rename(deleted)
        if for_good:
            shutil.rmtree(deleted, ignore_errors=True)

    def can_restore(self, run_id: str) -> bool:
        return self.has(run_id) or (ID.fullmatch(run_id) is not None and self._deleted(run_id).is_dir())

    def restore(self, run_id: str) -> None:
        """Of a run that `can_restore` accepts."""
        if not self.has(run_id):
            self._deleted(run_id).rename(self.root / "runs" / run_id)

    def _deleted(self, run_id: str) -> Path:
        return self.incoming / f"deleted-{run_id}"

    def revision(self) -> tuple[int, int] | None:
        """Changes with every add, relabel and deletion. None while a further change could get the same time."""
        return _state(self.root / "runs")

    def states(self) -> list[str]:
        """For each run, its id and then words that change whenever its record or its labels do."""
        states, unsettled = [], uuid.uuid4().hex
        for run_id in filter(ID.fullmatch, os.listdir(runs := str(self.root / "runs"))):
            with suppress(FileNotFoundError):
                edits = f"{runs}/{run_id}/{label_files.EDITS}"
                parts = _state(f"{runs}/{run_id}"), _state(edits) if os.access(edits, os.F_OK) else ()
                states.append(f"{run_id} {unsettled if None in parts else parts}")
        return states

    def last_change(self) -> str:
        """Of the runs, the labels, the settings, the history or the accounting."""
        folders = [self.root, *(self.root / name for name in ("runs", "authorised", HISTORY, ACCOUNTING))]
        return "-".join(str(folder.stat().st_ctime_ns) for folder in folders if folder.exists())

    def listing(self) -> pd.DataFrame:
        return listing.in_order(listing.rows(self.root / "runs", self.states()))

    def setting(self, name: str) -> bool:
        return (self.root / name).exists()

    def set(self, name: str, on: bool) -> None:
        """A setting is on while a file of its name exists."""
        (self.root / name).touch(0o600) if on else (self.root / name).unlink(missing_ok=True)

    def authorised(self) -> tuple[str, ...]:
        """Each code is a file, so that two people's changes to the list both survive."""
        codes = [files.read_json(path).get("code") for path in (self.root / "authorised").glob("*.json")]
        if not all(isinstance(code, str) for code in codes):
            raise InputError(
                f"A file in {self.root / 'authorised'} is damaged; delete it, and authorise its code again."
            )
        return tuple(sorted(map(str, codes)))

    def authorise(self, codes: Iterable[str], allowed: bool) -> None:
        self.claim_format()
        folder = files.private_folder(self.root / "authorised")
        for code in codes:
            path = folder / f"{hashlib.sha256(code.casefold().encode()).hexdigest()[:20]}.json"
            if allowed:
                files.replace(path, json.dumps({"code": code}).encode(), self.incoming)
            else:
                path.unlink(missing_ok=True)


def _stored(folder: Path, record: Record) -> Run | None:
    with suppress(DamagedError):
        return run_files.read(folder, record)
    return None


def _state(folder: Path | str) -> tuple[int, int] | None:
    stat = os.stat(folder)
    tick = 0.05 if stat.st_ctime_ns % 10**9 else 2
    return (stat.st_ino, stat.st_ctime_ns) if time.time() - stat.st_ctime > tick else None
