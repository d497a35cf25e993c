"""The reference for some labelled runs: fitted, or that of the samples with a few more runs."""

from ipmviz.classify.identification.reference import Reference
from ipmviz.classify.methods.table import IDENTIFYING_METHOD, METHODS
from ipmviz.parallel import Pool
from ipmviz.workspace.classifying.selection import Detail, Selection, subjects
from ipmviz.workspace.library import samples
from ipmviz.workspace.results import Keep, Request, stored

# While the user's own labelled runs are no more than this share of the samples, the samples' calibration serves.
MOST_ADDED = 0.02
# A larger reference would take minutes to calibrate, and gains little from more runs of the same codes.
MOST_RUNS = 2000


@stored(Keep.LATEST)
def reference_for(selection: Selection, method: str, pool: Pool) -> Reference:
    """The selection is `nameless`. The result follows from its labels alone, and not from the order of giving them."""
    runs = selection.runs
    shipped = runs["id"].map(samples.shipped_codes()) == runs["code"]
    in_library = selection.library.root == selection.workspace.library_folder
    if method != IDENTIFYING_METHOD or not in_library or not 0 < (~shipped).sum() <= MOST_ADDED * shipped.sum():
        return fitting(selection, method).get(pool)
    added = selection.only(runs["id"][~shipped]).usable(pool, Detail.FINGERPRINT)
    reference = fitting(selection.only(runs["id"][shipped]), method).get(pool)
    return reference.extended(subjects(added, Detail.FINGERPRINT), added.runs)


def fitting(selection: Selection, method: str) -> Request[Reference]:
    return Request(_fit, (selection, method, METHODS[method].identity))


@stored(Keep.CACHE)
def _fit(selection: Selection, method: str, version: str, pool: Pool) -> Reference:
    detail = Detail.of(method)
    usable = selection.usable(pool, detail)
    return Reference.fit(subjects(usable, detail), usable.runs, method, pool)
