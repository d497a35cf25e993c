"""The reference for some labelled runs: prepared, brought up to date, or fitted."""

from dataclasses import dataclass

import pandas as pd

from ipmviz.classify.methods import IDENTIFYING_METHOD
from ipmviz.classify.reference import Reference
from ipmviz.parallel import Pool
from ipmviz.storage import prepared
from ipmviz.versions import code_version
from ipmviz.workspace.results import Keep, stored
from ipmviz.workspace.selection import Detail, Selection, subjects

# Up to this share of the library's labelled runs may be new, relabelled or gone before it is calibrated again.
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
    last_fit = f"reference {code_version(__name__)} {selection.library.root} {selection.collection} {selection.codes}"
    candidates = [one for one in (prepared.read(prepared.REFERENCE), selection.store.read(last_fit)) if one]
    nearest = min(candidates, key=lambda one: len(_changed(one, selection)))
    if not (changed := _changed(nearest, selection)):
        return nearest.reference
    if (
        selection.library.root == selection.workspace.library_folder  # a folder's verdicts depend on it alone
        and len(changed) <= MOST_CHANGED * len(nearest.runs)
        and set(nearest.runs["code"]) <= set(selection.runs["code"])
    ):
        new = selection.only(changed).usable(pool, Detail.FINGERPRINT)
        return nearest.reference.updated(changed, subjects(new, Detail.FINGERPRINT), new.runs)
    fitted = _fitted(selection, method, pool)
    selection.store.write(last_fit, fitted)
    return fitted.reference


def fit(selection: Selection, method: str, pool: Pool) -> Fitted:
    detail = Detail.of(method)
    usable = selection.usable(pool, detail)
    return Fitted(Reference.fit(subjects(usable, detail), usable.runs, method, pool), selection.runs[_STATE])


@stored(Keep.CACHE)
def _fitted(selection: Selection, method: str, pool: Pool) -> Fitted:
    return fit(selection, method, pool)


def _changed(fitted: Fitted, selection: Selection) -> set[str]:
    return set(pd.concat([fitted.runs, selection.runs[_STATE]]).drop_duplicates(keep=False)["id"])
