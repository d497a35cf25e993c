"""Logs into the library."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from ipmviz import bundled
from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.logs import formats
from ipmviz.logs.run import LogWarning
from ipmviz.logs.sources import Finder, Source
from ipmviz.parallel import Pool
from ipmviz.storage.labels import MINE, SAMPLES, Labels
from ipmviz.storage.library import Library
from ipmviz.storage.run_files import stamp
from ipmviz.workspace import derived
from ipmviz.workspace.home import Workspace

ADDED, KNOWN, FAILED = "added", "already in the library", "failed"
SAMPLES_LOADED = "samples-loaded"
# Starting worker processes takes about as long as reading this much.
LIGHT_FILES, LIGHT_BYTES = 24, 8 * 2**20


@dataclass(frozen=True)
class Outcome:
    """What became of one log. `labels` are those that came with it."""

    title: str
    status: str
    id: str = ""
    labels: Labels | None = None
    problem: str = ""
    warnings: tuple[LogWarning, ...] = ()


@dataclass(frozen=True)
class Report:
    outcomes: list[Outcome]
    skipped: int

    def count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self.outcomes)

    def sentence(self) -> str:
        parts = [
            f"{self.count(status)} {status}"
            for status in (ADDED, KNOWN, FAILED)
            if self.count(status) or status == ADDED
        ]
        return ", ".join(parts + [f"{self.skipped} skipped as no logs"] * bool(self.skipped)) + "."


def is_light(sources: list[Source]) -> bool:
    return len(sources) <= LIGHT_FILES and sum(path.stat().st_size for s in sources for path in s.paths) <= LIGHT_BYTES


@contextmanager
def finding(library: Library, stamps: Mapping[str, str], labelled: bool = True) -> Iterator[Finder]:
    """A finder that unpacks archives beside the library, where a cluster's workers can read them."""
    with ExitStack() as stack:
        yield Finder(lambda: stack.enter_context(library.aside()), lambda path: stamp([path]) in stamps, labelled)


def known_stamps(workspace: Workspace, library: Library) -> dict[str, str]:
    runs = workspace.listing(library)
    return dict(zip(runs["stamp"].tolist(), runs["id"].tolist(), strict=True))


def add_paths(
    workspace: Workspace, paths: Iterable[Path], pool: Pool, changes: Mapping[str, str] | None = None
) -> Report:
    library = workspace.library
    stamps = known_stamps(workspace, library)
    with finding(library, stamps) as finder:
        finder.add_paths(paths)
        return add_found(library, finder, stamps, pool, changes or {})


def add_found(
    library: Library, finder: Finder, stamps: Mapping[str, str], pool: Pool, changes: Mapping[str, str]
) -> Report:
    """`changes` are labels for every run."""
    Labels("any").changed(changes)  # refused now, not once a file
    library.sweep()
    outcomes = store_all(library, finder.sources, stamps, pool, changes, verify=True)
    for index, (source, outcome) in enumerate(zip(finder.sources, outcomes, strict=True)):
        if outcome.status == KNOWN:
            try:
                library.relabel(outcome.id, _relabelling(library.labels(outcome.id), source, changes))
            except MENDABLE as error:
                outcomes[index] = Outcome(source.title, FAILED, problem=explain(error))
    return Report([*outcomes, *failures(finder)], finder.skipped)


def _relabelling(before: Labels, source: Source, changes: Mapping[str, str]) -> dict[str, str]:
    """Stated labels replace a known run's; those of folders and of the samples only fill blanks."""
    blanks = {name: value for name, value in source.labels.items() if not getattr(before, name)}
    if changes.get("collection") == SAMPLES:
        return blanks if before.code in ("", source.labels.get("code")) else {}
    return {"collection": MINE, **(source.labels if source.stated else blanks), **changes}


def failures(finder: Finder) -> list[Outcome]:
    return [Outcome(title, FAILED, problem=problem) for title, problem in finder.failures]


def store_all(
    library: Library,
    sources: list[Source],
    stamps: Mapping[str, str],
    pool: Pool,
    changes: Mapping[str, str],
    verify: bool,
) -> list[Outcome]:
    """Files that were added before and have not changed are not read again."""
    outcomes = {}
    for index, source in enumerate(sources):
        try:
            labels = Labels("log").changed({"name": source.name.strip() or "log", **source.labels, **changes})
            run_id = stamps.get(stamp(source.paths), "")
            known = bool(run_id) and (not verify or library.is_whole(run_id))
            outcomes[index] = Outcome(source.title, KNOWN if known else "", run_id, labels)
        except MENDABLE as error:
            outcomes[index] = Outcome(source.title, FAILED, problem=explain(error))
    waiting = [index for index, outcome in outcomes.items() if not outcome.status]
    # Workers elsewhere do not share this process's working folder.
    work = [(replace(sources[i], paths=tuple(p.absolute() for p in sources[i].paths)), outcomes[i]) for i in waiting]
    stored = pool.map("Reading logs", partial(_store, library), work, light=is_light([source for source, _ in work]))
    return list((outcomes | dict(zip(waiting, stored, strict=True))).values())


def _store(library: Library, work: tuple[Source, Outcome]) -> Outcome:
    source, outcome = work
    assert outcome.labels is not None
    try:
        before = None if source.temporary else stamp(source.paths)
        run, run_id = formats.read_with_id(source.paths)
        new = library.store(run_id, run, outcome.labels, source.paths, before)
        derived.prepare(library, run_id, run)
    except MENDABLE as error:
        return Outcome(source.title, FAILED, problem=explain(error))
    return replace(outcome, status=ADDED if new else KNOWN, id=run_id, warnings=run.warnings)


def load_samples(workspace: Workspace, pool: Pool) -> None:
    """Once: samples that the user deletes stay deleted. An interrupted load goes on where it stopped."""
    if workspace.library.setting(SAMPLES_LOADED):
        return
    named = replace(pool, progress=lambda _, done, total: pool.progress("Loading the sample logs", done, total))
    report = add_paths(workspace, [bundled.folder("sample_logs")], named, {"collection": SAMPLES})
    for outcome in report.outcomes:
        if outcome.status == FAILED:
            raise InputError(f"The sample {outcome.title} could not be loaded: {outcome.problem}")
    workspace.library.set(SAMPLES_LOADED, True)
