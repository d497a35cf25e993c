"""Some ranks take longer over a stretch of the program, and the others wait for them."""

import numpy as np
import pandas as pd

from ipmviz.analysis.course.causes import Cause
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.parts import STRETCH
from ipmviz.findings import grid, hot_rank
from ipmviz.findings.case import LARGE_SHARE, WORTH_SAVING, Case, Finding, Kind, Outcome, ranks_in, several
from ipmviz.findings.located.span import span_of
from ipmviz.findings.located.waits import where_they_wait
from ipmviz.model.conventions import NO_SITE
from ipmviz.units import duration, number

# The waiting must be this share of the stretch's own mean time. Less is what noise does to any long stretch.
STANDS_OUT = 0.15
STANDS_OUT_IF_FLEETING = 0.2
# A stretch counts beside the worst one if it causes this share of that one's waiting, and is named from the second.
COUNTED, NAMED = 0.05, 0.3
# One rank at a time does this share of all the work in a stretch, if they take turns.
ALONE = 0.9
MOST_COMPARED = 1000  # stretches
UNNAMED = NO_SITE, NO_SITE  # the sum of a slice's smaller steps


def check(case: Case, course: Course) -> Outcome:
    blamed = course.causes[(course.causes["cause"] != Cause.CHAIN) & ~course.causes["is_io"]]
    if slow := case.found.get(Kind.SLOW_HOSTS):
        blamed = blamed[~blamed["rank"].isin(slow.ranks)]
    if hot := case.found.get(Kind.HOT_RANK):
        blamed = blamed[~blamed["rank"].isin(hot.ranks)]
    by_stretch = blamed.groupby(STRETCH)["seconds"].sum().sort_values(ascending=False)
    if by_stretch.empty:
        return None
    by_stretch = by_stretch[by_stretch >= COUNTED * by_stretch.iloc[0]]
    blamed = blamed.merge(by_stretch.index.to_frame(index=False))
    (before, after), saving = by_stretch.index[0], float(by_stretch.sum() - _of_idle_master(case))
    worst, span = blamed[(blamed["before"] == before) & (blamed["after"] == after)], span_of(case.run.slices, blamed)
    work = _work(case, course, (before, after), span.slices)
    caused = worst["seconds"][worst["slice"].isin(span.slices)].sum()
    lasting = work.max() - work.mean() >= caused / 2
    fleeting = not lasting and worst["seconds"][worst["cause"] == Cause.FLEETING].sum() > worst["seconds"].sum() / 2
    if saving < (WORTH_SAVING if lasting else LARGE_SHARE) * case.wall:
        return None
    if caused < (STANDS_OUT_IF_FLEETING if fleeting else STANDS_OUT) * work.mean():
        return None

    where = case.places.between(before, after)
    if lasting:
        busy = work >= (work.max() + work.mean()) / 2
        summary, advice = _lasting(case, work, busy, where)
    else:
        share = _awaited(course, (before, after)) if fleeting else pd.Series()
        share = share if len(share) else worst.groupby("rank")["seconds"].sum()
        busy = np.isin(np.arange(len(work)), share.index[share >= COUNTED * share.max()])
        busy |= not fleeting and _ahead(course, worst, len(work))
        summary, advice = _moving(work, caused, where, fleeting)
    others = [one for one in by_stretch.index[1:3] if by_stretch[one] >= NAMED * by_stretch.iloc[0] and one != UNNAMED]
    also = "".join(f" The work is uneven {case.places.between(*one)} too." for one in others)
    waits, sites = where_they_wait(case, course, span.slices, ~busy if lasting else np.ones(len(busy), bool))
    return Finding(
        Kind.LOAD_IMBALANCE,
        f"{span.opening(summary)}{also}{waits}",
        advice,
        saving,
        ranks_in(busy),
        calls=tuple(map(case.places.call, sites)),
        sites=tuple(
            dict.fromkeys(place for one in [(before, after), *others] for place in case.places.of_stretch(*one))
        ),
        start=span.start,
        end=span.end,
    )


def _awaited(course: Course, stretch: tuple[int, int]) -> pd.Series:
    """By rank, how long the windows show others waiting for it to come out of the stretch."""
    calls = course.sample.calls
    waiting = calls[calls["awaited"] >= 0]
    late = calls.loc[waiting["awaited"]].assign(seconds=waiting["waiting"].to_numpy())
    return late[(late["before"] == stretch[0]) & (late["site"] == stretch[1])].groupby("rank")["seconds"].sum()


def _of_idle_master(case: Case) -> float:
    """A master that waits for its workers is not short of work, so its waiting is nothing to save."""
    master = hot_rank.master(case)
    return max(case.useful.mean() - case.useful[master[0]], 0) / (len(case.useful) - 1) if master else 0


