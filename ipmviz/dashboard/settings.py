"""A view's settings, which live in its URL. Nothing from there is trusted: each is checked and bounded here."""

import math
import re
from collections.abc import Collection, Iterable
from urllib.parse import parse_qsl, urlencode

from ipmviz.analysis.binning import WHOLE, Window
from ipmviz.analysis.matrix import MEASURES, Filter
from ipmviz.errors import InputError
from ipmviz.figures.colours import SCALES
from ipmviz.figures.heatmap import Look
from ipmviz.views.traffic import MatrixView

MOST_VALUES = 5000
LONGEST = 600
_SIZE = re.compile(r"(\d{1,16}(?:\.\d*)?)\s*(?:([kmgt])i?)?b?", re.I)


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

    def many(self, name: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(value for key, value in self._pairs if key == name))

    def text(self, name: str, default: object = "") -> str:
        return next(iter(self.many(name)), str(default))

    def choice(self, name: str, options: Collection[str]) -> str:
        """The first option is the default."""
        return value if (value := self.text(name)) in options else next(iter(options))

    def number(self, name: str, default: float, low: float, high: float, *, whole: bool = False) -> float:
        try:
            value = float(self.text(name, default))
        except ValueError:
            value = math.nan
        if not low <= value <= high or (whole and value % 1):
            raise InputError(
                f"The setting {name} cannot be {self.text(name)[:30]!r}; "
                f"give a {'whole ' * whole}number from {low:,} to {high:,}."
            )
        return value

    def whole(self, name: str, default: int, low: int, high: int) -> int:
        return int(self.number(name, default, low, high, whole=True))

    def size(self, name: str, default: float) -> float:
        if not (text := self.text(name).strip()):
            return default
        if not (size := _SIZE.fullmatch(text)):
            raise InputError(f"{text[:30]!r} is no message size; give one such as 512 or 4 KiB.")
        return float(size[1]) * float(1024 ** " kmgt".index((size[2] or " ").lower()))

    def indexes(self, name: str, limits: list[int]) -> list[int] | None:
        """What a click picked: whole numbers, each under its limit. None if there is no such thing."""
        parts = self.text(name).split(",")
        if len(parts) != len(limits) or not all(re.fullmatch(r"[0-9]{1,9}", part) for part in parts):
            return None
        values = [*map(int, parts)]
        return values if all(value < limit for value, limit in zip(values, limits, strict=True)) else None

    def window(self) -> Window:
        try:
            left, right, top, bottom = map(float, self.text("zoom").split(","))
        except ValueError:
            return WHOLE
        return Window((left, right), (top, bottom)) if 0 <= left < right <= 1 and 0 <= top < bottom <= 1 else WHOLE

    def matrix_view(self) -> MatrixView:
        only = Filter(self.many("call"), self.many("region"), self.size("smallest", 0), self.size("largest", math.inf))
        look = Look(self.choice("scale", ("linear", "log")) == "log", self.choice("colours", SCALES))
        return MatrixView(self.choice("measure", ("", *MEASURES)), only, self.window(), look)


def link(page: str, **values: object) -> str:
    """Relative, so that it holds behind any proxy."""
    return f"{page}?{urlencode(values, doseq=True)}"
