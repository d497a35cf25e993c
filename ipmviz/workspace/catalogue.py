"""A few facts and the fingerprint of every run in the library, in one table. Only new runs are looked at."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from ipmviz.analysis.learning.order import PATH_BITS
from ipmviz.classify.traits import TRAITS
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.storage.library import Library
from ipmviz.workspace.classifying.selection import LIGHT_RUNS
from ipmviz.workspace.digests import TRAIT, Digest
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, Request, stored, stored_rows
from ipmviz.workspace.workspace import Workspace

_COLUMNS = {
    "traits": "object",
    "paths": "object",
    "finding": "str",
    "summary": "str",
    "site": "str",
    "shared_cores": "bool",
    "sent": "float64",
}


def catalogue(workspace: Workspace, pool: Pool) -> pd.DataFrame:
    """The columns of the listing, and the fields of each run's Digest."""
    return request(workspace).get(pool)


def request(workspace: Workspace) -> Request[pd.DataFrame]:
    return Request(_catalogue, (workspace, workspace.edition()))


def with_fingerprints(runs: pd.DataFrame) -> tuple[pd.DataFrame, sparse.csr_array]:
    """Those rows of the catalogue that have a fingerprint, and their fingerprints."""
    runs = runs[runs["traits"] != b""]
    traits = np.frombuffer(b"".join(runs["traits"]), TRAIT)
    starts = np.cumsum([0, *map(len, runs["traits"])]) // TRAIT.itemsize
    columns = traits["value"].copy(), traits["index"].astype(np.int32), starts
    return runs, sparse.csr_array(columns, (len(runs), len(TRAITS)))


def paths_of(runs: pd.DataFrame) -> np.ndarray:
    width = PATH_BITS // 8
    return np.frombuffer(b"".join(paths or bytes(width) for paths in runs["paths"]), np.uint8).reshape(-1, width)


@stored(Keep.LATEST)
def _catalogue(workspace: Workspace, edition: str, pool: Pool) -> pd.DataFrame:
    runs = workspace.runs()
    return runs.merge(stored_rows(_rows, (workspace,), runs["key"], pool), on="key")


def _rows(workspace: Workspace, keys: list[str], pool: Pool) -> pd.DataFrame:
    ids, library = [key.partition(" ")[0] for key in keys], workspace.library
    read = pool.map("Reading summaries", partial(_stored_digest, workspace, library), ids, light=True)
    missing = [run_id for run_id, digest in zip(ids, read, strict=True) if digest is None]
    made = iter(pool.map("Analysing runs", partial(_digest, workspace), missing, light=len(missing) < LIGHT_RUNS))
    rows = pd.DataFrame([vars(digest or next(made)) for digest in read], columns=list(_COLUMNS))
    return rows.astype(_COLUMNS).assign(key=pd.Series(keys, dtype="str"))


def _stored_digest(workspace: Workspace, library: Library, run_id: str) -> Digest | None:
    run = OpenRun.if_current(workspace, run_id, library)
    return Request(OpenRun.digest, (run,)).stored() if run else None


def _digest(workspace: Workspace, run_id: str) -> Digest:
    try:
        (run := OpenRun.from_library(workspace, run_id)).analyse()
        return run.digest()
    except InputError:  # damaged, or deleted meanwhile
        return Digest()
