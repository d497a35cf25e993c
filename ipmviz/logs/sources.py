"""Find the runs in files, folders and archives, with the labels that a labels.csv or sub-folders give them."""

import os
import re
import tempfile
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.logs import archives, formats, sheets
from ipmviz.logs.archives import Member, member_name
from ipmviz.logs.content import Content, open_content
from ipmviz.logs.reader import Log, Options, Reader
from ipmviz.units import listing

LABEL_SPELLINGS = {
    "file": ("file", "filename", "path", "log", "logfile"),
    "code": ("code", "label", "application", "app"),
    "dwarf": ("dwarf",),
    "input": ("input",),
}
# What batch systems and people call the folder of one job: 4711, slurm-4711, run_3, 4711.server or 2026-01-31.
_JOB_FOLDER = re.compile(r"(?:job|slurm|run|pbs|lsf)?[-_. ]?(?:\d+|\d{4,}[-_.\[].*)", re.I)
_SUFFIXES = re.compile(r"(?:\.(?:ipm|xml|csv|tsv|txt|gz|bz2|xz|zst|zip|tar|tgz))+$", re.I)


@dataclass(frozen=True)
class Source:
    """The files of one run. `stated` labels come from the user's own words, the others from folder names."""

    title: str
    name: str
    log: Log
    temporary: bool
    labels: dict[str, str] = field(default_factory=dict)
    stated: bool = False


@dataclass
class Finder:
    """Collects sources. Archives are unpacked into `spool`; files that `known` accepts are not opened.

    Unless the logs are to be `labelled`, sheets and folder names are ignored.
    """

    spool: Callable[[], Path]
    known: Callable[[Path], bool] = lambda path: False
    labelled: bool = True
    options: Options = field(default_factory=Options)
    sources: list[Source] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    skipped: int = 0

    def add_paths(self, paths: Iterable[Path]) -> None:
        """Files named together are taken together: they may be the ranks of one run, as in `*.prof`."""
        files = defaultdict(list)
        for path in paths:
            before = len(self.sources) + len(self.failures)
            if path.is_file():
                files[path.parent].append(Member(member_name(path.name), path))
            elif not path.is_dir():
                self.failures.append((_shown(path), "There is no such file or folder; check the path."))
            else:
                self._add_tree(self._walk(path), _shown(path), _shown(path.resolve().name), temporary=False)
                if before == len(self.sources) + len(self.failures):
                    self.failures.append((_shown(path), "The folder holds no log; name one that does."))
        for folder, members in files.items():
            self._add_tree(members, _shown(folder) if folder.parts else "", "", temporary=False, chosen=True)

    def add_uploads(self, members: list[Member]) -> None:
        """Files from a browser: loose ones were chosen one by one, the others came in a folder."""
        self._add_tree([m for m in members if len(m.name.parts) == 1], "", "", temporary=True, chosen=True)
        self._add_wrapped([m for m in members if len(m.name.parts) > 1], "", "")

    def _walk(self, folder: Path) -> Iterator[Member]:
        def unreadable(error: OSError) -> None:
            self.failures.append((str(error.filename), explain(error)))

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
        tops = {member.name.parts[0] if len(member.name.parts) > 1 else "" for member in members if member.path}
        if len(tops) == 1 and (top := tops.pop()):
            members = [Member(PurePosixPath(*m.name.parts[1:]), m.path) for m in members]
            title, name = os.path.join(title, top), top
        self._add_tree(members, title, name, temporary=True)

    def _add_tree(
        self, members: Iterable[Member], title: str, name: str, temporary: bool, chosen: bool = False
    ) -> None:
        logs: list[tuple[PurePosixPath, dict[str, Path], str]] = []
        several: dict[tuple[PurePosixPath, str], dict[str, Path]] = defaultdict(dict)
        stated: dict[str, dict[str, str]] = {}
        for member in members:
            member_title = os.path.join(title, member.name)
            try:
                if member.path is None:
                    self.skipped += 1
                elif _is_labels(member.name):
                    stated |= _read_labels(member.path, member.name.parent) if self.labelled else {}
                elif self.known(member.path):
                    logs.append(_single(member.name, member.path))
                elif (reader := _reader_of(member.name, member.path, chosen)) is None:
                    self._add_archive(member.path, member_title, nested=temporary and not chosen)
                elif reader.run_of:
                    folder, stem = reader.run_of(member.name)
                    several[folder, stem][str(member.name.relative_to(folder))] = member.path
                else:
                    logs.append(_single(member.name, member.path))
            except MENDABLE as error:
                if isinstance(error, formats.NotALogError) and not chosen and not error.related:
                    self.skipped += 1
                else:
                    self.failures.append((member_title, explain(error)))
        for (folder, stem), files in several.items():
            alone = sum(other == folder for other, _ in several) == 1 and (folder.name or name)
            logs.append((folder if alone else folder / stem, files, alone or stem))
        by_name = {key.rsplit("/", 1)[-1]: key for key in stated}
        exact = {_label_key(where) for where, _, _ in logs}
        used = set()
        for where, files, run_name in logs:
            key = _label_key(where)
            if key not in stated and by_name.get(_label_key(where.name), key) not in exact:
                key = by_name[_label_key(where.name)]  # the sheet gives the file's name with another path, or none
            used.add(key)
            in_code_folder = self.labelled and len(where.parts) > 1 and not is_job_folder(where.parts[0])
            by_folder = {"code": where.parts[0]} if in_code_folder else {}
            labels = stated.get(key, {}) if stated else by_folder
            run_title = os.path.join(title, *where.parts)
            log = Log(tuple(files.values()), tuple(files), self.options)
            self.sources.append(Source(run_title, run_name or where.name, log, temporary, labels, bool(stated)))
        if missing := sorted(stated.keys() - used):
            self.failures.append(
                (os.path.join(title, "labels.csv"), f"No log here is called {listing(missing, 3)}; correct the names.")
            )

    def _add_archive(self, path: Path, title: str, nested: bool) -> None:
        if nested:
            raise InputError("This is an archive inside an archive or a dropped folder; add it by itself.")
        members = list(archives.unpack(path, Path(tempfile.mkdtemp(dir=self.spool())), _wanted))
        if not any(member.path for member in members):
            raise InputError("The archive holds no log; pack IPM's XML logs or Open MPI's .prof files.")
        self._add_wrapped(members, title, _SUFFIXES.sub("", os.path.basename(title)))


