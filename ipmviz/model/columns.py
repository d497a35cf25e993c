"""The types of the columns in a run's tables."""

from typing import Any, NamedTuple

import numpy as np

from ipmviz.model.conventions import NO_PEER, NO_REGION, NO_SITE


class Column(NamedTuple):
    """`default` stands where a reader, or a run that an earlier release stored, has no such column."""

    dtype: str
    default: Any


RANK, PEER, COUNT = Column("int32", 0), Column("int32", NO_PEER), Column("int64", 1)
NUMBER, SHORT_NUMBER = Column("float64", np.nan), Column("float32", np.nan)
TEXT, NAME, REGION = Column("str", ""), Column("category", ""), Column("category", NO_REGION)
SITE = Column("int32", NO_SITE)
