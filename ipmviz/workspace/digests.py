"""The little that the catalogue holds of one run. It is plain values, which are quick to read by the thousand."""

import math
from dataclasses import dataclass

import numpy as np

from ipmviz.analysis.measures import BYTES, Measures
from ipmviz.analysis.reasons import Reason
from ipmviz.classify.summary import Summary
from ipmviz.findings.diagnosis import Diagnosis

TRAIT = np.dtype([("index", "<u2"), ("value", "<f4")])


@dataclass(frozen=True, eq=False)
class Digest:
    """`traits` are the TRAITs of the fingerprint that are not zero, and `paths` is empty without call sites.

    `finding`, `summary` and `site` are of the top finding.
    """

    traits: bytes = b""
    paths: bytes = b""
    finding: str = ""
    summary: str = ""
    site: str = ""
    shared_cores: bool = False
    sent: float = math.nan  # bytes, by all ranks


def digest(summary: Summary | Reason, diagnosis: Diagnosis, measures: Measures) -> Digest:
    values = summary.fingerprint if isinstance(summary, Summary) else np.zeros(0)
    traits = np.rec.fromarrays([np.flatnonzero(values), values[values != 0]], dtype=TRAIT)
    top = next(((str(one.kind), one.summary, "".join(one.sites[:1])) for one in diagnosis.findings), ("", "", ""))
    paths = summary.paths.tobytes() if isinstance(summary, Summary) and summary.paths.any() else b""
    return Digest(traits.tobytes(), paths, *top, diagnosis.shared_cores, measures.values[BYTES] * measures.ranks)
