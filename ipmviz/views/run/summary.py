"""The answer in short: where the time went, how the job ended, its efficiency and its top finding."""

from dataclasses import asdict

import pandas as pd

from ipmviz import units
from ipmviz.figures.course.timeline import NAMES, split_figure
from ipmviz.model.run import Ending
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table
from ipmviz.views.run import findings
from ipmviz.workspace import courses
from ipmviz.workspace.open_run import OpenRun

_ENDINGS: dict[str, str] = {
    Ending.FINISHED: "The job finished after {}",
    Ending.RUNNING: "The job was still running after {}",
    Ending.ABORTED: "The job was aborted, and its log covers {}",
    Ending.CRASHED: "The job crashed, and its log covers {}",
    Ending.KILLED: "The job was killed, and its log covers {}",
}


def time_parts(run: OpenRun, span: tuple[float, float] | None = None) -> dict[str, float]:
    """Mean seconds per rank, by the words for them. It is empty if the log cannot say."""
    if not span and (split := run.diagnosis().split):
        return {NAMES[part]: seconds for part, seconds in asdict(split).items()}
    if courses.has_course(run):
        slices, timeline = run.axis().slices(span), courses.outline(run).timeline
        return {NAMES[part]: float(seconds[slices].sum()) for part, seconds in timeline.seconds.items()}
    glance = run.overview()
    if not 0 < glance.mpi_share <= 1:
        return {}
    return {"outside MPI": glance.mpi / glance.mpi_share - glance.mpi, "in MPI": glance.mpi}


def ending_sentence(run: OpenRun) -> str:
    if not (wall := run.overview().wall) > 0:
        return "The log has no wall time."
    return _ENDINGS.get(run.facts.ending, "The log covers {}").format(units.duration(wall)) + "."


def _efficiency(run: OpenRun) -> str:
    diagnosis = run.diagnosis()
    shared = "The ranks shared cores, so that means little." if diagnosis.shared_cores else ""
    return units.sentences(findings.efficiency_sentence(diagnosis), shared)


def three_lines(run: OpenRun) -> dict[str, str]:
    """The report opens with them, and `ipmviz record` ends with them."""
    diagnosis, parts = run.diagnosis(), time_parts(run)
    total = sum(parts.values())
    largest = sorted((name for name in parts if parts[name] > total / 1000), key=lambda name: -parts[name])
    shares = units.listing(f"{units.percent(parts[name] / total)} {name}" for name in largest)
    top = [f"{one.summary} {findings.saving(one, diagnosis)}".strip() for one in diagnosis.findings[:1]]
    return {
        "Time": units.sentences(ending_sentence(run), shares and f"That was {shares}."),
        "Efficiency": _efficiency(run),
        "Top finding": top[0] if top else findings.without_findings(diagnosis),
    }


def summary_panel(run: OpenRun) -> Panel:
    found, lines = run.diagnosis().findings, three_lines(run)
    if found:
        lines["Advice"] = found[0].advice
    if others := found[1:]:
        lines["Also found"] = f"{units.capital(units.listing(str(one.kind) for one in others))}."
    rows = pd.DataFrame(lines.items(), columns=["topic", "summary"])
    partial = wording.shortfall(run.overview().ranks_with_entries, run.facts.ranks).replace("this", "the messages")
    return Panel("Summary", Table(rows), partial, wide=True, key=Key.SUMMARY, subject=(run.name,))


def split_panel(run: OpenRun, span: tuple[float, float] | None = None) -> Panel:
    title, parts, diagnosis = "Where the time went", time_parts(run, span), run.diagnosis()
    if not sum(parts.values()) > 0:
        text = units.sentences(ending_sentence(run), "It does not say how much of the time was in MPI.")
        return Panel(title, text, wide=True, key=Key.SPLIT)
    parallel = findings.efficiencies(diagnosis)["parallel"]
    caption = units.sentences(
        f"The bar is of the span {wording.span(*span)}." if span else "",
        ending_sentence(run),
        f"Its parallel efficiency is {units.percent(parallel)}."
        if parallel >= 0 and not diagnosis.shared_cores
        else "",
        "The ranks shared cores, so these times mean little." if diagnosis.shared_cores else "",
        wording.shortfall(run.overview().ranks_in_log, run.facts.ranks),
    )
    data = Table(pd.DataFrame(parts.items(), columns=["part", "seconds"]), {"seconds": "seconds"})
    settings = (wording.span(*span),) if span else ()
    return Panel(title, split_figure(parts), caption, True, Key.SPLIT, (run.name,), settings, data)
