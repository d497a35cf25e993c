"""The causes of a stuck job, from the surest to the least sure."""

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.findings.case import Case, Outcome, Unchecked
from ipmviz.findings.stuck.deaths import died
from ipmviz.findings.stuck.hangs import blocked
from ipmviz.findings.stuck.mismatches import mismatched_collectives
from ipmviz.findings.stuck.stalls import standing_still
from ipmviz.model.run import WarningKind


def check(case: Case) -> Outcome:
    if not case.run.facts.ending:
        return Unchecked("the log does not say how the job ended")
    if not case.run.facts.unfinished:
        return None
    blocking = Blocking(case.run)
    if any(warning.kind is WarningKind.TRUNCATED for warning in case.run.warnings):
        return died(case, blocking) or Unchecked("the log is cut off, and may lack where the ranks were")
    for cause in (died, mismatched_collectives, blocked, standing_still):
        if finding := cause(case, blocking):
            return finding
    return Unchecked("the log lacks some ranks") if len(case.run.tasks) < case.run.facts.ranks else None
