"""A matrix for a script. It draws nothing, so that `ipmviz matrix` need not import Plotly."""

from ipmviz import units
from ipmviz.analysis.filters import EVERYTHING, Filter
from ipmviz.analysis.reasons import terse
from ipmviz.analysis.traffic.matrix import Matrix
from ipmviz.errors import InputError
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.workspace.open_run import OpenRun


def checked_matrix(run: OpenRun, filter: Filter) -> Matrix:
    """Raises where a terse log or a misspelt name would otherwise pass for a run that sent nothing."""
    if reason := terse(run.warnings):
        raise InputError(wording.sentence(reason))
    if filter != EVERYTHING:
        glance = run.overview()
        regions = {*glance.regions, *run.run.regions["region"].unique()}
        if set(filter.calls) - set(glance.matrix_calls) and Capability.CALLS not in run.facts.records:
            raise InputError(f"This format ({run.facts.format}) has no call names; leave out the filter.")
        for what, asked, present in (
            ("send call", filter.calls, glance.matrix_calls),
            ("region", filter.regions, regions),
        ):
            if strange := [name for name in asked if name not in present]:
                has = units.listing(sorted(present), 12) or "none"
                raise InputError(f"{run.name} has no {what} {strange[0]!r}; it has {has}.")
    return run.matrix(filter)
