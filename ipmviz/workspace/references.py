"""The reference for some labelled runs: prepared, brought up to date, or fitted."""

from dataclasses import dataclass

import pandas as pd

from ipmviz.classify.methods import IDENTIFYING_METHOD
from ipmviz.classify.reference import Reference
from ipmviz.parallel import Pool
from ipmviz.storage import prepared
from ipmviz.workspace.results import Keep, stored
from ipmviz.workspace.selection import Detail, Selection, subjects

# A library that differs from the samples in no more than this share of its labelled runs keeps their calibration.
MOST_CHANGED = 0.02
# A larger reference would take minutes to calibrate, and gains little from more runs of the same codes.
MOST_RUNS = 2000
_STATE = ["id", "code", "dwarf", "input", "options"]


@dataclass(frozen=True, eq=False)
class Fitted:
    """`runs` are those that it was given, the unusable ones too."""

    reference: Reference
    runs: pd.DataFrame


@stored(Keep.LATEST)
def reference_for(selection: Selection, method: str, pool: Pool) -> Reference:
    """The selection is `nameless`."""
    if method != IDENTIFYING_METHOD:
        return _fitted(selection, method, pool).reference
    # The result follows from the labels alone, never from an earlier fit, so their order cannot change a verdict.
    shipped = prepared.read(prepared.REFERENCE)
    if not (changed := _changed(shipped, selection)):
        return shipped.reference
    if (
        selection.library.root == selection.workspace.library_folder  # a folder's verdicts depend on it alone
        and len(changed) <= MOST_CHANGED * len(shipped.runs)
        and set(shipped.runs["code"]) <= set(selection.runs["code"])
    ):
        new = selection.only(changed).usable(pool, Detail.FINGERPRINT)
        return shipped.reference.updated(changed, subjects(new, Detail.FINGERPRINT), new.runs)
    return _fitted(selection, method, pool).reference


def fit(selection: Selection, method: str, pool: Pool) -> Fitted:
    detail = Detail.of(method)
    usable = selection.usable(pool, detail)
    return Fitted(Reference.fit(subjects(usable, detail), usable.runs, method, pool), selection.runs[_STATE])


@stored(Keep.CACHE)
def _fitted(selection: Selection, method: str, pool: Pool) -> Fitted:
    return fit(selection, method, pool)


def _changed(fitted: Fitted, selection: Selection) -> set[str]:
    return set(pd.concat([fitted.runs, selection.runs[_STATE]]).drop_duplicates(keep=False)["id"])
