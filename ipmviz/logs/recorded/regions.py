"""The regions of all ranks, as paths."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.logs.recorded.batches import Columns
from ipmviz.logs.recorded.fields import DAMAGED, DEEPEST, LABEL_BYTES
from ipmviz.logs.recorded.tables import Numbering
from ipmviz.model.conventions import PATH_SEPARATOR
from ipmviz.model.run import NO_REGION, table


@dataclass(frozen=True)
class Regions:
    """`numbering` takes a rank's place and its own number of a region to a place in `paths`."""

    table: pd.DataFrame
    paths: list[str]
    numbering: Numbering


def regions_of(tasks: Columns, rows: Columns, labels: pd.Categorical) -> Regions:
    """`tasks` has each rank with its wall and mpi seconds. `rows` has those of each region, with its parent and with
    its owner's place in `tasks`.

    Region 0 of each rank is what its outermost regions leave of the run.
    """
    owner, parent = rows["owner"], rows["parent"]
    counts = np.bincount(owner, minlength=len(tasks["rank"])) + 1
    firsts = counts.cumsum() - counts
    own = np.arange(len(owner)) + owner + 1  # the place among all regions, with each rank's region 0
    if (np.diff(owner) < 0).any() or (firsts[owner] + parent >= own).any():
        raise InputError(DAMAGED)
    if not all(0 < len(label) <= LABEL_BYTES for label in labels.categories):
        raise InputError(DAMAGED)
    around = firsts[owner] + parent
    path, paths, names = np.full(counts.sum(), -1), [NO_REGION], [NO_REGION]
    path[firsts] = 0
    for _ in range(DEEPEST):  # one level of all ranks at a time
        if not (ready := (path[own] < 0) & (path[around] >= 0)).any():
            break
        pairs, which = np.unique(
            path[around[ready]] * len(labels.categories) + labels.codes[ready], return_inverse=True
        )
        path[own[ready]] = len(paths) + which
        for outer, code in zip(*np.divmod(pairs, len(labels.categories)), strict=True):
            names.append(labels.categories[code])
            paths.append(paths[outer] + PATH_SEPARATOR + names[-1] if outer else names[-1])
    if (path < 0).any():
        raise InputError(DAMAGED)

    outer_path = np.zeros(len(path), int)
    outer_path[own] = path[around]
    columns = {
        "rank": np.repeat(tasks["rank"], counts),
        "region": pd.array(paths, dtype="str")[path],
        "label": pd.array(names, dtype="str")[path],
        "parent": pd.array(["", *paths[1:]], dtype="str")[outer_path],
    }
    for name in ("wall", "mpi"):
        columns[name] = times = np.zeros(len(path))
        times[own] = rows[name]
        times[firsts] = (tasks[name] - np.bincount(owner, rows[name] * (parent == 0), len(counts))).clip(0)
    regions = table("regions", columns).sort_values("rank", kind="stable", ignore_index=True)
    return Regions(regions, paths, Numbering(path, counts))
