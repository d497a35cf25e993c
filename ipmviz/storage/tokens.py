"""The dashboard's token, which is kept so that an address stays valid after a restart."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ipmviz.storage import files

FILE = "token"


def new_token() -> str:
    return secrets.token_urlsafe(24)


def token_file(folders: Iterable[Path]) -> Path | None:
    """The private file with the token, in the first of these folders that has one or can take one."""
    for folder in folders:
        with suppress(OSError):
            path = folder / FILE
            if not path.exists() or (_is_own(path) and not _is_usable(path)):
                files.replace(path, f"{new_token()}\n".encode(), files.private_folder(folder))
            if _is_usable(path):
                return path
    return None


def read_token(path: Path) -> str:
    return path.read_text("ascii", "ignore").strip()


def _is_own(path: Path) -> bool:
    return path.stat().st_uid == os.getuid()


def _is_usable(path: Path) -> bool:
    """A token that another account wrote, or could read, is no secret."""
    return _is_own(path) and not path.stat().st_mode & 0o077 and bool(read_token(path))
