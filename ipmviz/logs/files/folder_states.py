"""The state of a folder's files while jobs write them. It is asked for, since inotify misses other machines' writes."""

import os
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

# A file's size, and the times of its last change of content and of attributes.
State = tuple[int, int, int]

# What copying programs call a file until it is whole. rsync hides its own.
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload", ".tmp")
_END_BYTES = 2**16


@dataclass
class Scan:
    """`files` are by their path inside the folder."""

    files: dict[str, State] = field(default_factory=dict)
    errors: list[OSError] = field(default_factory=list)


def scan(folder: Path, without: Collection[Path] = ()) -> Scan:
    """Opens no file. The folders `without` are left out, and so is whatever is hidden."""
    found, waiting = Scan(), [""]
    seen = {_identity(path) for path in without if path.is_dir()}
    while waiting:
        inside = waiting.pop()
        try:
            if (identity := _identity(folder / inside)) not in seen:  # links may lead in a circle
                seen.add(identity)
                waiting += sorted(_list(folder, inside, found), reverse=True)
        except OSError as error:
            if not inside or not isinstance(error, FileNotFoundError):
                found.errors.append(error)
    return found


def _list(folder: Path, inside: str, found: Scan) -> list[str]:
    """Note the files, and return the sub-folders."""
    folders = []
    with os.scandir(folder / inside) as entries:
        for entry in entries:
            if entry.name[0] == ".":
                continue
            if entry.is_symlink() and not os.path.exists(entry.path):
                continue
            if entry.is_dir():
                folders.append(f"{inside}{entry.name}/")
            elif entry.is_file() and not entry.name.endswith(_UNFINISHED):
                with suppress(FileNotFoundError):
                    found.files[inside + entry.name] = _state(entry.stat())
    return folders


def _identity(folder: Path) -> tuple[int, int]:
    stat = folder.stat()
    return stat.st_dev, stat.st_ino


def _state(stat: os.stat_result) -> State:
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def is_still(path: Path, state: State) -> bool:
    """NFS answers `stat` from a cache that may be a minute old, but asks its server when a file is opened."""
    try:
        with path.open("rb") as file:
            return _state(os.fstat(file.fileno())) == state
    except OSError as error:
        return not isinstance(error, FileNotFoundError)  # the reader will say what is wrong with it


def checksum(path: Path, size: int) -> int | None:
    """Of both ends of the first `size` bytes. It stays when a file grows, and changes when another job rewrites it."""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(min(size, _END_BYTES))
        file.seek(size - len(start))
        return zlib.crc32(start + file.read(len(start)))
    return None
