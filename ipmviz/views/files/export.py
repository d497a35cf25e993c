"""Files for papers: one panel as PNG, SVG or PDF, and a whole report as PDF."""

import base64
import re
from collections.abc import Sequence
from dataclasses import replace
from html import escape

import plotly.graph_objects as go

from ipmviz.errors import InputError
from ipmviz.figures import paper
from ipmviz.units import listing, plural, sentences
from ipmviz.views.files import report
from ipmviz.views.files.chrome import Chrome, with_chrome
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.open_run import OpenRun

KINDS = ("png", "svg", "pdf")
PNG_SCALE = 3
WIDTH, WIDE = 640, 960
# The figures of a report are drawn this wide, and shrink with their text to the width of the page.
PAGE_WIDTH = 820
# A table of a thousand hosts would bury the rest of a report, and is too tall for a picture.
PRINTED_ROWS, PICTURED_ROWS = 40, 200
_FOR_THE_SCREEN = re.compile(r"(?:^|(?<=\. ))(?:Click|Group by|Hover|Drag) [^.]*\. ?")
_PRINT_STYLE = """<style>
@page { size: A4; margin: 15mm 14mm 17mm; @bottom-center { content: counter(page); font: 10px sans-serif; } }
body { background: white; font-size: 11.5px; }
.report { max-width: none; padding: 0; }
.panels { display: block; }
.sheet { break-after: page; }
.sheet .panel { margin-top: 6px; }
.report .sheet table { font-size: 11.5px; }
.report .sheet td { max-width: none; }
.panel { margin: 14px 0 0; padding: 0; border: 0; break-inside: avoid; }
.panel img { display: block; margin: auto; max-height: 225mm; }
.caption { font-size: 10px; }
.empty { padding: 0; text-align: left; }
.report .scrolling { max-height: none; overflow: visible; }
.report table { font-size: 10px; }
.report th { position: static; }
.report th, .report td { padding: 2px 5px; }
.report td { overflow-wrap: break-word; max-width: 110mm; }
tr { break-inside: avoid; }
</style>"""


def choose(panels: Sequence[Panel], name: str) -> Panel:
    """By its key or its title, in any letter case, or by a start that only one has."""
    wanted = _simple(name)
    names = [(panel, {_simple(panel.key), _simple(panel.title)}) for panel in panels]
    found = [panel for panel, own in names if wanted in own] or [
        panel for panel, own in names if wanted and any(one.startswith(wanted) for one in own)
    ]
    if len(found) > 1:
        raise InputError(f"{name!r} could be {_names(found)}; give the whole name.")
    if not found:
        raise InputError(f"There is no panel {name!r} here; there are {_names(panels)}.")
    return found[0]


def _simple(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def _names(panels: Sequence[Panel]) -> str:
    return listing([repr(str(panel.key)) for panel in panels], len(panels))


def panel_file(panel: Panel, kind: str, size: tuple[int, int] | None = None, *, bare: bool = False) -> bytes:
    drawn = standalone(panel, size, bare=bare)
    return with_chrome(lambda chrome: chrome.picture(drawn, kind, PNG_SCALE if kind == "png" else 1))


def standalone(panel: Panel, size: tuple[int, int] | None = None, *, bare: bool = False) -> go.Figure:
    """`size` is that of the figure under its heading. A `bare` one has no heading, but keeps its key of colours."""
    if isinstance(panel.body, str):
        raise InputError(f"The panel {panel.title} has nothing to draw. {panel.body}")
    width = size[0] if size else WIDE if panel.wide or isinstance(panel.body, Table) else WIDTH
    cut = ""
    if isinstance(panel.body, Table):
        table, cut = _first_rows(panel.body, PICTURED_ROWS)
        numeric = [table.heading(column) for column in table.shown() if table.unit_of(column)]
        drawn = paper.table_figure(table.as_text(), numeric, width)
    else:
        drawn = paper.sized(panel.body, width, size[1] if size else _height(panel, width))
    heading = (" · ".join([panel.title, *panel.settings]), ", ".join(panel.subject), _on_paper(panel.caption))
    title, subject, caption = ("", "", "") if bare else heading
    lines = paper.heading_lines(title, subject, sentences(caption, cut), drawn.layout.width)
    return paper.headed(drawn, [*lines, *paper.colour_key(drawn)])


def _height(panel: Panel, width: int) -> int:
    """Three squares side by side get lower as they get narrower."""
    return width // 3 + 90 if panel.key == Key.MATRICES else report.height_of(panel)


def _first_rows(table: Table, most: int) -> tuple[Table, str]:
    """With a sentence that says so, if rows are left out."""
    if len(table.rows) <= most:
        return table, ""
    cut = f"These are the first {most} of the table's {plural(len(table.rows), 'row')}; the HTML report has them all."
    return replace(table, rows=table.rows[:most]), cut


def _on_paper(caption: str) -> str:
    return _FOR_THE_SCREEN.sub("", caption).strip()


def report_pdf(runs: list[OpenRun], panels: list[Panel]) -> bytes:
    panels = [*map(_printable, panels)]

    async def work(chrome: Chrome) -> bytes:
        images = {}
        for panel in panels:
            if not isinstance(panel.body, str | Table):
                width = report.WIDTHS.get(panel.key, PAGE_WIDTH)
                svg = await chrome.picture(paper.sized(panel.body, width, report.height_in_report(panel)), "svg")
                source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
                key = "".join(f'<p class="caption">{line}</p>' for line in paper.colour_key(panel.body))
                style = f"width: {width / PAGE_WIDTH:.0%}"
                images[panel.key] = f'<img alt="{escape(panel.title)}" style="{style}" src="{source}">{key}'
        html = report.page_html(runs, panels, _PRINT_STYLE, lambda panel: images[panel.key])
        return await chrome.printed(html.encode(errors="replace").decode())

    return with_chrome(work)


def _printable(panel: Panel) -> Panel:
    body, cut = _first_rows(panel.body, PRINTED_ROWS) if isinstance(panel.body, Table) else (panel.body, "")
    return replace(panel, body=body, caption=sentences(_on_paper(panel.caption), cut))
