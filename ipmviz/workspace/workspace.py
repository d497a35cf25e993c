"""A library and the store of what is computed from it."""

import functools
import hashlib
import os
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import platformdirs

from ipmviz.analysis.centre.allocations import merged
from ipmviz.analysis.centre.joining import joined
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.parallel import Pool
from ipmviz.storage import accounting, listing
from ipmviz.storage.files import local_folders, private_folder
from ipmviz.storage.labels import FIELDS, SAMPLES
from ipmviz.storage.library import Library
from ipmviz.storage.run_files import loading_version
from ipmviz.workspace.results import Keep, Store, store_in, stored, stored_rows

SAMPLES_HIDDEN = "samples-hidden"
SHORTEST_ID = 6


@dataclass(frozen=True)
class Workspace:
    """Only paths, so it is cheap to hand to another process. Nothing is created until it is used."""

    library_folder: Path
    cache_folder: Path
    source_folders: tuple[Path, ...] = ()

    @classmethod
    def at(cls, folder: str | os.PathLike[str] | None = None) -> "Workspace":
        """In `folder`, else in IPMVIZ_WORKSPACE, else in the user's own data and cache folders."""
        if folder := folder or os.environ.get("IPMVIZ_WORKSPACE"):
            root = Path(folder).expanduser().absolute()
            return cls(root / "library", root / "cache")
        return cls(platformdirs.user_data_path("ipmviz") / "library", platformdirs.user_cache_path("ipmviz"))

    @property
    def library(self) -> Library:
        return Library.open(self.library_folder)

    @property
    def scratch(self) -> Library:
        """Holds the runs of folders that are evaluated, or used as a reference, without being added."""
        with suppress(OSError):
            if (usual := Library.open(private_folder(self.cache_folder) / "folders", disposable=True)).is_writable():
                return usual
        return Library.open(next(local_folders(self.cache_folder), self.cache_folder) / "folders", disposable=True)

    @property
    def store(self) -> Store:
        return store_in(self.cache_folder / "results")

    @property
    def identity(self) -> str:
        """What follows from many runs is worked out again when any reader changes."""
        return f"{self.library_folder} {self.cache_folder} {data_version()}"

    def listing(self, library: Library) -> pd.DataFrame:
        return self._listing(library.root, library.revision() or uuid.uuid4().hex)

    @stored(Keep.LATEST)
    def _listing(self, root: Path, revision: object) -> pd.DataFrame:
        """Only the runs that have changed are read."""
        states = pd.Series(Library(root).states(), dtype="str")
        return listing.in_order(stored_rows(_rows, (self, root), states, Pool(1)))

    def runs(self) -> pd.DataFrame:
        """The library's listing, `joined` to its accounting, and without the samples if they are hidden."""
        return self._visible()[0]

    def edition(self) -> str:
        """Changes when `runs` does."""
        return self._visible()[1]

    def _visible(self) -> tuple[pd.DataFrame, str]:
        library = self.library
        return self._visible_at(
            library.revision() or uuid.uuid4().hex, library.setting(SAMPLES_HIDDEN), accounting.revision(library)
        )

    @stored(Keep.LATEST)
    def _visible_at(self, revision: object, hidden: bool, ledgers: tuple[str, ...]) -> tuple[pd.DataFrame, str]:
        runs = self._listing(self.library_folder, revision)
        runs = runs[runs["collection"] != SAMPLES].reset_index(drop=True) if hidden else runs
        text = "\n".join("\t".join(runs[column].tolist()) for column in ("key", *FIELDS))
        return joined(runs, self._jobs(ledgers)), hashlib.sha256(
            f"{text}{ledgers}".encode(errors="replace")
        ).hexdigest()

    def jobs(self) -> pd.DataFrame:
        """The allocations in the library's accounting."""
        return self._jobs(accounting.revision(self.library))

    @stored(Keep.LATEST)
    def _jobs(self, ledgers: tuple[str, ...]) -> pd.DataFrame:
        return merged([jobs for _, jobs in accounting.tables(self.library)])

    def find(self, name: str) -> str | None:
        """The id of the run with this name, or whose id starts so. `a.out` also finds `4711/a.out`."""
        if not self.library_folder.is_dir():
            return None
        runs = self.listing(self.library)
        named = (runs["name"] == name) | runs["name"].str.endswith(f"/{name}")
        ids = runs["id"][named | (runs["id"].str.startswith(name) & (len(name) >= SHORTEST_ID))]
        if len(ids) > 1:
            raise InputError(f"{len(ids)} runs are called {name}; give an id from `ipmviz list`.")
        return str(ids.iloc[0]) if len(ids) else None


@functools.cache
def data_version() -> str:
    return f"{formats.readers_version()} {loading_version()}"


def _rows(workspace: Workspace, root: Path, states: list[str], pool: Pool) -> pd.DataFrame:
    return listing.rows(root / "runs", states)
