"""One run and what is worked out from it, cached if the run is in the library."""

import functools
import os
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd

from ipmviz.analysis import features, motifs, profile
from ipmviz.analysis.collectives import Collectives, collectives
from ipmviz.analysis.matrix import EVERYTHING, REQUESTS, Filter, Matrix, Traffic
from ipmviz.analysis.overview import Overview, overview
from ipmviz.analysis.pattern import Pattern
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.calls import Kind
from ipmviz.logs.run import Facts, LogWarning, Run
from ipmviz.logs.sources import Finder
from ipmviz.storage.cache import key_of
from ipmviz.storage.labels import Labels
from ipmviz.units import listing
from ipmviz.workspace import derived
from ipmviz.workspace.home import Workspace

Result = TypeVar("Result")


class _Loaded:
    """The parts that take memory, made on first use and shared by the requests that look at one run."""

    def __init__(self, load: Callable[[], Run]) -> None:
        self.run = functools.cache(load)
        self.traffic = functools.cache(lambda kind: Traffic(self.run(), kind))
        self.results: dict[str, object] = {}


@functools.lru_cache(3)
def _loaded(workspace: Workspace, run_id: str) -> _Loaded:
    return _Loaded(lambda: workspace.library.load(run_id))


@dataclass(frozen=True)
class OpenRun:
    """`id` is empty, and nothing is stored, for a log that was read from a path."""

    labels: Labels
    id: str
    _workspace: Workspace
    _loaded: _Loaded

    @classmethod
    def from_library(cls, workspace: Workspace, run_id: str) -> "OpenRun":
        return cls(workspace.library.labels(run_id), run_id, workspace, _loaded(workspace, run_id))

    @classmethod
    def from_argument(cls, workspace: Workspace, log: str | os.PathLike[str]) -> "OpenRun":
        """A path, or a run's name or id in the library."""
        if os.path.exists(log):
            name, run = _read(Path(log))
            return cls(Labels(name), "", workspace, _Loaded(lambda: run))
        if run_id := workspace.find(str(log)):
            return cls.from_library(workspace, run_id)
        raise InputError(f"There is no file {log} and no run of that name; check the path, or see `ipmviz list`.")

    @property
    def name(self) -> str:
        return self.labels.name

    @property
    def run(self) -> Run:
        return self._loaded.run()

    @property
    def facts(self) -> Facts:
        return self.remember("facts", lambda: self.run.facts)

    @property
    def warnings(self) -> tuple[LogWarning, ...]:
        return self.remember("warnings", lambda: self.run.warnings)

    def remember(self, what: object, compute: Callable[[], Result], *, on_disk: bool = True) -> Result:
        key, results = repr(what), self._loaded.results
        value = results.pop(key, None)
        if value is None:
            value = self._workspace.cache.remember(key_of(self.id, what), compute) if self.id and on_disk else compute()
        results[key] = value
        for stale in list(results)[:-24]:
            results.pop(stale, None)
        return value  # type: ignore[return-value]

    def matrix(self, only: Filter = EVERYTHING, measure: str = "bytes") -> Matrix:
        """Filtering takes less time than writing the result would, so only the whole matrix goes to disk."""
        kind = Kind.SEND_SETUP if measure == REQUESTS else Kind.SEND
        return self.remember(
            ("matrix", kind.name, only), lambda: self._loaded.traffic(kind).matrix(only), on_disk=only == EVERYTHING
        )

    def overview(self) -> Overview:
        return self.remember("overview", lambda: overview(self.run, self.matrix()))

    def pattern(self) -> Pattern:
        return derived.pattern(self._workspace.library, self.id) if self.id else derived.pattern_of(self.run)

    def sample(self) -> np.ndarray:
        return derived.sample(self._workspace.library, self.id) if self.id else features.sample(self.run)

    def collectives(self, only: Filter = EVERYTHING) -> Collectives:
        return self.remember(("collectives", only), lambda: collectives(self.run, only))

    def rank_calls(self, only: Filter = EVERYTHING) -> pd.DataFrame:
        return self.remember(("rank calls", only), lambda: profile.rank_calls(self.run, only))

    def sizes(self, only: Filter = EVERYTHING) -> pd.DataFrame:
        return self.remember(("sizes", only), lambda: profile.sizes(self.run, only))

    def motifs(self) -> pd.DataFrame:
        return self.remember("motifs", lambda: motifs.motif_profile(motifs.call_graph(self.run)))

    def why_no_matrix(self) -> str:
        return next((warning.message for warning in self.warnings if warning.kind == "terse"), "")

    def checked_matrix(self, only: Filter) -> Matrix:
        """For scripts, where a terse log or a misspelt name would otherwise pass for a run that sent nothing."""
        if terse := self.why_no_matrix():
            raise InputError(terse)
        if only.calls and "calls" in self.facts.lacks:
            raise InputError(f"This format ({self.facts.format}) has no call names; leave out the filter.")
        for what, asked, present in (
            ("send call", only.calls, lambda: self.overview().send_calls),
            ("region", only.regions, lambda: self.overview().regions),
        ):
            for name in asked:
                if name not in present():
                    raise InputError(f"{self.name} has no {what} {name!r}; it has {listing(present(), 12) or 'none'}.")
        return self.matrix(only)


def _read(path: Path) -> tuple[str, Run]:
    try:
        if not path.is_file() and not path.is_dir():  # a pipe, which can be read only once
            return path.name, formats.read([path])
        with ExitStack() as stack:
            finder = Finder(lambda: Path(stack.enter_context(tempfile.TemporaryDirectory())))
            finder.add_paths([path])
            if len(finder.sources) == 1:
                return finder.sources[0].name, formats.read(finder.sources[0].paths)
            if finder.sources or not finder.failures:
                raise InputError(f"There are {len(finder.sources)} runs in it; name one log, or use `ipmviz add`.")
            raise InputError(finder.failures[0][1])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
