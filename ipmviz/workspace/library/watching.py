"""Take the logs of a folder into the library as jobs write them. docs/watching.md gives the rules."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath, PurePosixPath

from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.logs import formats
from ipmviz.logs.files import folder_states, label_sheets
from ipmviz.logs.files.archives import member_name
from ipmviz.logs.files.folder_states import State
from ipmviz.logs.files.sources import Rest, Source, title_of
from ipmviz.logs.reader import Options
from ipmviz.model.run import WarningKind
from ipmviz.parallel import Pool
from ipmviz.storage import watch_notes
from ipmviz.storage.labels import Labels
from ipmviz.storage.library import Library
from ipmviz.storage.listing import options_text
from ipmviz.storage.watch_notes import Taken
from ipmviz.workspace.library.adding import (
    Outcome,
    Report,
    Status,
    add_sources,
    finding,
    known_stamps,
    running_runs,
    take_place,
)
from ipmviz.workspace.library.settling import Settling
from ipmviz.workspace.open_run import AS_IT_SAYS
from ipmviz.workspace.workspace import Workspace

# The notes are saved, and the user is told, after this many files.
BATCH_FILES = 2000
_INCOMPLETE = (WarningKind.TRUNCATED, WarningKind.PARTIAL, WarningKind.RUNNING)
_FOREIGN_ACCOUNTING = (
    "Anybody can write to this folder, so another user's accounting is not taken; if you trust it, use `ipmviz add`."
)


@dataclass(frozen=True)
class News:
    """Only what has not been said before.

    `grown` are the ids of runs that took the place of an earlier part of their log, and `left_out` the titles of
    logs whose runs the user has deleted.
    """

    report: Report
    grown: frozenset[str] = frozenset()
    left_out: list[str] = field(default_factory=list)


class Watch:
    def __init__(
        self,
        workspace: Workspace,
        folder: Path,
        settle_seconds: float,
        labels: Mapping[str, str] | None = None,
        options: Options = AS_IT_SAYS,
        by_folder: bool = False,
    ) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder} to watch; name the folder in which the logs will appear.")
        if not workspace.library.is_writable():
            raise InputError("The library is read-only or its disk is full, so no log can be added; choose another.")
        Labels("any").changed(labels or {})
        self.folder, self._workspace, self._labels, self._options = folder, workspace, dict(labels or {}), options
        self._notes = notes = watch_notes.read(workspace.library, folder)
        if notes.options != options_text(options):  # a file that was no log may be one now
            notes.states = {name: state for name, state in notes.states.items() if name in notes.taken}
            notes.options = options_text(options)
        if by_folder and not notes.by_folder:  # the runs that were taken without a code get theirs
            notes.states = {}
        notes.by_folder = by_folder
        self._settling = Settling(folder, settle_seconds)
        for name in notes.problems:
            self._settling.retry(name, float("-inf"), at_once=True)
        running = set(running_runs(workspace.listing(workspace.library))["id"])
        for name in (name for name, taken in notes.taken.items() if taken.id in running):
            self._settling.read_again(name, float("-inf"))
        self._files: dict[str, State] = {}
        self._troubles: set[str] = set()

    def look(self) -> list[str]:
        """List the folder. Returns a sentence for each folder that has ceased to be readable."""
        scan = folder_states.scan(self.folder, (self._workspace.library_folder, self._workspace.cache_folder))
        before, self._troubles = self._troubles, set(map(explain, scan.errors))
        self._files = {
            name: one for name, one in scan.files.items() if not (_is_sheet(name) and self._is_foreign(name))
        }
        self.report(watching=True)
        return sorted(self._troubles - before)

    def report(self, watching: bool) -> None:
        """Leave word for the Workload page."""
        problems = [*sorted(self._troubles), *(line for lines in self._notes.problems.values() for line in lines)]
        with suppress(OSError):
            watch_notes.write_status(self._workspace.library, self.folder, watching, problems)

    def take(self, pool: Pool, now: float) -> Iterator[News]:
        """Add what is ready, as of the last `look`."""
        if not (ready := self._settling.ready(self._files, self._notes.states, now)):
            return
        sheets = [name for name in self._files if _is_sheet(name)]
        rows = {name: self._rows(name) for name in sheets if name in ready}
        ready |= self._labelled_anew(rows)
        for batch in _batches(self._settling.whole_runs(ready.difference(rows), self._files, now), list(rows)):
            try:
                news = self._add(batch, sheets, pool, now)
                self._notes.sheets |= {name: rows[name] for name in batch if name in rows}
                self._save()
            except RECOVERABLE:
                for name in batch:
                    self._settling.retry(name, now)
                raise
            if news.report.outcomes or news.report.booked or news.left_out:
                yield news

    def _rows(self, sheet: str) -> dict[str, dict[str, str]]:
        with suppress(*RECOVERABLE):  # the finder reports it
            return label_sheets.read(self.folder / sheet, member_name(sheet).parent)
        return self._notes.sheets.get(sheet, {})

    def _labelled_anew(self, sheets: Mapping[str, Mapping[str, dict[str, str]]]) -> set[str]:
        """The files that a new or changed row may be about. A sheet that every job adds to costs only its new rows."""
        keys = {
            key.rpartition("/")[2]
            for name, rows in sheets.items()
            for key, row in rows.items()
            if row != self._notes.sheets.get(name, {}).get(key)
        }
        return {name for name, taken in self._notes.taken.items() if taken.key in keys and name in self._files}

    def _add(self, batch: list[str], sheets: list[str], pool: Pool, now: float) -> News:
        library = self._workspace.library
        stamps = known_stamps(self._workspace, library) if self._options == AS_IT_SAYS else {}
        deleted = self._notes.ids - set(self._workspace.listing(library)["id"].tolist())
        names = {self.folder / name: name for name in batch}
        wanted, left_out = [], []
        with finding(
            library, stamps, options=self._options, by_folder=self._notes.by_folder, accounting=True
        ) as finder:
            finder.add_part(self.folder, sorted({*batch, *sheets}), self._rest(batch, bool(sheets)))
            packed = self._foreign_titles([one.title for one in finder.sources if one.temporary], batch)
            for found in finder.sources:
                source = replace(found, labels={}) if found.title in packed else found
                own = [names[path] for path in source.log.paths if path in names]  # an archive's member has none
                if deleted and self._was_deleted(source, own, deleted):
                    left_out.append(source.title)
                else:  # as the log's own labels, which never undo a person's corrections
                    wanted.append((replace(source, labels=source.labels | self._labels), own))
            finder.sources = [source for source, _ in wanted]
            foreign = self._foreign_titles([title for title, _ in finder.ledgers or []], batch)
            finder.ledgers = [one for one in finder.ledgers or [] if one[0] not in foreign]
            finder.failures += [(title, _FOREIGN_ACCOUNTING) for title in sorted(foreign)]
            report = add_sources(self._workspace, finder, stamps, pool, {}, analyse=True)
        outcomes, grown, running = [], set(), set()
        failures = self._by_file(report.outcomes[len(wanted) :], batch)
        for (source, own), outcome in zip(wanted, report.outcomes, strict=False):
            if outcome.problem:
                for name in own[:1] or self._by_file([outcome], batch):
                    failures[name].append(outcome)
                continue
            self._notes.ids -= set(outcome.superseded)
            if outcome.superseded:
                grown.add(outcome.id)
            if any(warning.kind is WarningKind.RUNNING for warning in outcome.warnings):
                running.update(own)
            if earlier := self._earlier_part(own, outcome.id):
                self._notes.ids.discard(earlier)
                if library.has(earlier):
                    outcome = replace(outcome, labels=take_place(library, outcome.id, earlier))
                    grown.add(outcome.id)
            is_news = outcome.status is Status.ADDED or outcome.id in grown or outcome.replaced
            if is_news and not (outcome.superseded and running.intersection(own)):
                outcomes.append(outcome)
            self._note_taken(source, own, outcome.id, library)
        for name in batch:
            outcomes += self._note_read(name, failures[name], now)
        for name in running:
            self._settling.read_again(name, now)
        booked = tuple(one for one in report.booked if one.is_new)
        return News(replace(report, outcomes=outcomes, booked=booked), frozenset(grown), left_out)

    def _is_foreign(self, name: str) -> bool:
        """In a folder that anybody can write to, a user must not be able to change the bill or to label runs."""
        with suppress(OSError):
            folder, owner = self.folder.stat(), (self.folder / name).lstat().st_uid
            return bool(folder.st_mode & stat.S_IWOTH) and owner not in (0, os.geteuid(), folder.st_uid)
        return True

    def _foreign_titles(self, titles: list[str], batch: list[str]) -> set[str]:
        """Of files, or of the members of archives."""
        foreign = {title_of(self.folder, name) for name in batch if self._is_foreign(name)} if titles else set()
        return {title for title in titles if foreign & {*map(str, (PurePath(title), *PurePath(title).parents))}}

    def _rest(self, batch: list[str], has_sheets: bool) -> Rest:
        unread = {name for name, state in self._files.items() if state != self._notes.states.get(name)}
        folders = {name.rpartition("/")[0] for name in (*self._notes.taken, *unread.difference(batch))}
        keys = {*map(label_sheets.key_of, self._files)} if has_sheets else set()
        return Rest(keys, {*map(PurePosixPath, folders)})

    def _by_file(self, failures: list[Outcome], batch: list[str]) -> defaultdict[str, list[Outcome]]:
        """The title of a failure is that of a file, or of a member of it."""
        titles = {title_of(self.folder, name): name for name in batch} if failures else {}
        by_file = defaultdict(list)
        for failure in failures:
            for place in (PurePath(failure.title), *PurePath(failure.title).parents):
                if str(place) in titles:
                    by_file[titles[str(place)]].append(failure)
        return by_file

    def _was_deleted(self, source: Source, names: list[str], deleted: set[str]) -> bool:
        """Its log may have been touched, moved or compressed since, or be a job's output that goes on."""
        earlier = self._earlier_part(names, "")
        if earlier in deleted and all(self._notes.taken[name].whole for name in names if name in self._notes.taken):
            return True
        with suppress(*RECOVERABLE):  # the reader will say what is wrong with it
            return formats.id_of(source.log) in deleted
        return False

    def _earlier_part(self, names: list[str], run_id: str) -> str:
        """The run that was read from these files when there were fewer of them, or when they were shorter."""
        taken = self._notes.taken
        for earlier in {taken[name].id for name in names if name in taken} - {run_id}:
            holders = {name for name, one in taken.items() if one.id == earlier and name in self._files}
            if holders <= set(names) and all(
                folder_states.checksum(self.folder / name, taken[name].size) == taken[name].checksum for name in holders
            ):
                return earlier
        return ""

    def _note_taken(self, source: Source, names: list[str], run_id: str, library: Library) -> None:
        self._notes.ids.add(run_id)
        record = library.record(run_id) if library.has(run_id) else None
        whole = record is not None and not any(warning.kind in _INCOMPLETE for warning in record.warnings)
        key = label_sheets.key_of(os.path.basename(source.title))
        for name in names:
            size = self._files[name][0]
            self._notes.taken[name] = Taken(run_id, whole, key, size, folder_states.checksum(self.folder / name, size))

    def _note_read(self, name: str, failures: list[Outcome], now: float) -> list[Outcome]:
        """Returns the failures that have not been reported yet."""
        self._notes.states[name] = self._files[name]
        reported = self._notes.problems.pop(name, [])
        if failures:
            self._notes.problems[name] = [f"{one.title}: {one.problem}" for one in failures]
            self._settling.retry(name, now)
        else:
            self._settling.done(name)
        return [one for one in failures if f"{one.title}: {one.problem}" not in reported]

    def _save(self) -> None:
        """Files that are gone are forgotten, unless they may only be out of reach."""
        notes = self._notes
        if not self._troubles:
            for table in (notes.states, notes.taken, notes.problems, notes.sheets):
                for name in table.keys() - self._files.keys():
                    del table[name]
        watch_notes.write(self._workspace.library, self.folder, notes)
        self.report(watching=True)


def _is_sheet(name: str) -> bool:
    return name[-4:].lower() == ".csv" and label_sheets.is_sheet(PurePosixPath(name))


def _batches(runs: Iterable[list[str]], last: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for files in runs:
        batch += files
        if len(batch) >= BATCH_FILES:
            yield batch
            batch = []
    if batch or last:
        yield batch + last
