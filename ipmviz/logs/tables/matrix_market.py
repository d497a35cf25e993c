"""Read a Matrix Market file, in which the row is the sender and the column the receiver."""

import io
import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs import limits
from ipmviz.logs.files.content import Content
from ipmviz.logs.reader import OpenLog, Reader
from ipmviz.logs.tables import sheets, square
from ipmviz.model.run import LogWarning, Run, WarningKind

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
_NO_SIZE = "The line with the matrix's size is missing or damaged; export the file again."
_MAY_BE_CUT = LogWarning(
    WarningKind.TRUNCATED, f"{sheets.MAY_BE_CUT}; copy the file again, or end that line if it is whole."
)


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
    run = square.run_of_values("Matrix Market", ranks, sender[sent], receiver[sent], values[sent], unit)
    return replace(run, warnings=(*run.warnings, _MAY_BE_CUT)) if opened.first.ends_in_digit else run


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
    ranks, count, found, parts = 0, 0, 0, []
    for first, block in sheets.blocks(content.chunks()):
        text = pa.array([block.decode(errors="replace")], pa.large_string())
        lines = pc.utf8_trim_whitespace(pc.split_pattern(text, "\n").values)
        numbers = pc.indices_nonzero(pc.invert(pc.or_(pc.equal(lines, ""), pc.starts_with(lines, "%"))))
        lines = lines.take(numbers)
        if not len(lines):
            continue
        whole = pa.LargeListArray.from_arrays([0, len(lines)], lines)
        joined = pc.binary_join(whole, pa.scalar("\n", pa.large_string()))[0].as_buffer().to_pybytes()
        parts.append(joined.replace(b"+", b"") + b"\n")
        if not ranks:
            ranks, count = _size(re.fullmatch(size_line, lines[0].as_py().encode()), symmetry)
            lines, numbers = lines[1:], numbers[1:]
        if (wrong := pc.index(pc.match_substring_regex(lines, data_line), False).as_py()) >= 0:
            raise InputError(f"Line {first + numbers[wrong].as_py()} does not hold {expected}; correct that line.")
        found += len(lines)
        if found > count:
            raise InputError(f"The file should have {count:,} values but has more; export it again.")
    if not ranks:
        raise InputError(_NO_SIZE)
    if found < count or content.cut:
        raise InputError(
            f"The file should have {count:,} values but has {found:,}, or is cut off; copy or export it again."
        )
    return ranks, b"".join(parts)


def _size(line: re.Match[bytes] | None, symmetry: str) -> tuple[int, int]:
    """The number of ranks and of values."""
    if line is None:
        raise InputError(_NO_SIZE)
    ranks, columns, *stated = map(int, line.groups())
    if ranks != columns or ranks == 0:
        raise InputError(f"The matrix has {ranks:,} rows and {columns:,} columns; supply one of each per rank.")
    limits.check_ranks(ranks)
    return ranks, stated[0] if stated else ranks**2 if symmetry == "general" else ranks * (ranks + 1) // 2


READER = Reader("matrix-market", recognises, read)
