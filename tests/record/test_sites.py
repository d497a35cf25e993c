"""Call sites, against the lines of the programs' sources."""

import json
import re
import shutil

import pytest

from ipmviz.analysis.profile.sites import site_totals
from tests.record.mpi import PROGRAMS, execute, line_of, need, read, stack_of
from tests.record.test_format_1 import LOG


def built(mpi, folder, *flags):
    source = PROGRAMS / "places.c"
    for words in (
        ["-DLIBRARY", "-shared", "-fPIC", source, "-o", "libswap.so"],
        [source, "-o", "places", "-L.", "-lswap", "-Wl,-rpath,$ORIGIN"],
    ):
        assert execute(mpi.mpicc, *flags, *words, cwd=folder).returncode == 0
    return folder / "places"


def recorded_and_removed(mpi, folder, *flags):
    (build := folder / "build").mkdir()
    assert not execute(*mpi.launcher(2), mpi.recorder(), "-o", "log", built(mpi, build, *flags), cwd=folder).returncode
    shutil.rmtree(build)
    return folder / "log"


@pytest.mark.parametrize("flags", [["-g"], ["-g", "-O2"]], ids=["plain", "optimised"])
def test_one_helper_called_from_three_lines_is_three_sites(mpich, cli, tmp_path, flags):
    log = recorded_and_removed(mpich, tmp_path, *flags)
    rows = [row for row in json.loads(cli("sites", log, "--json").out) if row["call"] == "MPI_Sendrecv_replace"]
    swap, wrapper, padded, first, second, third = (
        line_of("places.c", marker) for marker in ("swap", "wrapper", "padded", "first", "second", "third")
    )
    assert sorted((row["bytes"], row["calls"], row["stack"]) for row in rows) == [
        (800, 100, [swap, wrapper, second]),
        (800, 200, [swap, wrapper, first]),
        (2400, 200, [swap, wrapper, padded, third]),
    ]
    assert all(row["seconds"] > 0 for row in rows)
    assert f"{swap} (swap) < {wrapper} < {first}" in cli("sites", log).out


def test_without_debug_information_a_frame_is_a_function_and_an_offset(mpich, tmp_path):
    sites = site_totals(read(recorded_and_removed(mpich, tmp_path)))
    stacks = sites["stack"][sites["call"] == "MPI_Sendrecv_replace"]
    assert sorted(re.sub(r"\+0x[0-9a-f]+", "", " ".join(stack)) for stack in stacks) == [
        "swap wrapper main",
        "swap wrapper main",
        "swap wrapper padded main",
    ]


def test_the_executable_is_named(mpich, tmp_path):
    program = mpich.program("hazards.c", "-pthread")
    facts = mpich.recording("plain", 2, program, "plain").facts
    assert facts.executable == str(program)
    assert f"Build ID: {facts.build}\n" in execute("readelf", "-n", program, cwd=tmp_path).stdout
    assert facts.libraries.startswith("libmpich.so")


def test_fortran_has_its_own_lines_and_not_those_of_the_bindings(mpi):
    flags = ("-g", "-ffree-line-length-none", "-fallow-argument-mismatch")
    sites = site_totals(mpi.recording("bindings-g", 2, mpi.program("bindings.F90", *flags, compiler="mpif90")))
    lines = (PROGRAMS / "bindings.F90").read_text().splitlines()
    places = [f"bindings.F90:{number}" for number, line in enumerate(lines, 1) if line == "  TRAFFIC"]
    assert sorted(stack[0] for stack in sites["stack"][sites["call"] == "MPI_Send"]) == places


def test_cxx_names_are_readable(mpich):
    sites = site_totals(mpich.recording("throwing", 2, mpich.program("throwing.cpp", compiler="mpicxx")))
    assert sites["functions"][sites["call"] == "MPI_Recv"].tolist() == [["ranks::receive", "main"]]


def test_mpi4py_has_the_lines_of_python(openmpi):
    need(python := "/usr/bin/python3")
    if execute(python, "-c", "import mpi4py", cwd="/").returncode:
        pytest.skip("python3-mpi4py is not installed")
    sites = site_totals(openmpi.recording("places.py", 2, python, PROGRAMS / "places.py"))
    inner, first, second = (line_of("places.py", marker) for marker in ("sum", "first", "second"))
    sums = sites[sites["call"] == "MPI_Allreduce"].sort_values("calls")
    assert sums[["calls", "stack"]].to_numpy().tolist() == [[6, [inner, second]], [12, [inner, first]]]


def test_a_log_without_sites_says_so(cli, tmp_path):
    (tmp_path / "old").write_bytes(LOG)
    answer = cli("sites", tmp_path / "old")
    assert (answer.status, answer.out) == (2, "")
    assert "no call sites" in answer.err


@pytest.mark.parametrize("flags", [["-gdwarf-5"], ["-gdwarf-5", "-O1", "-ffunction-sections"], ["-gdwarf-4"]])
def test_a_function_of_a_header_is_in_that_header(mpich, tmp_path, flags):
    wait = (
        "#include <mpi.h>\n__attribute__((noinline)) static int wait(void) {\nreturn !MPI_Barrier(MPI_COMM_WORLD);\n}"
    )
    (tmp_path / "wait.h").write_text(wait)
    (tmp_path / "main.c").write_text(
        '#include "wait.h"\nint main(void) {\nMPI_Init(0, 0);\nwait();\nMPI_Finalize();\n}'
    )
    assert not execute(mpich.mpicc, *flags, "main.c", cwd=tmp_path).returncode
    assert not execute(*mpich.launcher(2), mpich.recorder(), "-o", "log", "./a.out", cwd=tmp_path).returncode
    run = read(tmp_path / "log")
    assert stack_of(run, list(run.sites["call"]).index("MPI_Barrier")) == ["wait.h:3", "main.c:4"]
