"""Labelled runs to learn from: some of the library's, or those of a folder."""

import functools
import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.storage.library import Library
from ipmviz.units import listing, plural
from ipmviz.workspace import adding, derived
from ipmviz.workspace.home import Workspace

COLUMNS = ["id", "name", "code", "dwarf", "input"]
COLLECTIONS = {"all": "All labelled runs", "mine": "My runs", "samples": "The samples"}


@dataclass(frozen=True, eq=False)
class Selection:
    """`runs` has COLUMNS and is sorted by id, so that results do not depend on names or on the order of adding."""

    library: Library
    runs: pd.DataFrame
    notes: tuple[str, ...] = ()

    def key(self, *columns: str) -> str:
        """Changes with any run or label, so that no changed label is answered from the cache."""
        names = ("id", "code", "dwarf", "input", *columns)
        return hashlib.sha256("\n".join("\t".join(self.runs[name].tolist()) for name in names).encode()).hexdigest()

    def usable(self, pool: Pool, with_motifs: bool) -> "Selection":
        """Without the runs that cannot be classified, and with everything ready that the others need."""
        work = functools.partial(_why_unusable, self.library, with_motifs)
        ids = self.runs["id"].tolist()
        parts = [ids[start : start + 20] for start in range(0, len(ids), 20)]
        stage = "Counting motifs" if with_motifs else "Reading summaries"
        fit = [
            not reason
            for part in pool.map(stage, work, parts, light=not with_motifs or len(ids) < 30)
            for reason in part
        ]
        notes = list(self.notes)
        if left_out := [name for name, usable in zip(self.runs["name"], fit, strict=True) if not usable]:
            notes.append(f"Left out, as terse, damaged or without named MPI calls: {listing(left_out)}.")
        return Selection(self.library, self.runs.loc[fit].reset_index(drop=True), tuple(notes))

    def loader(self, with_motifs: bool) -> Callable[[], Sequence[Summary]]:
        return functools.partial(_summaries, self.library, tuple(self.runs["id"].tolist()), with_motifs)


def summary_of(library: Library, run_id: str, with_motifs: bool = False) -> Summary | str:
    """One damaged run does not take down the rest."""
    try:
        return derived.summary(library, run_id, with_motifs)
    except InputError as error:
        return str(error)


def _why_unusable(library: Library, with_motifs: bool, ids: list[str]) -> list[str]:
    return [found if isinstance(found := summary_of(library, run_id, with_motifs), str) else "" for run_id in ids]


@functools.lru_cache(1)
def _summaries(library: Library, ids: tuple[str, ...], with_motifs: bool) -> list[Summary]:
    """Read once in each worker, not once a fold."""
    summaries = [derived.summary(library, run_id, with_motifs) for run_id in ids]
    return [summary for summary in summaries if not isinstance(summary, str)]


def from_library(workspace: Workspace, collection: str = "all", codes: Sequence[str] = ()) -> Selection:
    runs = workspace.runs()
    runs = _with_dwarfs(runs[runs["code"] != ""])
    chosen = ((runs["collection"] == collection) | (collection == "all")) & (runs["code"].isin(codes) | (not codes))
    return Selection(workspace.library, runs.loc[chosen, COLUMNS].sort_values("id", ignore_index=True))


def from_folder(workspace: Workspace, folder: Path, pool: Pool) -> Selection:
    """The folder's runs go to the scratch library, and their labels are read afresh each time."""
    library = workspace.scratch
    stamps = adding.known_stamps(workspace, library)
    with adding.finding(library, stamps) as finder:
        finder.add_paths([folder])
        outcomes = [
            *adding.store_all(library, finder.sources, stamps, pool, {}, verify=False),
            *adding.failures(finder),
        ]
    notes = [f"{outcome.title}: {outcome.problem}" for outcome in outcomes if outcome.problem]
    rows = [
        (one.id, labels.name, labels.code, labels.dwarf, labels.input) for one in outcomes if (labels := one.labels)
    ]
    found = pd.DataFrame(rows, columns=COLUMNS, dtype="str")
    labelled = found[found["code"] != ""]
    if labelled.empty:
        raise InputError(
            notes[0]
            if notes and found.empty
            else f"No log in {folder} has a code; add a labels.csv (file, code) or a sub-folder a code."
        )
    runs = labelled.drop_duplicates("id")
    for _, copies in labelled[labelled.duplicated("id", keep=False)].groupby("id"):
        if len(codes := copies["code"].unique()) > 1:
            notes.append(f"The log {copies['name'].iloc[0]} is there as {listing(codes)}, and counts as {codes[0]}.")
    for count, why in (
        (len(found) - len(labelled), "without a code"),
        (len(labelled) - len(runs), "as copies of others"),
    ):
        notes += [f"Left out {why}: {plural(count, 'log')}."] * bool(count)
    return Selection(library, _with_dwarfs(runs).sort_values("id", ignore_index=True), tuple(notes))


def to_evaluate(workspace: Workspace, folder: str | os.PathLike[str] | None, pool: Pool) -> Selection:
    """A folder, or else the library, which gets the samples if it has nothing labelled yet."""
    if folder is not None:
        return from_folder(workspace, Path(folder), pool)
    if from_library(workspace).runs.empty:
        adding.load_samples(workspace, pool)
    return from_library(workspace)


def as_reference(workspace: Workspace, folder: str | os.PathLike[str] | None, pool: Pool) -> Selection:
    """A folder, or else the library, which knows the sample codes from the start."""
    if folder is None:
        adding.load_samples(workspace, pool)
    return to_evaluate(workspace, folder, pool)


def _with_dwarfs(runs: pd.DataFrame) -> pd.DataFrame:
    """A run with no dwarf takes the one that the other runs of its code have."""
    blank = runs["dwarf"] == ""
    if not blank.any():
        return runs
    return runs.assign(dwarf=runs["dwarf"].where(~blank, runs["code"].map(dwarfs_by_code(runs))).astype("str"))


def dwarfs_by_code(runs: pd.DataFrame) -> dict[str, str]:
    """Each code's commonest dwarf, or an empty one."""
    counts = runs[runs["dwarf"] != ""].groupby(["code", "dwarf"]).size().sort_values(kind="stable")
    return dict.fromkeys(runs["code"].unique(), "") | dict(counts.index)
