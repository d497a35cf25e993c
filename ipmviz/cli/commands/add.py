import signal
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ipmviz.cli import options as shared
from ipmviz.cli import watching
from ipmviz.cli.terminal import BAD_INPUT, say, show
from ipmviz.errors import InputError

if TYPE_CHECKING:
    from ipmviz.workspace.library.adding import Report

ABOUT = "add files, folders or archives to the library"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH")
    parser.add_argument(
        "--analyse", action="store_true", help="work out findings and fingerprints now, not at their first use"
    )
    watching.add_options(parser)
    shared.add_labels(parser)
    shared.add_reading(parser)
    shared.add_parallel(parser)


def run(arguments: Namespace) -> int:
    if not arguments.paths and not arguments.watch:
        raise InputError("There is nothing to add; name a file, a folder or an archive, or give --watch DIR.")
    watched = watching.watches(arguments)
    outcomes = add_and_report(arguments, arguments.paths).outcomes if arguments.paths else []
    if watched:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        watching.forever(arguments, watched)
    return BAD_INPUT if any(outcome.problem for outcome in outcomes) else 0


def add_and_report(arguments: Namespace, paths: list[Path], tell: Callable[[str], None] = show) -> "Report":
    """With the labels and options in `arguments`. `tell` gets the closing sentence."""
    from ipmviz.views.library import adding as words
    from ipmviz.workspace.library.adding import add_paths
    from ipmviz.workspace.workspace import Workspace

    workspace = Workspace.at(arguments.workspace)
    labels, reading = shared.labels(arguments), shared.reading(arguments)
    pool = shared.pool(arguments)
    # A cluster's workers are not there when the runs are first used.
    analyse = getattr(arguments, "analyse", False) or bool(pool.scheduler)
    report = add_paths(workspace, paths, pool, labels, reading, arguments.label_by_folder, analyse)
    shared.say_details(report)
    if not arguments.label_by_folder and (codes := report.folder_codes()):
        say(f"note: {words.folders_sentence(codes)} If folders name the codes, add them again with --label-by-folder.")
    tell(words.report_sentence(report))
    return report
