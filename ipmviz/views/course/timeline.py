"""A run against time: its ranks, its phases, and a few steps call by call."""

import math
from dataclasses import replace

import pandas as pd

from ipmviz import units
from ipmviz.analysis.course.excerpt import excerpt
from ipmviz.analysis.course.parts import PARTS
from ipmviz.analysis.course.phases import Phase
from ipmviz.analysis.course.places import Places
from ipmviz.figures.course.timeline import NAMES, calls_figure, timeline_figure
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import PLAIN, Panel, Table
from ipmviz.workspace import courses
from ipmviz.workspace.open_run import OpenRun

Span = tuple[float, float] | None


def parts_by_interest(run: OpenRun) -> list[str]:
    """Those that the run has, from the largest loss of time down to the computing."""
    seconds = {part: values.sum() for part, values in courses.outline(run).timeline.seconds.items()}
    return [*sorted((part for part in PARTS[1:] if seconds[part]), key=lambda part: -seconds[part]), PARTS[0]]


def outline_sentence(run: OpenRun) -> str:
    outline = courses.outline(run)
    phases = f"The run has {units.plural(len(outline.phases), 'phase')}"
    if not (steps := outline.steps):
        return f"{phases}, and no loop with MPI calls in it."
    return f"{phases}. Its main loop took {steps.count:,} steps, of {units.duration(steps.seconds)} on average."


def _labels(number: int, phase: Phase, exact: bool) -> list[str]:
    short = [f"phase {number}", str(number)]
    if not (steps := phase.steps):
        return short
    count = f"phase {number}: {'' if exact else 'about '}{steps.count:,} steps"
    return [f"{count} of {units.duration(steps.seconds)}", count, *short]


def timeline_panel(run: OpenRun, part: str = "", span: Span = None) -> Panel:
    outline, part = courses.outline(run), part or parts_by_interest(run)[0]
    phases = [
        (phase.start, phase.end, _labels(number, phase, len(outline.phases) == 1))
        for number, phase in enumerate(outline.phases, 1)
    ]
    height = outline.timeline.rows[1]
    picture = timeline_figure(outline.timeline, part, phases, span)
    caption = units.sentences(
        outline_sentence(run),
        f"A cell's colour is the share of {NAMES[part]} in its time.",
        f"A row holds {height:,} ranks." if height > 1 else "",
        "Grey is not in the log." if picture.layout.meta["key"] else "",
        wording.shortfall(len(run.run.tasks), run.facts.ranks),
        "Drag over a span to filter the rest. Click a cell to see its calls.",
    )
    return Panel("Timeline", picture, caption, True, Key.TIMELINE, (run.name,), (NAMES[part],))


def phases_panel(run: OpenRun) -> Panel:
    places = Places(run.run)
    rows = pd.DataFrame(
        {
            "phase": number,
            "start": phase.start,
            "end": phase.end,
            "steps": phase.steps.count if phase.steps else math.nan,
            "step": phase.steps.seconds if phase.steps else math.nan,
            **{part: seconds / (phase.end - phase.start) for part, seconds in phase.seconds.items()},
            "place": places.between(*phase.stretch),
        }
        for number, phase in enumerate(courses.outline(run).phases, 1)
    )
    formats = dict.fromkeys(PARTS, "share") | dict.fromkeys(["start", "end", "step"], "seconds") | {"phase": PLAIN}
    table = Table(rows, formats, NAMES | {"step": "time per step", "place": "most work is"})
    caption = units.sentences(
        "A phase ends where the mix of stretches, the waiting or the pace changes for good. A step is one pass of the "
        "innermost loop that holds half of the computing.",
        "The steps are divided among the phases by estimate." if len(rows) > 1 else "",
        "Click a phase to filter by it.",
    )
    return Panel("Phases", table, caption, True, Key.PHASES, (run.name,))


def _worth_seeing(run: OpenRun, span: Span) -> tuple[float, int]:
    """The middle of the span or of the top finding, and that finding's first rank. A job that failed shows its end."""
    outline, finding = courses.outline(run), next(iter(run.diagnosis().findings), None)
    rank = finding.ranks[0] if finding and finding.ranks else 0
    if span:
        return sum(span) / 2, rank
    if run.facts.unfinished:
        return outline.phases[-1].end, rank
    if finding and finding.start >= 0:
        return (finding.start + finding.end) / 2, rank
    longest = max(outline.phases, key=lambda phase: (bool(phase.steps), phase.end - phase.start))
    return (longest.start + longest.end) / 2, rank


def calls_panel(run: OpenRun, span: Span = None, at: tuple[float, int] | None = None) -> Panel:
    """`at` is a moment and a rank."""
    panel = Panel("Call by call", "The log has no single calls of these ranks.", wide=True, key=Key.CALL_BY_CALL)
    outline, (moment, rank) = courses.outline(run), at or _worth_seeing(run, span)
    steps = next((phase for phase in outline.phases if moment <= phase.end), outline.phases[-1]).steps or outline.steps
    found = excerpt(courses.course(run).sample.calls, courses.messages(run), run.facts.ranks, rank, moment, steps)
    if found is None or not found.end > found.start:
        return panel
    places, sites = Places(run.run), found.calls["site"]
    names = sites.map({site: places.named(site) for site in sites.unique()})
    elsewhere = (
        not found.start <= moment <= found.end if at else span and not (span[0] < found.end and found.start < span[1])
    )
    caption = units.sentences(
        "A line leads from the start of a send to the end of its receive." if len(found.messages) else "",
        "Dotted lines divide the steps." if len(found.marks) else "",
        "The log has single calls only for some moments, and these are the nearest." if elsewhere else "",
        f"These are ranks {units.rank_ranges(found.ranks)}." if len(found.ranks) < run.facts.ranks else "",
        f"Another {units.plural(found.left_out, 'message')} of theirs are not drawn." if found.left_out else "",
        "Drag to zoom.",
    )
    picture = calls_figure(found, names, names.str.startswith("MPI_File_"))
    rows = found.calls[["rank", "start", "end"]].assign(
        call=names, waiting=found.calls["waiting"].where(found.calls["known"])
    )
    data = Table(rows, dict.fromkeys(["start", "end", "waiting"], "seconds") | {"rank": PLAIN})
    return replace(panel, body=picture, caption=caption, subject=(run.name,), data=data)
