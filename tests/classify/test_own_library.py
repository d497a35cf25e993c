"""When a library that a program loads tells which code it is."""

import pytest

from ipmviz.classify.identification.witness import Executable, Witness

REFERENCE = {
    "lammps": Executable("lmp", "a", ("liblammps.so.0", "libmpi.so.40")),
    "ptscotch": Executable("dgpart", "b", ("libptscotch-7.0.so", "libmpi.so.40")),
    "petsc_ex19": Executable("ex19", "c", ("libpetsc_real.so.3.18", "libmpi.so.40")),
}


@pytest.mark.parametrize(
    ("name", "libraries", "codes"),
    [
        ("renamed", "liblammps.so.0 libmpi.so.40", ("lammps",)),
        ("lmp_mpi", "libmpi.so.40 libcblas.so.3 liblammps.so.0", ("lammps",)),
        ("solver", "libtrilinos_zoltan.so.13.2 libmpi.so.40 libptscotch-7.0.so", None),
        ("solver", "libpetsc_real.so.3.18 libmpi.so.40", None),
    ],
)
def test_a_library_counts_only_where_it_is_the_program_itself(name, libraries, codes):
    witness = Witness(list(REFERENCE.values()), list(REFERENCE))
    testimony = witness.ask(Executable(name, "another build", tuple(libraries.split())))
    assert (testimony and testimony.codes) == codes
