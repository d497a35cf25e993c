"""All the panels of a run or a pair, and one HTML file of them that needs no network."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from html import escape

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from ipmviz import bundled
from ipmviz.figures.theme import CONFIG
from ipmviz.views.comparing import compare
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table
from ipmviz.views.run import collectives, job, motifs, tabs, traffic
from ipmviz.workspace.open_run import OpenRun

_HEIGHTS: dict[str, int] = {Key.MATRIX: 520, Key.MATRICES: 500}
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'unsafe-inline' 'unsafe-eval' data: blob:">
<title>{title}</title><link rel="icon" href="data:,"><style>{style}</style>{head}</head>
<body><main class="report"><div class="sheet"><h1>{title}</h1>{header}<div class="panels">{sheet}</div></div>
<div class="panels">{panels}</div></main></body></html>
"""
# The panels of the first sheet, in their order, each with the most pixels of height that its figure gets there.
SHEET: dict[str, int] = {
    Key.SUMMARY: 0,
    Key.SPLIT: 72,
    Key.SITE_CHANGES: 300,
    Key.MATRIX: 330,
    Key.MATRICES: 360,
    Key.TIMELINE: 230,
}
# A square picture is no wider than this, so that it stands in the middle.
WIDTHS: dict[str, int] = {Key.MATRIX: 440}


def pair_panels(pair: compare.Pair, view: traffic.MatrixView) -> list[Panel]:
    return [
        compare.summary_panel(pair),
        *compare.sites_panels(pair),
        compare.matrices_panel(pair, view),
        *compare.changes_panels(pair, view.filter),
        collectives.compared_panel(pair.runs, view),
        *compare.rank_tests_panels(pair),
        *motifs.compared_panels(pair.runs),
    ]


def panels_of(runs: list[OpenRun], view: traffic.MatrixView) -> list[Panel]:
    """Of a report, for which a row per rank would be too long."""
    return tabs.panels(runs[0], view, ("ranks",)) if len(runs) == 1 else pair_panels(compare.Pair(*runs), view)


def worth_printing(panels: list[Panel]) -> list[Panel]:
    """Without the empty ones. Findings stay even if there are none, since they say what was checked."""
    return [panel for panel in panels if not isinstance(panel.body, str) or panel.key == Key.FINDINGS]


def height_of(panel: Panel) -> int:
    """Of its figure, in pixels."""
    assert not isinstance(panel.body, str | Table)
    return panel.body.layout.height or _HEIGHTS.get(panel.key, 340)


def height_in_report(panel: Panel) -> int:
    return min(height_of(panel), SHEET.get(panel.key, height_of(panel)))


def report_html(runs: list[OpenRun], panels: list[Panel]) -> str:
    return page_html(runs, panels, f"<script>{get_plotlyjs()}</script>", _interactive)


def page_html(runs: list[OpenRun], panels: list[Panel], head: str, draw: Callable[[Panel], str]) -> str:
    """`draw` gives the HTML of a panel's figure, and `head` is what that needs."""
    header = []
    for side, run in zip(["A: ", "B: "] if len(runs) > 1 else [""], runs, strict=True):
        header.append(f'<p class="facts">{side}{escape(job.headline(run))}. {escape(job.pattern_sentence(run))}</p>')
        header += [f'<p class="notice warning"><b>{side}{w.kind}</b> {escape(w.message)}</p>' for w in run.warnings]
    panels = worth_printing(panels)
    sheet = [replace(panel, wide=True) for key in SHEET for panel in panels if panel.key == key]
    rest = [panel for panel in panels if panel.key not in SHEET]
    return document(" and ".join(run.name for run in runs), "".join(header), sheet, rest, head, draw)


def document(
    title: str,
    header: str,
    sheet: Sequence[Panel],
    rest: Sequence[Panel] = (),
    head: str = "",
    draw: Callable[[Panel], str] = str,
) -> str:
    """`header` is HTML. Without figures there is no need for a `head` or for `draw`."""
    return _PAGE.format(
        title=escape(title),
        style=(bundled.folder("assets") / "panels.css").read_text("utf-8"),
        head=head,
        header=header,
        sheet="".join(_panel_html(panel, draw) for panel in sheet),
        panels="".join(_panel_html(panel, draw) for panel in rest),
    )


def _interactive(panel: Panel) -> str:
    assert not isinstance(panel.body, str | Table)
    drawn = go.Figure(panel.body).update_layout(height=height_in_report(panel), width=WIDTHS.get(panel.key))
    return str(drawn.to_html(config=CONFIG, include_plotlyjs=False, full_html=False))


def _panel_html(panel: Panel, draw: Callable[[Panel], str]) -> str:
    if isinstance(panel.body, str):
        body = f'<p class="empty">{escape(panel.body)}</p>'
    elif isinstance(panel.body, Table):
        rows = panel.body.as_text().to_html(index=False, header=panel.key != Key.SUMMARY, border=0, escape=True)
        body = f'<div class="scrolling">{rows}</div>'
    else:
        body = draw(panel)
    caption = "" if isinstance(panel.body, str) else f'<p class="caption">{escape(panel.caption)}</p>'
    header = f"<header><h2>{escape(panel.title)}</h2></header>"
    return f'<section class="{"panel wide" if panel.wide else "panel"}">{header}{body}{caption}</section>'
