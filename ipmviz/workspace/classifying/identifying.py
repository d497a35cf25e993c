"""Looks up a reference and the runs to be identified. The reference itself does the judging."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ipmviz.analysis.reasons import Reason
from ipmviz.classify.identification.calibration import Calibration
from ipmviz.classify.identification.reference import Doubts, Judgement, Policy, Subject, Verdict
from ipmviz.classify.methods.table import METHODS
from ipmviz.errors import InputError
from ipmviz.logs.reader import Options
from ipmviz.model.run import LogWarning
from ipmviz.parallel import Pool
from ipmviz.units import listing, plural
from ipmviz.workspace.classifying import queries
from ipmviz.workspace.classifying.queries import Query
from ipmviz.workspace.classifying.references import MOST_RUNS, reference_for
from ipmviz.workspace.classifying.selection import Detail, Selection, as_reference
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.open_run import AS_IT_SAYS
from ipmviz.workspace.results import Keep, Request, recall, stored, stored_each
from ipmviz.workspace.workspace import Workspace


@dataclass(frozen=True)
class Answer:
    """About one run. It is declined if there is a reason instead of a judgement."""

    file: str
    id: str
    outcome: Judgement | Reason
    warnings: tuple[LogWarning, ...]

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict if isinstance(self.outcome, Judgement) else Verdict.DECLINED

    @property
    def executable(self) -> str:
        """Its identity, or empty."""
        return self.outcome.executable.identity if isinstance(self.outcome, Judgement) else ""


@dataclass(frozen=True, eq=False)
class Identification:
    """`codes` are those of the calibration, and `names` those of the reference's runs, by id."""

    policy: Policy
    answers: list[Answer]
    threshold: float
    calibration: Calibration
    codes: list[str]
    names: dict[str, str]
    doubts: Doubts
    notes: tuple[str, ...]

    def families(self) -> dict[int, list[Answer]]:
        """The unknown runs, by family."""
        members: dict[int, list[Answer]] = {}
        for answer in self.answers:
            if isinstance(answer.outcome, Judgement) and answer.outcome.family:
                members.setdefault(answer.outcome.family, []).append(answer)
        return dict(sorted(members.items()))

    def taken_for_the_same(self, answer: Answer) -> list[Answer]:
        """The runs of its family, or those that were accepted as the same code."""
        if not isinstance(judgement := answer.outcome, Judgement):
            return []
        if judgement.family:
            return self.families()[judgement.family]
        return [
            one
            for one in self.answers
            if isinstance(one.outcome, Judgement) and (one.outcome.code, one.outcome.family) == (judgement.code, None)
        ]


def policy_for(selection: Selection, false_alarms: float, authorised: Sequence[str] = ()) -> Policy:
    """With no `authorised` codes named, the library's own list holds."""
    known = {code.casefold() for code in selection.runs["code"].unique()}
    if strange := sorted(code for code in set(authorised) if code.casefold() not in known):
        raise InputError(f"The reference has no code {listing(strange)}; check the spelling, or label some runs of it.")
    workspace = selection.workspace
    kept = workspace.library.authorised() if workspace.library_folder.is_dir() else ()
    return Policy(false_alarms, tuple(authorised) or kept)


def identify_logs(
    workspace: Workspace,
    logs: Sequence[str | os.PathLike[str]],
    reference: str | os.PathLike[str] | None,
    method: str,
    asked: Policy,
    pool: Pool,
    options: Options = AS_IT_SAYS,
) -> Identification:
    """Paths or names, against a labelled folder or the library."""
    selection = as_reference(workspace, reference, pool)
    policy = policy_for(selection, asked.false_alarms, asked.authorised)
    runs, skipped = queries.from_arguments(workspace, logs, options, Detail.of(method), pool)
    notes = list(selection.notes)
    if skipped:
        notes.append(f"Skipped {plural(skipped, 'file that is not a log', 'files that are not logs')}.")
    if policy != asked:
        notes.append(f"The library's list authorises {listing(policy.authorised)}; `ipmviz authorise` changes it.")
    return _identify(runs, replace(selection, notes=tuple(notes)), method, policy, pool)


def in_library(ids: Sequence[str], selection: Selection, method: str, policy: Policy) -> Request[Identification]:
    runs = selection.workspace.listing(selection.library)
    # A run that is renamed, read anew or deleted changes the answer.
    states = runs.loc[runs["id"].isin(ids), ["id", "name", "options", "warnings"]].sort_values("id")
    versions = [METHODS[method].identity, states.to_numpy().tolist()]
    return Request(_identify_stored, (tuple(ids), versions, selection, method, policy))


def reopen(workspace: Workspace, token: str) -> Identification | None:
    return recall(workspace.store, token, Identification)


@stored(Keep.CACHE)
def _identify_stored(
    ids: tuple[str, ...], versions: list, selection: Selection, method: str, policy: Policy, pool: Pool
) -> Identification:
    read = partial(queries.from_library, selection.workspace, Detail.of(method))
    runs = pool.map("Reading runs", read, ids, light=True)
    files = told_apart([run.file for run in runs], ids)
    return _identify(
        [replace(run, file=file) for run, file in zip(runs, files, strict=True)], selection, method, policy, pool
    )


def _identify(runs: Sequence[Query], selection: Selection, method: str, policy: Policy, pool: Pool) -> Identification:
    selection = selection.thinned(MOST_RUNS)
    nameless = selection.nameless()
    reference = reference_for(nameless, method, pool)
    judged = list({run.identity: run for run in runs if isinstance(run.subject, Subject)}.values())
    asked = [run.subject for run in judged if isinstance(run.subject, Subject)]
    if METHODS[method].quick:
        scores = reference.score(asked, pool)
    else:
        scores = np.array(stored_each(_scores, (nameless, method, METHODS[method].identity), judged, pool))
    judgements = dict(zip((run.identity for run in judged), reference.judge(asked, scores, policy), strict=True))
    answers = [
        Answer(
            run.file, run.id, run.subject if isinstance(run.subject, Reason) else judgements[run.identity], run.warnings
        )
        for run in runs
    ]
    usable = selection.without((~selection.runs["id"].isin(reference.runs["id"])).tolist())
    shown = {
        other.id for answer in answers if isinstance(answer.outcome, Judgement) for other in answer.outcome.similar
    }
    named = usable.runs[usable.runs["id"].isin(shown)]
    return Identification(
        policy,
        answers,
        reference.calibration.threshold(policy.false_alarms),
        reference.calibration,
        reference.calibrated_codes,
        dict(zip(named["id"], named["name"], strict=True)),
        reference.doubts(policy.false_alarms),
        usable.notes,
    )


def _scores(selection: Selection, method: str, version: str, runs: list[Query], pool: Pool) -> list[np.ndarray]:
    asked = [run.subject for run in runs if isinstance(run.subject, Subject)]
    return list(reference_for(selection, method, pool).score(asked, pool))
