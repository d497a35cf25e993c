"""What ran on the machine: each run with its label or its verdict, and what it cost."""

from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd

from ipmviz.analysis.centre.joining import unrecorded
from ipmviz.analysis.centre.waste import losses
from ipmviz.classify import unusual
from ipmviz.classify.identification.calibration import FALSE_ALARMS
from ipmviz.classify.identification.reference import Policy, Reference, dwarfs_by_code
from ipmviz.classify.methods.table import IDENTIFYING_METHOD
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.storage.labels import SAMPLES
from ipmviz.versions import code_version
from ipmviz.workspace.catalogue import catalogue, paths_of, with_fingerprints
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.classifying.references import MOST_RUNS, reference_for
from ipmviz.workspace.classifying.selection import Selection
from ipmviz.workspace.conditions import meeting
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.results import Keep, Request, stored, stored_rows
from ipmviz.workspace.workspace import Workspace

_CHUNK = 2000
_KEPT = ["id", "title", "code", "dwarf", "input", "user", "started", "ranks", "wall", "core_hours", "mpi_share",
         "efficiency", "finding", "summary", "site", "shared_cores", "warnings", "job", "account", "partition", "state",
         "executable", "build", "ending", "core_hours_from", "allocation"]  # fmt: skip


class Source(StrEnum):
    """How a run's code is known."""

    LABEL = "label"
    VERDICT = "verdict"
    UNKNOWN = "unknown"
    UNIDENTIFIED = "not identified"


@dataclass(frozen=True, eq=False)
class Workload:
    """`runs` has some of the catalogue's columns, those of `waste.losses`, and: source, nearest, family, week,
    allowed and unusual. Its `code` is the label or the verdict, and is empty for the other sources.

    `unrecorded` are the jobs of the accounting that have no run. `problem` is why there are no verdicts.
    """

    runs: pd.DataFrame
    unrecorded: pd.DataFrame
    has_accounting: bool
    of_samples: bool
    problem: str

    def where(self, conditions: str) -> "Workload":
        if not conditions.strip():
            return self
        return replace(self, runs=meeting(self.runs, conditions), unrecorded=meeting(self.unrecorded, conditions))


def request(workspace: Workspace) -> Request[Workload]:
    return Request(_workload, (workspace, workspace.edition(), workspace.library.authorised()))


def under(workspace: Workspace, conditions: str, pool: Pool) -> Workload:
    """The samples are loaded, since the verdicts need them."""
    load_samples(workspace)
    meeting(workspace.runs().iloc[:0], conditions)  # a slip is refused before the long work
    return request(workspace).get(pool).where(conditions)


def last(workspace: Workspace) -> Workload | None:
    """To show while the library's changes are being worked in."""
    return workspace.store.read(_last_name(workspace), Workload)


def verdict_codes(workspace: Workspace) -> pd.Series:
    """By id, the codes that the last workload counted unlabelled runs as."""
    current = request(workspace).stored() or last(workspace)
    runs = current.runs[current.runs["source"] == Source.VERDICT] if current else pd.DataFrame(columns=["id", "code"])
    return runs.set_index("id")["code"]


def _last_name(workspace: Workspace) -> str:
    return f"workload {code_version(f'{__name__}._workload')} {workspace.identity}"


