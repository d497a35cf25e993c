"""Conditions as people type them: `wall>1h, efficiency<80%, user=ann, date>=2026-12-01`.

This is the one grammar, of the conditions on a listing and of the rules by which a run fails a check.
"""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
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


def number(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", text):
        return float(text.replace(",", ""))
    if not re.fullmatch(r"\d*[.,]?\d+(e-?\d+)?", text):
        raise ValueError
    return float(text.replace(",", "."))


def share(text: str) -> float:
    part = number(text[:-1].strip()) / 100 if text.endswith("%") else number(text)
    if part > 1:
        raise ValueError
    return part


def duration(text: str) -> float:
    if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + int(clock[3])
    if not (parts := re.fullmatch(rf"(.*\d) *({'|'.join(_SECONDS)})s?", text)):
        raise ValueError
    return number(parts[1]) * _SECONDS[parts[2]]


def _date(text: str) -> np.datetime64:
    for form, unit in _DATES.items():
        with suppress(ValueError):
            return np.datetime64(datetime.strptime(re.sub("[-/., ]+", " ", text), form)).astype(f"datetime64[{unit}]")
    raise ValueError


_WORDS = ("user", "account", "partition", "state", "executable", "job")
# Each name's column, how its value is read, and an example of one.
FIELDS: dict[str, tuple[str, Callable[[str], object], str]] = {
    **{name: (name, str, "") for name in _WORDS},
    "date": ("started", _date, "2026-12-01, 2026-12 or 2026"),
    "wall": ("wall", duration, "90s, 5min, 2h or 1:30:00"),
    "core-hours": ("core_hours", number, "100"),
    "mpi": ("mpi_share", share, "30% or 0.3"),
    "efficiency": ("efficiency", share, "80% or 0.8"),
    "ranks": ("ranks", number, "64"),
}
_NAME = "|".join(_WORDS) + r"|date|wall(?:[ _-]?time)?|core[ _-]?hours|mpi(?:[ _-]?share)?|efficiency|ranks"
_SIGN = "|".join(_OPERATORS)


@dataclass(frozen=True)
class Condition:
    """`text` is as it was typed. The other fields are in lower case, and empty if it is not a condition."""

    text: str
    name: str = ""
    comparison: str = ""
    value: str = ""


def split(text: str, names: str) -> list[Condition]:
    """Commas, semicolons, spaces or `and` stand between conditions. `names` is a regular expression."""
    text = " ".join(text.translate({ord("≥"): ">=", ord("≤"): "<=", ord("−"): "-"}).split()).strip(",; ")
    conditions: list[Condition] = []
    while text:
        parts = re.match(
            rf"({names}) ?({_SIGN}) ?([^<>=]+?)(?:$|(?:[,; ]|and )+(?=(?:{names}) ?(?:{_SIGN})))", text, re.I
        )
        if parts is None:
            return [*conditions, Condition(text)]
        conditions.append(Condition(text[: parts.end(3)], *(part.casefold() for part in parts.groups())))
        text = text[parts.end() :]
    return conditions


def meeting(runs: pd.DataFrame, conditions: str) -> pd.DataFrame:
    """The runs that meet them all. A run whose value is unknown meets no condition on it."""
    for condition in split(conditions, _NAME):
        runs = runs[_meets(runs, condition)]
    return runs


def _meets(runs: pd.DataFrame, condition: Condition) -> pd.Series:
    if not condition.name:
        raise InputError(
            f"The condition {condition.text[:40]!r} cannot be read; write one such as wall>1h, on "
            f"{listing(FIELDS, len(FIELDS))}."
        )
    name = next(name for name in FIELDS if condition.name.startswith(name[:4]))
    column, read, example = FIELDS[name]
    try:
        value = read(condition.value)
    except ValueError:
        raise InputError(f"The {name} cannot be {condition.value[:30]!r}; write it as in {example}.") from None
    if column not in runs:  # accounting alone does not give it
        return pd.Series(False, runs.index)
    if read is str:
        return _has_name(runs[column], condition)
    values = runs[column]
    known = values.notna()
    if isinstance(value, np.datetime64):
        values = pd.to_datetime(values, unit="s", errors="coerce").to_numpy().astype(value.dtype)
    return known & _OPERATORS[condition.comparison](values, value)


def _has_name(column: pd.Series, condition: Condition) -> pd.Series:
    """The id of a job array stands for all its tasks too."""
    name = condition.name
    if condition.comparison not in ("=", "==", "!="):
        raise InputError(f"The {name} has no order; write {name}=NAME or {name}!=NAME.")
    typed = re.split(_SIGN, condition.text, maxsplit=1)[1].strip()
    if re.search("[,;]| or ", typed) and typed[0] not in "\"'":
        raise InputError(f"A condition takes one {name}, not {typed[:30]!r}; put quotes around it if that is one name.")
    places, distinct = pd.factorize(column)
    words, wanted = pd.Series(distinct.astype("str")), typed.strip("\"'")
    # Ann and ann may be two users.
    if not (same := words == wanted).any():
        same = words.str.casefold() == wanted.casefold()
    if name == "job":
        same |= words.str.startswith((f"{wanted}_", f"{wanted}+"))
    return pd.Series(((same != (condition.comparison == "!=")) & (words != "")).to_numpy()[places], column.index)
