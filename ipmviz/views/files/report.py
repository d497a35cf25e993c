"""All the panels of a run or a pair, and one HTML file of them that needs no network."""

from collections.abc import Callable
from html import escape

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
<body><main class="report"><h1>{title}</h1>{header}<div class="panels">{panels}</div></main></body></html>
"""


def pair_panels(pair: compare.Pair, view: traffic.MatrixView) -> list[Panel]:
    return [
        compare.summary_panel(pair),
        compare.matrices_panel(pair, view),
        *compare.changes_panels(pair, view.filter),
        collectives.compared_panel(pair.runs, view),
        *compare.rank_tests_panels(pair),
        *motifs.compared_panels(pair.runs),
    ]


def panels_of(runs: list[OpenRun], view: traffic.MatrixView) -> list[Panel]:
    """Of a report, for which a row per rank would be too long."""
    return tabs.panels(runs[0], view, ("ranks",)) if len(runs) == 1 else pair_panels(compare.Pair(*runs), view)


def height_of(panel: Panel) -> int:
    """Of its figure, in pixels."""
    assert not isinstance(panel.body, str | Table)
    return panel.body.layout.height or _HEIGHTS.get(panel.key, 340)


def report_html(runs: list[OpenRun], panels: list[Panel]) -> str:
    return page_html(runs, panels, f"<script>{get_plotlyjs()}</script>", _interactive)


def page_html(runs: list[OpenRun], panels: list[Panel], head: str, draw: Callable[[Panel], str]) -> str:
    """`draw` gives the HTML of a panel's figure, and `head` is what that needs."""
    header = []
    for side, run in zip(["A: ", "B: "] if len(runs) > 1 else [""], runs, strict=True):
        header.append(f'<p class="facts">{side}{escape(job.headline(run))}. {escape(job.pattern_sentence(run))}</p>')
        header += [f'<p class="notice warning"><b>{side}{w.kind}</b> {escape(w.message)}</p>' for w in run.warnings]
    return _PAGE.format(
        title=escape(" and ".join(run.name for run in runs)),
        style=(bundled.folder("assets") / "panels.css").read_text("utf-8"),
        head=head,
        header="".join(header),
        panels="".join(_panel_html(panel, draw) for panel in panels),
    )


def _interactive(panel: Panel) -> str:
    assert not isinstance(panel.body, str | Table)
    height = f"{height_of(panel)}px"
    return panel.body.to_html(config=CONFIG, include_plotlyjs=False, full_html=False, default_height=height)


def _panel_html(panel: Panel, draw: Callable[[Panel], str]) -> str:
    if isinstance(panel.body, str):
        body = f'<p class="empty">{escape(panel.body)}</p>'
    elif isinstance(panel.body, Table):
        body = f'<div class="scrolling">{panel.body.as_text().to_html(index=False, border=0, escape=True)}</div>'
    else:
        body = draw(panel)
    caption = "" if isinstance(panel.body, str) else f'<p class="caption">{escape(panel.caption)}</p>'
    header = f"<header><h2>{escape(panel.title)}</h2></header>"
    return f'<section class="{"panel wide" if panel.wide else "panel"}">{header}{body}{caption}</section>'
