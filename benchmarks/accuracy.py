"""How well the fingerprint identifies the samples. No tested run has a say in a weight, a threshold or a cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd

from benchmarks.changes import CHANGES
from benchmarks.material import Material
from benchmarks.measure import Line
from ipmviz.classify.folds import deal, input_groups, kinds_of_input
from ipmviz.classify.identification import dwarfs
from ipmviz.classify.identification.calibration import FALSE_ALARMS
from ipmviz.classify.identification.families import pairwise_f1
from ipmviz.classify.identification.reference import Reference, Subject
from ipmviz.classify.summary import summarise
from ipmviz.units import percent
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.classifying.selection import Detail
from tests.support import SAMPLES

METHOD = "fingerprint"
FOLDS = 5


@dataclass(frozen=True)
class Samples:
    runs: pd.DataFrame
    subjects: list[Subject]

    def without(self, tested: np.ndarray) -> Reference:
        return Reference.fit(list(compress(self.subjects, ~tested)), self.runs[~tested])

    def verdicts(self, tested: np.ndarray, reference: Reference | None = None) -> pd.DataFrame:
        reference = reference or self.without(tested)
        scores, runs = reference.score(list(compress(self.subjects, tested))), self.runs[tested]
        nearest = np.array(reference.codes)[scores.argmax(axis=1)]
        return runs.assign(
            nearest=nearest,
            named=nearest == runs["code"],
            passed=scores.max(axis=1) >= reference.calibration.threshold(FALSE_ALARMS),
            confidence=reference.calibration.confidence(scores, FALSE_ALARMS),
        )


def identification(material: Material) -> Iterator[Line]:
    chosen = selection.from_library(material.read)
    sheet = pd.read_csv(SAMPLES / "labels.csv", dtype=str, keep_default_na=False)
    sheet["name"] = sheet["file"].str.extract(r"([^/]+?)\.(?:ipm\.xml|ipmviz)")
    runs = chosen.runs.merge(material.read.runs()[["id", "ranks"]]).merge(sheet[["name", "mpi", "release"]])
    samples = Samples(runs, selection.subjects(chosen, Detail.FINGERPRINT))
    labels = pd.factorize(runs["code"], sort=True)[0]
    prints = np.array([subject.summary.fingerprint for subject in samples.subjects])

    folds = deal(labels, kinds_of_input(prints, labels, input_groups(runs), FOLDS), FOLDS, 0)
    references = [samples.without(folds == fold) for fold in range(FOLDS)]
    known = pd.concat(samples.verdicts(folds == fold, reference) for fold, reference in enumerate(references))
    yield _known("A kind of input left out", known, judged=True)
    for column, what in (("release", "A release"), ("mpi", "An MPI library")):
        values = runs.groupby("code")[column]
        commonest = values.transform(lambda own: own.mode().iloc[0])
        yield _known(f"{what} left out", samples.verdicts((runs[column] != commonest).to_numpy()))
    large = (runs["ranks"] >= 48) & (runs.groupby("code")["ranks"].transform("min") < 48)
    yield _known("Runs on 48 ranks or more left out", samples.verdicts(large.to_numpy()))

    parts, families = [], []
    for part in range(FOLDS):
        reference = samples.without(tested := labels % FOLDS == part)
        parts.append(samples.verdicts(tested, reference))
        families.append(pairwise_f1(labels[tested], reference.families.group(prints[tested])))
    unknown = pd.concat(parts)
    flagged = 1 - unknown["passed"].mean()
    yield Line("A fifth of the codes left out", f"{percent(flagged)} of {len(unknown)} flagged", "95%", flagged >= 0.95)
    slips = unknown[unknown["passed"]].groupby(["code", "nearest"]).size()
    yield Line("Those that passed", ", ".join(f"{n} of {a} as {b}" for (a, b), n in slips.items()) or "none")
    yield Line("Their families, pairwise F1", f"{np.mean(families):.2f}", "0.85", np.mean(families) >= 0.85)
    wrong = pd.concat([known, unknown]).query("passed and not named")["confidence"].max()
    yield Line(
        "The highest confidence of a wrong verdict",
        percent(wrong) if wrong >= 0 else "none is wrong",
        "at most 80%",
        not wrong > 0.8,
    )

    record = dwarfs.track_record([dwarfs.likely_dwarf(one.summary.blocks) for one in samples.subjects], runs)
    given, right = record["runs"].sum(), record["runs right"].sum()
    yield Line(
        "Runs that get a likely dwarf", f"{percent(given / len(runs))}, of which {percent(right / given)} are right"
    )

    smallest = runs.sort_values("ranks", kind="stable").drop_duplicates(["code", "input"]).index
    originals = [chosen.library.load(run_id) for run_id in runs["id"][smallest]]
    for name, change in CHANGES.items():
        subjects = [replace(samples.subjects[0], id="", summary=summarise(change(run))) for run in originals]
        changed = Samples(runs.loc[smallest], subjects)
        verdicts = (changed.verdicts(folds[smallest] == fold, one) for fold, one in enumerate(references))
        yield _known(f"Each input's smallest run, left out and changed: {name}", pd.concat(verdicts))


def _known(work: str, verdicts: pd.DataFrame, judged: bool = False) -> Line:
    named, accepted = verdicts["named"].mean(), (verdicts["named"] & verdicts["passed"]).mean()
    measured = f"{percent(named)} of {len(verdicts)} named, {percent(accepted)} also accepted"
    return Line(work, measured, "97%, 90%", named >= 0.97 and accepted >= 0.9) if judged else Line(work, measured)
