"""Logs into the library."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from pathlib import Path

import pandas as pd

from ipmviz.errors import RECOVERABLE, explain
from ipmviz.logs import formats
from ipmviz.logs.files.sources import Finder, Source
from ipmviz.logs.reader import Options
from ipmviz.model.run import Ending, LogWarning, WarningKind
from ipmviz.parallel import Pool, Progress, silent
from ipmviz.storage import label_files
from ipmviz.storage.history import Change
from ipmviz.storage.label_files import StoredLabels
from ipmviz.storage.labels import MINE, Labels, Spellings, tidy
from ipmviz.storage.library import Library
from ipmviz.storage.run_files import Record, stamp
from ipmviz.workspace.library import editing, ledgers
from ipmviz.workspace.library.ledgers import Booked
from ipmviz.workspace.naming import names_for
from ipmviz.workspace.open_run import AS_IT_SAYS, OpenRun
from ipmviz.workspace.workspace import Workspace

# Starting worker processes takes about as long as reading this much.
LIGHT_FILES, LIGHT_BYTES = 24, 8 * 2**20


class Status(Enum):
    WAITING = auto()
    ADDED = auto()
    KNOWN = auto()
    FAILED = auto()


@dataclass(frozen=True)
class Outcome:
    """What became of one log.

    Once it is added, `labels` are those that the library has. `replaced` has the old values of the fields that it
    changed, and `ignored` the values of its sheet that gave way to a person's corrections. `folder_code` is the name
    of its sub-folder, which the user may want for its code. `superseded` are the ids of the earlier states of
    its job, which it has replaced.
    """

    title: str
    status: Status
    id: str = ""
    labels: Labels | None = None
    problem: str = ""
    warnings: tuple[LogWarning, ...] = ()
    replaced: dict[str, str] = field(default_factory=dict)
    ignored: dict[str, str] = field(default_factory=dict)
    folder_code: str = ""
    superseded: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    outcomes: list[Outcome]
    skipped: int
    new_codes: tuple[str, ...] = ()
    booked: tuple[Booked, ...] = ()

    def count(self, status: Status) -> int:
        return sum(outcome.status is status for outcome in self.outcomes)

    def folder_codes(self) -> dict[str, str]:
        """The names of the sub-folders of the runs that got no code, by id."""
        return {
            one.id: one.folder_code for one in self.outcomes if one.folder_code and one.labels and not one.labels.code
        }


def is_light(sources: list[Source]) -> bool:
    paths = [path for source in sources for path in source.log.paths]
    return len(sources) <= LIGHT_FILES and sum(path.stat().st_size for path in paths) <= LIGHT_BYTES


@contextmanager
def finding(
    library: Library,
    stamps: Mapping[str, str],
    labelled: bool = True,
    options: Options = AS_IT_SAYS,
    by_folder: bool = False,
    accounting: bool = False,
) -> Iterator[Finder]:
    """A finder that unpacks archives beside the library, where a cluster's workers can read them."""
    with ExitStack() as stack:
        yield Finder(
            lambda: stack.enter_context(library.aside()),
            known=lambda path: stamp([path]) in stamps,
            labelled=labelled,
            options=options,
            by_folder=by_folder,
            ledgers=[] if accounting else None,
        )


def running_runs(runs: pd.DataFrame) -> pd.DataFrame:
    return runs[runs["warnings"].str.contains(WarningKind.RUNNING.value, regex=False)]


def known_stamps(workspace: Workspace, library: Library) -> dict[str, str]:
    """Without running jobs, whose log tells that they were killed just by staying as it is."""
    runs = workspace.listing(library)
    runs = runs.drop(running_runs(runs).index)
    return dict(zip(runs["stamp"].tolist(), runs["id"].tolist(), strict=True))


