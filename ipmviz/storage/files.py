"""Private folders, and writes that happen whole or not at all."""

import hashlib
import json
import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


def local_folders(unusable: Path) -> Iterator[Path]:
    """Places of the user's own that can stand in for a folder, the best first."""
    name = hashlib.sha256(os.fsencode(unusable)).hexdigest()[:16]
    for shared in dict.fromkeys([os.environ.get("TMPDIR") or "/tmp", "/tmp"]):
        with suppress(OSError):
            (folder := Path(shared) / f"ipmviz-cache-{os.getuid()}").mkdir(mode=0o700, exist_ok=True)
            if not folder.is_symlink() and folder.stat().st_uid == os.getuid():
                yield folder / name


@contextmanager
def create(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """A new private file that, if `durable`, is on the disk when the block ends."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        yield file
        if durable:
            file.flush()
            os.fsync(file.fileno())


def replace(path: Path, data: bytes, aside: Path, *, durable: bool = True) -> None:
    """Write in the folder `aside`, then rename. What can be made again need not be `durable`."""
    handle, temporary = tempfile.mkstemp(prefix=".", dir=aside)
    try:
        with open(handle, "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(handle)
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise


def write_whole(path: Path, data: bytes) -> None:
    """A file of the user's, which a full disk leaves as it was. A pipe or a device is simply written to."""
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    target = path.resolve()
    aside = target.with_name(f".ipmviz-{uuid.uuid4().hex}")
    try:
        if target.exists():
            with create(aside, durable=False) as file:
                file.write(data)
            _take_permissions(aside, target.stat())
        else:
            aside.write_bytes(data)
        aside.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            aside.unlink()


def _take_permissions(path: Path, old: os.stat_result) -> None:
    """If the old file's group cannot be kept, another group does not get its rights."""
    mode = old.st_mode & 0o777
    try:
        os.chown(path, -1, old.st_gid)
    except OSError:
        mode &= ~0o070
    path.chmod(mode)


def read_json(path: Path) -> dict[str, Any]:
    """Empty if the file is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}
