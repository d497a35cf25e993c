"""How a job ended, from how its ranks did."""

import pandas as pd

from ipmviz.model.evidence import place_of
from ipmviz.model.run import Ending, LogWarning, WarningKind
from ipmviz.units import duration

_FAILURES = [Ending.ABORTED, Ending.CRASHED, Ending.KILLED]
_SO_FAR = "The log has only what the job did until then."


def job_ending(tasks: pd.DataFrame, frames: pd.DataFrame, silent: pd.Series) -> tuple[Ending, tuple[LogWarning, ...]]:
    """The `silent` ranks are those whose node stopped writing, so that they ended at some time after their `end`."""
    failed = tasks[tasks["ending"].isin(_FAILURES)]
    known = failed[~silent[failed.index] | (failed["ending"] != Ending.KILLED)]
    if len(known):
        first = known.loc[known["end"].idxmin()]
        ending, message = Ending(first["ending"]), f"{_cause(first, frames)} {_SO_FAR}"
    elif (tasks["ending"] == Ending.RUNNING).any():
        ending, age = Ending.RUNNING, duration(tasks["end"].max())
        message = f"The job was still running when its log was read. These are its first {age}."
    elif len(failed):
        ending, age = Ending.KILLED, duration(failed["end"].max())
        message = f"The log stops after {age}, so the job was killed soon after, or this is a copy from while it ran."
    else:
        return Ending.FINISHED, ()
    return ending, (LogWarning(WarningKind(ending), message),)


def _cause(task: pd.Series, frames: pd.DataFrame) -> str:
    stack = frames.loc[frames["site"] == task["site"], ["function", "file", "line", "module", "offset"]]
    where = f" at {place_of(*stack.iloc[0])}" if len(stack) else ""
    rank, when = f"Rank {task['rank']}", f"after {duration(task['end'])}"
    if task["ending"] == Ending.KILLED:
        return f"The job was killed {when}, as at a time limit or for lack of memory."
    if task["ending"] == Ending.CRASHED:
        return f"{rank} crashed with {_signal_name(task['code'])}{where} {when}."
    if task["site"] >= 0:
        return f"{rank} called MPI_Abort with code {task['code']}{where} {when}."
    return f"{rank} ended without MPI_Finalize {when}."


def _signal_name(number: int) -> str:
    """The numbers are Linux's, and this may be read elsewhere."""
    return {4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 11: "SIGSEGV"}.get(number, f"signal {number}")
