import os

import pytest

from tests.record.mpi import INSTALLATIONS, NEWER, Mpi


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """Each MPI by name. Its builds and recordings are shared by all tests, and between the workers."""
    for variable in ("OMPI_CC", "MPICH_CC"):  # conda-forge's MPIs would look for conda-forge's compiler
        os.environ.setdefault(variable, "gcc")
    folder = tmp_path_factory.getbasetemp()
    if folder.name.startswith("popen-"):
        folder = folder.parent
    return lambda name: Mpi(name, folder / f"record-{name}").or_skip()


@pytest.fixture(scope="session", params=INSTALLATIONS)
def mpi(request, installed):
    return installed(request.param)


@pytest.fixture(scope="session")
def openmpi(installed):
    return installed("openmpi")


@pytest.fixture(scope="session")
def mpich(installed):
    return installed("mpich")


@pytest.fixture(scope="session", params=[*INSTALLATIONS, *NEWER])
def any_mpi(request, installed):
    return installed(request.param)


@pytest.fixture(scope="session", params=NEWER)
def newer_mpi(request, installed):
    return installed(request.param)
