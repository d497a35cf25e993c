"""The site and the span that a user has picked."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import replace

from ipmviz import units
from ipmviz.analysis.course.places import Places
from ipmviz.analysis.filters import Filter
from ipmviz.errors import InputError
from ipmviz.workspace.open_run import OpenRun


def focused(run: OpenRun, filter: Filter, site: object = None, span: Sequence[float] | None = None) -> Filter:
    """The span is moved to the edges of the log's slices, and is none if that makes it the whole run."""
    if site is None and span is None:
        return filter
    axis = run.axis()
    if site is not None:
        if not isinstance(site, numbers.Integral) or not 0 <= int(site) < len(run.run.sites):
            raise InputError(f"The run has no site {str(site)[:30]}; take one from its table of sites.")
        filter = replace(filter, site=int(site), site_name=Places(run.run).named(int(site)))
    if span is not None:
        ends = [float(end) for end in span if isinstance(end, numbers.Real)] if isinstance(span, Sequence) else []
        if len(ends) != 2 or not -math.inf < ends[0] < ends[1] or ends[0] >= axis.edges[-1] or ends[1] <= 0:
            whole = units.duration(axis.edges[-1])
            raise InputError(f"That is no span of this run; give a start and a later end in seconds, within {whole}.")
        if (slices := axis.slices((ends[0], ends[1]))) != axis.slices(None):
            filter = replace(filter, span=axis.span(slices))
    return filter
