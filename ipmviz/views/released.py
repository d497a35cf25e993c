"""The names by which programs look things up. They never change, whatever the screen comes to show.

A table's column names are of the same kind: `Table.headings` has their wording on screen.
"""

from enum import StrEnum

import pandas as pd


class Key(StrEnum):
    """Each panel's key in the Python interface. Those of release 6e94c1f are the titles that it showed."""

    PATTERN = "Pattern"
    MATRIX = "Matrix"
    PAIRS = "Heaviest pairs"
    COLLECTIVES = "Collectives"
    ROOTS = "Collectives and their roots"
    CALLS = "Calls"
    SIZES = "Message sizes"
    CALLS_BY_SIZE = "Calls by size"
    BALANCE = "Load balance"
    SPREAD = "Spread over ranks"
    MEMORY = "Memory"
    GROUPS = "Groups of ranks"
    HOST_MATRIX = "Matrix by host"
    HOSTS = "Hosts"
    PLACEMENT = "Placement"
    MOTIFS = "Motifs"
    JOB = "Job"
    REGIONS = "Regions"
    COUNTERS = "Counters"
    FINDINGS = "Findings"
    EFFICIENCY = "Efficiency"
    TIME_BY_HOST = "Time by host"
    TIME_ON_GRID = "Time on the grid"
    MPI_TIME_ON_GRID = "MPI time on the grid"
    RANKS = "Ranks"

    MATRICES = "Matrices"
    CHANGES = "What changed"
    CALL_MIX = "Call mix"
    KS = "KS test"
    KS_BY_RANK = "KS test by rank"
    MOTIF_PROFILES = "Motif profiles"
    MOTIFS_OF = "Motifs of {}"

    SUMMARY = "Summary"
    LAWS = "Laws"
    RUNS = "Runs"
    BYTES_LAW = "Bytes per rank"
    MESSAGES_LAW = "Messages per rank"
    PARTNERS_LAW = "Partners per rank"
    SIZE_LAW = "Mean message size"
    COLLECTIVES_LAW = "Collectives per rank"
    TIME_LAWS = "Wall and MPI time"
    EFFICIENCY_LAWS = "Efficiencies"
    CALL_LAWS = "By call"

    MAP = "Map"
    HITS = "Hits"

    METHODS = "Methods"
    UNSEEN = "Unseen"
    UNSEEN_DWARFS_OF = "Dwarfs of unseen codes by {}"
    CONFUSION_OF = "Confusion matrix of {}"
    F1_BY = "F1 by {}"
    SCORES_BY = "Scores by {}"
    MISTAKES_OF = "Mistakes of {}"
    ROC_OF = "ROC of {}"
    GRAPH_OF = "{} graph"
    TREES_OF = "Trees of {}"
    IMPORTANCES = "Feature importances"


# The values of a `quantity` column, where the screen's differ.
_QUANTITIES = {
    "partners per rank": "partners a rank",
    "messages per rank": "messages a rank",
    "bytes per rank": "bytes a rank",
    "MPI time per rank": "MPI time a rank",
    "Gflop per second": "Gflop",
}


def for_programs(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.replace({"quantity": _QUANTITIES}) if "quantity" in rows else rows