def is_job_folder(name: str) -> bool:
    return _JOB_FOLDER.fullmatch(name) is not None


def _shown(path: Path | str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _single(name: PurePosixPath, path: Path) -> tuple[PurePosixPath, dict[str, Path], str]:
    return name, {name.name: path}, _SUFFIXES.sub("", name.name)


def _reader_of(name: PurePosixPath, path: Path, chosen: bool) -> Reader | None:
    with open_content(path) as content:
        return _reader(name, content, chosen)


def _reader(name: PurePosixPath, content: Content, chosen: bool) -> Reader | None:
    """None for an archive."""
    if name.suffix == ".otf2":
        raise formats.NotALogError(formats.OTF2, related=True)
    if formats.is_archive(content):
        return None
    try:
        reader = formats.recognise(content)
    except formats.NotALogError as error:
        error.related |= ".ipm" in name.suffixes  # as a job that was killed leaves it
        raise
    if reader.suffixes and not chosen and not {suffix.lower() for suffix in name.suffixes} & set(reader.suffixes):
        raise formats.NotALogError("")
    return reader


def _wanted(name: PurePosixPath, start: IO[bytes]) -> bool:
    if "__MACOSX" in name.parts:
        return False
    try:
        if not _is_labels(name):
            _reader(name, Content(start), False)
    except InputError as error:
        return getattr(error, "related", True)
    return True


def _is_labels(name: PurePosixPath) -> bool:
    return name.name.casefold() == "labels.csv"


def _label_key(name: PurePosixPath | str) -> str:
    """A sheet still names a log after that is compressed, or moved from a Mac."""
    return _SUFFIXES.sub("", unicodedata.normalize("NFC", str(name)))


def _read_labels(path: Path, folder: PurePosixPath) -> dict[str, dict[str, str]]:
    labels: dict[str, dict[str, str]] = {}
    with open_content(path) as content:
        sheet = sheets.find_header(content.head, LABEL_SPELLINGS, lambda names: {"file", "code"} <= names)
        if sheet is None:
            raise InputError("The sheet has no header with the columns file and code; add one.")
        for line, cells in sheets.rows(content.lines(), sheet.delimiter, sheet.line + 1):
            row = {name: sheets.undefuse(cells[i]) for name, i in sheet.columns.items() if i < len(cells)}
            file = row.pop("file", "")
            row = {name: value for name, value in row.items() if value}
            if not file or not row or file.casefold() in LABEL_SPELLINGS["file"]:
                continue
            if labels.setdefault(_label_key(folder / member_name(file)), row) != row:
                raise InputError(f"Line {line} labels {file} a second time, differently; keep one of the lines.")
    return labels
