"""Maps: of the entries of some runs, and of all the runs in the library."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ipmviz.analysis.reasons import Reason
from ipmviz.analysis.som import Som, SomSettings, train_som
from ipmviz.classify.fingerprint import distances
from ipmviz.classify.reference import Subject
from ipmviz.classify.traits import TRAITS
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.workspace import selection
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, Request, stored
from ipmviz.workspace.workspace import Workspace

SIMILAR_RUNS = 18
# Each run's id, and the options that it was read with.
Editions = tuple[tuple[str, str], ...]


@stored(Keep.CACHE)
def som(runs: Sequence[OpenRun], settings: SomSettings, pool: Pool) -> Som:
    pool.progress("Training the map", 0, 1)
    return train_som([run.sample() for run in runs], settings)


def similar_runs(workspace: Workspace, run: OpenRun) -> pd.DataFrame | Reason:
    """Rows of the library's listing with a `similarity`, the most similar first."""
    summary = run.summary()
    if isinstance(summary, Reason):
        return summary
    ids, prints = _fingerprints(workspace, _editions(workspace), Pool())
    similarity = pd.Series(
        1 - distances(summary.fingerprint[None], prints)[0], pd.Index(ids, dtype="str"), name="similarity"
    )
    nearest = similarity.drop(run.id, errors="ignore").nlargest(SIMILAR_RUNS)
    return nearest.rename_axis("id").reset_index().merge(workspace.runs(), on="id")


def library_map(workspace: Workspace) -> Request[pd.DataFrame]:
    """Columns: id, x, y, of the runs that have a fingerprint. Runs that are close communicate alike."""
    return Request(_layout, (workspace, _editions(workspace)))


def _editions(workspace: Workspace) -> Editions:
    runs = workspace.runs()
    return tuple(sorted(zip(runs["id"].tolist(), runs["options"].tolist(), strict=True)))


@stored(Keep.CACHE)
def _fingerprints(workspace: Workspace, runs: Editions, pool: Pool) -> tuple[list[str], np.ndarray]:
    """Of the runs that have one."""
    ids, library = [run_id for run_id, _ in runs], workspace.library
    selection.prepare(workspace, library, ids, False, pool)
    subjects = (selection.stored_subject(workspace, library, False, run_id) for run_id in ids)
    prints = {subject.id: subject.summary.fingerprint for subject in subjects if isinstance(subject, Subject)}
    return list(prints), np.array(list(prints.values())).reshape(-1, len(TRAITS))


@stored(Keep.CACHE)
def _layout(workspace: Workspace, runs: Editions, pool: Pool) -> pd.DataFrame:
    from sklearn.manifold import TSNE  # slow to import

    ids, prints = _fingerprints(workspace, runs, pool)
    if len(ids) < 3:
        raise InputError("The map needs at least three runs with MPI entries; add some, or show the samples.")
    pool.progress("Laying out the map", 0, 1)
    embedding = TSNE(perplexity=min(40, len(ids) / 3), metric="precomputed", init="random", random_state=0)
    x, y = embedding.fit_transform(distances(prints, prints)).T
    return pd.DataFrame({"id": ids, "x": x, "y": y})
