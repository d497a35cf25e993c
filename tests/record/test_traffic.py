"""What real programs with known traffic leave in the log. The answers are worked out from their sources."""

import pytest

from ipmviz.model.run import NO_REGION, WarningKind
from ipmviz.record import building
from tests.record.mpi import PROGRAMS, counted, execute, need, pairs, read

RANKS = range(4)
NONE = -1
UNCOUNTABLE = ("Test", "Wait", "Improbe", "Request_get_status")  # loops over these depend on timing


def right(rank):
    return (rank + 1) % 4


def left(rank):
    return (rank - 1) % 4


def ring(messages, volume):
    return {(rank, right(rank)): (messages, volume) for rank in RANKS}


@pytest.fixture(scope="module")
def run(any_mpi):
    return any_mpi.recording("traffic", 4, any_mpi.program("traffic.c"))


def test_a_whole_log_has_no_warning(run):
    assert run.warnings == ()
    assert run.facts.ranks == 4
    assert run.known.all()


def test_sends_of_every_mode_and_the_real_size_of_each_receive(run):
    sizes = {"Send": 4, "Ssend": 8, "Rsend": 12, "Bsend": 16, "Isend": 20, "Issend": 24, "Irsend": 28, "Ibsend": 0}
    for rank in RANKS:
        assert counted(run.entries, rank, "sends") == {
            **{(call, right(rank), size): 1 for call, size in sizes.items()},
            **{("Irecv", left(rank), size): 1 for size in sizes.values()},
            ("Barrier", NONE, 0): 1,
            ("Waitall", NONE, 0): 1,
        }
    assert pairs(run, region="sends") == ring(8, 112)


def test_a_derived_type_counts_its_data_and_not_its_extent(run):
    expected = {("Isend", 2, 240): 1, ("Recv", 0, 240): 1, ("Wait", NONE, 0): 1}
    assert counted(run.entries, 1, "derived") == expected


def test_every_way_to_complete_a_receive_finds_its_source(run):
    for rank in RANKS:
        receives = counted(run.entries, rank, "completion", leaving_out=(*UNCOUNTABLE, "Send", "Barrier"))
        assert receives == {("Irecv", left(rank), size): 8 for size in range(1, 71)}


def test_cancelled_freed_and_failed_calls(run):
    for rank in RANKS:
        assert counted(run.entries, rank, "endings", leaving_out=(*UNCOUNTABLE, "Comm", "Request", "Cancel")) == {
            ("Irecv", NONE, 0): 1,
            ("Irecv", left(rank), 11): 1,
            ("Irecv", left(rank), 12): 1,
            ("Send", right(rank), 11): 1,
            ("Send", right(rank), 12): 1,
            ("Send", NONE, 0): 1,
        }


def test_nothing_goes_to_proc_null(run):
    assert {key[1:] for key in counted(run.entries, 2, "nobody")} == {(NONE, 0)}
    assert counted(run.transfers, 2, "nobody") == pairs(run, region="nobody") == {}


def test_sendrecv_is_one_call_with_two_halves(run):
    assert counted(run.entries, 2, "exchanges") == {("Sendrecv", 3, 48): 1, ("Sendrecv_replace", 3, 24): 1}
    assert counted(run.transfers, 2, "exchanges") == {("Sendrecv", 1, 44): 1, ("Sendrecv_replace", 1, 24): 1}
    assert pairs(run, region="exchanges") == {(rank, right(rank)): (2, 64 + 4 * rank) for rank in RANKS}


def test_matched_receives(run):
    receives = counted(run.entries, 0, "matched", leaving_out=(*UNCOUNTABLE, "Bsend", "Mprobe"))
    assert receives == {("Mrecv", 3, 21): 1, ("Imrecv", 3, 22): 1}


def test_persistent_requests_count_at_each_start(run):
    assert pairs(run, region="persistent") == ring(5, 500)
    assert counted(run.transfers, 1, "persistent") == {
        ("Startall", 2, 100): 3,
        ("Start", 2, 100): 2,
        ("Startall", 0, 100): 3,
        ("Start", 0, 100): 2,
    }
    assert counted(run.entries, 1, "persistent", leaving_out=("Wait", "Request")) == {
        ("Send_init", 2, 0): 1,
        ("Recv_init", NONE, 0): 1,
        ("Startall", NONE, 0): 3,
        ("Start", NONE, 0): 4,
    }


