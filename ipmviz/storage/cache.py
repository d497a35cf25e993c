"""Computed results, in diskcache. A cache that is missing, damaged or full only costs time."""

import functools
import hashlib
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import diskcache

from ipmviz.bundled import PACKAGE
from ipmviz.storage import codec
from ipmviz.storage.files import private_folder

Result = TypeVar("Result")

SIZE_LIMIT = 4 * 2**30


class PlainDisk(diskcache.Disk):
    """diskcache unpickles whatever is in its folder (CVE-2025-69872). This stores by `codec` and never does."""

    def put(self, key: str) -> tuple[str, bool]:
        return str(key), True

    def get(self, key: Any, raw: bool) -> str:
        return str(key)

    def store(self, value: Any, read: bool, key: Any = None) -> Any:
        return super().store(codec.dumps(value), False)

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        try:
            if mode not in (diskcache.core.MODE_RAW, diskcache.core.MODE_BINARY):
                raise codec.DamagedError
            return codec.loads(super().fetch(mode, filename, value, False))
        except codec.DamagedError:
            raise OSError("The entry is damaged") from None  # which diskcache takes for a miss


def open_store(folder: Path) -> diskcache.Cache:
    """A diskcache in a private folder, started afresh if it is damaged."""

    def attempt() -> diskcache.Cache:
        private_folder(folder.parent)
        # A write-ahead log needs shared memory, which the file systems of clusters do not give.
        return diskcache.Cache(
            str(private_folder(folder)), timeout=10, disk=PlainDisk, size_limit=SIZE_LIMIT,
            sqlite_journal_mode="truncate", sqlite_synchronous=0, sqlite_mmap_size=0,
        )  # fmt: skip

    try:
        return attempt()
    except sqlite3.DatabaseError:
        shutil.rmtree(folder, ignore_errors=True)
        return attempt()


@functools.cache
def code_version() -> str:
    """Changes with any line of the code that computes, so that no result outlives the code that made it."""
    digest = hashlib.sha256()
    for package in ("logs", "analysis", "classify", "storage", "workspace"):
        for path in sorted((PACKAGE / package).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()


def key_of(*parts: object) -> str:
    """The parts must be plain values or settings, whose `repr` says everything about them."""
    return hashlib.sha256(repr((code_version(), parts)).encode()).hexdigest()[:32]


class Cache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store: diskcache.Cache | None = None

    def get(self, key: str) -> Any:
        """None on a miss."""
        with self._forgiving():
            return self._opened().get(key)

    def set(self, key: str, value: Any) -> None:
        with self._forgiving():
            self._opened().set(key, value)

    def remember(self, key: str, compute: Callable[[], Result]) -> Result:
        value: Result | None = self.get(key)
        if value is None:
            value = compute()
            self.set(key, value)
        return value

    def _opened(self) -> diskcache.Cache:
        if self._store is None or not (self._folder / diskcache.core.DBNAME).exists():
            self._store = open_store(self._folder)
        return self._store

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            with suppress(OSError, diskcache.Timeout):
                yield
        except sqlite3.DatabaseError as error:
            self._store = None
            if not isinstance(error, sqlite3.OperationalError):  # damaged, not merely busy or full
                shutil.rmtree(self._folder, ignore_errors=True)
