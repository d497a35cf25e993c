"""What the causes of a stuck job have in common."""

import math

import numpy as np

from ipmviz.analysis.course.blocking import Blocking
from ipmviz.findings.case import Case, Finding, Kind, several
from ipmviz.model.conventions import NO_SITE
from ipmviz.units import capital, listing

# A log is no snapshot of one moment, so a short wait can look like a cycle.
SURE = 1.0  # seconds
MOST_NAMED = 3


def finding_of(case: Case, summary: str, advice: str, ranks: np.ndarray, sites: list[int], start: float) -> Finding:
    sites = [site for site in dict.fromkeys(sites) if site != NO_SITE]
    return Finding(
        Kind.STUCK,
        capital(summary),
        advice,
        math.nan,
        tuple(sorted(map(int, ranks))),
        calls=tuple(call for call in map(case.places.call, sites) if call.startswith("MPI")),
        sites=case.places.of_sites(*sites[: 2 * MOST_NAMED]),
        start=max(start, 0),
        end=float(case.run.tasks["end"].max()),
    )


def where_they_are(case: Case, blocking: Blocking, ranks: np.ndarray) -> str:
    """Such as `ranks 0–2 wait in MPI_Barrier at a.c:3`."""
    groups = sorted(blocking.ranks.loc[ranks].groupby("site"), key=lambda group: -len(group[1]))
    return listing(
        [
            f"{several(tuple(rows.index))} wait{'s' if len(rows) == 1 else ''} in {case.places.named(site)}"
            for site, rows in groups
        ],
        MOST_NAMED,
    )
