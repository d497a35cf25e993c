"""Unpack zip and tar archives. A member's name is only ever a label: files are stored under numbers."""

import io
import itertools
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.compression import UNPACKING_ERRORS, unpacked
from ipmviz.logs.files.content import CHUNK_BYTES
from ipmviz.model.text import visible

# Enough of a member to recognise it, even when it is compressed in bzip2's blocks.
_PEEK_BYTES = 2**20
_DAMAGE = (*UNPACKING_ERRORS, tarfile.TarError, zipfile.BadZipFile, RuntimeError, ValueError)
_DAMAGED = "damaged, encrypted or packed in an unknown way"

_Wanted = Callable[[PurePosixPath, IO[bytes]], bool]
_Opener = Callable[[], IO[bytes] | None]


@dataclass(frozen=True)
class Member:
    """A file and what it is called where it came from. An unwanted member has no path, nor has one with a `problem`."""

    name: PurePosixPath
    path: Path | None
    problem: str = ""


def member_name(raw: str) -> PurePosixPath:
    printable = raw.encode(errors="replace").decode().replace("\\", "/")
    return PurePosixPath(*[part for part in printable.split("/") if part not in ("", ".", "..")] or ["unnamed"])


def unpack(archive: Path, folder: Path, wanted: _Wanted) -> Iterator[Member]:
    """Write to `folder` the regular files that `wanted` accepts from their name and their beginning.

    A zip file checks each member by itself, so a damaged one does not cost the others. A tar file is one stream.
    """
    room = min(limits.ARCHIVE_BYTES, max(limits.ARCHIVE_RATIO_FROM, archive.stat().st_size * limits.ARCHIVE_RATIO))
    is_zip, name = _is_zip(archive), None
    try:
        for number, (raw_name, size, opener) in enumerate(_zip_members(archive) if is_zip else _tar_members(archive)):
            _check_members(number + 1)
            room -= size
            if room < 0:
                raise InputError(
                    f"The archive unpacks to over {limits.ARCHIVE_RATIO} times its size or over "
                    f"{limits.ARCHIVE_BYTES // 2**30:,} GiB; unpack it yourself and add the folder."
                )
            name = member_name(raw_name)
            try:
                if stream := opener():
                    with stream:
                        yield _extract(name, stream, folder / str(number), wanted)
            except _DAMAGE as error:
                if not is_zip or not _is_damage(error):
                    raise
                yield Member(name, None, f"This file of the archive is {_DAMAGED}; pack it again, or add it by itself.")
    except _DAMAGE as error:
        if not _is_damage(error):
            raise
        where = f" at or after {visible(str(name))}" if name else ""
        raise InputError(
            f"The archive is {'damaged' if name else _DAMAGED}{where}; unpack it yourself and add the folder."
        ) from None


def _is_damage(error: Exception) -> bool:
    """A limit of ours is not, nor is a failure of the disk."""
    return not isinstance(error, InputError) and not getattr(error, "errno", None)


def _extract(name: PurePosixPath, stream: IO[bytes], path: Path, wanted: _Wanted) -> Member:
    start = stream.read(_PEEK_BYTES)
    if not wanted(name, io.BufferedReader(io.BytesIO(start))):
        return Member(name, None)
    with path.open("wb") as file:
        file.writelines(itertools.chain([start], _rest(stream)))
    return Member(name, path)


def _rest(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def _check_members(count: int) -> None:
    if count > limits.ARCHIVE_MEMBERS:
        raise InputError(
            f"The archive has more than {limits.ARCHIVE_MEMBERS:,} members; unpack it yourself and add the folder."
        )


class _Bounded:
    """tarfile reads a header's long name whole, whatever size the header claims, in many small reads."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self.allowance = CHUNK_BYTES

    def read(self, size: int) -> bytes:
        self.allowance -= size
        if self.allowance < 0:
            raise tarfile.ReadError
        return self._stream.read(size)


def _is_zip(archive: Path) -> bool:
    with archive.open("rb") as file:
        return file.read(2) == b"PK" and zipfile.is_zipfile(file)


def _zip_members(archive: Path) -> Iterator[tuple[str, int, _Opener]]:
    """Each file's name and size, and what opens it."""
    with zipfile.ZipFile(archive) as zipped:
        _check_members(len(zipped.infolist()))
        for info in zipped.infolist():
            if not info.is_dir():
                yield info.filename, info.file_size, partial(zipped.open, info)


def _tar_members(archive: Path) -> Iterator[tuple[str, int, _Opener]]:
    """Folders, links and devices have nothing to open."""
    with archive.open("rb") as file:
        bounded = _Bounded(unpacked(file))
        with tarfile.open(fileobj=bounded, mode="r|") as tar:  # type: ignore[call-overload]
            for entry in tar:
                bounded.allowance = entry.size + CHUNK_BYTES
                yield entry.name, entry.size, partial(tar.extractfile, entry) if entry.isfile() else lambda: None
