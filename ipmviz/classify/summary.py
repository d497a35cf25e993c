"""All that any method sees of a run. Its size is bounded, and it holds no name, command line, host or time.

Only the order of the calls tells which recorder was used, so a method may use that only between runs that have it.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from ipmviz.analysis.comparing.distributions import call_counts
from ipmviz.analysis.learning import features, order
from ipmviz.analysis.learning.comparable import comparable, with_implied_receives
from ipmviz.analysis.learning.features import SOURCE
from ipmviz.analysis.learning.motifs import call_graph
from ipmviz.analysis.reasons import Reason, Why, terse, unrecorded
from ipmviz.analysis.structure.blocks import building_blocks
from ipmviz.classify.traits import fingerprint
from ipmviz.model.calls import COMMUNICATION, Kind, of_kind
from ipmviz.model.run import Capability, Run, WarningKind

SAMPLE_ROWS = 2000
KS_RANKS = 32
SEQUENCE_RANKS = 6
SEQUENCE_LENGTH = 100
# So few calls, in all or on the busiest rank, fit any number of programs. Receives only repeat the sends.
LEAST_CALLS, HANDFUL = 20, 5


@dataclass(frozen=True, eq=False)
class Summary:
    entries: int
    sample: np.ndarray  # feature rows in random order, sizes rounded as by IPM 2
    call_counts: np.ndarray  # of KS_RANKS ranks, at even steps through the run
    sequences: np.ndarray  # feature rows of a few ranks, by rank, then call, size and peer
    graph: np.ndarray
    fingerprint: np.ndarray
    paths: np.ndarray  # this and `walks` are those of `order`
    walks: np.ndarray
    blocks: np.ndarray  # no method sees them
    motifs: pd.DataFrame | None = None  # slow to work out, so added only for the method that needs it

    def keeping(self, *parts: str) -> "Summary":
        """The other parts become None. Those on which every verdict's evidence rests are always kept."""
        dropped = {field.name for field in fields(self)} - {"entries", "fingerprint", "paths", "blocks", *parts}
        return replace(self, **dict.fromkeys(dropped))  # type: ignore[arg-type]


def summary_or_reason(run: Run) -> Summary | Reason:
    if any(warning.kind is WarningKind.NO_MPI for warning in run.warnings):
        return Reason(Why.NO_MPI)
    if reason := terse(run.warnings) or unrecorded(run.facts, Capability.CALLS, Capability.BYTES):
        return reason
    reduced = comparable(run)
    entries = reduced.entries
    moves = of_kind(entries["call"], *COMMUNICATION) & (entries["call"] != "MPI_Barrier")
    if not moves.any():
        return Reason(Why.NOTHING_TO_JUDGE)
    own = entries[~of_kind(entries["call"], Kind.RECEIVE, Kind.BOOKKEEPING, Kind.POLL)]
    by_rank = np.bincount(own["rank"], own["count"])
    return Reason(Why.FEW_CALLS) if by_rank.sum() < LEAST_CALLS or by_rank.max() <= HANDFUL else _summary(run, reduced)


def summarise(run: Run) -> Summary:
    return _summary(run, comparable(run))


def _summary(whole: Run, run: Run) -> Summary:
    """`run` is what is `comparable` of the `whole`."""
    entries = run.entries
    ranks = np.flatnonzero(np.bincount(entries["rank"].to_numpy()))
    rows = _narrow(features.feature_rows(entries[entries["rank"].isin(features.evenly(ranks, SEQUENCE_RANKS))]))
    sequences = np.split(rows, np.flatnonzero(np.diff(rows[:, SOURCE])) + 1)
    return Summary(
        len(entries),
        _narrow(features.sample(run, SAMPLE_ROWS)),
        call_counts(run, ranks[np.arange(KS_RANKS) * len(ranks) // KS_RANKS]).astype(np.float32),
        np.concatenate([features.evenly(sequence, SEQUENCE_LENGTH) for sequence in sequences]),
        call_graph(with_implied_receives(run)),
        fingerprint(run),
        order.paths(whole),
        order.walks(whole),
        building_blocks(whole),
    )


def _narrow(rows: np.ndarray) -> np.ndarray:
    return rows.clip(max=2**31 - 1).astype(np.int32)
