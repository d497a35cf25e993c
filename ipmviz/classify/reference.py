"""Labelled runs that new ones are judged against: fitted, calibrated, saved, loaded and asked, with no workspace."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import StrEnum
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd

from ipmviz import codec
from ipmviz.analysis.pattern import Pattern
from ipmviz.classify import dwarfs, fingerprint
from ipmviz.classify.calibration import FALSE_ALARMS, Calibration, check_false_alarms
from ipmviz.classify.evidence import Evidence, weigh
from ipmviz.classify.families import Families
from ipmviz.classify.folds import input_groups
from ipmviz.classify.methods import ABSENT, IDENTIFYING_METHOD, METHODS, Model
from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.versions import code_version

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
    """A run as the reference sees it. Its `id` serves only to keep it from being its own reference."""

    id: str
    summary: Summary
    pattern: Pattern


@dataclass(frozen=True)
class Neighbour:
    id: str
    code: str
    similarity: float


@dataclass(frozen=True)
class Judgement:
    """`code` is the nearest known code, even for an unknown run. `dwarf` and `twin` are that code's dwarf and most
    similar run. Only an unknown run has a `family`, and a `likely_dwarf` if the reference has earned the right to one.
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
    family: int | None = None


@dataclass(frozen=True)
class Doubts:
    """Where the reference is too small for what is asked of it. `too_few_runs` is their number, or 0 if enough."""

    too_few_runs: int
    single_input_codes: list[str]


