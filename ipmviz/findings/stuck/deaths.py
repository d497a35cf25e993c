"""A rank crashed, gave up or was killed before the others."""

import signal

import pandas as pd

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.findings.case import Case, Finding, several
from ipmviz.findings.stuck.finding import finding_of
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.run import Ending
from ipmviz.units import duration

# A launcher ends the ranks of a job within this time of each other.
TOGETHER = 0.5  # seconds


def died(case: Case, blocking: Blocking) -> Finding | None:
    tasks = case.run.tasks.set_index("rank")
    failed = tasks[tasks["ending"].isin([Ending.CRASHED, Ending.ABORTED])]
    killed = tasks[tasks["ending"] == Ending.KILLED]
    # The others of its host must have gone on, since the log of a whole host can end early.
    outlived = killed["host"].map(tasks[tasks["ending"] != Ending.FINISHED].groupby("host")["end"].max())
    killed = killed[
        (killed["end"] < outlived.astype(float) - TOGETHER) & (killed["end"] < killed["end"].min() + TOGETHER)
    ]
    dead = pd.concat([failed, killed if len(killed) <= len(tasks) / 2 else killed[:0]]).sort_values("end")
    if dead.empty:
        return None
    first = dead.iloc[0]
    dead = dead[(dead["ending"] == first["ending"]) & (dead["site"] == first["site"])]
    who, site, when = several(tuple(sorted(dead.index))), int(first["site"]), duration(first["end"])
    last = int(blocking.ranks["site"].get(dead.index[0], NO_SITE))
    stack = [frame.place for frame in case.places.stack(site)]
    where = (f" at {stack[0]}" if stack else "") + (f" (called from {stack[1]})" if stack[1:] else "")
    if first["ending"] == Ending.CRASHED:
        name = next((one.name for one in signal.Signals if one == first["code"]), f"signal {first['code']}")
        summary = f"{who} crashed with {name}{where}, after {when}."
        advice = "Look at that line, and run the same input under a debugger or a sanitizer."
    elif case.places.call(site) == "MPI_Abort":
        summary = f"{who} called MPI_Abort with code {first['code']}{where}, after {when}."
        advice = "The program gave up by itself; its output should say why."
    elif first["ending"] == Ending.ABORTED:
        summary = f"{who} exited without MPI_Finalize{where}, after {when}."
        advice = "Look for an error message in the job's output. The program or a library may have called exit."
    else:
        summary = f"{who} {_was(dead)} killed after {when}, before the others."
        advice = "The usual cause is a lack of memory; see the job's output and the node's system log."
    if last not in (NO_SITE, site):
        inside = blocking.ranks["blocked"].get(dead.index[0], False)
        summary += f" {'It was in' if inside else 'Its last call was'} {case.places.named(last)}."
    return finding_of(case, summary, advice, dead.index, [site, last], first["end"])


def _was(ranks: pd.DataFrame) -> str:
    return "was" if len(ranks) == 1 else "were"
