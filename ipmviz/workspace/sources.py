"""The source files that a user has supplied, by upload or by naming a folder.

A path in a log is never opened. It is only compared with the names of the files that were supplied.
"""

import functools
import os
import posixpath
import shutil
from collections.abc import Iterable, Sequence
from itertools import takewhile
from operator import eq
from pathlib import Path, PurePosixPath
from urllib.parse import quote, unquote

from ipmviz.errors import InputError
from ipmviz.model.text import visible
from ipmviz.storage import files
from ipmviz.units import size
from ipmviz.workspace.open_run import OpenRun

LARGEST = 4 * 2**20  # bytes
LONGEST_NAME = 250
# Only such files are shown, so a log cannot ask for a key or a password that lies among the sources.
_SUFFIXES = (
    "c h cc cpp cxx c++ hh hpp hxx inc inl ipp tcc tpp txx cu cuh hip f for ftn fpp f77 f90 f95 f03 f08 py pyx rs jl"
)


def _is_source(name: str) -> bool:
    return PurePosixPath(name).suffix[1:].lower() in _SUFFIXES.split()


def wanted(run: OpenRun) -> list[str]:
    """The names, without folders, of the files in which the run has sites."""
    paths = run.run.frames["file"][run.run.frames["line"] > 0].unique()
    return sorted({posixpath.basename(path) for path in paths if _is_source(path)})


def _uploads(run: OpenRun) -> Path | None:
    return run.derived_folder and run.derived_folder.with_name("sources")


def keep(run: OpenRun, name: str, data: bytes) -> None:
    """`name` is the file's path within the folder that the user chose."""
    folder, stored = _uploads(run), quote(name, safe="", errors="replace")
    if folder is None or posixpath.basename(name) not in wanted(run):
        raise InputError("The run has no site in a source file of that name; choose the program's own sources.")
    if len(data) > LARGEST or len(stored) > LONGEST_NAME:
        raise InputError(f"It is over {size(LARGEST)}, or its path is very long; choose a smaller file by itself.")
    files.replace(files.private_folder(folder) / stored, data, folder)


def forget(run: OpenRun) -> None:
    if (folder := _uploads(run)) and folder.exists():
        shutil.rmtree(folder)


def uploaded(run: OpenRun) -> dict[str, Path]:
    folder = _uploads(run)
    return {unquote(path.name): path for path in folder.glob("*") if _is_source(path.name)} if folder else {}


def checked_folders(folders: Iterable[str | os.PathLike[str]]) -> tuple[Path, ...]:
    paths = tuple(Path(folder).expanduser().resolve() for folder in folders)
    if missing := [path for path in paths if not path.is_dir()]:
        raise InputError(f"There is no folder {missing[0]}; give the one that holds the program's sources.")
    return paths


def listed(folders: Sequence[Path]) -> dict[str, Path]:
    """The source files under these folders. Links and hidden folders are not followed."""
    found: dict[str, Path] = {}
    for folder in folders:
        for root, inside, names in os.walk(folder):
            inside[:] = [name for name in inside if not name.startswith(".")]
            paths = (Path(root, name) for name in names if _is_source(name))
            found |= {str(path): path for path in paths if path.is_file() and not path.is_symlink()}
    return found


# A server looks through its folders once.
listed_once = functools.cache(listed)


def lines_of(logged: str, *supplied: dict[str, Path]) -> list[str]:
    """Of the file whose path ends most like the `logged` one, in the first collection that has one of that name."""
    name, parts = posixpath.basename(logged), posixpath.normpath(logged).split("/")[::-1]
    for collection in supplied:
        alike = {
            path: len(list(takewhile(bool, map(eq, parts, own.split("/")[::-1]))))
            for own, path in collection.items()
            if posixpath.basename(own) == name
        }
        best = [path for path, length in alike.items() if length == max(alike.values())]
        if len(best) > 1:
            raise InputError(f"{len(best)} of the supplied files could be {name}; supply only the right one.")
        if best:
            return _read(best[0], name)
    raise InputError(f"{name} has not been supplied.")


def _read(path: Path, name: str) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST + 1)
    except OSError as error:
        raise InputError(f"{name} cannot be read ({error.strerror}); supply it again.") from None
    if len(data) > LARGEST:
        raise InputError(f"{name} is over {size(LARGEST)}, which is too large to show.")
    return [visible(line.decode("utf-8-sig", "replace").expandtabs(4).rstrip()) for line in data.splitlines()]
