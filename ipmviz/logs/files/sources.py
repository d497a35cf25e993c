"""Find the runs in files, folders and archives, with the labels that they bring."""

import os
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath, PurePosixPath
from typing import IO

from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.logs import formats
from ipmviz.logs.files import archives, label_sheets
from ipmviz.logs.files.archives import Member, member_name
from ipmviz.logs.files.content import Content, open_content
from ipmviz.logs.files.label_sheets import key_of, without_suffixes
from ipmviz.logs.reader import Log, Options, Reader
from ipmviz.logs.readers import READERS
from ipmviz.model.text import visible
from ipmviz.units import listing

# What batch systems and people call the folder of one job: 4711, slurm-4711, run_3, 4711.server or 2026-01-31.
_JOB_FOLDER = re.compile(r"(?:job|slurm|run|pbs|lsf)?[-_. ]?(?:\d+|\d{4,}[-_.\[].*)", re.I)
# In a folder, only files with such a name are searched to their end: a job's data files may be huge.
_JOB_OUTPUT = re.compile(r"(?:^|[._-])(?:std)?(?:out|err|output|log|[oe]\d+)(?:[._-]|$)", re.I)

# Where a run lies in its folder or archive, its files by name, and its name.
_Files = tuple[PurePosixPath, dict[str, Path], str]


@dataclass(frozen=True)
class Source:
    """The files of one run. `stated` labels come from a sheet, and the others only fill blanks.

    `folder_code` is the name of its first sub-folder, which is its code only if the user says so.
    """

    title: str
    name: str
    log: Log
    temporary: bool
    labels: dict[str, str] = field(default_factory=dict)
    stated: bool = False
    folder_code: str = ""


@dataclass(frozen=True)
class Rest:
    """The other files of a folder of which only a part is added. Its sheets may name logs that are still to come."""

    keys: set[str]  # by which a sheet may name them
    folders: set[PurePosixPath]  # in which there are logs, or may soon be


