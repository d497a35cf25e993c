"""Which of a run's entries count."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ipmviz.model.calls import spread
from ipmviz.model.run import Capability, Run


@dataclass(frozen=True)
class Filter:
    """No calls or regions means all. A region is a label or a path. The size bounds are inclusive.

    A `site` and a `span` of seconds are not applied by `mask`, but by narrowing the run to them first.
    """

    calls: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()
    smallest: float = 0
    largest: float = math.inf
    site: int | None = None
    site_name: str = ""
    span: tuple[float, float] | None = None

    @property
    def narrows(self) -> bool:
        return self.site is not None or self.span is not None

    @property
    def by_size(self) -> bool:
        return (self.smallest, self.largest) != (0, math.inf)

    @property
    def needs(self) -> list[Capability]:
        return [need for need, used in ((Capability.CALLS, self.calls), (Capability.SIZES, self.by_size)) if used]

    def within(self, run: Run) -> "Filter":
        """The same filter with the paths of all the regions that it takes in, the nested ones too."""
        if not self.regions:
            return self
        regions = run.regions.drop_duplicates("region")
        chosen = {*self.regions, *regions["region"][regions["label"].isin(self.regions)]}
        while nested := set(regions["region"][regions["parent"].isin(chosen)]) - chosen:
            chosen |= nested
        return replace(self, regions=tuple(sorted(chosen)))

    def mask(self, rows: pd.DataFrame) -> np.ndarray:
        keep = np.ones(len(rows), bool)
        if self.by_size:
            size = rows["bytes"].to_numpy()
            keep = (size >= self.smallest) & (size <= self.largest)
        for column, names in (("call", self.calls), ("region", self.regions)):
            if names:
                keep &= spread(rows[column], [name in names for name in rows[column].cat.categories], bool)
        return keep


EVERYTHING = Filter()
