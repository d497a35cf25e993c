"""Numbers from cells of text, in the ways that programs and spreadsheets write them."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.errors import InputError
from ipmviz.logs import limits

_MISSING = ("", "nan", "na", "n/a")  # as NumPy, R and people write a value that they do not have
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_GROUPED = r"-?[1-9][0-9]{0,2}(?:%s[0-9]{3})+"
_SPACERS = "[ '’\u00a0\u202f]"
_TWO_WAYS = "can be read in two ways; save it without thousands separators, and whole numbers without decimals"


@dataclass(frozen=True)
class Cells:
    """Text, with each cell's line. `what` names one value in a message, and `delimiter` is the sheet's."""

    text: pa.Array
    lines: np.ndarray
    what: str
    delimiter: str
    unit_assumed: bool = False  # then `1.024` may be seconds, although bytes are whole

    def refuse(self, wrong: np.ndarray | pd.Series, why: str) -> None:
        if error := self.error(wrong, why):
            raise error

    def error(self, wrong: np.ndarray | pd.Series, why: str) -> InputError | None:
        """About the first of the `wrong` cells."""
        if not wrong.any():
            return None
        places = np.flatnonzero(wrong)
        first = places[np.argmin(self.lines[places])]
        value = self.text[first].as_py().strip()[:40]
        subject = f"{self.what} {value!r}" if value else self.what
        return InputError(f"On line {self.lines[first]}, the {subject} {why}.")


def plain_integers(text: pa.Array) -> np.ndarray | None:
    """None unless every cell is just digits, as in nearly all large files."""
    values = _cast(text, pa.int64())
    return values if values is not None and _in_range(values) else None


def numbers(cells: Cells, *, whole: bool, fractions_pass: bool = False) -> np.ndarray:
    """Integers or floats; a missing value is NaN. With `fractions_pass`, the caller checks that they are whole."""
    if whole and (integers := plain_integers(cells.text)) is not None:
        return integers
    values = _cast(cells.text, pa.float64())
    if values is None or not _in_range(values) or (whole and _needs_care(cells.text, values)):
        values = _formatted_numbers(cells, whole)
    if whole and not fractions_pass:
        cells.refuse(values > np.floor(values), "is not a whole number; correct that line")
    return values


def _cast(text: pa.Array, kind: pa.DataType) -> np.ndarray | None:
    """Arrow is slow to fail on a whole column, so a few cells are tried first."""
    for trimmed in (False, True):
        with suppress(pa.ArrowInvalid):
            (_trimmed(text[:64]) if trimmed else text[:64]).cast(kind)
            return (_trimmed(text) if trimmed else text).cast(kind).to_numpy(zero_copy_only=False)
    return None


def _trimmed(text: pa.Array) -> pa.Array:
    text = pc.ascii_trim_whitespace(text)
    return pc.if_else(pc.equal(text, ""), None, text) if pc.min(pc.binary_length(text)).as_py() == 0 else text


def _in_range(values: np.ndarray) -> bool:
    return not ((values > limits.VALUE) | (values < -limits.VALUE)).any()


def _needs_care(text: pa.Array, values: np.ndarray) -> bool:
    """Whether a point may stand between thousands, or a spreadsheet may have shortened a number."""
    suspects = text.filter(pa.array(((values >= 1) & (values < 1000)) | (values >= 1e11)))
    return bool(pc.any(pc.match_substring_regex(suspects, r"\.[0-9]{3}\s*$|E\+")).as_py())


def _formatted_numbers(cells: Cells, whole: bool) -> np.ndarray:
    text = pd.Series(pd.array(pc.utf8_trim_whitespace(cells.text), dtype="str")).str.replace("−", "-")
    text = text.mask(text.str.lower().isin(_MISSING), "")
    spaced = text.str.fullmatch(_GROUPED % _SPACERS + "(?:[.,][0-9]+)?")
    text = text.mask(spaced, text.str.replace(_SPACERS, "", regex=True))
    for mark, other in (",.", ".,"):
        text = _without_thousands(text, cells, mark, other, whole)
    text = text.str.replace(",", ".")
    cells.refuse(~text.str.fullmatch(_NUMBER) & (text != ""), "is not a number; correct that line")
    values = pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
    cells.refuse(np.abs(values) > limits.VALUE, "is too large to be exact; correct that line")
    if whole:
        shortened = text.str.fullmatch(r"[0-9]\.[0-9]{2,5}E\+[0-9]+") & (values >= 1e11)
        cells.refuse(shortened, "was shortened by a spreadsheet; format the column as Number and save again")
    return values


def _without_thousands(text: pd.Series, cells: Cells, mark: str, other: str, whole: bool) -> pd.Series:
    """`1.024;` in a column of whole numbers can only be 1024, but `1.000;` alone could be 1 or 1000."""
    grouped = text.str.fullmatch(_GROUPED % re.escape(mark) + rf"(?:{re.escape(other)}[0-9]+)?")
    if not grouped.any():
        return text
    as_decimal = (text.str.contains(mark, regex=False) & ~grouped).any()
    certain = (text[grouped].str.count("[.,]") > 1).any() or mark == cells.delimiter
    if not certain and not whole:
        certain = not as_decimal and text.str.fullmatch(rf"-?[0-9]+{re.escape(other)}[0-9]+").any()
        if not certain and not as_decimal and mark == "," and cells.delimiter != ";":
            cells.refuse(grouped, _TWO_WAYS)
        if not certain:
            return text
    if not certain:
        # Spreadsheets that put points between thousands do not cut at commas or spaces.
        unusual = mark == "." and cells.delimiter in ", "
        if as_decimal:
            return text
        if cells.unit_assumed:
            cells.refuse(grouped, "can be read in two ways; give the --unit, or save it without thousands separators")
        if unusual or text[grouped].str.endswith("000").all():
            cells.refuse(grouped, _TWO_WAYS)
    if as_decimal:
        cells.refuse(grouped, _TWO_WAYS)
    return text.mask(grouped, text.str.replace(mark, "", regex=False))
