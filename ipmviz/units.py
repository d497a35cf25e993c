"""Numbers and lists as people read them."""

import math
from collections.abc import Callable, Iterable, Sequence

MISSING = "–"
MOST_RANGES = 8
_UNITS = {
    "bytes": [(name, 1024.0**power) for power, name in enumerate(("B", "KiB", "MiB", "GiB", "TiB", "PiB"))],
    "seconds": [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)],
    "number": [("", 1.0)],
}


def fitting_unit(value: float, quantity: str) -> tuple[str, float]:
    """The name and size of the largest unit that the value reaches."""
    units = _UNITS[quantity]
    return next((unit for unit in reversed(units) if abs(value) >= unit[1]), units[0])


def size(value: float) -> str:
    """Bytes in binary units: 1.2 MiB."""
    return _with_unit(value, "bytes")


def duration(value: float) -> str:
    return _with_unit(value, "seconds") if value else "0 s"


def _with_unit(value: float, quantity: str) -> str:
    name, scale = fitting_unit(value, quantity)
    return f"{_three_digits(value / scale)} {name}" if math.isfinite(value) else MISSING


def number(value: float) -> str:
    return _three_digits(value) if math.isfinite(value) else MISSING


def percent(share: float) -> str:
    """A share that is nearly all or nearly nothing is not rounded to all or nothing."""
    if not math.isfinite(share):
        return MISSING
    if 0.9995 <= share < 1 - 1e-12:
        return ">99.9%"
    return "<0.1%" if 0 < share < 0.0005 else f"{share * 100:.1f}%".replace(".0%", "%")


def share_range(least: float, most: float) -> str:
    """A share that is known only within bounds, in words that "of" can follow."""
    if percent(least) == percent(most):
        return percent(most).replace("<", "under ").replace(">", "over ")
    if least < 0.0005:
        return "an unknown share" if most >= 0.9 else f"at most {percent(max(most, 0.001))}"
    return f"at least {percent(least)}" if most >= 0.9995 else f"{percent(least)} to {percent(most)}"


def score(value: float) -> str:
    return f"{value:.3f}" if math.isfinite(value) else MISSING


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count:,} {noun if count == 1 else many or noun + 's'}"


def listing(items: Iterable[str], most: int = 6) -> str:
    """`a, b and c`, cut short after `most`."""
    names = list(items)
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def ranks_of(count: int, ranks: int) -> str:
    """`all ranks`, or `only 2 of the 4 ranks`."""
    return "all ranks" if count == ranks else f"only {count:,} of the {ranks:,} ranks"


def sentences(*parts: str) -> str:
    """Those that are not empty, joined by spaces."""
    return " ".join(part for part in parts if part)


def rank_ranges(ranks: Sequence[int]) -> str:
    """Sorted ranks as `0–3, 8 and 12–15`. A long list ends with the number of ranks that it leaves out."""
    spans: list[list[int]] = []
    for rank in ranks:
        if spans and rank == spans[-1][1] + 1:
            spans[-1][1] = rank
        else:
            spans.append([rank, rank])
    named = [str(low) if low == high else f"{low}–{high}" for low, high in spans[:MOST_RANGES]]
    rest = sum(high - low + 1 for low, high in spans[MOST_RANGES:])
    return listing([*named, f"{rest:,} more"] if rest else named, MOST_RANGES + 1)


def _three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


FORMATS: dict[str, Callable[[float], str]] = {
    "bytes": size,
    "seconds": duration,
    "number": number,
    "share": percent,
    "score": score,
}