def _work(case: Case, course: Course, stretch: tuple[int, int], slices: range) -> np.ndarray:
    """Each rank's time in the stretch. A rank that skips a call at one end has the same work under another name."""
    steps, ranks = course.steps, len(case.useful)
    longest = steps.groupby(STRETCH)["computing"].sum().nlargest(MOST_COMPARED).index
    alike = [stretch, *(one for one in longest if case.places.alike(one, stretch))]
    passes = np.bincount(steps["rank"], _among(steps, alike), ranks) > 0

    def in_stretch(rows: pd.DataFrame) -> np.ndarray:
        near = ~passes[rows["rank"]] & ((rows["before"] == stretch[0]) | (rows["after"] == stretch[1]))
        return _among(rows, alike) | near.to_numpy()

    def by_rank(rows: pd.DataFrame, chosen: np.ndarray) -> np.ndarray:
        return np.bincount(rows["rank"], rows["computing"] * chosen, ranks)

    total = by_rank(steps, in_stretch(steps))
    if len(slices) == len(case.run.slices) and stretch != UNNAMED:
        return total
    cells = course.cells
    named, unnamed, during = in_stretch(cells), _among(cells, [UNNAMED]), cells["slice"].isin(slices).to_numpy()
    # The larger a job, the fewer steps its time axis names. The other stretches among those go at the job's pace.
    lacking, computing = (total - by_rank(cells, named)).clip(0), cells["computing"].to_numpy()
    pace = computing[unnamed & during].sum() / max(computing[unnamed].sum(), 1e-9)
    others = (by_rank(cells, unnamed) - lacking).clip(0)
    return by_rank(cells, named & during) + (by_rank(cells, unnamed & during) - pace * others).clip(0, lacking)


def _ahead(course: Course, blamed: pd.DataFrame, ranks: int) -> np.ndarray:
    """A mask of the ranks that are at least half as far ahead as the busiest, in a slice with much to blame."""
    by_slice = blamed.groupby("slice")["seconds"].sum()
    cells = course.cells[course.cells["slice"].isin(by_slice.index[by_slice >= NAMED * by_slice.max()])]
    ahead = np.zeros(ranks, bool)
    for _, own in cells.groupby("slice"):
        work = np.bincount(own["rank"], own["computing"], ranks)
        ahead |= work >= (work.max() + work.mean()) / 2
    return ahead


def _among(rows: pd.DataFrame, stretches: list[tuple[int, int]]) -> np.ndarray:
    before, after = (rows[end].to_numpy() for end in STRETCH)
    return np.any([(before == one[0]) & (after == one[1]) for one in stretches], axis=0)


def _lasting(case: Case, work: np.ndarray, busy: np.ndarray, where: str) -> tuple[str, str]:
    who, one, usual = several(ranks_in(busy)), busy.sum() == 1, work[~busy].mean()
    if usual < (1 - ALONE) * work[busy].mean():
        summary = f"only {who} work{'s' if one else ''} {where}, for {duration(work[busy].mean())} in all."
        return summary, "Divide that part among all ranks, or let the others go on with their own work meanwhile."
    times = f"{work[busy].mean() / usual:.1f}" if work[busy].mean() < 10 * usual else number(work[busy].mean() / usual)
    others = "the others" if (~busy).sum() > 1 else several(ranks_in(~busy))
    place = grid.place_of(busy, work, case.pattern.shape)
    summary = f"{who} need{'s' if one else ''} {times} times as long as {others} {where}{'; ' if place else ''}{place}."
    share = 1 - work.mean() / work[busy].mean()
    how = ", by moving the cuts of the grid" if place else ""
    return summary, f"Move about {share:.0%} of {'its' if one else 'their'} work there to other ranks{how}."


def _moving(work: np.ndarray, caused: float, where: str, fleeting: bool) -> tuple[str, str]:
    times = 1 + caused / work.mean()
    if times >= ALONE * len(work):
        summary = f"one rank at a time works {where}, while the others have next to nothing to do."
        return summary, "Divide each piece of that work among the ranks, or let them do their pieces at the same time."
    summary = (
        f"the busiest rank needs {times:.1f} times as long as the mean {where}. Which rank that is changes "
        f"{'from step to step' if fleeting else 'over time'}, so the ranks' totals hide it."
    )
    if fleeting:
        return summary, "Even out each step's work, or synchronise less often, so that long and short steps cancel."
    return (
        summary,
        "Balance the work again as it moves, or give each rank several small pieces from all over the domain.",
    )