def test_intercommunicators(run):
    calls = [counted(run.entries, rank, "between_groups", leaving_out=("Comm", "Inter", "Allto")) for rank in RANKS]
    assert calls == [
        {("Send", 3, 31): 1, ("Bcast", 2, 32): 1, ("Gather", 0, 0): 1},
        {("Bcast", NONE, 0): 1, ("Gather", 0, 33): 1},
        {("Bcast", 2, 32): 1, ("Gather", 0, 33): 1},
        {("Recv", 0, 31): 1, ("Bcast", NONE, 0): 1, ("Gather", 0, 33): 1},
    ]
    across = {pair: (1, 34) for rank in (1, 2, 3) for pair in ((0, rank), (rank, 0))}
    assert pairs(run, region="between_groups", calls=["MPI_Alltoall"]) == across


@pytest.mark.parametrize(
    ("call", "there", "back"),
    [
        ("Put", (1, 4), None),
        ("Get", None, (1, 8)),
        ("Accumulate", (1, 12), None),
        ("Get_accumulate", (1, 16), (2, 36)),
        ("Fetch_and_op", (1, 4), (1, 4)),
        ("Compare_and_swap", (1, 8), (1, 4)),
        ("Rput", (1, 24), None),
        ("Rget", None, (1, 28)),
        ("Raccumulate", (1, 32), None),
        ("Rget_accumulate", (1, 36), (1, 36)),
    ],
)
def test_one_sided_data_go_the_way_that_they_move(run, call, there, back):
    expected = {(r, right(r)): there for r in RANKS if there} | {(right(r), r): back for r in RANKS if back}
    assert pairs(run, region="one_sided", calls=[f"MPI_{call}"]) == expected


def test_one_sided_data_are_in_the_default_matrix(run):
    assert pairs(run, region="one_sided") == ring(8, 136) | {(right(rank), rank): (7, 116) for rank in RANKS}


def test_collectives_have_their_root_and_size(run):
    for rank in RANKS:
        own = 4 * (4 - rank)
        rooted = {"Bcast": 4, "Reduce": 8, "Gather": 12, "Scatter": 16, "Gatherv": own, "Scatterv": own}
        others = {"Barrier": 0, "Allreduce": 20, "Scan": 24, "Exscan": 28, "Reduce_scatter": 40, "Allgather": 36}
        others |= {"Reduce_scatter_block": 32, "Allgatherv": own, "Alltoall": 44, "Alltoallv": 24, "Alltoallw": 49}
        assert counted(run.entries, rank, "collectives", leaving_out=["Wait"]) == {
            (name, 1 if call in rooted else NONE, size): 1
            for call, size in (rooted | others).items()
            for name in (call, f"I{call.lower()}")
        }


@pytest.mark.parametrize(
    ("call", "by_receiver"),
    [("Alltoall", [44, 44, 44, 44]), ("Alltoallv", [12, 8, 4]), ("Alltoallw", [32, 12, 4, 1])],
)
def test_all_to_all_calls_keep_their_bytes_per_peer(run, call, by_receiver):
    expected = {(rank, peer): (1, size) for rank in RANKS for peer, size in enumerate(by_receiver)}
    for name in (call, f"I{call.lower()}"):
        assert pairs(run, region="collectives", calls=[f"MPI_{name}"]) == expected


def test_the_default_matrix_has_all_the_blocks(run):
    """Each call is made in its blocking and its non-blocking form."""
    by_receiver = [(6, 2 * (44 + 12 + 32)), (6, 2 * (44 + 8 + 12)), (6, 2 * (44 + 4 + 4)), (4, 2 * (44 + 1))]
    assert pairs(run, region="collectives") == {(rank, peer): by_receiver[peer] for rank in RANKS for peer in RANKS}
    up, down = (10, 2 * (12 + 16 + 20 + 4 + 8)), (10, 2 * (12 + 16 + 20 + 8 + 16))
    line = {(rank, rank + 1): up for rank in range(3)} | {(rank + 1, rank): down for rank in range(3)}
    assert pairs(run, region="line") == line


