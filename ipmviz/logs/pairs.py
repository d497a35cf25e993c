"""Entries for the formats that record only each pair's totals."""

import numpy as np
import pandas as pd

from ipmviz.logs.calls import UNNAMED_SEND
from ipmviz.logs.run import NO_REGION, table


def entries_of_pairs(
    sender: np.ndarray, receiver: np.ndarray, messages: np.ndarray, volume: np.ndarray, seconds: np.ndarray | float
) -> pd.DataFrame:
    """One entry a pair, of its mean size."""
    return table(
        "entries",
        {
            "rank": sender,
            "call": UNNAMED_SEND,
            "bytes": volume / np.maximum(messages, 1),
            "peer": receiver,
            "region": NO_REGION,
            "count": messages,
            "seconds": seconds,
        },
    )
