"""The small things kept beside each run, so that galleries, maps and training never read a whole run."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ipmviz.analysis import features
from ipmviz.analysis.binning import bin_matrix
from ipmviz.analysis.collectives import collectives
from ipmviz.analysis.matrix import REQUESTS, Matrix, Traffic
from ipmviz.analysis.motifs import motif_profile
from ipmviz.analysis.overview import overview
from ipmviz.analysis.pattern import Pattern, describe
from ipmviz.classify.summary import Summary, summarise, why_unfit
from ipmviz.figures import thumbnail
from ipmviz.logs.calls import Kind
from ipmviz.logs.run import Run
from ipmviz.storage.library import Library

# Raise this when any of these, or anything that they call, gives other results.
VERSION = 1


def main_matrix(run: Run) -> tuple[Matrix, bool]:
    """The matrix that shows the run best, and whether the run has collectives only."""
    sends = Traffic(run).matrix()
    seen = overview(run, sends)
    return Traffic(run, Kind.SEND_SETUP).matrix() if seen.measures[:1] == (REQUESTS,) else sends, seen.collectives_only


def _thumbnail(run: Run) -> bytes:
    matrix, collectives_only = main_matrix(run)
    if collectives_only:
        found = collectives(run, cells=thumbnail.CELLS)
        return thumbnail.thumbnail(found.values["bytes"].T, found.unknown)
    grid = bin_matrix(matrix, "bytes" if matrix.pairs["bytes"].any() else "messages", cells=thumbnail.CELLS)
    return thumbnail.thumbnail(grid.values, grid.unknown)


def summary_or_reason(run: Run) -> Summary | str:
    return why_unfit(run) or summarise(run)


def pattern_of(run: Run) -> Pattern:
    return describe(main_matrix(run)[0])


_MAKERS: dict[str, Callable[[Run], Any]] = {
    "summary": summary_or_reason,
    "thumbnail": _thumbnail,
    "pattern": pattern_of,
    "sample": features.sample,
}


def _get(library: Library, run_id: str, name: str, run: Run | None = None) -> Any:
    return library.derived(run_id, f"{name}-{VERSION}", lambda: _MAKERS[name](run or library.load(run_id)))


def prepare(library: Library, run_id: str, run: Run) -> None:
    """Make now, while the run is in memory, what would be slow to make later."""
    for name in _MAKERS if len(run.entries) > features.SAMPLE_ROWS else ("summary", "thumbnail"):
        _get(library, run_id, name, run)


def thumbnail_png(library: Library, run_id: str) -> bytes:
    return bytes(_get(library, run_id, "thumbnail"))


def pattern(library: Library, run_id: str) -> Pattern:
    found: Pattern = _get(library, run_id, "pattern")
    return found


def sample(library: Library, run_id: str) -> np.ndarray:
    return np.asarray(_get(library, run_id, "sample"))


def summary(library: Library, run_id: str, with_motifs: bool = False) -> Summary | str:
    """The run's summary, or why it cannot be classified."""
    found: Summary | str = _get(library, run_id, "summary")
    if isinstance(found, str) or not with_motifs:
        return found
    return replace(found, motifs=library.derived(run_id, f"motifs-{VERSION}", lambda: motif_profile(found.graph)))