def test_in_place_ignores_what_mpi_ignores(run):
    for rank in RANKS:
        own = 4 * (4 - rank)
        rooted = {"Gather": 12, "Scatter": 16, "Gatherv": own, "Scatterv": own}
        others = {"Allgather": 36, "Allgatherv": own, "Alltoall": 44, "Alltoallv": 32, "Alltoallw": 32}
        expected = {(call, 1 if call in rooted else NONE, size): 1 for call, size in (rooted | others).items()}
        assert counted(run.entries, rank, "in_place") == expected


@pytest.mark.parametrize(
    ("call", "up", "down"),
    [("alltoall", 12, 12), ("allgather", 16, 16), ("allgatherv", 20, 20), ("alltoallv", 4, 8), ("alltoallw", 8, 16)],
)
def test_neighbours_on_a_line_with_open_ends(run, call, up, down):
    expected = {(rank, rank + 1): (1, up) for rank in range(3)} | {(rank + 1, rank): (1, down) for rank in range(3)}
    for name in ("MPI_Neighbor_", "MPI_Ineighbor_"):
        assert pairs(run, region="line", calls=[name + call]) == expected


def test_neighbours_in_graphs(run):
    assert pairs(run, region="graphs", calls=["MPI_Neighbor_alltoall"]) == ring(1, 41)
    opposite = {(rank, (rank + 2) % 4): (1, 42) for rank in RANKS}
    assert pairs(run, region="graphs", calls=["MPI_Neighbor_allgather"]) == opposite


def test_the_messages_inside_mpi_io_are_not_the_programs(run):
    sizes = {"open": 0, "set_view": 0, "write_all": 64, "read_at_all": 32, "close": 0}
    assert counted(run.entries, 3, "files") == {(f"File_{call}", NONE, size): 1 for call, size in sizes.items()}


def test_calls_of_mpi_4(mpich):
    run = mpich.recording("traffic", 4, mpich.program("traffic.c"))
    others = set(run.entries["call"]) - {"MPI_Alltoallv"}
    assert pairs(run, region="newer", calls=others) == ring(3, 51 + 52 + 56)
    assert counted(run.entries, 0, "newer")["Irecv", 3, 51] == 1
    blocks = {(rank, peer): (3, 3 * size) for rank in RANKS for peer, size in enumerate([12, 8, 4])}
    assert pairs(run, region="newer", calls=["MPI_Alltoallv"]) == blocks


def test_regions_nest_and_survive_bad_labels(run):
    odd = "regions/a <b> & 100% é"
    for size, path in enumerate([odd, f"{odd}/inner", "regions"], 1):
        assert counted(run.entries, 2, path) == {("Sendrecv_replace", 2, size): 1}
    regions = run.regions[run.regions["rank"] == 2].set_index("region")
    assert tuple(regions.loc[f"{odd}/inner", ["label", "parent"]]) == ("inner", odd)
    assert regions.loc["regions", "wall"] > regions.loc[odd, "wall"] > regions.loc[odd, "mpi"] > 0
    assert regions["wall"][regions["parent"] == ""].sum() == pytest.approx(run.tasks["wall"][2])


def test_callbacks_inside_finalize_count(run):
    assert pairs(run, region="left open") == ring(1, 61)


def test_the_calls_times_add_up_to_the_ranks(run):
    assert run.entries.groupby("rank")["seconds"].sum().tolist() == pytest.approx(run.tasks["mpi"].tolist(), abs=1e-5)


@pytest.mark.parametrize("binding", ["include", "module", "f08"])
def test_fortran_counts_each_call_once(mpi, binding):
    flags = ("-ffree-line-length-none", "-fallow-argument-mismatch")
    run = mpi.recording("bindings", 2, mpi.program("bindings.F90", *flags, compiler="mpif90"))
    assert counted(run.entries, 1, binding) == {
        ("Irecv", 0, 12): 7,
        ("Send", 0, 12): 7,
        ("Waitall", NONE, 0): 7,
        ("Alltoallv", NONE, 12): 1,
        ("Allgather", NONE, 16): 1,
        ("Comm_size", NONE, 0): 1,
    }


