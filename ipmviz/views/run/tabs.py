"""The panels of one run, in sections and tabs. The Inspect page, the report and `ipmviz.inspect` follow them."""

from collections.abc import Callable
from dataclasses import dataclass

from ipmviz.views.course import code, timeline
from ipmviz.views.panels import Panel
from ipmviz.views.run import (
    balance,
    blocks,
    calls,
    collectives,
    findings,
    hosts,
    job,
    motifs,
    placement,
    summary,
    times,
    traffic,
)
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.courses import has_course
from ipmviz.workspace.open_run import OpenRun

Panels = Callable[[OpenRun, MatrixView], list[Panel]]


def _none(run: OpenRun, view: MatrixView) -> list[Panel]:
    return []


@dataclass(frozen=True)
class Section:
    """The page shows the `plain` panels as they are. For the `live` ones it has components with controls."""

    tab: str
    title: str
    plain: Panels = _none
    live: Panels = _none
    filtered: bool = True


def _answer(run: OpenRun, view: MatrixView) -> list[Panel]:
    first = [summary.summary_panel(run), summary.split_panel(run, view.filter.span)]
    return [*first, findings.findings_panel(run), findings.efficiency_panel(run)]


def _timeline(run: OpenRun, view: MatrixView) -> list[Panel]:
    span = view.filter.span
    return [timeline.timeline_panel(run, span=span), timeline.phases_panel(run), timeline.calls_panel(run, span)]


def _code(run: OpenRun, view: MatrixView) -> list[Panel]:
    tables = [code.sites_panel(run, view.filter.span), code.stretches_panel(run, view.filter.span)]
    return [*code.positions_panels(run), *tables, code.loop_panel(run)]


TABS = {
    "matrix": "Overview",
    "timeline": "Timeline",
    "code": "Code",
    "calls": "Calls",
    "balance": "Ranks and hosts",
    "job": "Job",
}
NEED_SITES = ("timeline", "code")
# An address may name a section in place of a tab, and that section then comes first in its tab.
SECTIONS = {
    "findings": Section("matrix", "Findings", live=_answer),
    "matrix": Section(
        "matrix", "Matrix", live=lambda run, view: [traffic.matrix_panel(run, view), traffic.pairs_panel(run, view)]
    ),
    "timeline": Section("timeline", "Timeline", live=_timeline),
    "code": Section("code", "Code", live=_code),
    "blocks": Section("calls", "Building blocks", lambda run, view: [blocks.blocks_panel(run)], filtered=False),
    "calls": Section("calls", "Calls and sizes", lambda run, view: calls.calls_panels(run, view.filter)),
    "collectives": Section("calls", "Collectives", collectives.collectives_panels),
    "motifs": Section("calls", "Motifs", lambda run, view: [motifs.motifs_panel(run)], filtered=False),
    "balance": Section("balance", "Balance", lambda run, view: balance.balance_panels(run, view.filter)),
    "hosts": Section(
        "balance", "Hosts", hosts.hosts_panels, lambda run, view: [placement.placement_panel(run, look=view.look)]
    ),
    "ranks": Section("balance", "Rank by rank", live=lambda run, view: [times.ranks_panel(run)], filtered=False),
    "job": Section("job", "Job", lambda run, view: job.job_panels(run), filtered=False),
    "similar": Section("job", "Similar runs", filtered=False),
}


def sections_of(run: OpenRun) -> dict[str, Section]:
    return SECTIONS if has_course(run) else {name: one for name, one in SECTIONS.items() if name not in NEED_SITES}


def panels(run: OpenRun, view: MatrixView, without: tuple[str, ...] = ()) -> list[Panel]:
    """Of all sections but those named."""
    sections = [section for name, section in sections_of(run).items() if name not in without]
    return [panel for section in sections for panel in (*section.plain(run, view), *section.live(run, view))]
