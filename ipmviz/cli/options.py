"""Options that several commands share, and what they stand for."""

import argparse
import gc
from collections.abc import Callable
from typing import TYPE_CHECKING

from ipmviz.cli.terminal import ProgressBar, say
from ipmviz.errors import InputError
from ipmviz.parallel import Pool

if TYPE_CHECKING:
    from ipmviz.logs.reader import Options
    from ipmviz.workspace.library.adding import Report
    from ipmviz.workspace.open_run import OpenRun

LOG = "a path, or a run's name or id in the library"
LABELS = {
    "code": "the program that ran",
    "dwarf": "its class of algorithm, such as 'Structured Grids'",
    "input": "the problem that it solved",
}


def between(low: int, high: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.strip().lstrip("-").isdecimal() or not low <= int(text) <= high:
            raise argparse.ArgumentTypeError(f"choose from {low} to {high}, in whole numbers")
        return int(text)

    return whole_number


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_conditions(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="only the runs that meet it, as in 'wall>1h'; on user, account, partition, state, executable, job, date, "
        "wall, core-hours, mpi, efficiency or ranks (repeatable)",
    )


def add_parallel(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=between(1, 4096), metavar="N", help="local processes (default: one per core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")


def add_labels(parser: argparse.ArgumentParser) -> None:
    for label, meaning in LABELS.items():
        parser.add_argument(f"--{label}", help=f"label every run with this {label}: {meaning}")


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unit", choices=["bytes", "messages", "seconds"], default="", help="what the numbers of a square matrix are"
    )
    parser.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="which column of a table is the sender, receiver, call, bytes, messages or seconds (repeatable)",
    )


def pool(arguments: argparse.Namespace) -> Pool:
    return Pool(getattr(arguments, "jobs", None), getattr(arguments, "scheduler", None), ProgressBar())


def labels(arguments: argparse.Namespace) -> dict[str, str]:
    return {name: value for name in LABELS if (value := getattr(arguments, name, None)) is not None}


def reading(arguments: argparse.Namespace) -> "Options":
    from ipmviz.logs.reader import Options

    columns = [text.partition("=") for text in getattr(arguments, "column", [])]
    if not all(role and equals for role, equals, _ in columns):
        raise InputError("--column takes a role and a column's name; write it as in --column bytes=size.")
    return Options(getattr(arguments, "unit", ""), tuple((role.strip().lower(), name) for role, _, name in columns))


def open_log(arguments: argparse.Namespace, log: str, *, extremes: bool = True) -> "OpenRun":
    from ipmviz.workspace.open_run import OpenRun
    from ipmviz.workspace.workspace import Workspace

    gc.freeze()  # else each collection, and the exit, goes through all the objects of the libraries
    return OpenRun.from_argument(Workspace.at(arguments.workspace), log, reading(arguments), ProgressBar(), extremes)


def say_details(report: "Report") -> None:
    """The failures, warnings and changes of labels that came with adding logs."""
    from ipmviz.views.library import adding as words

    for outcome in report.outcomes:
        if outcome.problem:
            say(f"ipmviz: {outcome.title}: {outcome.problem}")
        for warning in outcome.warnings:
            say(f"warning: {outcome.title}: {warning.kind}: {warning.message}")
        if changes := words.label_changes(outcome):
            say(f"note: {outcome.title}: {changes}")
    for note in words.report_notes(report):
        say(f"note: {note}")


def warn(*runs: "OpenRun") -> None:
    for run in runs:
        for warning in run.warnings:
            say(f"warning: {run.name}: {warning.kind}: {warning.message}")
