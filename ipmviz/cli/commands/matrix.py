from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ipmviz.cli import options as shared
from ipmviz.cli.terminal import say, write
from ipmviz.errors import InputError

if TYPE_CHECKING:
    from ipmviz.analysis.traffic.matrix import Matrix

ABOUT = "print the sender-by-receiver matrix as CSV"


def options(parser: ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help=shared.LOG)
    parser.add_argument("--region", action="append", default=[], metavar="LABEL", help="only this region (repeatable)")
    parser.add_argument("--call", action="append", default=[], metavar="NAME", help="only this call (repeatable)")
    parser.add_argument(
        "--square",
        action="store_true",
        help="print one row per sender and one column per receiver, idle ranks too: of bytes, or of the --unit",
    )
    shared.add_reading(parser)


def run(arguments: Namespace) -> int:
    from ipmviz.analysis.filters import Filter
    from ipmviz.model.run import Capability
    from ipmviz.views.checks import checked_matrix

    opened = shared.open_log(arguments, arguments.log, extremes=False)
    matrix = checked_matrix(opened, Filter(tuple(arguments.call), tuple(arguments.region)))
    if arguments.square:
        _write_square(matrix, arguments.unit)
    else:
        _write_pairs(matrix)
    shared.warn(opened)
    if opened.facts.caption and Capability.CALLS not in opened.facts.records:
        say(f"note: {opened.facts.caption}")
    return 0


def _write_pairs(matrix: "Matrix") -> None:
    from concurrent.futures import ThreadPoolExecutor

    import pyarrow as pa
    from pyarrow import csv

    def as_text(rows: pa.RecordBatch) -> str:
        text = pa.BufferOutputStream()  # several times as fast as pandas, and these are only numbers
        csv.write_csv(rows, text, csv.WriteOptions(include_header=False))
        return text.getvalue().to_pybytes().decode()

    pairs = pa.Table.from_pandas(matrix.table().round({"seconds": 12}), preserve_index=False)
    write(",".join(pairs.column_names) + "\n")
    with ThreadPoolExecutor(4) as threads:
        for text in threads.map(as_text, pairs.to_batches(2**15)):
            write(text)


def _write_square(matrix: "Matrix", unit: str) -> None:
    """A row at a time, since the whole of a large one would not fit in memory."""
    import numpy as np

    unit = unit or next(name for name in ("bytes", "messages", "seconds", "values") if name not in matrix.blank)
    values = matrix.table()[unit].round(12)
    if not matrix.known.all() or unit in matrix.blank or values.isna().any():
        raise InputError(
            f"The log lacks the {unit} of some ranks, which a square matrix would show as 0; leave out --square."
        )
    starts = np.searchsorted(matrix.pairs["sender"], np.arange(matrix.ranks + 1))
    receivers, texts = matrix.pairs["receiver"].tolist(), [str(value).removesuffix(".0") for value in values.tolist()]
    write(",".join(["sender", *map(str, range(matrix.ranks))]) + "\n")
    for sender in range(matrix.ranks):
        row = ["0"] * matrix.ranks
        for place in range(starts[sender], starts[sender + 1]):
            row[receivers[place]] = texts[place]
        write(f"{sender},{','.join(row)}\n")
    if unit != "values":
        say(f"note: These numbers are {unit}; read them back with --unit {unit}.")
