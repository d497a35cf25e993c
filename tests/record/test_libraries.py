"""The recorder beside each MPI library, and beside an old C library."""

import re

import pytest

from ipmviz.record import building
from tests.record.mpi import execute, pairs, read

# These cannot wait for another process, and move no data between ranks.
LOCAL = re.compile(
    "|".join(
        [
            r"(Type|Info|Group|T|Status|Op|Pack|Unpack|Add|Remove|Delete|Errhandler|Error|Attr|Keyval|Aint|Abi)(_.*)?",
            r".*_(c2f|f2c|toint|fromint|errhandler|errhandler_x|keyval|keyval_x|attr|get_name|set_name|get_info)",
            r"Get_(?!accumulate|c$).*|Query_.*|GPU_query_support|Is_thread_main|Initialized|Finalized|Wtime|Wtick|Address",
            r"(Cart|Cartdim|Graph|Graphdims|Dist_graph|Topo)_(coords|get|map|rank|shift|neighbors.*|test)|Dims_create",
            r"Comm_(get_parent|remote_.*|test_.*|get_stream)|(Comm|Session)_attach_buffer|Session_(get_.*|set_info)",
            r"File_get_(amode|atomicity|byte_offset|group|position|type_extent|view)|Register_datarep|Reduce_local",
            r"Win_(attach|detach|get_group|shared_query)|(Alloc|Free)_mem|(Open|Close)_port|Grequest_.*|Test_cancelled",
            r"Comm_(ack_failed|failure_.*|get_failed|is_revoked|revoke)|Request_is_complete",
            r"Async_.*|St(art|op)_progress_thread|Stream_(create|free)",
        ]
    )
)
# MPICH's experiments: work that a GPU's queue does later, and threads as ranks.
LEFT_OUT = re.compile(r"(Allreduce|Recv|Irecv|Wait|Waitall)_enqueue|Threadcomm_.*")


def exported(library, folder):
    listed = execute("nm", "-D", "--defined-only", library, cwd=folder).stdout
    return set(re.findall(r" (P?MPIX?_[A-Z](?:[a-z]|PU_|_[a-z])\w*)$", listed, re.M))


def library_of(mpi):
    (recorder,) = mpi.cached_build().glob(building.RECORDERS)
    listed = execute("ldd", mpi.program("newer.c"), cwd=recorder.parent).stdout
    return re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", listed)[1]


def test_every_call_that_can_wait_is_wrapped(any_mpi, tmp_path):
    preload = any_mpi.cached_build() / building.PRELOAD
    wrapped = {name.decode() for name in re.findall(rb"(?<=\0)P(MPIX?_\w+)(?=\0)", preload.read_bytes())}
    missing = {name for name in exported(library_of(any_mpi), tmp_path) if name[0] == "M"} - wrapped
    names = {name.partition("_")[2].removesuffix("_c") for name in missing}
    assert {name for name in names if not LOCAL.fullmatch(name) and not LEFT_OUT.fullmatch(name)} == set()
    assert not any(LOCAL.fullmatch(name.partition("_")[2]) for name in wrapped - {"MPI_Initialized"})  # it asks that


def test_no_symbol_is_offered_that_the_library_lacks(any_mpi, tmp_path):
    offered = exported(any_mpi.cached_build() / building.PRELOAD, tmp_path)
    assert {"MPI_Send", "PMPI_Send"} <= offered <= exported(library_of(any_mpi), tmp_path)


def test_a_program_that_looks_for_a_newer_call_computes_the_same(any_mpi, mpich, openmpi, tmp_path):
    other = mpich if "openmpi" in any_mpi.name else openmpi
    for recorder in (other, any_mpi):
        words = [recorder.recorder(), "-o", "log", any_mpi.program("newer.c"), "weak"]
        done = execute(*any_mpi.launcher(2), *words, cwd=tmp_path)
        assert (done.returncode, done.stdout) == (0, "42\n")
    assert read(tmp_path / "log").entries.query("call == 'MPI_Bcast'")["bytes"].tolist() == [4, 4]


def test_persistent_collectives_count_at_each_start(any_mpi):
    run = any_mpi.recording("persistent", 2, any_mpi.program("newer.c"), "persistent")
    assert pairs(run) == {(a, b): (10, 40_000) for a in (0, 1) for b in (0, 1)}


def test_a_session_outlives_mpi_finalize(newer_mpi):
    run = newer_mpi.recording("session", 2, newer_mpi.program("newer.c"), "session")
    assert (run.facts.ending, pairs(run)) == ("finished", {(0, 1): (4, 16)})
    assert run.tasks["mpi"][1] > run.tasks["wall"][1] / 2


@pytest.mark.parametrize("pattern", [building.PRELOAD, building.KEEPER, building.RECORDERS])
def test_a_build_needs_nothing_newer_than_glibc_2_17(mpich, tmp_path, pattern):
    (file,) = mpich.cached_build().glob(pattern)
    listed = execute("objdump", "-p", file, cwd=tmp_path).stdout
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", listed))) <= 17
    needed = set(re.findall(r"NEEDED +lib(\w+)", listed))
    assert needed - {"c", "dl"} == ({"mpich"} if pattern == building.RECORDERS else set())
