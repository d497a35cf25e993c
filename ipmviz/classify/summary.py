"""All that any method sees of a run. Its size is bounded, and it holds no name, command line, host or time."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.analysis import features
from ipmviz.analysis.distributions import call_counts
from ipmviz.analysis.features import BYTES, CALL, COUNT, DESTINATION, SOURCE
from ipmviz.analysis.motifs import call_graph
from ipmviz.classify.traits import fingerprint
from ipmviz.logs.calls import COMMUNICATION, mpi_only, of_kind
from ipmviz.logs.run import Run

SAMPLE_ROWS = 2000
KS_RANKS = 32
SEQUENCE_RANKS = 6
SEQUENCE_LENGTH = 100


@dataclass(frozen=True, eq=False)
class Summary:
    entries: int
    sample: np.ndarray  # feature rows in random order, sizes rounded as by IPM 2
    call_counts: np.ndarray  # of KS_RANKS ranks, at even steps through the run
    sequences: np.ndarray  # feature rows of a few ranks, by rank, then call, size and peer
    graph: np.ndarray
    fingerprint: np.ndarray
    motifs: pd.DataFrame | None = None  # slow to work out, so added only for the method that needs it


def why_unfit(run: Run) -> str:
    """Why the run cannot be classified; empty if it can."""
    kinds = {warning.kind: warning.message for warning in run.warnings}
    if "no-mpi" in kinds or "terse" in kinds:
        return kinds.get("no-mpi") or kinds["terse"]
    if "calls" in run.facts.lacks or "bytes" in run.facts.lacks:
        return (
            f"This format ({run.facts.format}) lacks call names or sizes, which every method needs; "
            f"record the job with IPM."
        )
    entries = run.entries
    moves = of_kind(entries["call"], *COMMUNICATION) & (entries["call"] != "MPI_Barrier") & (entries["count"] > 0)
    if not moves.any():
        return "The log has no sends, receives or collectives that carry data, so there is nothing to judge it by."
    return ""


def summarise(run: Run) -> Summary:
    entries = run.entries
    mpi = mpi_only(entries["call"])
    ranks = np.flatnonzero(np.bincount(entries["rank"].to_numpy()[mpi]))
    rows = _rounded(features.feature_rows(entries[mpi & entries["rank"].isin(features.evenly(ranks, SEQUENCE_RANKS))]))
    rows = rows[np.lexsort([rows[:, column] for column in (COUNT, DESTINATION, BYTES, CALL, SOURCE)])]
    sequences = np.split(rows, np.flatnonzero(np.diff(rows[:, SOURCE])) + 1)
    return Summary(
        int(mpi.sum()),
        _rounded(features.sample(run, SAMPLE_ROWS)),
        call_counts(run, ranks[np.arange(KS_RANKS) * len(ranks) // KS_RANKS]).astype(np.float32),
        np.concatenate([features.evenly(sequence, SEQUENCE_LENGTH) for sequence in sequences]),
        call_graph(run),
        fingerprint(run),
    )


def _rounded(rows: np.ndarray) -> np.ndarray:
    rows[:, BYTES] = features.rounded(rows[:, BYTES])
    return rows.clip(max=2**31 - 1).astype(np.int32)
