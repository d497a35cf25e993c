"""The panels of one run, tab by tab. The Inspect page, the report and `ipmviz.inspect` all follow this table."""

from collections.abc import Callable
from dataclasses import dataclass

from ipmviz.views.panels import Panel
from ipmviz.views.run import balance, calls, collectives, findings, hosts, job, motifs, placement, times, traffic
from ipmviz.views.run.traffic import MatrixView
from ipmviz.workspace.open_run import OpenRun

Panels = Callable[[OpenRun, MatrixView], list[Panel]]


def _none(run: OpenRun, view: MatrixView) -> list[Panel]:
    return []


@dataclass(frozen=True)
class Tab:
    """The page shows the `plain` panels as they are. For the `live` ones it has components with controls."""

    title: str
    plain: Panels = _none
    live: Panels = _none
    filtered: bool = True


TABS = {
    "matrix": Tab("Matrix", live=lambda run, view: [traffic.matrix_panel(run, view), traffic.pairs_panel(run, view)]),
    "findings": Tab(
        "Findings",
        live=lambda run, view: [findings.findings_panel(run), findings.efficiency_panel(run)],
        filtered=False,
    ),
    "collectives": Tab("Collectives", collectives.collectives_panels),
    "calls": Tab("Calls and sizes", lambda run, view: calls.calls_panels(run, view.filter)),
    "balance": Tab("Balance", lambda run, view: balance.balance_panels(run, view.filter)),
    "ranks": Tab("Ranks", live=lambda run, view: [times.ranks_panel(run)], filtered=False),
    "hosts": Tab("Hosts", hosts.hosts_panels, lambda run, view: [placement.placement_panel(run, look=view.look)]),
    "motifs": Tab("Motifs", lambda run, view: [motifs.motifs_panel(run)], filtered=False),
    "job": Tab("Job", lambda run, view: job.job_panels(run), filtered=False),
    "similar": Tab("Similar runs", filtered=False),
}


def panels(run: OpenRun, view: MatrixView, without: tuple[str, ...] = ()) -> list[Panel]:
    """Of all tabs but those named, with the findings first."""
    tabs = [TABS[name] for name in dict.fromkeys(["findings", *TABS]) if name not in without]
    return [panel for tab in tabs for panel in (*tab.plain(run, view), *tab.live(run, view))]
