"""A well-known code's own remedy is added to the advice."""

from dataclasses import replace

import pytest

from ipmviz.findings.case import Finding, Kind
from ipmviz.findings.remedies import with_remedy
from tests.support import run_of


@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({"command": "/opt/bin/lmp_mpi -in in.melt"}, "fix balance"),
        ({"executable": "/usr/bin/python3", "libraries": "libmpi.so.40,liblammps.so.0"}, "fix balance"),
        ({"executable": "/usr/bin/gmx_mpi"}, "-dlb yes"),
        ({"command": "./a.out lmp", "libraries": "libmpi.so.40"}, ""),
    ],
)
def test_by_the_executable_or_its_library(facts, words):
    run = run_of([(0, "MPI_Send", 8, 1, 1)], 2)
    run = replace(run, facts=replace(run.facts, **facts))
    advice = with_remedy(Finding(Kind.LOAD_IMBALANCE, "", "Share it.", 1), run).advice
    assert words in advice if words else advice == "Share it."
    assert with_remedy(Finding(Kind.PLACEMENT, "", "Reorder.", 1), run).advice == "Reorder."
