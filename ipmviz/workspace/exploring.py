"""Maps: of the entries of some runs, and of all the runs in the library."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ipmviz.analysis.som import MOST_RUNS, Som, SomSettings, train_som
from ipmviz.classify.fingerprint import WEIGHTS, distances
from ipmviz.errors import InputError
from ipmviz.storage.cache import key_of
from ipmviz.workspace.home import Workspace
from ipmviz.workspace.opened import OpenRun
from ipmviz.workspace.selection import summary_of

SIMILAR_RUNS = 18


def som_key(runs: Sequence[OpenRun], settings: SomSettings) -> str:
    if not 1 <= len(runs) <= MOST_RUNS:
        raise InputError(f"A map takes from 1 to {MOST_RUNS} runs; choose that many.")
    return key_of("som", [run.id for run in runs], settings)


def som(workspace: Workspace, runs: Sequence[OpenRun], settings: SomSettings) -> Som:
    def train() -> Som:
        samples = [run.sample() for run in runs]
        for run, rows in zip(runs, samples, strict=True):
            if len(rows) == 0:
                raise InputError(f"{run.name} has no MPI entries to map. {run.why_no_matrix()}".strip())
            if "calls" in run.facts.lacks:
                raise InputError(
                    f"{run.name} has no call names or sizes ({run.facts.format}), which the map needs; "
                    f"record the job with IPM."
                )
        return train_som(samples, settings)

    key = som_key(runs, settings)
    return workspace.cache.remember(key, train) if all(run.id for run in runs) else train()


def _ids(workspace: Workspace) -> tuple[str, ...]:
    return tuple(sorted(workspace.runs()["id"].tolist()))


def _fingerprints(workspace: Workspace) -> tuple[list[str], np.ndarray]:
    """Of the runs that have one."""

    def collect() -> tuple[list[str], np.ndarray]:
        summaries = ((run_id, summary_of(library, run_id)) for run_id in ids)
        found = {run_id: summary.fingerprint for run_id, summary in summaries if not isinstance(summary, str)}
        return list(found), np.array(list(found.values())).reshape(-1, len(WEIGHTS))

    ids, library = _ids(workspace), workspace.library
    return workspace.cache.remember(key_of("fingerprints", ids), collect)


def similar_runs(workspace: Workspace, run_id: str) -> pd.DataFrame:
    """Rows of the library's listing with a `similarity`, the most similar first."""
    summary = summary_of(workspace.library, run_id)
    if isinstance(summary, str):
        raise InputError(summary)
    ids, prints = _fingerprints(workspace)
    similarity = pd.Series(
        1 - distances(summary.fingerprint[None], prints)[0], pd.Index(ids, dtype="str"), name="similarity"
    )
    nearest = similarity.drop(run_id, errors="ignore").nlargest(SIMILAR_RUNS)
    return nearest.rename_axis("id").reset_index().merge(workspace.runs(), on="id")


def library_map_key(workspace: Workspace) -> str:
    return key_of("map", _ids(workspace))


def library_map(workspace: Workspace) -> pd.DataFrame:
    """Columns: id, x, y. t-SNE of the fingerprints, so that runs that are close communicate alike."""

    def embed() -> pd.DataFrame:
        from sklearn.manifold import TSNE  # slow to import

        ids, prints = _fingerprints(workspace)
        if len(ids) < 3:
            raise InputError("The map needs at least three runs with MPI entries; add some, or show the samples.")
        weighted = (prints * WEIGHTS)[:, prints.any(axis=0)]
        x, y = (
            TSNE(perplexity=min(40, len(ids) / 3), metric="braycurtis", init="random", random_state=0)
            .fit_transform(weighted)
            .T
        )
        return pd.DataFrame({"id": ids, "x": x, "y": y})

    return workspace.cache.remember(library_map_key(workspace), embed)
