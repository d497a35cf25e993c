"""Labelled runs to learn from: some of the library's, or those of a folder."""

import functools
import hashlib
import os
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from pathlib import Path

import pandas as pd

from ipmviz.analysis.reasons import Reason, Why
from ipmviz.classify.identification.reference import Subject, dwarfs_by_code
from ipmviz.classify.identification.witness import Executable
from ipmviz.classify.methods.table import METHODS
from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.storage.labels import one_spelling
from ipmviz.storage.library import Library
from ipmviz.units import listing, plural
from ipmviz.workspace.library import adding, samples
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, Request, Store, stored
from ipmviz.workspace.workspace import Workspace, data_version

COLUMNS = ["id", "name", "code", "dwarf", "input", "options"]
COLLECTIONS = {"all": "All labelled runs", "mine": "My runs", "samples": "The samples"}
LIGHT_RUNS = 30


class Detail(IntEnum):
    """How much of a run's summary is needed. Each takes longer to get than the one before."""

    FINGERPRINT = auto()
    SUMMARY = auto()
    MOTIFS = auto()

    @classmethod
    def of(cls, *methods: str) -> "Detail":
        seen = {part for method in methods for part in METHODS[method].sees}
        return cls.MOTIFS if "motifs" in seen else cls.SUMMARY if seen else cls.FINGERPRINT


_RESULTS = {Detail.FINGERPRINT: OpenRun.fingerprint, Detail.SUMMARY: OpenRun.summary, Detail.MOTIFS: OpenRun.motifs}


@dataclass(frozen=True, eq=False)
class Selection:
    """`runs` has COLUMNS and is sorted by id, so that results do not depend on names or on the order of adding.

    `collection` and `codes` are how the user chose them.
    """

    workspace: Workspace
    library: Library
    runs: pd.DataFrame
    notes: tuple[str, ...] = ()
    collection: str = "all"
    codes: tuple[str, ...] = ()

    @property
    def store(self) -> Store:
        return self.workspace.store

    @functools.cached_property
    def identity(self) -> str:
        """Changes with any run or label, so that no changed label is answered from the store."""
        lines = ["\t".join(self.runs[name].tolist()) for name in COLUMNS]
        return hashlib.sha256("\n".join([*lines, *self.notes, data_version()]).encode(errors="replace")).hexdigest()

    def nameless(self) -> "Selection":
        """For a result that a rename or a note does not change."""
        return replace(self, runs=self.runs.assign(name=""), notes=())

    def usable(self, pool: Pool, detail: Detail) -> "Selection":
        """Without the runs that cannot be classified, and with everything ready that the others need."""
        fit = prepare(self.workspace, self.library, self.runs["id"].tolist(), detail, pool)
        return self.without([not usable for usable in fit])

    def only(self, ids: Collection[str]) -> "Selection":
        return replace(self, runs=self.runs[self.runs["id"].isin(ids)].reset_index(drop=True))

    def thinned(self, most: int) -> "Selection":
        """The codes with the most runs give way, and keep as many different inputs as they can."""
        if len(self.runs) <= most:
            return self
        order = self.runs.groupby(["code", "input"]).cumcount().sort_values(kind="stable")
        place = self.runs.loc[order.index].groupby("code").cumcount()
        per_code = max(int(place.sort_values().iloc[most]), 1)
        note = f"The reference takes at most {plural(per_code, 'run')} of each code, spread over its inputs."
        return replace(self.only(self.runs["id"][place.sort_index() < per_code]), notes=(*self.notes, note))

    def without(self, unusable: Sequence[bool]) -> "Selection":
        left_out = self.runs["name"][list(unusable)]
        if left_out.empty:
            return self
        note = f"These runs are left out, because they are terse or damaged or name no MPI calls: {listing(left_out)}."
        return replace(self, runs=self.runs.drop(left_out.index).reset_index(drop=True), notes=(*self.notes, note))

    def loader(self, detail: Detail) -> Callable[[], Sequence[Summary]]:
        return functools.partial(_summaries, self.nameless(), detail)


def subject_of(run: OpenRun, detail: Detail) -> Subject | Reason:
    summary = run.fingerprint() if detail is Detail.FINGERPRINT else run.summary()
    if isinstance(summary, Reason):
        return summary
    summary = replace(summary, motifs=run.motifs()) if detail is Detail.MOTIFS else summary
    return Subject(run.id, summary, run.pattern(), Executable.of(run.facts))


def stored_subject(workspace: Workspace, library: Library, detail: Detail, run_id: str) -> Subject | Reason:
    """One damaged or deleted run does not take down the rest."""
    try:
        return subject_of(OpenRun.from_library(workspace, run_id, library), detail)
    except InputError as error:
        return Reason(Why.UNREADABLE, problem=str(error))