def test_cxx_goes_on_after_an_exception_from_an_error_handler(mpi):
    run = mpi.recording("throwing", 2, mpi.program("throwing.cpp", compiler="mpicxx"))
    assert pairs(run) == {(0, 1): (1, 24)}


def test_mpi4py(openmpi):
    python = "/usr/bin/python3"
    need(python)
    if execute(python, "-c", "import mpi4py", cwd="/").returncode:
        pytest.skip("python3-mpi4py is not installed")
    run = openmpi.recording("mpi4py", 2, python, PROGRAMS / "ping.py")
    assert pairs(run) == {(0, 1): (3, 3000), (1, 0): (1, 18)}
    assert counted(run.entries, 0, NO_REGION)["Mrecv", 1, 18] == 1


def hazard(mpi, which):
    return mpi.recording(which, 2, mpi.program("hazards.c", "-pthread"), which)


def test_threads_lose_no_call_and_their_waiting_counts_once(mpi):
    run = hazard(mpi, "threads")
    for rank in (0, 1):
        calls = counted(run.entries, rank, NO_REGION, leaving_out=("Comm", "Send", "Recv"))
        per_thread = {(call, rank, size): 200 for call in ("Isend", "Irecv") for size in (1, 2, 3, 4)}
        assert calls == per_thread | {("Wait", NONE, 0): 1600}
    assert (run.tasks["mpi"] <= run.tasks["wall"]).all()


def test_many_sizes_share_rows_and_a_full_table_keeps_the_totals(openmpi):
    run = hazard(openmpi, "sizes")
    itself = (100_000 + 51_000, sum(range(100_000)) + 3000 * (2**17 - 1))
    assert pairs(run) == {(0, 0): itself, (1, 1): itself, (0, 1): (2, 83), (1, 0): (1, 77)}
    assert [warning.kind for warning in run.warnings] == [WarningKind.TABLE_FULL]
    assert pairs(run, region="step 999")[1, 1] == (51, 3 * (2**17 - 1))
    sizes = {size: count for (call, _, size), count in counted(run.entries, 1, NO_REGION).items() if call == "Sendrecv"}
    assert all(sizes[size] == 1 for size in range(64))
    assert sizes[(1024 + 1279) / 2] == 256
    assert len(sizes) < 120


def test_too_many_regions_lose_no_call(openmpi):
    run = hazard(openmpi, "labels")
    assert counted(run.entries, 0, NO_REGION)["Barrier", NONE, 0] == 2000 - 1024
    assert counted(run.entries, 0, "step 1023") == {("Barrier", NONE, 0): 1}
    assert [warning.kind for warning in run.warnings] == [WarningKind.TABLE_FULL]


def test_times_and_memory_are_each_ranks_own(mpich):
    run = hazard(mpich, "late")
    waiter, sleeper = run.tasks.itertuples()
    assert sleeper.wall >= 0.5
    assert sleeper.wall - sleeper.mpi >= 0.5
    assert sleeper.user + sleeper.system < sleeper.wall - 0.4
    assert not sleeper.runnable > sleeper.wall - 0.4  # NaN where the kernel does not tell
    assert waiter.mpi > waiter.wall / 2
    assert sleeper.memory - waiter.memory == pytest.approx(64 * 2**20, rel=0.2)


def test_no_memory_errors(mpi, tmp_path):
    """The MPI libraries leak by themselves, so leaks are not looked for."""
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-O0"]
    building.build([building.find_compiler(mpi.mpicc)], tmp_path, flags)
    traffic, hazards = (mpi.program(source, "-fsanitize=address,undefined") for source in ("traffic.c", "hazards.c"))
    commands = [(4, traffic), (2, hazards, "threads"), (2, hazards, "labels"), (2, hazards, "sizes")]
    for number, (ranks, *command) in enumerate(commands):
        words = [*mpi.launcher(ranks), tmp_path / building.WRAPPER, "-o", number, *command]
        done = execute(*words, cwd=tmp_path, ASAN_OPTIONS="detect_leaks=0")
        assert done.returncode == 0, done.stderr
        assert read(tmp_path / str(number)).known.all()
