"""Where the time changed between two runs of one program, and whether a predicted saving came true."""

from dataclasses import dataclass
from enum import StrEnum

import pandas as pd

from ipmviz.analysis.comparing.sites import matched_sites, site_changes
from ipmviz.findings.case import Kind
from ipmviz.workspace import courses
from ipmviz.workspace.comparing.changes import Unknown
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, stored

CLOSE = 0.25  # of the prediction
OTHER_WORK = 0.1  # a change in the number of steps


class Outcome(StrEnum):
    CAME_TRUE = "came true"
    EXCEEDED = "exceeded"
    FELL_SHORT = "fell short"
    NOT_FIXED = "not fixed"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Prediction:
    """`predicted` is what fixing these `kinds` of A's findings was to save, less what B has `left` of them.

    `measured` is the fall in wall time. `why` completes the word "because", for an outcome that is unsure.
    """

    kinds: tuple[str, ...]
    predicted: float
    left: float
    measured: float
    outcome: Outcome
    why: str = ""


@stored(Keep.MEMORY)
def by_site(a: OpenRun, b: OpenRun) -> pd.DataFrame | Unknown:
    """The table of `site_changes`."""
    if lacking := [side for side, run in zip("AB", (a, b), strict=True) if not courses.has_course(run)]:
        return Unknown(
            "neither log has call sites" if len(lacking) > 1 else f"the log of {lacking[0]} has no call sites"
        )
    if unfinished := [side for side, run in zip("AB", (a, b), strict=True) if run.facts.unfinished]:
        return Unknown(f"the job of {unfinished[0]} has not finished")
    old, new = ((run.run, run.axis()) for run in (a, b))
    if not (matched := matched_sites(old, new)):
        return Unknown("the runs have too few sites in common to be of one program")
    return site_changes(old, new, matched)


def prediction(a: OpenRun, b: OpenRun) -> Prediction | None:
    """None unless A has a finding with a predicted saving, and B is a run of the same program."""
    old, new = a.diagnosis(), b.diagnosis()
    savings = {finding.kind: finding.seconds for finding in old.findings if finding.seconds > 0}
    savings.pop(Kind.REPLACEABLE, None)  # a bound, and no prediction
    if not savings or not old.split or isinstance(by_site(a, b), Unknown):
        return None
    left = {finding.kind: finding.seconds for finding in new.findings if finding.seconds > 0}
    fixed = [kind for kind in savings if left.get(kind, 0) < (1 - CLOSE) * savings[kind]]
    kinds, measured = fixed or list(savings), old.wall - new.wall
    remaining = sum(left.get(kind, 0) for kind in kinds)
    predicted = sum(savings[kind] for kind in kinds) - (remaining if fixed else 0)
    unchecked = [why for kind, why in new.unchecked if kind in kinds]
    why = _other_work(a, b) or next((f"in B {why}" for why in unchecked), "")
    if why:
        outcome = Outcome.UNSURE
    elif not fixed:
        outcome = Outcome.NOT_FIXED
    elif abs(measured - predicted) <= CLOSE * predicted:
        outcome = Outcome.CAME_TRUE
    else:
        outcome = Outcome.EXCEEDED if measured > predicted else Outcome.FELL_SHORT
    return Prediction(tuple(map(str, kinds)), predicted, remaining, measured, outcome, why)


def _other_work(a: OpenRun, b: OpenRun) -> str:
    if a.facts.ranks != b.facts.ranks:
        return "the runs have different numbers of ranks"
    old, new = (courses.outline(run).steps for run in (a, b))
    if old and new and abs(new.count - old.count) > OTHER_WORK * old.count:
        return f"A took {old.count:,} steps and B took {new.count:,}"
    return ""
