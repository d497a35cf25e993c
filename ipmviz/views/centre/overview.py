"""What the jobs cost, what of that was wasted, and what to fix first."""

import math

import pandas as pd

from ipmviz import units
from ipmviz.analysis.centre.joining import FROM_ACCOUNTING
from ipmviz.analysis.centre.waste import Loss, job_count, worst_groups
from ipmviz.model.jobs import FAILED
from ipmviz.model.run import Ending
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.workload import Source, Workload

MOST_GROUPS = 10
HEADINGS = {"core_hours": "core-hours", "wasted": "wasted core-hours", "summary": "top finding", "unusual": "why"}
# A smaller change in the share that is wasted is what two runs of one job differ by.
NOISE = 0.05
FAILED_UNRECORDED = "failed_unrecorded"
_LOSSES: dict[str, str] = {
    Loss.INEFFICIENT: "to waiting, communication and idle threads",
    Loss.UNUSED: "to allocated cores that no recorded run used",
    Loss.FAILED: "to jobs that hung or failed",
    FAILED_UNRECORDED: "to failed jobs that were not recorded",
}
_SOURCES = {
    Source.LABEL: "labelled",
    Source.VERDICT: "named by a verdict",
    Source.UNKNOWN: "unknown",
    Source.UNIDENTIFIED: "not identified",
}
_STEPS = "▁▂▃▄▅▆▇█"


def waste(workload: Workload) -> dict[str, float]:
    """Core-hours, by what they were lost to."""
    others = workload.unrecorded
    failed = float(others["core_hours"][others["state"].isin(FAILED)].sum())
    return {str(loss): float(workload.runs[loss].sum()) for loss in Loss} | {FAILED_UNRECORDED: failed}


def waste_sentence(workload: Workload) -> str:
    parts = waste(workload)
    whole = workload.runs["core_hours"].sum() + workload.unrecorded["core_hours"].sum()
    if not (lost := sum(parts.values())):
        return "No waste was found." if workload.runs["wasted"].notna().any() else ""
    causes = [f"{units.number(parts[name])} {words}" for name, words in _LOSSES.items() if parts[name]]
    total = f"{units.number(lost)} of {units.number(whole)} core-hours ({units.percent(lost / whole)})"
    return f"Wasted: {total}. Of those, {units.listing(causes).replace(' to ', ' went to ', 1)}."


def headline(workload: Workload) -> str:
    runs, others = workload.runs, workload.unrecorded
    sources, untimed = runs["source"].value_counts(), int(runs["core_hours"].isna().sum())
    counts = units.listing(f"{sources[source]:,} {word}" for source, word in _SOURCES.items() if source in sources)
    cost = f" and {units.number(runs['core_hours'].sum())} core-hours" if untimed < len(runs) else ""
    count = job_count(runs)
    jobs = units.plural(count, "job") + (f" ({len(runs):,} runs)" if count < len(runs) else "")
    return units.sentences(
        f"{jobs}{cost}: {counts}." if len(runs) else "No recorded job is counted.",
        _basis(runs, workload.has_accounting) if cost else "",
        f"The core-hours leave out {units.plural(untimed, 'run')} without times." if untimed and cost else "",
        f"The accounting has {units.plural(len(others), 'job')} without a log, "
        f"with {units.number(others['core_hours'].sum())} core-hours."
        if len(others)
        else "",
        "These are the samples, until the library has runs of its own." if workload.of_samples else "",
        workload.problem,
    )


def _basis(runs: pd.DataFrame, has_accounting: bool) -> str:
    by_source = runs["core_hours"].groupby(runs["core_hours_from"] == FROM_ACCOUNTING).sum()
    if not by_source.get(True):
        why = (
            "none of these runs matches a job in the accounting" if has_accounting else "the library has no accounting"
        )
        return f"The core-hours are those that the logs show, since {why}."
    if not by_source.get(False):
        return "The core-hours are those that were allocated, from the accounting."
    billed, logged = (units.number(by_source[one]) for one in (True, False))
    return f"Of the core-hours, {billed} are from the accounting, and {logged} from logs that match no job in it."


def _trend(shares: list[float], earlier: float, lately: float) -> str:
    if math.isnan(earlier):
        return f"{lately:.0%} in its one run"
    steps = "".join(_STEPS[min(int(share * len(_STEPS)), len(_STEPS) - 1)] for share in shares)
    if abs(lately - earlier) < NOISE:
        return f"steady at {lately:.0%} {steps}"
    return f"{'up' if lately > earlier else 'down'} from {earlier:.0%} to {lately:.0%} {steps}"


def failure(ending: str, state: str) -> str:
    """How a run that counts as failed has ended. The scheduler knows why it killed a job."""
    if ending in (Ending.ABORTED, Ending.CRASHED):
        return ending
    return state if state in FAILED or state == "CANCELLED" else "killed" if ending == Ending.KILLED else "stuck"


def _cause(loss: str, finding: str, site: str, ending: str, state: str) -> str:
    at = f" at {site}" if site else ""
    if loss == Loss.FAILED and finding == "stuck":
        return (ending if ending in (Ending.ABORTED, Ending.CRASHED) else "stuck") + at
    if loss == Loss.INEFFICIENT:
        return finding + at if finding else "no known fault"
    cause = "unused allocation" if loss == Loss.UNUSED else f"did not end well ({failure(ending, state)})"
    return f"{cause}; also {finding}{at}" if finding else cause


def fixes_panel(runs: pd.DataFrame) -> Panel:
    groups, title = worst_groups(runs, MOST_GROUPS), "What to fix first"
    if groups.empty:
        return Panel(title, "No recorded job has waste that can be judged.", wide=True)
    rows = groups.assign(
        name=groups["executable"].replace("", "not named"),
        cause=[_cause(*row) for row in groups[["loss", "finding", "site", "ending", "state"]].to_numpy()],
        trend=[_trend(*row) for row in groups[["shares", "earlier", "lately"]].to_numpy()],
    )[["id", "name", "user", "jobs", "core_hours", "wasted", "cause", "trend"]]
    caption = (
        "The programs that waste the most, by user. The trend shows the share that was wasted, from the first run to "
        "the last. Its figures compare the earlier runs with the latest."
    )
    headings = HEADINGS | {"name": "executable", "cause": "common finding", "trend": "trend of the waste"}
    return Panel(title, Table(rows, headings=headings, summed=("jobs", "core_hours", "wasted")), caption, wide=True)
