"""Read a Matrix Market file, in which the row is the sender and the column the receiver."""

import io
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs import limits, square
from ipmviz.logs.content import Content
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.run import Run

_BANNER = re.compile(rb"\s*%%?MatrixMarket[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)", re.I)
_VALUE = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
# For each layout: the line that gives the size, a line of data, and what the latter holds.
_LINES = {
    "coordinate": (
        rb"(\d{1,18})\s+(\d{1,18})\s+(\d{1,18})",
        rf"^\d{{1,9}}[ \t]+\d{{1,9}}[ \t]+{_VALUE}$",
        "a row, a column and a number",
    ),
    "array": (rb"(\d{1,18})\s+(\d{1,18})", f"^{_VALUE}$", "one number"),
}


def recognises(content: Content) -> bool:
    return _BANNER.match(content.head) is not None


def read(opened: OpenLog) -> Run:
    from scipy.io import mmread

    layout, symmetry = _kind(opened.first.head)
    ranks, body = _body(opened.first, layout, symmetry)
    # SciPy cuts 1.5 or 1e3 short at the first digit if the banner says integer.
    banner = f"%%MatrixMarket matrix {layout} real {symmetry}\n".encode()
    try:
        matrix = mmread(io.BytesIO(banner + body))
    except (ValueError, OverflowError):
        raise InputError(
            f"A row or a column is outside 1 to {ranks:,}; Matrix Market counts from 1, so add 1 to each rank."
        ) from None
    if layout == "array":
        sender, receiver = np.nonzero(matrix)
        values = matrix[sender, receiver]
    else:
        sender, receiver, values = matrix.row, matrix.col, matrix.data
        if symmetry == "symmetric" and matrix.tocsr().nnz < len(values):
            raise InputError(
                "The file says that it is symmetric but lists a pair twice; list each pair once, or write `general` "
                "in its first line."
            )
    if not ((values >= 0) & (values <= limits.VALUE)).all():
        raise InputError("The matrix has negative or huge values, so it is not traffic; supply bytes or messages.")
    sent = values > 0
    unit = opened.log.options.unit
    return square.run_of_values("Matrix Market", ranks, sender[sent], receiver[sent], values[sent], unit)


def _kind(head: bytes) -> tuple[str, str]:
    banner = _BANNER.match(head)
    assert banner is not None
    thing, layout, field, symmetry = (word.decode(errors="replace").lower()[:20] for word in banner.groups())
    if thing != "matrix" or layout not in _LINES or field not in ("integer", "unsigned-integer", "real", "double"):
        raise InputError(
            f"The file holds a `{thing} {layout} {field}`, which gives no amounts of traffic; save a matrix of "
            "integer or real values."
        )
    if symmetry not in ("general", "symmetric"):
        raise InputError(f"The matrix is {symmetry}, which traffic cannot be; save it as general or symmetric.")
    return layout, symmetry


def _body(content: Content, layout: str, symmetry: str) -> tuple[int, bytes]:
    """The ranks, and the lines below the comments. SciPy ignores the end of a line, so each is checked here."""
    size_line, data_line, expected = _LINES[layout]
    text = b"".join(content.chunks()).decode(errors="replace").replace("\r\n", "\n").replace("\r", "\n")
    lines = pc.utf8_trim_whitespace(pc.split_pattern(pa.array([text], pa.large_string()), "\n").values)
    del text
    numbers = pc.indices_nonzero(pc.invert(pc.or_(pc.equal(lines, ""), pc.starts_with(lines, "%"))))
    lines = lines.take(numbers)
    size = re.fullmatch(size_line, lines[0].as_py().encode()) if len(lines) else None
    if size is None:
        raise InputError("The line with the matrix's size is missing or damaged; export the file again.")
    ranks, columns, *stated = map(int, size.groups())
    if ranks != columns or ranks == 0:
        raise InputError(f"The matrix has {ranks:,} rows and {columns:,} columns; supply one of each per rank.")
    limits.check_ranks(ranks)
    if (wrong := pc.index(pc.match_substring_regex(lines[1:], data_line), False).as_py()) >= 0:
        raise InputError(f"Line {numbers[wrong + 1].as_py() + 1} does not hold {expected}; correct that line.")
    count = stated[0] if stated else ranks**2 if symmetry == "general" else ranks * (ranks + 1) // 2
    if count != len(lines) - 1 or content.cut:
        raise InputError(
            f"The file should have {count:,} values but has {len(lines) - 1:,}, or is cut off; copy or export it again."
        )
    whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    body = pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer().to_pybytes()
    return ranks, body.replace(b"+", b"") + b"\n"


READER = Reader("matrix-market", recognises, read)
