"""What a version of IPM records, and where its figures do not mean what they seem to."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.model.run import ENTRIES, Capability

ROUNDED = "IPM 2 rounds sizes down to their top three bits, so byte totals can be up to 20% low."
_LOST_IN_VERSION_2 = {Capability.EXACT_SIZES, Capability.VECTOR_SIZES, Capability.RANK_MEMORY}


@dataclass(frozen=True)
class Version:
    text: str

    @property
    def is_first(self) -> bool:
        """0.98x, which the paper used."""
        return self.text.startswith("0")

    @property
    def is_second(self) -> bool:
        return self.text.startswith("2")

    @property
    def logs_local_ranks(self) -> bool:
        """Before 2.0.6, IPM 2 logs a peer's rank in its communicator."""
        return re.match(r"2\.0\.[0-5]\b", self.text) is not None

    @property
    def records(self) -> frozenset[Capability]:
        return ENTRIES if self.is_second else ENTRIES | _LOST_IN_VERSION_2


def true_resources(version: Version, tasks: pd.DataFrame) -> tuple[pd.DataFrame, frozenset[Capability]]:
    """The tasks with only the figures that are their own, and what the log then records.

    IPM 2's gflop is a rate. Its serial writer, which is rank 0, prints its own memory and rate for every task.
    """
    if not version.is_second:
        return tasks, version.records
    tasks = tasks.assign(gflop_rate=tasks["gflop"], gflop=np.nan)
    if tasks["memory"].nunique() > 1:
        return tasks, version.records | {Capability.RANK_MEMORY}
    own = tasks["rank"] == 0
    return tasks.assign(memory=tasks["memory"].where(own), gflop_rate=tasks["gflop_rate"].where(own)), version.records
