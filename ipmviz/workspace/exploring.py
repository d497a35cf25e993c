"""Maps: of the entries of some runs, and of all the runs in the library."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ipmviz.analysis.learning.som import Som, SomSettings, train_som
from ipmviz.analysis.reasons import Reason
from ipmviz.classify.layout import Layout
from ipmviz.classify.methods.fingerprint import distances
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.versions import code_version
from ipmviz.workspace.catalogue import catalogue, with_fingerprints
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, Request, stored
from ipmviz.workspace.workspace import Workspace

SIMILAR_RUNS = 18
# The map is laid out anew once this share of the runs that it was made for have come or gone.
MOST_CHANGED = 0.25


@stored(Keep.CACHE)
def som(runs: Sequence[OpenRun], settings: SomSettings, pool: Pool) -> Som:
    pool.progress("Training the map", 0, 1)
    return train_som([run.sample() for run in runs], settings)


def similar_runs(workspace: Workspace, run: OpenRun) -> pd.DataFrame | Reason:
    """Rows of the library's listing with a `similarity`, the most similar first."""
    summary = run.fingerprint()
    if isinstance(summary, Reason):
        return summary
    runs, prints = with_fingerprints(catalogue(workspace, Pool()))
    runs = runs.assign(similarity=1 - distances(summary.fingerprint[None], prints)[0])
    return runs[runs["id"] != run.id].sort_values(["similarity", "id"], ascending=[False, True]).head(SIMILAR_RUNS)


def library_map(workspace: Workspace, attempt: str = "") -> Request[pd.DataFrame]:
    """Columns: id, x, y, unlike, of the runs that have a fingerprint. Runs that are close communicate alike.

    Another `attempt` has a layout of its own.
    """
    return Request(_places, (workspace, "\n".join(sorted(workspace.runs()["key"].tolist())), attempt))


@stored(Keep.CACHE)
def _places(workspace: Workspace, keys: str, attempt: str, pool: Pool) -> pd.DataFrame:
    runs, prints = with_fingerprints(catalogue(workspace, pool).sort_values("id"))
    if len(runs) < 3:
        raise InputError("The map needs at least three runs with MPI entries; add some, or show the samples.")
    name, now = f"layout {code_version(f'{__name__}._places')} {workspace.identity} {attempt}", runs["key"].tolist()
    made_for, layout = workspace.store.read(name, Layout) or ([], None)
    if layout is None or len(set(made_for) ^ set(now)) > MOST_CHANGED * len(made_for):
        pool.progress("Laying out the map", 0, 1)
        layout = Layout.fit(prints)
        workspace.store.write(name, (now, layout))
    places, unlike = layout.place(prints)
    x, y = np.transpose(places)
    return pd.DataFrame({"id": runs["id"].to_numpy(), "x": x, "y": y, "unlike": unlike})
