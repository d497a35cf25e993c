"""Where in the code a site or a stretch is."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from ipmviz.model.conventions import NO_SITE
from ipmviz.model.evidence import place_of
from ipmviz.model.run import Run

MOST_FRAMES = 6


class Frame(NamedTuple):
    place: str  # such as solver.c:41
    function: str
    has_line: bool
    exact: bool  # or else only the function is known
    standard: bool = False  # in a header of C++'s standard library


@dataclass(frozen=True, eq=False)
class Places:
    run: Run

    @cached_property
    def _stacks(self) -> dict[int, list[Frame]]:
        stacks: dict[int, list[Frame]] = {}
        frames = self.run.frames[["site", "function", "file", "line", "module", "offset", "exact"]]
        for site, function, file, line, module, offset, exact in frames.itertuples(index=False):
            place = place_of(function, file, line, module, offset)
            stacks.setdefault(site, []).append(
                Frame(place, function or module, bool(line), exact and bool(line or offset), "/include/c++/" in file)
            )
        return stacks

    def stack(self, site: int) -> list[Frame]:
        """From the innermost frame outwards. If some are lines of the program, the others are left out."""
        frames = self._stacks.get(site, [])
        return [frame for frame in frames if frame.has_line and not frame.standard] or frames

    def has_line(self, site: int) -> bool:
        return any(frame.has_line for frame in self.stack(site))

    def call(self, site: int) -> str:
        return "" if site == NO_SITE else str(self.run.sites["call"].iloc[site])

    def named(self, site: int) -> str:
        """Such as `MPI_Allreduce at solver.c:28`. A line that several sites share gets the caller that differs."""
        if not (stack := self.stack(site)):
            return self.call(site)
        if not stack[0].exact:
            return f"{self.call(site)} in {stack[0].function}"
        alike = [other for other in map(self.stack, self._sharing[stack[0], self.call(site)]) if other != stack]
        depth = max((len(list(takewhile(bool, map(eq, stack, other)))) for other in alike), default=0)
        caller = f" (called from {stack[depth].place})" if 0 < depth < len(stack) else ""
        return f"{self.call(site)} at {stack[0].place}{caller}"

    @cached_property
    def _sharing(self) -> dict[tuple[Frame, str], list[int]]:
        """The sites with each innermost frame and call."""
        sites: dict[tuple[Frame, str], list[int]] = {}
        for site in self._stacks:
            sites.setdefault((self.stack(site)[0], self.call(site)), []).append(site)
        return sites

    def ends(self, before: int, after: int) -> tuple[str, str]:
        """The two places in one function between which the stretch lies, or else the innermost ones."""
        first, second = self.stack(before), self.stack(after)
        while len(first) > 1 and len(second) > 1 and first[-1] == second[-1] and first != second:
            if first[-2].function != second[-2].function:
                break
            first, second = first[:-1], second[:-1]
        for one in reversed(first):
            if other := next((two for two in reversed(second) if two.function == one.function and two != one), None):
                return one.place, other.place
        return first[0].place if first else "", second[0].place if second else ""

    def alike(self, one: tuple[int, int], other: tuple[int, int]) -> bool:
        """Whether two stretches are the same lines with the same callers, and differ only inside the end calls."""
        return one == other or (all(self.lines(one)[1]) and self.lines(one) == self.lines(other))

    def lines(self, stretch: tuple[int, int]) -> tuple[tuple[Frame, ...], tuple[str, str]]:
        """The callers that a stretch's two ends share, and those ends."""
        first, second = (self.stack(site)[::-1] for site in stretch)
        return tuple(first[: len(list(takewhile(bool, map(eq, first, second))))]), self.ends(*stretch)

    def between(self, before: int, after: int) -> str:
        """Such as `between solver.c:41 and solver.c:44`."""
        if function := self._inside(before, after):
            return f"in {function.function}" + (f" ({function.place})" if function.has_line else "")
        start, end = self.ends(before, after)
        if before == after != NO_SITE:
            return f"between one {self.named(before)} and the next"
        if NO_SITE not in (before, after) and not all(
            self.stack(one) and self.stack(one)[0].exact for one in (before, after)
        ):
            return f"between {self.named(before)} and {self.named(after)}"
        if start and end:
            return f"between {start} and {end}" if start != end else f"between two calls at {start}"
        if start or end:
            return f"after {start}" if start else f"before {end}"
        return f"before {self.call(after)}" if after != NO_SITE else "in stretches that the time axis does not name"

    def of_sites(self, *sites: int) -> tuple[str, ...]:
        return tuple(dict.fromkeys(frame.place for site in sites for frame in self.stack(site)[:MOST_FRAMES]))

    def of_stretch(self, before: int, after: int) -> tuple[str, ...]:
        function = self._inside(before, after)
        inside = [function.place] if function else []
        return tuple(dict.fromkeys(filter(None, (*inside, *self.ends(before, after), *self.of_sites(before, after)))))

    def _inside(self, before: int, after: int) -> Frame | None:
        """The function in which the ranks' times in the stretch differ most, or else the one that has most of them."""
        rows = self.run.functions
        rows = rows[(rows["before"] == before) & (rows["after"] == after) & (rows["function"] != "")]
        if rows.empty:
            return None
        seconds = rows.groupby(["function", "file", "line"])["seconds"].agg(["max", "sum"])
        mean = seconds["sum"] / len(self.run.tasks)
        function, file, line = (seconds["max"] - mean + mean / 10).idxmax()
        return Frame(place_of(function, file, line, "", 0), function, bool(line), False)
