"""Labelled runs that new ones are judged against: fitted, calibrated, saved, loaded and asked, with no workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ipmviz.analysis.traffic.pattern import Pattern
from ipmviz.classify.folds import input_groups
from ipmviz.classify.identification.calibration import FALSE_ALARMS, Calibration, check_false_alarms
from ipmviz.classify.identification.dwarfs import likely_dwarf
from ipmviz.classify.identification.evidence import Evidence, weigh
from ipmviz.classify.identification.families import Families
from ipmviz.classify.identification.witness import Executable, Testimony, Witness
from ipmviz.classify.methods import fingerprint
from ipmviz.classify.methods.fingerprint import Fingerprints
from ipmviz.classify.methods.standing import LIKE, ORDER_KEPT, SteadyOrder
from ipmviz.classify.methods.table import ABSENT, IDENTIFYING_METHOD, METHODS
from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.parallel import Pool

RUNNERS_UP = 3
SIMILAR_RUNS = 4
HERE = Pool(1)


class Verdict(StrEnum):
    AUTHORISED = "authorised"
    NOT_AUTHORISED = "not authorised"
    UNKNOWN = "unknown"
    DECLINED = "declined"


@dataclass(frozen=True)
class Policy:
    """With no `authorised` codes, every code of the reference is authorised. Letter case does not matter."""

    false_alarms: float = FALSE_ALARMS
    authorised: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_false_alarms(self.false_alarms)

    def allows(self, code: str) -> bool:
        return not self.authorised or code.casefold() in {one.casefold() for one in self.authorised}


@dataclass(frozen=True)
class Subject:
    """A run as the reference sees it. Its `id` serves only to keep it from being its own reference.

    No method sees its `executable`.
    """

    id: str
    summary: Summary
    pattern: Pattern
    executable: Executable = field(default_factory=Executable)


@dataclass(frozen=True)
class Neighbour:
    id: str
    code: str
    similarity: float


@dataclass(frozen=True)
class Judgement:
    """`code` is the nearest known code, even for an unknown run. `dwarf` and `twin` are that code's dwarf and most
    similar run. Only an unknown run has a `family` or a `likely_dwarf`, or is `like` the code: too close for a
    stranger, and yet not shown to be that code. `order_kept` is whether its calls follow the code's order, if known.
    """

    verdict: Verdict
    code: str
    dwarf: str
    confidence: float
    score: float
    runners_up: list[tuple[str, float]]
    similar: list[Neighbour]
    evidence: Evidence
    pattern: Pattern
    twin: str
    twin_pattern: Pattern
    likely_dwarf: str
    like: bool
    order_kept: bool | None
    executable: Executable
    testimony: Testimony | None
    family: int | None = None


@dataclass(frozen=True)
class Doubts:
    """Where the reference is too small for what is asked of it. `too_few_runs` is their number, or 0 if enough.

    `added` is how many runs played no part in its calibration.
    """

    too_few_runs: int
    single_input_codes: list[str]
    added: int


@dataclass(frozen=True, eq=False)
class Reference:
    """`runs` has id, code, dwarf and input. `subjects` are in its order, and keep only what the
    method sees.

    Only the fingerprint's `model` is plain arrays. The others are fitted again from the subjects when asked.
    """

    method: str
    runs: pd.DataFrame
    subjects: list[Subject]
    calibration: Calibration
    calibrated_codes: list[str]
    model: Fingerprints | None
    families: Families
    added: int = 0

    @classmethod
    def fit(
        cls, subjects: Sequence[Subject], labels: pd.DataFrame, method: str = IDENTIFYING_METHOD, pool: Pool = HERE
    ) -> "Reference":
        """`labels` has the code, dwarf and input of each subject."""
        from ipmviz.classify.identification.open_set import calibrate  # scikit-learn is slow to import

        if not subjects:
            raise InputError("There are no labelled runs to compare with; label some, or show the samples again.")
        kept = [replace(one, summary=one.summary.keeping(*METHODS[method].sees)) for one in subjects]
        summaries = [one.summary for one in kept]
        calibration = calibrate(method, labels, partial(list, summaries), pool)
        inputs = input_groups(labels)
        runs = labels[["code", "dwarf", "input"]].reset_index(drop=True).assign(id=[one.id for one in kept])
        # Families rest on fingerprints, whichever method names the codes.
        prints = fingerprint.fit(summaries, calibration.labels, 0, inputs)
        model = prints if method == IDENTIFYING_METHOD else None
        families = Families.fit(prints.runs, calibration.labels, prints.trait_weights)
        return cls(method, runs, kept, calibration, sorted(runs["code"].unique()), model, families)

    def extended(self, subjects: Sequence[Subject], labels: pd.DataFrame) -> "Reference":
        """With more runs. The weights and the calibration stay.

        Only the fingerprint can do this, since it compares with the runs themselves.
        """
        assert self.model is not None
        runs = pd.concat([self.runs, labels.assign(id=[one.id for one in subjects])[self.runs.columns]])
        order = np.argsort(runs["id"].to_numpy())
        runs, kept = runs.iloc[order].reset_index(drop=True), [*self.subjects, *subjects]
        kept = [kept[place] for place in order]
        prints, paths = _prints(kept)
        codes = np.unique(runs["code"].to_numpy(), return_inverse=True)[1]
        model = replace(self.model, runs=prints, paths=paths, labels=codes, inputs=input_groups(runs))
        return replace(self, runs=runs, subjects=kept, model=model, added=len(subjects))

    @cached_property
    def codes(self) -> list[str]:
        return sorted(self._dwarfs)

    def ask(self, subjects: Sequence[Subject], policy: Policy, pool: Pool = HERE) -> list[Judgement]:
        return self.judge(subjects, self.score(subjects, pool), policy)

    def score(self, subjects: Sequence[Subject], pool: Pool = HERE) -> np.ndarray:
        """A row per subject and a column per code. A run of the reference is scored without itself."""
        places = pd.Index(self.runs["id"]).get_indexer([one.id for one in subjects])
        if self.model and subjects:
            return self.model.score_prints(*_prints(subjects), places)
        method, labels = METHODS[self.method], self._labels
        summaries, inputs = [one.summary for one in self.subjects], input_groups(self.runs)
        scores = np.zeros((len(subjects), len(self.codes)))
        if len(outside := np.flatnonzero(places < 0)):
            pool.progress("Scoring", 0, 1)
            model = method.fit(summaries, labels, 0, inputs)
            scores[outside] = model.score([subjects[index].summary for index in outside.tolist()])
        if len(inside := np.unique(places[places >= 0])):
            from ipmviz.classify.evaluation.cross_validation import score_runs

            # Several are left out at once, as few of one code as can be.
            inside = inside[np.argsort(labels[inside], kind="stable")]
            parts = min(len(inside), 5)
            masks = [np.isin(np.arange(len(labels)), inside[part::parts]) for part in range(parts)]
            work = partial(score_runs, self.method, partial(list, summaries), labels, inputs, seed=0)
            for tested in pool.map("Scoring", work, masks):
                for place, row in zip(tested.rows, tested.scores, strict=True):
                    scores[places == place] = row
        return scores

    def judge(self, subjects: Sequence[Subject], scores: np.ndarray, policy: Policy) -> list[Judgement]:
        """The unknown runs among them are sorted into families."""
        if not subjects:
            return []
        prints = np.array([one.summary.fingerprint for one in subjects])
        apart = fingerprint.distances(prints, self._fingerprints)
        confidence = self.calibration.confidence(scores, policy.false_alarms)
        threshold = self.calibration.threshold(policy.false_alarms)
        judgements = [
            self._judge(*parts, threshold, policy) for parts in zip(subjects, scores, apart, confidence, strict=True)
        ]
        unknown = [place for place, one in enumerate(judgements) if one.verdict is Verdict.UNKNOWN]
        families = self.families.group(prints[unknown])
        for place, family in zip(unknown, families.tolist(), strict=True):
            judgements[place] = replace(judgements[place], family=family)
        return judgements

    def _judge(
        self,
        subject: Subject,
        scores: np.ndarray,
        distance: np.ndarray,
        confidence: float,
        threshold: float,
        policy: Policy,
    ) -> Judgement:
        labels, ids, own = self._labels, self._ids, subject.summary.fingerprint
        best, *others = (int(label) for label in np.argsort(-scores, kind="stable") if scores[label] > ABSENT)
        code = self.codes[best]
        nearest = np.argsort(distance, kind="stable")
        nearest = nearest[ids[nearest] != subject.id]
        of_code = nearest[labels[nearest] == best]
        shown = list(dict.fromkeys([of_code[0], *nearest[:SIMILAR_RUNS]]))[:SIMILAR_RUNS]
        if scores[best] < threshold:
            verdict = Verdict.UNKNOWN
        else:
            verdict = Verdict.AUTHORISED if policy.allows(code) else Verdict.NOT_AUTHORISED
        unknown = verdict is Verdict.UNKNOWN
        return Judgement(
            verdict,
            code,
            self._dwarfs[code],
            float(confidence),
            float(scores[best]),
            [(self.codes[label], float(scores[label])) for label in others[:RUNNERS_UP]],
            [
                Neighbour(ids[i], self.codes[labels[i]], float(1 - distance[i]))
                for i in sorted(shown, key=distance.__getitem__)
            ],
            weigh(own, self._fingerprints[of_code]),
            subject.pattern,
            ids[of_code[0]],
            self.subjects[of_code[0]].pattern,
            likely_dwarf(subject.summary.blocks) if unknown else "",
            bool(unknown and self.model and scores[best] >= LIKE),
            self._keeps_order(subject, best),
            subject.executable,
            self._witness(subject).ask(subject.executable, "" if unknown else code),
        )

    def _keeps_order(self, subject: Subject, label: int) -> bool | None:
        if not self.model or not subject.summary.paths.any():
            return None
        others = (self._labels == label) & (self._ids != subject.id)
        order = SteadyOrder.of(self.model.paths[others], self.model.inputs[others])
        return bool(order.kept(subject.summary.paths[None])[0] >= ORDER_KEPT) if order else None

    def _witness(self, subject: Subject) -> Witness:
        others = [place for place in self._with_executables if self._ids[place] != subject.id]
        return Witness([self.subjects[i].executable for i in others], [self.codes[self._labels[i]] for i in others])

    @cached_property
    def _with_executables(self) -> list[int]:
        return [place for place, one in enumerate(self.subjects) if one.executable.identity]

    def doubts(self, false_alarms: float) -> Doubts:
        tested = ~np.isnan(self.calibration.held_out).any(axis=1)
        too_few = 0 < false_alarms * (tested.sum() + 1) < 1
        inputs = self.runs.assign(input=input_groups(self.runs)).groupby("code")["input"].nunique()
        return Doubts(int(tested.sum()) if too_few else 0, inputs.index[inputs == 1].tolist(), self.added)

    @cached_property
    def _dwarfs(self) -> dict[str, str]:
        return dwarfs_by_code(self.runs)

    @cached_property
    def _labels(self) -> np.ndarray:
        return np.unique(self.runs["code"].to_numpy(), return_inverse=True)[1]

    @cached_property
    def _ids(self) -> np.ndarray:
        return self.runs["id"].to_numpy()

    @cached_property
    def _fingerprints(self) -> np.ndarray:
        return np.array([one.summary.fingerprint for one in self.subjects])


def _prints(subjects: Sequence[Subject]) -> tuple[np.ndarray, np.ndarray]:
    return np.array([one.summary.fingerprint for one in subjects]), np.array([one.summary.paths for one in subjects])


def dwarfs_by_code(runs: pd.DataFrame) -> dict[str, str]:
    """Each code's commonest dwarf, or an empty one."""
    counts = runs[runs["dwarf"] != ""].groupby(["code", "dwarf"]).size().sort_values(kind="stable")
    return dict.fromkeys(runs["code"].unique(), "") | dict(counts.index)
