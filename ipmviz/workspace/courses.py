"""What is worked out from the time axis of a run that has one."""

from dataclasses import dataclass

import pandas as pd

from ipmviz.analysis.course.axis import Timeline, timeline_of
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.excerpt import matched_messages
from ipmviz.analysis.course.phases import Phase, Steps, main_loop, phases_of
from ipmviz.model.run import Capability
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Keep, stored


@dataclass(frozen=True, eq=False)
class Outline:
    """`steps` are those of the main loop."""

    timeline: Timeline
    phases: tuple[Phase, ...]
    steps: Steps | None


def has_course(run: OpenRun) -> bool:
    """The diagnosis is stored and the course is not, so the diagnosis answers where it can."""
    return Capability.SITES in run.facts.records and bool(run.diagnosis().split or isinstance(run.course(), Course))


def course(run: OpenRun) -> Course:
    found = run.course()
    assert isinstance(found, Course)
    return found


@stored(Keep.MEMORY)
def outline(run: OpenRun) -> Outline:
    axis, timeline = run.axis(), timeline_of(run.run, course(run))
    return Outline(timeline, phases_of(run.run, axis, timeline), main_loop(run.run, axis))


@stored(Keep.LATEST)
def messages(run: OpenRun) -> pd.DataFrame:
    return matched_messages(run.run)
