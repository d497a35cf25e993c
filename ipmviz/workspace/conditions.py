"""Conditions on the runs of a listing, as people type them: `wall>1h, efficiency<80%, user=ann, date>=2026-12-01`."""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd

from ipmviz.errors import InputError
from ipmviz.units import listing

DAY = 86400
_OPERATORS: dict[str, Callable] = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne, "==": operator.eq, "=": operator.eq, "<": operator.lt,
    ">": operator.gt,
}  # fmt: skip
_SECONDS = {"ms": 1e-3, "": 1, "s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600,
            "hour": 3600, "d": DAY, "day": DAY}  # fmt: skip
# The forms that no country reads in another order, and whether each names a day, a month or a year.
_DATES = {
    **dict.fromkeys(["%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"], "D"),
    **dict.fromkeys(["%Y %m", "%b %Y", "%B %Y"], "M"),
    "%Y": "Y",
}


def _number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        return float(text.replace(",", ""))
    if not re.fullmatch(r"\d*[.,]?\d+(e-?\d+)?", text):
        raise ValueError
    return float(text.replace(",", "."))


def _share(text: str) -> float:
    share = _number(text[:-1].strip()) / 100 if text.endswith("%") else _number(text)
    if share > 1:
        raise ValueError
    return share


def _duration(text: str) -> float:
    if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
    if not (parts := re.fullmatch(rf"(.*\d) *({'|'.join(_SECONDS)})s?", text)):
        raise ValueError
    return _number(parts[1]) * _SECONDS[parts[2]]


def _date(text: str) -> np.datetime64:
    for form, unit in _DATES.items():
        with suppress(ValueError):
            return np.datetime64(datetime.strptime(re.sub("[-/., ]+", " ", text), form)).astype(f"datetime64[{unit}]")
    raise ValueError


# Each name's column, how its value is read, and an example of one.
_FIELDS: dict[str, tuple[str, Callable[[str], object], str]] = {
    "user": ("user", str, "ann"),
    "date": ("started", _date, "2026-12-01, 2026-12 or 2026"),
    "wall": ("wall", _duration, "90s, 5min, 2h or 1:30:00"),
    "core-hours": ("core_hours", _number, "100"),
    "mpi": ("mpi_share", _share, "30% or 0.3"),
    "efficiency": ("efficiency", _share, "80% or 0.8"),
    "ranks": ("ranks", _number, "64"),
}
_NAME = r"user|date|wall(?:[ _-]?time)?|core[ _-]?hours|mpi(?:[ _-]?share)?|efficiency|ranks"
_SIGN = "|".join(_OPERATORS)


def meeting(runs: pd.DataFrame, conditions: str) -> pd.DataFrame:
    """The runs that meet them all. A run whose value is unknown meets no condition on it."""
    text = " ".join(conditions.casefold().replace("≥", ">=").replace("≤", "<=").split()).strip(",; ")
    for condition in re.split(rf"(?:(?:[,; ]|and )+)(?=(?:{_NAME}) ?(?:{_SIGN}))", text) if text else []:
        runs = runs[_meets(runs, condition)]
    return runs


def _meets(runs: pd.DataFrame, condition: str) -> pd.Series:
    if not (parts := re.fullmatch(rf"({_NAME}) ?({_SIGN}) ?([^<>=]+)", condition)):
        raise InputError(
            f"The condition {condition[:40]!r} cannot be read; write one such as wall>1h, on {listing(_FIELDS, 9)}."
        )
    name = next(name for name in _FIELDS if name[:4] in parts[1])
    column, read, example = _FIELDS[name]
    try:
        value = read(parts[3])
    except ValueError:
        raise InputError(f"The {name} cannot be {parts[3][:30]!r}; write it as in {example}.") from None
    if name == "user" and parts[2] not in ("=", "==", "!="):
        raise InputError("Users have no order; write user=NAME or user!=NAME.")
    values = runs[column].str.casefold().replace("", None) if name == "user" else runs[column]
    known = values.notna()
    if isinstance(value, np.datetime64):
        values = pd.to_datetime(values, unit="s", errors="coerce").to_numpy().astype(value.dtype)
    return known & _OPERATORS[parts[2]](values, value)
