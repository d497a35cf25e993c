"""A view's settings, which live in its URL. Nothing from there is trusted: each is checked and bounded here."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from urllib.parse import parse_qsl, urlencode

from ipmviz.analysis.filters import Filter
from ipmviz.analysis.traffic.binning import WHOLE, Window
from ipmviz.errors import InputError
from ipmviz.figures.colours import SCALES
from ipmviz.figures.heatmap import Look
from ipmviz.views.run.traffic import MatrixView

MOST_VALUES = 5000
LONGEST = 600
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[, _'’\u00a0\u202f]\d{3})+(?:\.\d*)?")
_SIZE = re.compile(r"(.*?)\s*(?:([kmgt])i?)?(?:b|bytes?)?", re.I)


class Settings:
    def __init__(self, query: object) -> None:
        text = query[: 2**18].removeprefix("?") if isinstance(query, str) else ""
        self._pairs = [(name, value[:LONGEST]) for name, value in parse_qsl(text)[:MOST_VALUES]]

    @property
    def query(self) -> str:
        return urlencode(self._pairs)

    def pin(self, name: str, values: Iterable[str]) -> None:
        """Write a default that depends on the library into the URL, so that the link shows the same later."""
        if not self.many(name):
            self._pairs += [(name, value) for value in values]

    def drop(self, name: str) -> None:
        self._pairs = [pair for pair in self._pairs if pair[0] != name]

    def many(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(value for key, value in self._pairs if key == name))

    def text(self, name: str, default: object = "") -> str:
        return next(iter(self.many(name)), str(default))

    def choice(self, name: str, options: Collection[str]) -> str:
        """The first option is the default."""
        return value if (value := self.text(name)) in options else next(iter(options))

    def whole(self, name: str, what: str, default: int, low: int, high: int) -> int:
        """`what` is the setting as the page calls it."""
        text = self.text(name, default)
        if not low <= (value := _number(text)) <= high or value % 1 or text.endswith(".000"):
            raise InputError(f"The {what} cannot be {text[:30]!r}; give a whole number from {low:,} to {high:,}.")
        return int(value)

    def share(self, name: str, what: str, default: float) -> float:
        text = self.text(name, default).strip()
        value = _number(text[:-1]) / 100 if text.endswith("%") else _number(text)
        if not 0 <= value <= 1:
            raise InputError(f"The {what} cannot be {text[:30]!r}; give a share from 0 to 1, such as 0.05 or 5%.")
        return value

    def percentage(self, name: str, what: str, default: float, most: float) -> float:
        """A share that is typed in per cent, with or without the sign."""
        text = self.text(name, default * 100).strip()
        if not 0 <= (value := _number(text.removesuffix("%")) / 100) <= most:
            raise InputError(f"The {what} cannot be {text[:30]!r}; give from 0% to {most:.0%}.")
        return value

    def size(self, name: str, default: float) -> float:
        if not (text := self.text(name).strip()):
            return default
        size = _SIZE.fullmatch(text)
        value = _number(size[1]) if size else math.nan
        if not size or not 0 <= value < math.inf or (not size[2] and (value % 1 or size[1].endswith(".000"))):
            raise InputError(f"{text[:30]!r} is not a message size; give one such as 512 or 4 KiB.")
        return value * float(1024 ** " kmgt".index((size[2] or " ").lower()))

    def indexes(self, name: str, limits: list[int]) -> list[int] | None:
        """What a click picked: whole numbers, each under its limit. None if there is no such thing."""
        parts = self.text(name).split(",")
        if len(parts) != len(limits) or not all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts):
            return None
        values = [*map(int, parts)]
        return values if all(value < limit for value, limit in zip(values, limits, strict=True)) else None

    def numbers(self, name: str) -> list[float]:
        """Those between its commas. It is empty unless they all are numbers."""
        values = [*map(_number, self.text(name).split(","))]
        return values if all(map(math.isfinite, values)) else []

    def window(self) -> Window:
        try:
            left, right, top, bottom = map(float, self.text("zoom").split(","))
        except ValueError:
            return WHOLE
        return Window((left, right), (top, bottom)) if 0 <= left < right <= 1 and 0 <= top < bottom <= 1 else WHOLE

    def look(self) -> Look:
        return Look(self.choice("scale", ("linear", "log")) == "log", self.choice("colours", SCALES))

    def matrix_view(self, measures: Sequence[str]) -> MatrixView:
        """`measures` are those on offer, so that the picture is always of the one that the menu shows."""
        filter = Filter(
            self.many("call"), self.many("region"), self.size("smallest", 0), self.size("largest", math.inf)
        )
        return MatrixView(self.choice("measure", measures or [""]), filter, self.window(), self.look())


def _number(text: str) -> float:
    """NaN if it is none. A comma groups thousands where it can, and is a decimal mark elsewhere."""
    text = text.strip()
    try:
        return float(re.sub(r"[^\d.]", "", text) if _GROUPED.fullmatch(text) else text.replace(",", "."))
    except ValueError:
        return math.nan


def link(page: str, **values: object) -> str:
    """Relative, so that it holds behind any proxy."""
    return f"{page}?{urlencode(values, doseq=True)}"
