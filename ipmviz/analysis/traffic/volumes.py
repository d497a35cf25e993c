"""The size and the volume of calls, defined once for all formats.

A call's size is that of its message, of its buffer, or of one of its blocks. Its volume is its size, except for a
collective that sends equal blocks to several ranks. That one's volume is the sum of its blocks, which only a log with
the blocks can give.
"""

import numpy as np
import pandas as pd

from ipmviz.model.calls import COLLECTIVES, EQUAL_BLOCKS, MOVING, OWN_BLOCK, Kind, named, of_kind, status_ignored
from ipmviz.model.run import Capability, Run

# Sizes of waits and probes repeat other entries' traffic, and setting up a persistent request moves nothing.
_SIZED = (*MOVING, *COLLECTIVES, Kind.RECEIVE, Kind.OTHER)


def with_true_sizes(run: Run, rows: pd.DataFrame) -> pd.DataFrame:
    """Entries or totals, whose `bytes` are NaN where the call has no size or the log does not give it."""
    calls, records = rows["call"], run.facts.records
    known = of_kind(calls, *_SIZED) & (Capability.BYTES in records)
    if Capability.VECTOR_SIZES not in records:
        known &= ~named(calls, OWN_BLOCK)
    return rows.assign(bytes=rows["bytes"].where(known & ~unlogged_receives(run, rows)))


def unlogged_receives(run: Run, rows: pd.DataFrame) -> np.ndarray:
    """A mask of the entries or totals that IPM 2 may have logged without their size. Totals do not show which."""
    if Capability.EXACT_SIZES in run.facts.records:
        return np.zeros(len(rows), bool)
    return status_ignored(rows) if "peer" in rows else named(rows["call"], ("MPI_Recv",))


def volumes(run: Run, rows: pd.DataFrame, total: pd.Series) -> pd.Series:
    """Of entries or totals, from the `total` of each row's sizes.

    Equal blocks count as 0 here if the log has them as transfers, where they are counted instead.
    """
    in_blocks = named(rows["call"], EQUAL_BLOCKS) & (total != 0)
    return total.mask(in_blocks, np.where(rows["call"].isin(calls_with_transfers(run)), 0, np.nan))


def calls_with_transfers(run: Run) -> list[str]:
    return list(run.transfers["call"].unique())
