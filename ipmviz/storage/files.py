"""Private folders, and writes that happen whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def private_folder(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if folder.stat().st_mode & 0o077:
        folder.chmod(0o700)
    return folder


@contextmanager
def create(path: Path) -> Iterator[IO[bytes]]:
    """A new private file that is on the disk when the block ends."""
    with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        yield file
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
