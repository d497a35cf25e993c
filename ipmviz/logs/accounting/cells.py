"""The cells of sacct's table as typed columns. A cell that cannot be read becomes null."""

import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ipmviz.model.jobs import NO_NUMBER

ID = r"\d{1,12}(?:_\d+|_\[[^|]*|\+\d{1,4})?(?:\.[\w+.-]+)?"
DURATION = r"(?:(?:(?P<days>\d+)-)?(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d+)(?:\.\d+)?"
_MOMENT = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?"
_NO_MOMENT = pa.array(["", "Unknown", "None", "unknown", "none", "N/A", "0"])
_HOUR = 3600


def _numbers(text: pa.Array) -> np.ndarray:
    """NaN unless it is digits alone."""
    digits = pc.and_(pc.ascii_is_decimal(text), pc.less(pc.binary_length(text), 16))
    return pc.if_else(digits, text, None).cast(pa.int64()).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _parts(text: pa.Array, pattern: str) -> list[np.ndarray]:
    parts = pc.extract_regex(text, f"^{pattern}$")
    return [_numbers(part) for part in parts.flatten()]


def _through_distinct(text: pa.Array) -> tuple[pa.Array, np.ndarray]:
    encoded = text.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def counts(text: pa.Array) -> np.ndarray:
    """Without --noconvert, older releases write 2K for 2,048."""
    if not np.isnan(values := _numbers(text)).any():
        return values
    thousands = pc.extract_regex(text, r"^(?P<count>\d{1,6}(?:\.\d+)?)K$").flatten()[0].cast(pa.float64())
    return np.where(np.isnan(values), (1024 * thousands.to_numpy(zero_copy_only=False)).round(), values)


def durations(text: pa.Array) -> np.ndarray:
    days, hours, minutes, seconds = _parts(text, DURATION)
    return (24 * np.nan_to_num(days) + np.nan_to_num(hours)) * _HOUR + 60 * minutes + seconds


def cores_of_resources(text: pa.Array) -> np.ndarray:
    distinct, place = _through_distinct(text)
    cores = counts(pc.extract_regex(distinct, r"(?:^|,)cpu=(?P<cores>[^,]*)").flatten()[0])
    return np.where(pc.equal(distinct, "").to_numpy(zero_copy_only=False), 0, cores)[place]


def states(text: pa.Array) -> pa.Array:
    """CANCELLED for "CANCELLED by 1001"."""
    distinct, place = _through_distinct(text)
    return pc.ascii_upper(pc.replace_substring_regex(distinct, r"[ +].*", "")).take(place)


def job_numbers(ids: pa.Array) -> np.ndarray:
    """The parts of a heterogeneous job are numbered on from its first. A task's number does not follow from its id."""
    if np.isnan(numbers := _numbers(ids)).any():
        first, part = _parts(ids, r"(?P<first>\d+)\+(?P<part>\d+)")
        numbers = np.where(np.isnan(numbers), first + part, numbers)
    return np.nan_to_num(numbers, nan=NO_NUMBER).astype(np.int64)


def moments(text: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Unix times, whether each lacks its time zone, and whether the cell is neither a time nor a word for none."""
    absent = pc.is_in(text, _NO_MOMENT)
    text = pc.if_else(absent, None, text)
    try:
        local, zoned = _seconds(text, pa.timestamp("s")), np.full(len(text), np.nan)
    except pa.ArrowInvalid:
        local = _of_form(text, _MOMENT, pa.timestamp("s"))
        zoned = _of_form(text, _MOMENT + r"(?:Z|[+-]\d\d(?::?\d\d)?)", pa.timestamp("s", "UTC"))
        zoned = np.where(np.isnan(zoned), _numbers(text), zoned)
    is_local = ~np.isnan(local)
    hours, hour = np.unique(local[is_local] // _HOUR * _HOUR, return_inverse=True)
    zoned[is_local] = (
        local[is_local] + np.array([time.mktime((*time.gmtime(one)[:8], -1)) - one for one in hours])[hour]
    )
    return zoned, is_local, np.isnan(zoned) & ~absent.to_numpy(zero_copy_only=False)


def _seconds(text: pa.Array, kind: pa.DataType) -> np.ndarray:
    return text.cast(kind).cast(pa.int64()).cast(pa.float64()).to_numpy(zero_copy_only=False)


def _of_form(text: pa.Array, form: str, kind: pa.DataType) -> np.ndarray:
    """Halving finds a day such as 30 February, which has the form of one."""
    text = pc.if_else(pc.match_substring_regex(text, f"^{form}$"), text, None)
    try:
        return _seconds(text, kind)
    except pa.ArrowInvalid:
        if (half := len(text) // 2) == 0:
            return np.array([np.nan])
        return np.append(_of_form(text[:half], form, kind), _of_form(text[half:], form, kind))