def add_paths(
    workspace: Workspace,
    paths: Iterable[Path],
    pool: Pool,
    changes: Mapping[str, str] | None = None,
    options: Options = AS_IT_SAYS,
    by_folder: bool = False,
    analyse: bool = False,
) -> Report:
    library = workspace.library
    stamps = known_stamps(workspace, library) if options == AS_IT_SAYS else {}
    with finding(library, stamps, options=options, by_folder=by_folder, accounting=True) as finder:
        finder.add_paths(paths)
        return add_sources(workspace, finder, stamps, pool, changes or {}, analyse)


def add_sources(
    workspace: Workspace,
    finder: Finder,
    stamps: Mapping[str, str],
    pool: Pool,
    changes: Mapping[str, str],
    analyse: bool,
) -> Report:
    """`changes` are labels for every run. Unless told to `analyse` the runs now, that waits for their first use."""
    library = workspace.library
    Labels("any").changed(changes)  # refused now, not once per file
    library.sweep()
    before = workspace.listing(library)
    spellings = Spellings(before)
    changes = spellings.respelt(changes)
    names = names_for(finder.sources, set(before["name"].tolist()))
    sources = [
        replace(source, name=name, labels=spellings.respelt(source.labels))
        for source, name in zip(finder.sources, names, strict=True)
    ]
    outcomes = store_all(workspace, library, sources, stamps, pool, changes, verify=True, analyse=analyse)
    running = {run_id: library.record(run_id) for run_id in running_runs(before)["id"] if library.has(run_id)}
    outcomes = [_superseding(library, outcome, running) for outcome in outcomes]
    relabelled = []
    for index, (source, outcome) in enumerate(zip(sources, outcomes, strict=True)):
        if outcome.status is Status.KNOWN and library.has(outcome.id):
            try:
                stored = library.stored_labels(outcome.id)
                outcomes[index] = _relabelled(library, outcome, stored, source, changes)
                changed = editing.difference(outcome.id, stored.labels.name, stored, library.labels(outcome.id))
                # A sheet that fills a blank as each job ends would crowd everything else out of the history.
                if changed and (changes or not source.stated or outcomes[index].replaced):
                    relabelled.append(changed)
            except RECOVERABLE as error:
                outcomes[index] = Outcome(source.title, Status.FAILED, problem=explain(error))
    if relabelled:
        editing.recorded(library, Change(relabelled=relabelled))
    codes = {outcome.labels.code for outcome in outcomes if outcome.labels}
    new_codes = tuple(sorted(code for code in codes if spellings.is_new("code", code)))
    booked = []
    for title, path in finder.ledgers or ():
        try:
            booked.append(ledgers.add(library, path, title))
        except RECOVERABLE as error:
            finder.failures.append((title, explain(error)))
    return Report([*outcomes, *failures(finder)], finder.skipped, new_codes, tuple(booked))


def _relabelled(
    library: Library, outcome: Outcome, stored: StoredLabels, source: Source, changes: Mapping[str, str]
) -> Outcome:
    """A sheet replaces a known run's labels, and a folder's name only fills blanks.

    Neither undoes what a person has set since.
    """
    before = vars(stored.labels)
    offered = {
        name: value
        for name, value in source.labels.items()
        if name not in changes and value != before[name] and (not before[name] or source.stated)
    }
    ignored = {name: offered.pop(name) for name in stored.corrected if name in offered}
    if source.stated:
        overruled = {name: tidy(name, value) for name, value in source.labels.items() if name in stored.corrected}
        label_files.write_overruled(library.folder(outcome.id), overruled)
    replaced = library.relabel(outcome.id, offered, by_person=False) | library.relabel(
        outcome.id, {"collection": MINE, **changes}
    )
    replaced = {name: value for name, value in replaced.items() if value and name != "collection"}
    return replace(outcome, labels=library.labels(outcome.id), replaced=replaced, ignored=ignored)


def failures(finder: Finder) -> list[Outcome]:
    return [Outcome(title, Status.FAILED, problem=problem) for title, problem in finder.failures]


