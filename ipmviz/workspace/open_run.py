"""One run, and what is worked out from it."""

import os
import tempfile
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ipmviz.analysis.comparing import distributions, rounding
from ipmviz.analysis.course.axis import Axis, axis_of
from ipmviz.analysis.course.course import Course, course_of
from ipmviz.analysis.course.narrowing import narrowed
from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.learning import features, motifs
from ipmviz.analysis.learning.comparable import comparable
from ipmviz.analysis.measures import Measures, measures
from ipmviz.analysis.overview import Overview, overview
from ipmviz.analysis.profile import calls
from ipmviz.analysis.profile.collectives import Collectives, collectives
from ipmviz.analysis.profile.resources import rank_table
from ipmviz.analysis.profile.roles import rank_groups
from ipmviz.analysis.reasons import Reason
from ipmviz.analysis.traffic import sketch
from ipmviz.analysis.traffic.coverage import Coverage, coverage
from ipmviz.analysis.traffic.matrix import INSIDE_COLLECTIVES, REQUESTS, Matrix, Traffic, whole_matrix
from ipmviz.analysis.traffic.pattern import Pattern, describe
from ipmviz.analysis.traffic.placement import Placement, place
from ipmviz.classify.summary import Summary, summary_or_reason
from ipmviz.errors import InputError
from ipmviz.findings.diagnosis import Diagnosis, diagnose
from ipmviz.logs import formats
from ipmviz.logs.files.sources import Finder
from ipmviz.logs.reader import Log, Options
from ipmviz.model.calls import MOVING, UNNAMED_COLLECTIVE, Kind
from ipmviz.model.run import Facts, LogWarning, Run
from ipmviz.model.text import visible
from ipmviz.parallel import Progress, silent
from ipmviz.storage.labels import Labels
from ipmviz.storage.library import DERIVED, Library
from ipmviz.storage.listing import options_text
from ipmviz.storage.run_files import Record, loading_version
from ipmviz.workspace.digests import Digest, digest
from ipmviz.workspace.results import Keep, Store, stored
from ipmviz.workspace.workspace import Workspace

AS_IT_SAYS = Options()


