"""Entries for the formats that record only each pair's totals."""

import numpy as np
import pandas as pd

from ipmviz.model.calls import UNNAMED_SEND
from ipmviz.model.run import table

Amount = np.ndarray | float


def entries_of_pairs(
    sender: np.ndarray, receiver: np.ndarray, messages: Amount, volume: Amount, seconds: Amount
) -> pd.DataFrame:
    """One entry per pair, of its mean size. Every pair has messages. To save memory, `volume` is overwritten."""
    if isinstance(volume, np.ndarray):
        volume /= messages
    return table(
        "entries",
        {
            "rank": sender,
            "call": UNNAMED_SEND,
            "bytes": volume,
            "peer": receiver,
            "count": messages,
            "seconds": seconds,
        },
    )