def store_all(
    workspace: Workspace,
    library: Library,
    sources: list[Source],
    stamps: Mapping[str, str],
    pool: Pool,
    changes: Mapping[str, str],
    *,
    verify: bool,
    analyse: bool,
) -> list[Outcome]:
    """Files that were added before and have not changed are not read again."""
    outcomes = {}
    for index, source in enumerate(sources):
        try:
            labels = Labels("log").changed({"name": source.name.strip() or "log", **source.labels, **changes})
            run_id = stamps.get(stamp(source.log.paths), "")
            known = bool(run_id) and (not verify or library.is_whole(run_id))
            status = Status.KNOWN if known else Status.WAITING
            outcomes[index] = Outcome(source.title, status, run_id, labels, folder_code=source.folder_code)
        except RECOVERABLE as error:
            outcomes[index] = Outcome(source.title, Status.FAILED, problem=explain(error))
    waiting = [index for index, outcome in outcomes.items() if outcome.status is Status.WAITING]
    work = [(with_absolute_paths(sources[index]), outcomes[index]) for index in waiting]
    # One log is read in this process, and can tell how far it is.
    progress = pool.progress if len(work) == 1 and not pool.scheduler else silent
    store = partial(_store, workspace, library, analyse, progress)
    stored = pool.map("Reading logs", store, work, light=is_light([source for source, _ in work]))
    return list((outcomes | dict(zip(waiting, stored, strict=True))).values())


def with_absolute_paths(source: Source) -> Source:
    """Workers elsewhere do not share this process's working folder."""
    return replace(source, log=replace(source.log, paths=tuple(path.absolute() for path in source.log.paths)))


def _store(
    workspace: Workspace, library: Library, analyse: bool, progress: Progress, work: tuple[Source, Outcome]
) -> Outcome:
    source, outcome = work
    assert outcome.labels is not None
    try:
        before = "" if source.temporary else stamp(source.log.paths)
        run, run_id = formats.read_with_id(source.log, progress)
        progress("Storing the run", 0, 1)
        if not library.store(run_id, run, outcome.labels, source.log, before):
            warnings = OpenRun.from_library(workspace, run_id, library).warnings
            return replace(outcome, status=Status.KNOWN, id=run_id, warnings=warnings)
        if analyse:
            progress("Analysing the run", 0, 1)
            OpenRun.from_library(workspace, run_id, library).analyse(run)
    except RECOVERABLE as error:
        return Outcome(source.title, Status.FAILED, problem=explain(error))
    return replace(outcome, status=Status.ADDED, id=run_id, warnings=run.warnings)


def take_place(library: Library, run_id: str, earlier: str, *, for_good: bool = False) -> Labels:
    """The run gets the name of the `earlier` one and what a person has set there, and that one is deleted."""
    stored, now = library.stored_labels(earlier), vars(library.labels(run_id))
    before = vars(stored.labels)
    kept = {name: value for name, value in before.items() if name == "name" or not now[name]}
    library.relabel(run_id, {name: before[name] for name in stored.corrected})
    library.relabel(run_id, kept, by_person=False)
    library.delete(earlier, for_good=for_good)
    return library.labels(run_id)


def _superseding(library: Library, outcome: Outcome, running: Mapping[str, Record | None]) -> Outcome:
    """A later state of a job takes the place of those that were added while it was `running`."""
    if not running or not library.has(outcome.id) or not (record := library.record(outcome.id)):
        return outcome
    for earlier, old in running.items():
        if old and earlier != outcome.id and _is_later(record, old) and library.has(earlier):
            labels = take_place(library, outcome.id, earlier, for_good=True)
            outcome = replace(outcome, labels=labels, superseded=(*outcome.superseded, earlier))
    return outcome


def _is_later(new: Record, old: Record) -> bool:
    """A launcher's key may come round again, but not in the same minute."""
    same_job = new.facts.key == old.facts.key and abs((new.facts.started or 0) - (old.facts.started or 0)) < 60
    walls = [record.usage.wall if record.usage else 0 for record in (new, old)]
    return same_job and (new.facts.ending != Ending.RUNNING or walls[0] >= walls[1])