@dataclass(frozen=True, eq=False)
class OpenRun:
    """A run of a library, or one that was read from a path. That one has no `id`, and leaves nothing on disk."""

    labels: Labels
    id: str
    facts: Facts
    warnings: tuple[LogWarning, ...]
    identity: str
    derived_folder: Path | None
    _store: Workspace | Store
    _source: Library | Run

    @classmethod
    def from_library(cls, workspace: Workspace, run_id: str, library: Library | None = None) -> "OpenRun":
        library = library or workspace.library
        return cls._of_record(workspace, library, run_id, library.record(run_id))

    @classmethod
    def if_current(cls, workspace: Workspace, run_id: str, library: Library) -> "OpenRun | None":
        """None if the run is gone, or if its log would have to be read again."""
        with suppress(InputError):
            if (record := library.record(run_id)) and record.is_current:
                return cls._of_record(workspace, library, run_id, record)
        return None

    @classmethod
    def _of_record(cls, workspace: Workspace, library: Library, run_id: str, record: Record | None) -> "OpenRun":
        stored_labels = library.stored_labels(run_id)
        if record and record.is_current:
            facts, warnings = record.facts, record.warnings
        else:
            facts, warnings = _read_again(workspace, library.root, run_id, repr(record))
        options = options_text(record.origin.options) if record else ""
        identity = f"{run_id} {options} {formats.reader_version(facts.reader)} {loading_version()}"
        folder = library.folder(run_id) / DERIVED
        warnings = (*warnings, *stored_labels.warnings)
        return cls(stored_labels.labels, run_id, facts, warnings, identity, folder, workspace, library)

    @classmethod
    def from_run(cls, name: str, run: Run) -> "OpenRun":
        return cls(Labels(visible(name)), "", run.facts, run.warnings, uuid.uuid4().hex, None, Store(), run)

    @classmethod
    def from_argument(
        cls,
        workspace: Workspace,
        log: str | os.PathLike[str],
        options: Options = AS_IT_SAYS,
        progress: Progress = silent,
        extremes: bool = True,
    ) -> "OpenRun":
        """A path, or a run's name or id in the library. Without `extremes`, its fastest and slowest calls may lack."""
        if os.path.exists(log):
            return cls.from_run(*_read(Path(log), options, progress, extremes))
        if not (run_id := workspace.find(str(log))):
            raise InputError(f"There is no file {log} and no run of that name; check the path, or see `ipmviz list`.")
        if options != AS_IT_SAYS:
            raise InputError(
                f"{log} is in the library, already read; give its file, or add that again with the option."
            )
        return cls.from_library(workspace, run_id)

    def analyse(self, run: Run | None = None) -> None:
        """Make what pages of many runs need, and nothing for the cache. `run` spares loading one that is at hand."""
        in_memory = replace(self, _store=Store(), _source=run or self._source)
        for result in (OpenRun.summary, *SMALL_RESULTS):
            result(in_memory)
        if len(in_memory.run.entries) > features.SAMPLE_ROWS:
            in_memory.sample()

    @property
    def store(self) -> Store:
        return self._store if isinstance(self._store, Store) else self._store.store

    @property
    def name(self) -> str:
        return self.labels.name

    @property
    @stored(Keep.LARGE)
    def run(self) -> Run:
        return self._source if isinstance(self._source, Run) else self._source.load(self.id)

    def matrix(self, filter: Filter = EVERYTHING, measure: str = "bytes") -> Matrix:
        if measure == INSIDE_COLLECTIVES:
            filter = replace(filter, calls=(UNNAMED_COLLECTIVE,))
        kinds = (Kind.SEND_SETUP,) if measure == REQUESTS else MOVING
        return self._whole_matrix(kinds) if filter == EVERYTHING else self._filtered_matrix(kinds, filter)

    @stored(Keep.LARGE)
    def _traffic(self, kinds: tuple[Kind, ...]) -> Traffic:
        return Traffic(self.run, kinds)

    @stored(Keep.CACHE)
    def _whole_matrix(self, kinds: tuple[Kind, ...]) -> Matrix:
        return whole_matrix(self.run, kinds)

    @stored(Keep.MEMORY)
    def _filtered_matrix(self, kinds: tuple[Kind, ...], filter: Filter) -> Matrix:
        traffic = Traffic(self.narrowed(filter), kinds) if filter.narrows else self._traffic(kinds)
        return traffic.matrix(filter)

    @stored(Keep.CACHE)
    def coverage(self, filter: Filter = EVERYTHING) -> Coverage:
        return coverage(self.narrowed(filter), self.matrix(filter), filter)

    @stored(Keep.CACHE)
    def overview(self) -> Overview:
        return overview(self.run, self.matrix())

    def _main_matrix(self) -> Matrix:
        return self.matrix(measure=self.overview().measures[0])

    @stored(Keep.BESIDE_RUN)
    def pattern(self) -> Pattern:
        measure, covered = self.overview().measures[0], self.coverage()
        if measure == REQUESTS:  # whose volume is unknown
            covered = replace(covered, least=0)
        return describe(self._main_matrix(), Coverage() if measure == INSIDE_COLLECTIVES else covered)

    @stored(Keep.BESIDE_RUN)
    def diagnosis(self) -> Diagnosis:
        return diagnose(self.run, self.matrix(), self.pattern(), self.coverage(), self.course())

    @stored(Keep.LARGE)
    def course(self) -> Course | Reason:
        return course_of(self.run)

    @stored(Keep.LARGE)
    def axis(self) -> Axis:
        if isinstance(course := self.course(), Reason):
            raise InputError(f"{self.name} has no call sites and no time axis; record the job with `ipmviz record`.")
        return axis_of(self.run, course)

    def narrowed(self, filter: Filter) -> Run:
        """The run, with only the calls of the filter's site and span."""
        if filter.narrows and filter.regions:
            raise InputError("The log has its regions only for the whole run; clear them, or the site and the span.")
        return self._narrowed(filter.site, filter.span) if filter.narrows else self.run

    @stored(Keep.LARGE)
    def _narrowed(self, site: int | None, span: tuple[float, float] | None) -> Run:
        return narrowed(self.run, self.axis(), site, span)

    @stored(Keep.BESIDE_RUN)
    def measures(self) -> Measures:
        return measures(self.run, self.matrix(), self.rank_calls(), self.coverage(), self.pattern())

    @stored(Keep.BESIDE_RUN)
    def sketch(self) -> sketch.Sketch:
        matrix = self._main_matrix()
        return sketch.of_matrix(matrix) if len(matrix.pairs) else sketch.of_calls(self.rank_calls())

    @stored(Keep.BESIDE_RUN)
    def sample(self) -> np.ndarray:
        return features.sample(self.run)

    @stored(Keep.BESIDE_RUN)
    def summary(self) -> Summary | Reason:
        return summary_or_reason(self.run)

    @stored(Keep.BESIDE_RUN)
    def fingerprint(self) -> Summary | Reason:
        """The summary, with nothing else in it."""
        summary = self.summary()
        return summary.keeping() if isinstance(summary, Summary) else summary

    @stored(Keep.BESIDE_RUN)
    def digest(self) -> Digest:
        return digest(self.fingerprint(), self.diagnosis(), self.measures())

    @stored(Keep.BESIDE_RUN)
    def motifs(self) -> pd.DataFrame:
        summary = self.summary()
        return motifs.motif_profile(summary.graph if isinstance(summary, Summary) else motifs.call_graph(self.run))

    @stored(Keep.CACHE)
    def rank_calls(self, filter: Filter = EVERYTHING) -> calls.RankCalls:
        return calls.rank_calls(self.narrowed(filter), filter)

    @stored(Keep.LARGE)
    def rank_table(self) -> pd.DataFrame:
        return rank_table(self.run, self.matrix())

    @stored(Keep.CACHE)
    def collectives(self, filter: Filter = EVERYTHING) -> Collectives:
        return collectives(self.narrowed(filter), self.rank_calls(filter), filter)

    @stored(Keep.CACHE)
    def sizes(self, filter: Filter = EVERYTHING) -> pd.DataFrame:
        return calls.sizes(self.narrowed(filter), filter)

    @stored(Keep.CACHE)
    def logged_sizes(self) -> pd.DataFrame:
        return rounding.logged_sizes(self.run)

    @stored(Keep.CACHE)
    def groups(self) -> pd.DataFrame:
        return rank_groups(self.rank_calls().table)

    @stored(Keep.CACHE)
    def placement(self, ranks_per_node: int | None = None) -> Placement | Reason:
        return place(self.run, self.matrix(), self.pattern(), self.coverage(), ranks_per_node)

    @stored(Keep.CACHE)
    def rank_tests(self, other: "OpenRun") -> distributions.RankTests | Reason:
        return distributions.compare_ranks(comparable(self.run), comparable(other.run))


