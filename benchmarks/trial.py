"""Identification of the logs in tests/trial, which played no part in the design. The reference is all the samples."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.material import Material
from benchmarks.measure import Line
from ipmviz.classify.identification.reference import Policy, Reference, Subject, Verdict
from ipmviz.classify.methods.table import IDENTIFYING_METHOD
from ipmviz.parallel import Pool
from ipmviz.units import percent
from ipmviz.workspace.classifying import queries, selection
from ipmviz.workspace.classifying.references import reference_for
from ipmviz.workspace.classifying.selection import Detail
from ipmviz.workspace.open_run import AS_IT_SAYS
from tests.support import SAMPLES

TRIAL = SAMPLES.parent / "tests" / "trial"


def trial(material: Material) -> Iterator[Line]:
    workspace, truth = material.samples, pd.read_csv(TRIAL / "truth.csv", keep_default_na=False)
    reference = reference_for(selection.from_library(workspace).nameless(), IDENTIFYING_METHOD, Pool())
    read = [
        queries.from_arguments(workspace, [TRIAL / file], AS_IT_SAYS, Detail.FINGERPRINT, Pool(1))[0][0].subject
        for file in truth["file"]
    ]
    subjects = [one for one in read if isinstance(one, Subject)]
    judged = np.array([isinstance(one, Subject) for one in read])
    yield Line("Declined, and left out of the figures", ", ".join(truth["code"][~judged]) or "none")

    runs = _verdicts(reference, subjects, truth[judged])
    yield from _identification(runs, "")
    labelled = runs.query("not known and dwarf != ''")
    answered = labelled.query("likely != ''")
    yield _share("Strangers that have a dwarf and are given one", labelled["likely"] != "", 0.5)
    yield _share("Of those, given the right one", answered["likely"] == answered["dwarf"], 0.75)

    unordered = [replace(one, summary=replace(one.summary, paths=np.zeros_like(one.summary.paths))) for one in subjects]
    yield from _identification(_verdicts(reference, unordered, truth[judged]), ", without the order of calls")


def _verdicts(reference: Reference, subjects: list[Subject], truth: pd.DataFrame) -> pd.DataFrame:
    judgements = reference.ask(subjects, Policy())
    return truth.astype({"known": bool, "long": bool}).assign(
        nearest=[one.code for one in judgements],
        passed=[one.verdict is not Verdict.UNKNOWN for one in judgements],
        like=[one.like for one in judgements],
        confidence=[one.confidence for one in judgements],
        likely=[one.likely_dwarf for one in judgements],
    )


def _identification(runs: pd.DataFrame, how: str) -> Iterator[Line]:
    unrelated, relatives = runs.query("not known and relative == ''"), runs.query("relative != ''")
    yield _share(f"Unrelated strangers flagged{how}", ~unrelated["passed"], 0.95)
    yield _share(f"Unrelated strangers called like a code{how}", unrelated["like"])
    yield _share(f"Relatives called unknown or like a code{how}", ~relatives["passed"], 1)
    wrong = runs.query("passed and nearest != code")
    slips = ", ".join(f"{one.code} as {one.nearest} ({percent(one.confidence)})" for one in wrong.itertuples())
    yield Line(f'Wrong verdicts of "is"{how}', slips or "none", "at most 80%", not wrong["confidence"].max() > 0.8)
    for what, known in ("Known runs", runs.query("known")), ("Long known runs", runs.query("known and long")):
        named = known["nearest"] == known["code"]
        yield _share(f"{what} named{how}", named, 0.97)
        yield _share(f"{what} also accepted{how}", named & known["passed"], 0.9)


def _share(work: str, holds: pd.Series, target: float = 0) -> Line:
    measured = f"{holds.sum()} of {len(holds)}, {percent(holds.mean())}"
    return Line(work, measured, f"{target:.0%}", holds.mean() >= target) if target else Line(work, measured)
