"""The time of each site and each stretch, and the main loop as a graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from ipmviz.analysis.course.axis import AMOUNTS, Axis
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import PARTS, STRETCH
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.run import Run

MOST_NODES = 14
RARE = 0.02  # of the calls at both ends of a way through sites that are left out


@dataclass(frozen=True, eq=False)
class Loop:
    """`nodes` are indexed by site, in the order of the loop. Each has its `calls` per rank and, as means over the
    ranks, the PARTS of its calls and of the stretches before them. `edges` have before, after, `passes` per rank,
    and whether the way is `direct` or leads through some of the loop's other `sites`.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    sites: int


def _with_own_io(run: Run, steps: pd.DataFrame, axis: Axis) -> pd.DataFrame:
    """With `io` only for the stretch, and `call_io` for the call of MPI-IO that ends it."""
    in_files = np.append(run.sites["call"].astype("str").str.startswith("MPI_File_"), False)[steps["after"]]
    if not in_files.any():
        return steps.assign(call_io=0.0)
    mpi = run.flow.groupby(["rank", *STRETCH])["mpi"].sum().reindex(pd.MultiIndex.from_frame(steps[["rank", *STRETCH]]))
    whole = axis.steps
    share = ((mpi.to_numpy() - whole["waiting"] - whole["transfer"]) / whole["io"]).clip(0, 1).fillna(0) * in_files
    return steps.assign(call_io=steps["io"] * share, io=steps["io"] * (1 - share))


def site_times(run: Run, axis: Axis, span: tuple[float, float] | None = None) -> pd.DataFrame:
    """Indexed by site, the longest first. Columns: calls, of all ranks; seconds, waiting and transfer, per rank."""
    steps = _with_own_io(run, axis.steps_in(span), axis)
    sums = steps[steps["after"] != NO_SITE].groupby("after")[["count", "waiting", "transfer", "call_io"]].sum()
    times = sums[["waiting", "transfer"]] / len(run.tasks)
    seconds = times.sum(axis=1) + sums["call_io"] / len(run.tasks)
    sites = pd.DataFrame({"calls": sums["count"].round(), "seconds": seconds, **times})
    return sites.sort_values("seconds", ascending=False, kind="stable")


def stretch_times(run: Run, axis: Axis, span: tuple[float, float] | None = None) -> pd.DataFrame:
    """Indexed by before and after, the longest first.

    Columns: passes, of all ranks; seconds and the io among them, per rank; and the `longest` time of any `rank`.
    """
    steps = _with_own_io(run, axis.steps_in(span), axis)
    steps = steps.assign(seconds=steps["computing"] + steps["io"])
    groups = steps.groupby(STRETCH)
    slowest = steps.loc[groups["seconds"].idxmax()].set_index(STRETCH)
    means = groups[["seconds", "io"]].sum() / len(run.tasks)
    times = {"passes": groups["count"].sum().round(), **means, "longest": slowest["seconds"], "rank": slowest["rank"]}
    return pd.DataFrame(times).sort_values("seconds", ascending=False, kind="stable")


def waiting_caused(course: Course, slices: slice) -> pd.Series:
    """By stretch, the seconds per rank that are blamed on it."""
    causes = course.causes[course.causes["slice"].between(slices.start, slices.stop - 1)]
    return causes.groupby(STRETCH)["seconds"].sum()


def loop_graph(run: Run, axis: Axis, loop: int) -> Loop:
    sums = axis.stretches.assign(**{name: axis.amounts[name].sum(axis=1) / len(run.tasks) for name in AMOUNTS})
    inside = sums[sums["loop"] == loop]
    sites = pd.Index(inside["after"].unique())
    nodes = sums.groupby("after")[AMOUNTS].sum().loc[sites].rename(columns={"count": "calls"})
    ends = sites.get_indexer(inside["before"]), sites.get_indexer(inside["after"])
    counts = scipy.sparse.csr_array((inside["count"], ends), (len(sites), len(sites)))
    entries = sums[(sums["loop"] != loop) & sums["after"].isin(sites)].groupby("after")["count"].sum()
    order = _walk(counts, sites.get_loc(entries.idxmax()) if len(entries) else 0)

    largest = nodes[list(PARTS)].sum(axis=1).nlargest(MOST_NODES).index
    kept = sites.isin(largest)
    shown, others = order[kept[order]], order[~kept[order]]
    direct = counts[shown][:, shown].toarray()
    passes = direct + _through(counts, nodes["calls"].to_numpy(), shown, others)
    calls = nodes["calls"].to_numpy()[shown]
    before, after = np.nonzero((direct > 0) | (passes > RARE * np.minimum(calls[:, None], calls)))
    edges = {"before": sites[shown[before]], "after": sites[shown[after]], "passes": passes[before, after]}
    return Loop(
        nodes.iloc[shown], pd.DataFrame(edges | {"direct": np.isclose(direct, passes)[before, after]}), len(sites)
    )


def _walk(counts: scipy.sparse.csr_array, first: int) -> np.ndarray:
    """Each site after those that lead to it, but for the ways back. This is a depth-first search's order, reversed."""

    def onward(site: int) -> list[int]:
        row = slice(counts.indptr[site], counts.indptr[site + 1])
        return list(counts.indices[row][np.argsort(-counts.data[row], kind="stable")])

    done, seen, path = [], {first}, [(first, onward(first))]
    while path:
        site, waiting = path[-1]
        if not waiting:
            done.append(path.pop()[0])
        elif (site := waiting.pop()) not in seen:
            seen.add(site)
            path.append((site, onward(site)))
    return np.array(done[::-1])


def _through(counts: scipy.sparse.csr_array, calls: np.ndarray, shown: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How often one shown site leads to another through the others, if each of those branches at random."""
    if not len(others):
        return np.zeros((len(shown), len(shown)))
    leaving = np.maximum(calls[others], counts[others].sum(axis=1)) + 1e-9
    onward = scipy.sparse.diags_array(1 / leaving) @ counts[others]
    staying = scipy.sparse.csc_array(scipy.sparse.eye_array(len(others)) - onward[:, others])
    arriving = scipy.sparse.linalg.spsolve(staying, onward[:, shown].toarray()).reshape(len(others), len(shown))
    return np.asarray(counts[shown][:, others] @ arriving)
