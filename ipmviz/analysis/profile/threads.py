"""How well each rank used its threads and its cores."""

import numpy as np
import pandas as pd

from ipmviz.analysis.once import once_for_each
from ipmviz.model.evidence import ThreadRole
from ipmviz.model.run import Run

# A thread that is not OpenMP's may be a helper that is meant to sleep. It is a worker if it is this busy.
WORKER = 0.1  # of its rank's time


@once_for_each
def working(run: Run) -> pd.DataFrame:
    """The rows of `threads` that are there to compute, with the seconds of `work` that each did.

    Idle threads of OpenMP spin, so their CPU time counts only where nothing better is known.
    """
    threads = run.threads
    wall = threads["rank"].map(run.tasks.set_index("rank")["wall"])
    to_wall = (wall / threads["measured"]).where(threads["measured"] > 0)
    active = (threads["cpu"] + threads["runnable"].fillna(0)) * to_wall
    main = threads["role"] == ThreadRole.MAIN
    work = threads["busy"].fillna((wall - threads["mpi"]).where(main, active - threads["mpi"])).clip(0, wall)
    chosen = (
        main
        | (threads["role"] == ThreadRole.OPENMP)
        | ((threads["role"] == ThreadRole.OTHER) & (work >= WORKER * wall))
    )
    return threads.assign(work=work.fillna(0), cpu=threads["cpu"] * to_wall, runnable=threads["runnable"] * to_wall)[
        chosen
    ]


def busy_share(run: Run, useful: pd.Series) -> float:
    """The share of the threads' time in which they worked, while their ranks were outside MPI. NaN without threads."""
    by_rank = working(run).groupby("rank")["work"].agg(["size", "mean"])
    if not (by_rank["size"] > 1).any():
        return np.nan
    work = np.minimum(by_rank["mean"].where(by_rank["size"] > 1).reindex(useful.index).fillna(useful), useful)
    threads = by_rank["size"].reindex(useful.index, fill_value=1)
    return float((work * threads).sum() / (useful * threads).sum()) if useful.any() else np.nan


def cores_in(text: str) -> frozenset[int]:
    """From a list such as `0-3,8`. It is empty if that is unknown."""
    spans = [part.partition("-") for part in text.split(",")]
    if not all(low.isdecimal() and (high or low).isdecimal() and int(high or low) < 2**16 for low, _, high in spans):
        return frozenset()
    return frozenset(core for low, _, high in spans for core in range(int(low), int(high or low) + 1))
