"""A few facts and the fingerprint of every run in the library, in one table. Only new runs are looked at."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from ipmviz.analysis.measures import BYTES
from ipmviz.classify.summary import Summary
from ipmviz.classify.traits import TRAITS
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, stored, stored_rows
from ipmviz.workspace.selection import LIGHT_RUNS, is_ready
from ipmviz.workspace.workspace import Workspace

_COLUMNS = {"finding": "str", "summary": "str", "shared_cores": "bool", "bytes": "float64", "traits": "object"}
_TRAIT = np.dtype([("index", "<u2"), ("value", "<f4")])


def catalogue(workspace: Workspace, pool: Pool) -> pd.DataFrame:
    """The columns of the listing, and: finding, summary (of the top finding), shared_cores, bytes, traits."""
    return _catalogue(workspace, workspace.edition(), pool)


def with_fingerprints(runs: pd.DataFrame) -> tuple[pd.DataFrame, sparse.csr_array]:
    """Those rows of the catalogue that have a fingerprint, and their fingerprints."""
    runs = runs[runs["traits"] != b""]
    traits = np.frombuffer(b"".join(runs["traits"]), _TRAIT)
    starts = np.cumsum([0, *map(len, runs["traits"])]) // _TRAIT.itemsize
    columns = traits["value"].copy(), traits["index"].astype(np.int32), starts
    return runs, sparse.csr_array(columns, (len(runs), len(TRAITS)))


@stored(Keep.LATEST)
def _catalogue(workspace: Workspace, edition: str, pool: Pool) -> pd.DataFrame:
    runs = workspace.runs()
    return runs.merge(stored_rows(_rows, (workspace,), runs["key"], pool), on="key")


def _rows(workspace: Workspace, keys: list[str], pool: Pool) -> pd.DataFrame:
    ids, library = [key.partition(" ")[0] for key in keys], workspace.library
    unready = [run_id for run_id in ids if not is_ready(workspace, library, run_id, OpenRun.fingerprint)]
    pool.map("Summarising runs", partial(_row, workspace), unready, light=len(unready) < LIGHT_RUNS)
    rows = pool.map("Reading summaries", partial(_row, workspace), ids, light=True)
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS).assign(key=pd.Series(keys, dtype="str"))


def _row(workspace: Workspace, run_id: str) -> tuple:
    try:
        run = OpenRun.from_library(workspace, run_id)
        summary, diagnosis, volume = run.fingerprint(), run.diagnosis(), run.measures().values[BYTES] * run.facts.ranks
    except InputError:  # damaged, or deleted meanwhile
        return "", "", False, np.nan, b""
    values = summary.fingerprint if isinstance(summary, Summary) else np.zeros(0)
    traits = np.rec.fromarrays([np.flatnonzero(values), values[values != 0]], dtype=_TRAIT)
    top = next(((str(one.kind), one.summary) for one in diagnosis.findings), ("", ""))
    return *top, diagnosis.shared_cores, volume, traits.tobytes()
