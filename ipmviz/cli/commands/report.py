from argparse import ArgumentParser, Namespace
from pathlib import Path

from ipmviz.cli import options as shared
from ipmviz.errors import InputError

ABOUT = "write one self-contained HTML file about a run, or about two"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    parser.add_argument("other", nargs="?", metavar="LOG", help="a second run, to compare with")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="FILE", help="the file to write")
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.storage.files import write_whole
    from ipmviz.views.report import panels_of, report_html
    from ipmviz.views.traffic import MatrixView

    logs = [log for log in (arguments.log, arguments.other) if log is not None]
    if arguments.output.resolve() in [Path(log).resolve() for log in logs]:
        raise InputError("The report would overwrite its own log; give -o another file.")
    runs = [shared.open_log(arguments, log) for log in logs]
    shared.warn(*runs)
    write_whole(arguments.output, report_html(runs, panels_of(runs, MatrixView())).encode(errors="replace"))
    return 0