def prepare(workspace: Workspace, library: Library, ids: list[str], detail: Detail, pool: Pool) -> list[bool]:
    """Whether each run can be classified. What an upgrade has outdated is made again, on all cores."""
    missing = [run_id for run_id in ids if not _is_ready(workspace, library, run_id, _RESULTS[detail])]
    stage = "Counting motifs" if detail is Detail.MOTIFS else "Summarising runs"
    work = functools.partial(_is_usable, workspace, library, detail)
    pool.map(stage, work, missing, light=len(missing) < LIGHT_RUNS)
    return [_is_usable(workspace, library, Detail.FINGERPRINT, run_id) for run_id in ids]


def _is_ready(workspace: Workspace, library: Library, run_id: str, result: Callable) -> bool:
    run = OpenRun.if_current(workspace, run_id, library)
    return run is not None and Request(result, (run,)).is_stored()


def _is_usable(workspace: Workspace, library: Library, detail: Detail, run_id: str) -> bool:
    return isinstance(stored_subject(workspace, library, detail, run_id), Subject)


def subjects(selection: Selection, detail: Detail) -> list[Subject]:
    """Of a selection that is `usable`."""
    loaded = [stored_subject(selection.workspace, selection.library, detail, one) for one in selection.runs["id"]]
    if any(isinstance(subject, Reason) for subject in loaded):
        raise InputError("A run was deleted while the work was going on; start it again.")
    return [subject for subject in loaded if isinstance(subject, Subject)]


@stored(Keep.LARGE)
def _summaries(selection: Selection, detail: Detail) -> list[Summary]:
    """Read once in each worker, not once per fold."""
    return [subject.summary for subject in subjects(selection, detail)]


def from_library(workspace: Workspace, collection: str = "all", codes: Sequence[str] = ()) -> Selection:
    runs = workspace.runs()
    runs = _with_dwarfs(runs[runs["code"] != ""])
    if collection != "all":
        runs = runs[runs["collection"] == collection]
    if codes:
        runs = runs[runs["code"].str.casefold().isin([code.casefold() for code in codes])]
    runs = runs[COLUMNS].sort_values("id", ignore_index=True)
    return Selection(workspace, workspace.library, runs, (), collection, tuple(codes))


def from_folder(workspace: Workspace, folder: Path, pool: Pool) -> Selection:
    """The folder's runs go to the scratch library, and their labels are read afresh each time."""
    library = workspace.scratch
    stamps = adding.known_stamps(workspace, library)
    with adding.finding(library, stamps, by_folder=True) as finder:
        finder.add_paths([folder])
        outcomes = [
            *adding.store_all(workspace, library, finder.sources, stamps, pool, {}, verify=False, analyse=False),
            *adding.failures(finder),
        ]
    notes = [f"{outcome.title}: {outcome.problem}" for outcome in outcomes if outcome.problem]
    rows = [
        (one.id, labels.name, labels.code, labels.dwarf, labels.input, "") for one in outcomes if (labels := one.labels)
    ]
    logs = one_spelling(pd.DataFrame(rows, columns=COLUMNS, dtype="str"))
    labelled = logs[logs["code"] != ""]
    if labelled.empty:
        raise InputError(
            notes[0]
            if notes and logs.empty
            else f"No log in {folder} has a code; add a labels.csv (file, code), or one sub-folder per code."
        )
    runs = labelled.drop_duplicates("id")
    for _, copies in labelled[labelled.duplicated("id", keep=False)].groupby("id"):
        if len(codes := copies["code"].unique()) > 1:
            notes.append(f"The log {copies['name'].iloc[0]} is there as {listing(codes)}, and counts as {codes[0]}.")
    if uncoded := len(logs) - len(labelled):
        notes.append(f"Left out for lack of a code: {plural(uncoded, 'log')}.")
    if copied := len(labelled) - len(runs):
        notes.append(f"Left out as copies of others: {plural(copied, 'log')}.")
    return Selection(workspace, library, _with_dwarfs(runs).sort_values("id", ignore_index=True), tuple(notes))


def to_evaluate(workspace: Workspace, folder: str | os.PathLike[str] | None, pool: Pool) -> Selection:
    """A folder, or else the library, which gets the samples if it has nothing labelled yet."""
    if folder is not None:
        return from_folder(workspace, Path(folder), pool)
    if from_library(workspace).runs.empty:
        samples.load_samples(workspace)
    else:
        samples.update_samples(workspace)
    return from_library(workspace)


def as_reference(workspace: Workspace, folder: str | os.PathLike[str] | None, pool: Pool) -> Selection:
    """A folder, or else the library, which knows the sample codes from the start."""
    if folder is None:
        samples.load_samples(workspace)
    return to_evaluate(workspace, folder, pool)


def _with_dwarfs(runs: pd.DataFrame) -> pd.DataFrame:
    """A run with no dwarf takes the one that the other runs of its code have."""
    blank = runs["dwarf"] == ""
    if not blank.any():
        return runs
    return runs.assign(dwarf=runs["dwarf"].where(~blank, runs["code"].map(dwarfs_by_code(runs))).astype("str"))