@dataclass
class Finder:
    """Collects sources. Archives are unpacked into `spool`; files that `known` accepts are not opened.

    Unless the logs are to be `labelled`, sheets are ignored. Where there is no sheet, `by_folder` makes the name of a
    log's first sub-folder its code. The titles and paths of files of accounting go into `ledgers`, if that is a list.
    """

    spool: Callable[[], Path]
    known: Callable[[Path], bool] = lambda path: False
    labelled: bool = True
    options: Options = field(default_factory=Options)
    by_folder: bool = False
    sources: list[Source] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    ledgers: list[tuple[str, Path]] | None = None
    skipped: int = 0

    @property
    def _found(self) -> int:
        return len(self.sources) + len(self.failures) + len(self.ledgers or ())

    def add_paths(self, paths: Iterable[Path]) -> None:
        """Files named together are taken together: they may be the ranks of one run, as in `*.prof`."""
        files, paths = defaultdict(list), list(paths)
        implied = {other for path in paths if path.is_file() for other in _companions(path)}
        for path in paths:
            before = self._found
            if path in implied:
                continue
            if path.is_file() and _companions(path):
                self._add_with_companions(path)
            elif path.is_file():
                files[path.parent].append(Member(member_name(path.name), path))
            elif not path.is_dir():
                self.failures.append((_shown(path), "There is no such file or folder; check the path."))
            else:
                self._add_tree(self._walk(path), _shown(path), _shown(path.resolve().name), temporary=False)
                if before == self._found:
                    self.failures.append((_shown(path), "The folder holds no log; name one that does."))
        for folder, members in files.items():
            self._add_tree(members, _shown(folder) if folder.parts else "", "", temporary=False, chosen=True)

    def add_part(self, folder: Path, names: Iterable[str], rest: Rest) -> None:
        """Some files of a folder, with the labels that they would get if all were added."""
        members = [Member(member_name(name), folder / name) for name in names]
        self._add_tree(members, _shown(folder), _shown(folder.resolve().name), temporary=False, rest=rest)

    def add_uploads(self, members: list[Member]) -> None:
        """Files from a browser: loose ones were chosen one by one, the others came in a folder."""
        self._add_tree([m for m in members if len(m.name.parts) == 1], "", "", temporary=True, chosen=True)
        self._add_wrapped([m for m in members if len(m.name.parts) > 1], "", "")

    def _add_with_companions(self, path: Path) -> None:
        members = []
        for part in (path, *_companions(path)):
            if part.is_dir():
                members += [Member(member_name(part.name) / one.name, one.path) for one in self._walk(part)]
            elif part.is_file():
                members.append(Member(member_name(part.name), part))
        title = _shown(path.parent) if path.parent.parts else _shown(path)
        self._add_tree(members, title, _shown(path.resolve().parent.name), temporary=False)

    def _walk(self, folder: Path) -> Iterator[Member]:
        def unreadable(error: OSError) -> None:
            self.failures.append((_shown(error.filename), explain(error)))

        seen = set()
        for parent, folders, files in os.walk(folder, onerror=unreadable, followlinks=True):
            seen.add(os.path.realpath(parent))
            folders[:] = sorted(
                name for name in folders if name[0] != "." and os.path.realpath(Path(parent, name)) not in seen
            )
            relative = os.path.relpath(parent, folder)
            for name in sorted(files):
                path = Path(parent, name)
                yield Member(member_name(f"{relative}/{name}"), path if path.is_file() else None)

    def _add_wrapped(self, members: list[Member], title: str, name: str) -> None:
        """One folder around everything is packaging, not a code's name."""
        kept = [member for member in members if member.path or member.problem]
        tops = {member.name.parts[0] if len(member.name.parts) > 1 else "" for member in kept}
        if len(tops) == 1 and (top := tops.pop()):
            members = [replace(member, name=PurePosixPath(*member.name.parts[1:])) for member in members]
            title, name = os.path.join(title, _shown(top)), top
        self._add_tree(members, title, name, temporary=True)

    def _add_tree(
        self,
        members: Iterable[Member],
        title: str,
        name: str,
        temporary: bool,
        chosen: bool = False,
        rest: Rest | None = None,
    ) -> None:
        logs: list[_Files] = []
        several: dict[tuple[PurePosixPath, str], dict[str, Path]] = defaultdict(dict)
        by_stem: set[tuple[PurePosixPath, str]] = set()
        stated: dict[str, dict[str, str]] = {}
        reports: list[tuple[PurePosixPath, str, str]] = []
        members = list(members)
        namesakes = Counter(run for member in members for run in _runs_of(member.name))
        for member in members:
            member_title = _shown(os.path.join(title, member.name))
            try:
                if member.problem:
                    self.failures.append((member_title, member.problem))
                elif member.path is None:
                    self.skipped += 1
                elif label_sheets.is_sheet(member.name):
                    stated |= label_sheets.read(member.path, member.name.parent) if self.labelled else {}
                # A rank's file may have been added alone, before the others were there.
                elif self.known(member.path) and all(namesakes[run] == 1 for run in _runs_of(member.name)):
                    logs.append(_single(member.name, member.path))
                elif (reader := _reader_of(member.name, member.path, chosen, self.options)) is None:
                    self._add_archive(member.path, member_title, nested=temporary and not chosen)
                elif reader.run_of:
                    folder, stem = reader.run_of(member.name)
                    several[folder, stem][str(member.name.relative_to(folder))] = member.path
                    by_stem |= {(folder, stem)} if reader.named_by_stem else set()
                else:
                    logs.append(_single(member.name, member.path))
            except RECOVERABLE as error:
                if isinstance(error, formats.AccountingError) and self.ledgers is not None and member.path:
                    self.ledgers.append((member_title, member.path))
                elif isinstance(error, formats.NotALogError) and not chosen and not error.related:
                    self.skipped += 1
                elif isinstance(error, formats.ReportError) and not chosen:
                    reports.append((member.name.parent, member_title, explain(error)))
                else:
                    self.failures.append((member_title, explain(error)))
        with_logs = {where.parent for where, _, _ in logs} | {folder for folder, _ in several}
        with_logs |= rest.folders if rest else set()
        self.skipped += sum(folder in with_logs for folder, _, _ in reports)
        self.failures += [(report, advice) for folder, report, advice in reports if folder not in with_logs]
        for (folder, stem), files in several.items():
            only = sum(other == folder for other, _ in several) == 1 and (folder, stem) not in by_stem
            alone = only and (folder.name or name)
            logs.append((folder if alone else folder / stem, files, alone or stem))
        self._add_labelled(logs, stated, title, temporary, rest)

    def _add_labelled(
        self, logs: list[_Files], stated: dict[str, dict[str, str]], title: str, temporary: bool, rest: Rest | None
    ) -> None:
        by_name = {key.rsplit("/", 1)[-1]: key for key in stated}
        exact = {key_of(where) for where, _, _ in logs} | (rest.keys if rest else set())
        used = set()
        for where, files, run_name in logs:
            key = key_of(where)
            if key not in stated and by_name.get(key_of(where.name), key) not in exact:
                key = by_name[key_of(where.name)]  # the sheet gives the file's name with another path, or none
            used.add(key)
            may_be_code = self.labelled and not stated and len(where.parts) > 1 and not is_job_folder(where.parts[0])
            code = _shown(where.parts[0]) if may_be_code else ""
            labels = {"code": code} if code and self.by_folder else stated.get(key, {})
            run_title = _shown(os.path.join(title, *where.parts))
            log = Log(tuple(files.values()), tuple(files), self.options)
            name = _shown(run_name or where.name)
            self.sources.append(Source(run_title, name, log, temporary, labels, bool(stated), code))
        if rest is None and (missing := sorted(map(_shown, stated.keys() - used))):
            self.failures.append(
                (os.path.join(title, "labels.csv"), f"No log here is called {listing(missing, 3)}; correct the names.")
            )

    def _add_archive(self, path: Path, title: str, nested: bool) -> None:
        if nested:
            raise InputError("This is an archive inside an archive or a dropped folder; add it by itself.")
        folder, before = Path(tempfile.mkdtemp(dir=self.spool())), self._found
        members = list(archives.unpack(path, folder, partial(_wanted, options=self.options)))
        self._add_wrapped(members, title, without_suffixes(os.path.basename(title)))
        if before == self._found:
            raise InputError("The archive holds no log; pack IPM's XML logs, OTF2 traces or Open MPI's .prof files.")


