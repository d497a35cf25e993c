import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from ipmviz.cli import options as shared
from ipmviz.errors import InputError

if TYPE_CHECKING:
    from ipmviz.views.run.traffic import MatrixView

ABOUT = "write an HTML or PDF report about a run or two, or one of its panels as PNG, SVG or PDF"
SMALLEST, LARGEST = 200, 4000


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    parser.add_argument("other", nargs="?", metavar="LOG", help="a second run, to compare with")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="FILE", help="the file to write: .html, .pdf, .png or .svg"
    )
    parser.add_argument("--panel", metavar="NAME", help="only this panel, such as Matrix")
    parser.add_argument("--size", type=_size, metavar="WIDTHxHEIGHT", help="of that panel, in pixels of 1/96 inch")
    parser.add_argument("--bare", action="store_true", help="leave out that panel's title and caption")
    parser.add_argument("--measure", default="", help="what the matrices show, such as bytes, messages or seconds")
    parser.add_argument("--log-scale", action="store_true", help="colour the matrices on a logarithmic scale")
    parser.add_argument("--colour-blind", action="store_true", help="use the colour-blind-safe scale")
    shared.add_reading(parser)


def _size(text: str) -> tuple[int, int]:
    size = re.fullmatch(r"\s*([0-9]{1,9})\s*[xX×]\s*([0-9]{1,9})\s*", text)
    if not size or not all(SMALLEST <= int(side) <= LARGEST for side in size.groups()):
        raise ArgumentTypeError(f"give a width and a height from {SMALLEST} to {LARGEST}, as in 480x360")
    return int(size[1]), int(size[2])


def run(arguments: Namespace) -> int:
    from ipmviz.storage.files import write_whole
    from ipmviz.views.files import chrome, export, report

    logs = [log for log in (arguments.log, arguments.other) if log is not None]
    if arguments.output.resolve() in [Path(log).resolve() for log in logs]:
        raise InputError("The report would overwrite its own log; give -o another file.")
    kind, view = _kind(arguments), _view(arguments)
    if kind in export.KINDS:
        chrome.check_installed()
    runs = [shared.open_log(arguments, log) for log in logs]
    shared.warn(*runs)
    panels = report.panels_of(runs, view)
    if arguments.panel is not None:
        panel = export.choose(panels, arguments.panel)
        data = export.panel_file(panel, kind, arguments.size, bare=arguments.bare)
    elif kind == "pdf":
        data = export.report_pdf(runs, panels)
    else:
        data = report.report_html(runs, panels).encode(errors="replace")
    write_whole(arguments.output, data)
    return 0


def _kind(arguments: Namespace) -> str:
    from ipmviz.views.files.export import KINDS

    kind = arguments.output.suffix.lower().removeprefix(".")
    if arguments.panel is not None:
        if kind not in KINDS:
            raise InputError("A panel is saved as PNG, SVG or PDF; give -o a name that ends in .png, .svg or .pdf.")
    elif kind in ("png", "svg"):
        raise InputError("A picture holds one panel; name it, as in --panel Matrix, or write a .pdf or .html report.")
    elif arguments.size or arguments.bare:
        raise InputError("--size and --bare apply to one panel; name it, as in --panel Matrix.")
    return kind


def _view(arguments: Namespace) -> "MatrixView":
    from ipmviz.analysis.traffic.matrix import MEASURES
    from ipmviz.figures.heatmap import Look
    from ipmviz.units import listing
    from ipmviz.views.run.traffic import MatrixView

    measure = re.sub(r"[\s_-]+", " ", arguments.measure).strip().lower()
    if measure and measure not in MEASURES:
        raise InputError(f"There is no measure {arguments.measure!r}; there are {listing(MEASURES, len(MEASURES))}.")
    return MatrixView(measure, look=Look(arguments.log_scale, "colour-blind" if arguments.colour_blind else "paper"))
