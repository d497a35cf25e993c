"""Computed results, in diskcache. A cache that is missing, damaged, locked or full only costs time."""

import logging
import queue
import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import diskcache

from ipmviz.storage.files import local_folders, private_folder

SIZE_LIMIT = 4 * 2**30
LOCK_SECONDS = 5


class PlainDisk(diskcache.Disk):
    """diskcache unpickles whatever is in its folder (CVE-2025-69872). This holds only bytes, and never does."""

    def put(self, key: str) -> tuple[str, bool]:
        return str(key), True

    def get(self, key: Any, raw: bool) -> str:
        return str(key)

    def fetch(self, mode: int, filename: str | None, value: Any, read: bool) -> Any:
        if mode not in (diskcache.core.MODE_RAW, diskcache.core.MODE_BINARY):
            raise OSError("The entry is damaged")  # which diskcache takes for a miss
        return super().fetch(mode, filename, value, False)


class Cache:
    """In `folder`, or in a local folder if that one is locked, is read-only or has no file locks."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._store: diskcache.Cache | None = None
        self._given_up = False
        self._opening = threading.Lock()

    def get(self, key: str) -> Any:
        """The bytes, or None on a miss."""
        with self._forgiving():
            store = self._opened()
            return None if store is None else store.get(key)

    def set(self, key: str, value: bytes) -> None:
        with self._forgiving():
            if (store := self._opened()) is not None:
                store.set(key, value)

    def _opened(self) -> diskcache.Cache | None:
        with self._opening:
            if not self._given_up and (self._store is None or not (self._folder / diskcache.core.DBNAME).exists()):
                self._store = self._open_here_or_locally()
                self._given_up = self._store is None
            return self._store

    def _open_here_or_locally(self) -> diskcache.Cache | None:
        try:
            return _open(self._folder)
        except (OSError, sqlite3.Error, diskcache.Timeout) as error:
            problem = (
                f"ipmviz: The cache in {self._folder} cannot be used ({getattr(error, 'strerror', None) or error})"
            )
        for folder in local_folders(self._folder):
            with suppress(OSError, sqlite3.Error, diskcache.Timeout):
                store, self._folder = _open(folder), folder
                logging.getLogger("ipmviz").warning("%s, so results are cached in %s instead.", problem, folder)
                return store
        logging.getLogger("ipmviz").warning("%s, so results are not cached.", problem)
        return None

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        try:
            with suppress(OSError):
                yield
        except (sqlite3.OperationalError, diskcache.Timeout):  # busy or full
            self._store = None
        except sqlite3.DatabaseError:
            self._store = None
            shutil.rmtree(self._folder, ignore_errors=True)


def _open(folder: Path) -> diskcache.Cache:
    """Started afresh if it is damaged, but never because it is busy."""

    def attempt() -> diskcache.Cache:
        private_folder(folder.parent)
        _check_lock(private_folder(folder) / diskcache.core.DBNAME)
        # A write-ahead log needs shared memory, which the file systems of clusters do not give.
        return diskcache.Cache(
            str(folder), timeout=LOCK_SECONDS, disk=PlainDisk, size_limit=SIZE_LIMIT,
            sqlite_journal_mode="truncate", sqlite_synchronous=0, sqlite_mmap_size=0,
        )  # fmt: skip

    try:
        return attempt()
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        shutil.rmtree(folder, ignore_errors=True)
        return attempt()


def _check_lock(database: Path) -> None:
    """diskcache would wait a minute for a lock, and on NFS without a lock daemon the request never returns."""
    answer: queue.Queue[sqlite3.Error | None] = queue.Queue()

    def take_lock() -> None:
        try:
            with closing(sqlite3.connect(database, LOCK_SECONDS, isolation_level=None)) as connection:
                connection.execute("BEGIN IMMEDIATE")
            answer.put(None)
        except sqlite3.Error as error:
            answer.put(error)

    threading.Thread(target=take_lock, daemon=True).start()
    try:
        if error := answer.get(timeout=2 * LOCK_SECONDS):
            raise error
    except queue.Empty:
        raise TimeoutError("the file system grants no locks") from None