@stored(Keep.LATEST)
def _workload(workspace: Workspace, edition: str, authorised: tuple[str, ...], pool: Pool) -> Workload:
    everything = catalogue(workspace, pool)
    own = everything[everything["collection"] != SAMPLES]
    jobs = workspace.jobs()
    of_samples = own.empty and jobs.empty
    runs = everything if of_samples else own
    runs = runs.loc[runs["started"].fillna(runs["added"]).sort_values(kind="stable").index].reset_index(drop=True)
    try:
        verdicts, problem = _verdicts(workspace, runs[runs["code"] == ""], pool), ""
    except InputError as error:
        verdicts, problem = _verdicts(workspace, runs.iloc[:0], pool), str(error)
    verdicts = verdicts.reindex(runs.index)
    labelled, known = runs["code"] != "", verdicts["family"] == 0
    code = runs["code"].mask(known, verdicts["nearest"])
    usual_dwarf = code.map(dwarfs_by_code(everything[everything["code"] != ""])).astype("str").fillna("")
    policy, started = Policy(authorised=authorised), pd.to_datetime(runs["started"], unit="s", errors="coerce")
    sources = np.select([labelled, known, verdicts["family"] > 0], [*Source][:3], Source.UNIDENTIFIED)
    table = runs[_KEPT].assign(
        code=code,
        dwarf=runs["dwarf"].where(runs["dwarf"] != "", usual_dwarf),
        source=pd.Series(sources, dtype="str"),
        nearest=verdicts["nearest"].fillna(""),
        family=verdicts["family"].fillna(0).astype(int),
        week=(started - pd.to_timedelta(started.dt.day_of_week, unit="D"))
        .dt.strftime("%Y-%m-%d")
        .fillna("")
        .astype("str"),
        allowed=code.map({one: not one or policy.allows(one) for one in code.unique()}).astype(bool),
        **losses(runs),
        unusual=_unusual(runs[labelled & (runs["input"] != "")]).reindex(runs.index, fill_value=""),
    )
    workload = Workload(table, unrecorded(runs, jobs), not jobs.empty, of_samples, problem)
    workspace.store.write(_last_name(workspace), workload)
    return workload


def _verdicts(workspace: Workspace, runs: pd.DataFrame, pool: Pool) -> pd.DataFrame:
    """Of the runs that have a fingerprint. Columns: nearest, family (0 if the run is known)."""
    runs, prints = with_fingerprints(runs)
    if runs.empty:
        return pd.DataFrame({"nearest": pd.Series(dtype="str"), "family": pd.Series(dtype=int)})
    chosen = selection.from_library(workspace).thinned(MOST_RUNS).nameless()
    reference = reference_for(chosen, IDENTIFYING_METHOD, pool)
    scored = stored_rows(_best_codes, (chosen,), runs["key"], pool).set_index("key").loc[runs["key"]]
    unknown, family = np.flatnonzero(scored["unknown"]), np.zeros(len(runs), int)
    family[unknown] = reference.families.group(prints[unknown])
    return pd.DataFrame({"nearest": scored["nearest"].array, "family": family}, runs.index)


def _best_codes(chosen: Selection, keys: list[str], pool: Pool) -> pd.DataFrame:
    reference: Reference = reference_for(chosen, IDENTIFYING_METHOD, pool)
    runs = catalogue(chosen.workspace, pool).merge(pd.DataFrame({"key": keys}, dtype="str"), on="key")
    if len(runs) < len(keys):
        raise InputError("A run was deleted while the work was going on; start it again.")
    runs, prints = with_fingerprints(runs)

    def score(start: int) -> np.ndarray:
        assert reference.model is not None
        part = prints[start : start + _CHUNK].toarray()
        return reference.model.score_prints(part, paths_of(runs[start : start + _CHUNK]), np.full(len(part), -1))

    scores = np.concatenate(pool.map("Identifying runs", score, range(0, len(runs), _CHUNK), light=True))
    unknown = scores.max(axis=1) < reference.calibration.threshold(FALSE_ALARMS)
    nearest = pd.array(np.array(reference.codes)[scores.argmax(axis=1)], "str")
    return pd.DataFrame({"key": runs["key"].array, "nearest": nearest, "unknown": unknown})


def _unusual(runs: pd.DataFrame) -> pd.Series:
    sentences = [
        unusual.in_traffic(*with_fingerprints(runs)),
        unusual.in_amount(runs[~runs["shared_cores"]], "wall", "took", "seconds"),
        unusual.in_amount(runs, "sent", "sent", "bytes"),
    ]
    return pd.concat(sentences).groupby(level=0).agg(" ".join).astype("str")
