from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import BAD_INPUT, say, show

if TYPE_CHECKING:
    from ipmviz.workspace.adding import Report

ABOUT = "add files, folders or archives to the library"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH")
    shared.add_labels(parser)
    shared.add_reading(parser)
    shared.add_parallel(parser)


def run(arguments: Namespace) -> int:
    outcomes = add_and_report(arguments, arguments.paths).outcomes
    return BAD_INPUT if any(outcome.problem for outcome in outcomes) else 0


def add_and_report(arguments: Namespace, paths: list[Path], tell: Callable[[str], None] = show) -> "Report":
    """With the labels and options in `arguments`. `tell` gets the closing sentence."""
    from ipmviz.views import adding as words
    from ipmviz.workspace.adding import add_paths
    from ipmviz.workspace.workspace import Workspace

    workspace = Workspace.at(arguments.workspace)
    report = add_paths(workspace, paths, shared.pool(arguments), shared.labels(arguments), shared.reading(arguments))
    for outcome in report.outcomes:
        if outcome.problem:
            say(f"ipmviz: {outcome.title}: {outcome.problem}")
        for warning in outcome.warnings:
            say(f"warning: {outcome.title}: {warning.kind}: {warning.message}")
        if changes := words.label_changes(outcome):
            say(f"note: {outcome.title}: {changes}")
    for note in words.report_notes(report):
        say(f"note: {note}")
    tell(words.report_sentence(report))
    return report