def title_of(folder: Path, name: str) -> str:
    """What messages call a file of a folder."""
    return _shown(Path(folder, member_name(name)))


def is_job_folder(name: str) -> bool:
    return _JOB_FOLDER.fullmatch(name) is not None


def _shown(path: PurePath | str) -> str:
    return visible(os.fsencode(path).decode(errors="replace"))


def _single(name: PurePosixPath, path: Path) -> _Files:
    return name, {name.name: path}, without_suffixes(name.name)


def _companions(path: Path) -> list[Path]:
    return [other for reader in READERS.values() for other in reader.companions(path)]


def _runs_of(name: PurePosixPath) -> set[tuple[PurePosixPath, str]]:
    """The runs of several files to which a file of this name could belong."""
    return {reader.run_of(name) for reader in READERS.values() if reader.run_of}


def _reader_of(name: PurePosixPath, path: Path, chosen: bool, options: Options) -> Reader | None:
    with open_content(path) as content:
        return _reader(name, content, chosen, options)


def _reader(name: PurePosixPath, content: Content, chosen: bool, options: Options) -> Reader | None:
    """None for an archive."""
    if formats.is_archive(content):
        return None
    try:
        reader = formats.recognise(content, options, search=chosen or _may_be_output(name))
    except formats.NotALogError as error:
        error.related |= ".ipm" in name.suffixes or name.suffix == ".otf2"  # as a job that was killed leaves them
        raise
    if reader.suffixes and not chosen and not {suffix.lower() for suffix in name.suffixes} & set(reader.suffixes):
        raise formats.NotALogError("")
    return reader


def _may_be_output(name: PurePosixPath) -> bool:
    return _JOB_OUTPUT.search(name.name) is not None


def _wanted(name: PurePosixPath, start: IO[bytes], options: Options) -> bool:
    if "__MACOSX" in name.parts:
        return False
    try:
        if not label_sheets.is_sheet(name) and not _may_be_output(name):
            _reader(name, Content(start), False, options)
    except InputError as error:
        return getattr(error, "related", True) or isinstance(error, formats.AccountingError)
    return True