# Pages of many runs need these of each one, so they are made together, and are in the seed.
SMALL_RESULTS = (
    OpenRun.pattern,
    OpenRun.sketch,
    OpenRun.fingerprint,
    OpenRun.diagnosis,
    OpenRun.measures,
    OpenRun.digest,
)


@stored(Keep.MEMORY)
def _read_again(workspace: Workspace, root: Path, run_id: str, record: str) -> tuple[Facts, tuple[LogWarning, ...]]:
    """Once for each state of the `record`, since the log may be gone or the library read-only."""
    run = Library(root).load(run_id)
    return run.facts, run.warnings


def _read(path: Path, options: Options, progress: Progress, extremes: bool) -> tuple[str, Run]:
    try:
        if not path.is_file() and not path.is_dir():  # a pipe, which can be read only once
            return path.name, formats.read(replace(Log.of(path), options=options), progress, extremes=extremes)
        with ExitStack() as stack:
            finder = Finder(lambda: Path(stack.enter_context(tempfile.TemporaryDirectory())), options=options)
            finder.add_paths([path])
            if len(finder.sources) == 1:
                return finder.sources[0].name, formats.read(finder.sources[0].log, progress, extremes=extremes)
            if finder.sources or not finder.failures:
                raise InputError(f"There are {len(finder.sources)} runs in it; name one log, or use `ipmviz add`.")
            raise InputError(finder.failures[0][1])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
