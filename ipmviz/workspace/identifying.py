"""Which code a run was, and whether it is none of the authorised ones."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ipmviz.classify import fingerprint
from ipmviz.classify.calibration import FALSE_ALARMS, Calibration, check_false_alarms
from ipmviz.classify.evidence import in_words
from ipmviz.classify.methods import ABSENT, IDENTIFYING_METHOD, METHODS, Model, check_method
from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.logs.run import LogWarning
from ipmviz.parallel import Pool
from ipmviz.storage.cache import key_of
from ipmviz.units import listing, plural
from ipmviz.workspace import derived, queries
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.queries import Query
from ipmviz.workspace.selection import Selection, as_reference, dwarfs_by_code

AUTHORISED, NOT_AUTHORISED, UNKNOWN, DECLINED = "authorised", "not authorised", "unknown", "declined"
RUNNERS_UP = 3
SIMILAR_RUNS = 4


@dataclass(frozen=True)
class IdentifySettings:
    """With no `authorised` codes named, every code of the reference is authorised."""

    method: str = IDENTIFYING_METHOD
    false_alarms: float = FALSE_ALARMS
    authorised: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_method(self.method)
        check_false_alarms(self.false_alarms)


@dataclass(frozen=True)
class Verdict:
    """`code` is the nearest known code, even for an unknown run. A declined run has only a `reason`."""

    file: str
    verdict: str
    id: str = ""
    code: str | None = None
    dwarf: str | None = None
    confidence: float | None = None
    score: float | None = None
    reason: str = ""
    runners_up: list[dict[str, Any]] = field(default_factory=list)
    similar: list[dict[str, Any]] = field(default_factory=list)
    agrees: list[str] = field(default_factory=list)
    differs: list[str] = field(default_factory=list)
    warnings: tuple[LogWarning, ...] = ()

    @property
    def unknown(self) -> bool | None:
        return None if self.verdict == DECLINED else self.verdict == UNKNOWN


@dataclass(frozen=True, eq=False)
class Identification:
    settings: IdentifySettings
    verdicts: list[Verdict]
    threshold: float
    calibration: Calibration
    codes: list[str]
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Reference:
    """What is worked out once for a set of labelled runs. Other models than quick ones are refitted, not stored."""

    runs: pd.DataFrame
    fingerprints: np.ndarray
    calibration: Calibration
    model: Model | None
    notes: tuple[str, ...]


def identify(
    workspace: Workspace, asked: Sequence[Query], selection: Selection, settings: IdentifySettings, pool: Pool
) -> Identification:
    if strange := sorted(set(settings.authorised) - set(selection.runs["code"].unique())):
        raise InputError(f"The reference has no code {listing(strange)}; check the spelling, or label some runs of it.")
    key = key_of("reference", selection.key(), settings.method)
    reference = workspace.cache.remember(key, lambda: _reference(replace(selection, notes=()), settings.method, pool))
    judged = {query.id: query.summary for query in asked if not isinstance(query.summary, str)}
    scores = {run_id: workspace.cache.get(key_of(key, run_id)) for run_id in judged}
    missing = {run_id: judged[run_id] for run_id, row in scores.items() if row is None}
    for run_id, row in _score(
        missing, reference, replace(selection, runs=reference.runs), settings.method, pool
    ).items():
        scores[run_id] = row
        workspace.cache.set(key_of(key, run_id), row)

    judge = _Judge(reference, selection, settings)
    verdicts = [
        Verdict(query.file, DECLINED, query.id, reason=query.summary, warnings=query.warnings)
        if isinstance(query.summary, str)
        else judge.verdict(query, query.summary, scores[query.id])
        for query in asked
    ]
    notes = (*selection.notes, *reference.notes, *reference.calibration.doubts(settings.false_alarms, judge.codes))
    return Identification(settings, verdicts, judge.threshold, reference.calibration, judge.codes, notes)


def identify_logs(
    workspace: Workspace,
    logs: Sequence[str | os.PathLike[str]],
    reference: str | os.PathLike[str] | None,
    settings: IdentifySettings,
    pool: Pool,
) -> Identification:
    """Paths or names, against a labelled folder or the library."""
    selection = as_reference(workspace, reference, pool)
    asked, skipped = queries.from_arguments(workspace, logs, pool)
    notes = [f"Skipped as no logs: {plural(skipped, 'file')}."] * bool(skipped)
    return identify(workspace, asked, replace(selection, notes=(*selection.notes, *notes)), settings, pool)


def identification_key(
    workspace: Workspace, ids: Sequence[str], selection: Selection, settings: IdentifySettings
) -> str:
    library = workspace.library
    return key_of(
        "identification", [(run_id, library.labels(run_id).name) for run_id in ids], selection.key("name"), settings
    )


def identify_in_library(
    workspace: Workspace, ids: Sequence[str], selection: Selection, settings: IdentifySettings, pool: Pool
) -> Identification:
    def work() -> Identification:
        found = pool.map("Reading runs", partial(queries.from_library, workspace), ids, light=True)
        return identify(workspace, found, selection, settings, pool)

    return workspace.cache.remember(identification_key(workspace, ids, selection, settings), work)


def _reference(selection: Selection, method: str, pool: Pool) -> Reference:
    from ipmviz.classify.open_set import calibrate  # scikit-learn is slow to import

    if selection.runs.empty:
        raise InputError("There are no labelled runs to compare with; label some, or show the samples again.")
    usable = selection.usable(pool, method == "motifs")
    load = usable.loader(method == "motifs")
    calibration = calibrate(method, usable.runs, load, pool)
    model = METHODS[method].fit(load(), calibration.labels) if METHODS[method].quick else None
    return Reference(
        usable.runs, np.array([summary.fingerprint for summary in load()]), calibration, model, usable.notes
    )


def _score(
    summaries: dict[str, Summary], reference: Reference, usable: Selection, method: str, pool: Pool
) -> dict[str, np.ndarray]:
    """A run is never its own reference: one that is in it is scored by a model fitted without it."""
    load, labels, ids = usable.loader(method == "motifs"), reference.calibration.labels, reference.runs["id"]
    inside = np.flatnonzero(ids.isin(summaries))
    own = set(ids.iloc[inside])
    scores = {}
    if outside := [run_id for run_id in summaries if run_id not in own]:
        pool.progress("Scoring", 0, 1)
        model = reference.model or METHODS[method].fit(load(), labels)
        scores = dict(zip(outside, model.score([summaries[run_id] for run_id in outside]), strict=True))
    if len(inside):
        from ipmviz.classify.evaluation import score_runs

        # Several are left out at once, as few of one code as can be.
        quick, inside = METHODS[method].quick, inside[np.argsort(labels[inside], kind="stable")]
        parts = min(len(inside), 50 if quick else 5)
        masks = [np.isin(np.arange(len(ids)), inside[part::parts]) for part in range(parts)]
        for tested in pool.map("Scoring", partial(score_runs, method, load, labels, seed=0), masks, light=quick):
            scores |= dict(zip(ids.iloc[tested.rows], tested.scores, strict=True))
    return scores


class _Judge:
    def __init__(self, reference: Reference, selection: Selection, settings: IdentifySettings) -> None:
        self._reference, self._library, self._authorised = reference, selection.library, settings.authorised
        self._ids = reference.runs["id"].to_numpy()
        self._names = selection.runs.set_index("id")["name"]
        self._dwarfs = dwarfs_by_code(reference.runs)
        self.codes = sorted(self._dwarfs)
        self.threshold = reference.calibration.threshold(settings.false_alarms)

    def verdict(self, query: Query, summary: Summary, scores: np.ndarray) -> Verdict:
        reference, labels = self._reference, self._reference.calibration.labels
        best, *others = (int(label) for label in np.argsort(-scores, kind="stable") if scores[label] > ABSENT)
        code = self.codes[best]
        allowed = not self._authorised or code in self._authorised
        distance = fingerprint.distances(summary.fingerprint[None], reference.fingerprints)[0]
        nearest = np.argsort(distance, kind="stable")
        nearest = nearest[self._ids[nearest] != query.id]
        of_code = nearest[labels[nearest] == best]
        agrees, differs = in_words(summary.fingerprint, reference.fingerprints[of_code], code)
        twin = self._ids[of_code[0]]
        theirs = derived.pattern(self._library, twin).text
        same_kind = theirs.split(":")[0].split(",")[0] == query.pattern.split(":")[0].split(",")[0]
        there = "the same" if theirs == query.pattern else theirs
        (agrees if same_kind else differs).append(f"Pattern: {query.pattern}. In {self._names[twin]}: {there}.")
        shown = list(dict.fromkeys([of_code[0], *nearest[:SIMILAR_RUNS]]))[:SIMILAR_RUNS]
        return Verdict(
            query.file,
            UNKNOWN if scores[best] < self.threshold else AUTHORISED if allowed else NOT_AUTHORISED,
            query.id,
            code,
            self._dwarfs[code],
            float(reference.calibration.confidence(scores[None])[0]),
            float(scores[best]),
            runners_up=[{"code": self.codes[label], "score": float(scores[label])} for label in others[:RUNNERS_UP]],
            similar=[
                {
                    "id": self._ids[i],
                    "name": self._names[self._ids[i]],
                    "code": self.codes[labels[i]],
                    "similarity": float(1 - distance[i]),
                }
                for i in sorted(shown, key=distance.__getitem__)
            ],
            agrees=agrees,
            differs=differs,
            warnings=query.warnings,
        )