@dataclass(frozen=True, eq=False)
class Reference:
    """`runs` has id, code, dwarf and a number for the input. `subjects` are in its order, and keep only what the
    method sees.

    Only the fingerprint's `model` is plain arrays. The others are fitted again from the subjects when asked.
    """

    method: str
    runs: pd.DataFrame
    subjects: list[Subject]
    calibration: Calibration
    model: Model | None
    families: Families
    trusted_dwarfs: tuple[str, ...]
    version: str

    @classmethod
    def fit(
        cls, subjects: Sequence[Subject], labels: pd.DataFrame, method: str = IDENTIFYING_METHOD, pool: Pool = HERE
    ) -> "Reference":
        """`labels` has the code, dwarf and input of each subject."""
        from ipmviz.classify.open_set import calibrate  # scikit-learn is slow to import

        if not subjects:
            raise InputError("There are no labelled runs to compare with; label some, or show the samples again.")
        kept = [replace(one, summary=_seen_by(method, one.summary)) for one in subjects]
        summaries = [one.summary for one in kept]
        calibration = calibrate(method, labels, partial(list, summaries), pool)
        inputs = input_groups(labels)
        runs = labels[["code", "dwarf"]].reset_index(drop=True).assign(id=[one.id for one in kept], input=inputs)
        # Families rest on fingerprints, whichever method names the codes.
        prints = fingerprint.fit(summaries, calibration.labels, 0, inputs)
        model = prints if method == IDENTIFYING_METHOD else None
        families = Families.fit(prints.runs, calibration.labels, prints.trait_weights)
        by_code = dwarfs_by_code(runs)
        record = dwarfs.track_record(calibration, [by_code[code] for code in sorted(by_code)])
        trusted = tuple(record["dwarf"][record["trusted"]])
        return cls(method, runs, kept, calibration, model, families, trusted, code_version(__name__))

    def save(self, path: Path) -> None:
        path.write_bytes(codec.dumps(self))

    @classmethod
    def load(cls, path: Path) -> "Reference":
        try:
            reference = codec.loads(path.read_bytes())
        except codec.DamagedError:
            reference = None
        if not isinstance(reference, cls) or reference.version != code_version(__name__):
            raise InputError(f"The file {path} is damaged, or is from another version of ipmviz; fit it again.")
        return reference

    @cached_property
    def codes(self) -> list[str]:
        return sorted(self._dwarfs)

    def ask(self, subjects: Sequence[Subject], policy: Policy, pool: Pool = HERE) -> list[Judgement]:
        return self.judge(subjects, self.score(subjects, pool), policy)

    def score(self, subjects: Sequence[Subject], pool: Pool = HERE) -> np.ndarray:
        """A row per subject and a column per code. A run of the reference is scored by a model fitted without it."""
        method, labels = METHODS[self.method], self.calibration.labels
        summaries, inputs = [one.summary for one in self.subjects], self.runs["input"].to_numpy()
        places = pd.Index(self.runs["id"]).get_indexer([one.id for one in subjects])
        scores = np.zeros((len(subjects), len(self.codes)))
        if len(outside := np.flatnonzero(places < 0)):
            pool.progress("Scoring", 0, 1)
            model = self.model or method.fit(summaries, labels, 0, inputs)
            scores[outside] = model.score([subjects[index].summary for index in outside.tolist()])
        if len(inside := np.unique(places[places >= 0])):
            from ipmviz.classify.evaluation import score_runs

            # Several are left out at once, as few of one code as can be.
            inside = inside[np.argsort(labels[inside], kind="stable")]
            parts = min(len(inside), 10 if method.quick else 5)
            masks = [np.isin(np.arange(len(labels)), inside[part::parts]) for part in range(parts)]
            work = partial(score_runs, self.method, partial(list, summaries), labels, inputs, seed=0)
            for tested in pool.map("Scoring", work, masks, light=method.quick):
                for place, row in zip(tested.rows, tested.scores, strict=True):
                    scores[places == place] = row
        return scores

    def judge(self, subjects: Sequence[Subject], scores: np.ndarray, policy: Policy) -> list[Judgement]:
        """The unknown runs among them are sorted into families."""
        judgements = [self._judge(subject, row, policy) for subject, row in zip(subjects, scores, strict=True)]
        unknown = [place for place, one in enumerate(judgements) if one.verdict is Verdict.UNKNOWN]
        families = self.families.group(np.array([subjects[place].summary.fingerprint for place in unknown]))
        for place, family in zip(unknown, families.tolist(), strict=True):
            judgements[place] = replace(judgements[place], family=family)
        return judgements

    def _judge(self, subject: Subject, scores: np.ndarray, policy: Policy) -> Judgement:
        labels, ids, own = self.calibration.labels, self._ids, subject.summary.fingerprint
        best, *others = (int(label) for label in np.argsort(-scores, kind="stable") if scores[label] > ABSENT)
        code = self.codes[best]
        distance = fingerprint.distances(own[None], self._fingerprints)[0]
        nearest = np.argsort(distance, kind="stable")
        nearest = nearest[ids[nearest] != subject.id]
        of_code = nearest[labels[nearest] == best]
        shown = list(dict.fromkeys([of_code[0], *nearest[:SIMILAR_RUNS]]))[:SIMILAR_RUNS]
        if scores[best] < self.calibration.threshold(policy.false_alarms):
            verdict = Verdict.UNKNOWN
        else:
            verdict = Verdict.AUTHORISED if policy.allows(code) else Verdict.NOT_AUTHORISED
        return Judgement(
            verdict,
            code,
            self._dwarfs[code],
            float(self.calibration.confidence(scores[None], policy.false_alarms)[0]),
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
            self._dwarfs[code] if verdict is Verdict.UNKNOWN and self._dwarfs[code] in self.trusted_dwarfs else "",
        )

    def doubts(self, false_alarms: float) -> Doubts:
        tested = ~np.isnan(self.calibration.held_out).any(axis=1)
        too_few = 0 < false_alarms * (tested.sum() + 1) < 1
        inputs = self.runs.groupby("code")["input"].nunique()
        return Doubts(int(tested.sum()) if too_few else 0, inputs.index[inputs == 1].tolist())

    @cached_property
    def _dwarfs(self) -> dict[str, str]:
        return dwarfs_by_code(self.runs)

    @cached_property
    def _ids(self) -> np.ndarray:
        return self.runs["id"].to_numpy()

    @cached_property
    def _fingerprints(self) -> np.ndarray:
        return np.array([one.summary.fingerprint for one in self.subjects])


def dwarfs_by_code(runs: pd.DataFrame) -> dict[str, str]:
    """Each code's commonest dwarf, or an empty one."""
    counts = runs[runs["dwarf"] != ""].groupby(["code", "dwarf"]).size().sort_values(kind="stable")
    return dict.fromkeys(runs["code"].unique(), "") | dict(counts.index)


def _seen_by(method: str, summary: Summary) -> Summary:
    """The fingerprint is always kept, because the evidence rests on it."""
    unseen = {field.name for field in fields(summary)} - {"entries", "fingerprint", *METHODS[method].sees}
    return replace(summary, **dict.fromkeys(unseen))  # type: ignore[arg-type]
