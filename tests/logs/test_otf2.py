"""OTF2 traces: two by Score-P, one by EZTrace, and small ones written here with known messages."""

import gzip
import importlib.util
import itertools
import re
import shutil
from contextlib import contextmanager

import pytest

from ipmviz.analysis.profile.efficiency import usage
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.files.archives import Member, member_name
from ipmviz.logs.files.sources import Finder
from ipmviz.logs.reader import Log
from tests.support import CASES, kinds_of, public, rows_of

otf2 = pytest.importorskip("otf2")
_otf2 = pytest.importorskip("_otf2")

EZTRACE = CASES / "eztrace"
HALVES = [[2, 0, 3, 900], [3, 1, 3, 900]]
NO_ROOT = 2**32 - 1
WRITE_COMM = _otf2.GlobalDefWriter_WriteComm


def log_in(path, spool=None):
    finder = Finder(lambda: spool)
    finder.add_paths([path])
    assert finder.failures == []
    (source,) = finder.sources
    return source.log


def wrong(name):
    return formats.read(log_in(CASES / "wrong" / name))


class Job:
    """Four ranks on two hosts, with a clock of milliseconds."""

    def __init__(self, trace):
        self.trace, self.defined, self.clock = trace, trace.definitions, itertools.count(0, 10)
        nodes = [self.defined.system_tree_node(f"host{i}", class_name="node") for i in range(2)]
        self.processes = [self.defined.location_group(f"r{r}", system_tree_parent=nodes[r // 2]) for r in range(4)]
        # The locations are defined in another order than the ranks.
        self.masters = [self.defined.location("master", group=process) for process in self.processes[::-1]][::-1]
        self.defined.group("all", otf2.GroupType.COMM_LOCATIONS, otf2.Paradigm.MPI, members=self.masters)
        self.remote_groups = {}
        self.world = self.comm(0, 1, 2, 3)

    def group(self, *ranks):
        return self.defined.group(str(ranks), otf2.GroupType.COMM_GROUP, otf2.Paradigm.MPI, members=list(ranks))

    def comm(self, *ranks):
        return self.defined.comm(str(ranks), self.group(*ranks))

    def intercomm(self, first, second):
        """The package's own class for these is broken, so `write_comm` writes this one as an intercommunicator."""
        comm = self.defined.comm("between", first)
        self.remote_groups[comm._ref] = second._ref
        return comm

    def write_comm(self, writer, comm, name, group, *rest):
        if comm in self.remote_groups:
            _otf2.GlobalDefWriter_WriteInterComm(writer, comm, name, group, self.remote_groups[comm], *rest)
        else:
            WRITE_COMM(writer, comm, name, group, *rest)

    def call(self, who, name, *events):
        """A call of 5 ms. Each event is the name of a method of OTF2's writer, and its arguments."""
        writer = self.trace.event_writer_from_location(self.masters[who] if isinstance(who, int) else who)
        time, region = next(self.clock), self.defined.region(name, paradigm=otf2.Paradigm.MPI)
        writer.enter(time, region)
        for event, *arguments in events:
            getattr(writer, event)(time + 1, *arguments)
        writer.leave(time + 5, region)


@contextmanager
def job_in(folder):
    with pytest.MonkeyPatch.context() as patch, otf2.writer.open(str(folder), timer_resolution=1000) as trace:
        _otf2.Archive_SetCreator(trace.handle, "Score-P 9.0")
        job = Job(trace)
        patch.setattr(_otf2, "GlobalDefWriter_WriteComm", job.write_comm)
        for rank in range(4):
            job.call(rank, "MPI_Init")
        yield job


def entries_of(run, call):
    return run.entries.loc[run.entries["call"] == call, ["rank", "bytes", "peer", "count"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("otf2") / "job"
    with job_in(folder) as job:
        world, half = job.world, job.comm(3, 1)
        for _ in range(2):
            job.call(3, "MPI_Send", ("mpi_send", 1, half, 0, 1001))
        job.call(1, "MPI_Irecv", ("mpi_irecv_request", 7))
        job.call(1, "MPI_Wait", ("mpi_irecv", 0, half, 0, 1001, 7))
        thread = job.defined.location("worker", group=job.processes[2])
        for sender in (2, thread):
            job.call(sender, "MPI_Isend", ("mpi_isend", 0, world, 0, 10, 1))
        job.call(0, "MPI_Sendrecv", ("mpi_send", 3, world, 0, 20), ("mpi_recv", 2, world, 0, 99))
        job.call(0, "MPI_Startall", ("mpi_isend", 1, world, 0, 30, 1), ("mpi_isend", 2, world, 0, 40, 2))
        between = job.intercomm(job.group(0, 1), job.group(3, 2))
        job.call(1, "MPI_Ssend", ("mpi_send", 1, between, 0, 50))
        job.call(2, "MPI_Ssend", ("mpi_send", 1, between, 0, 60))
        window = job.defined.rma_win("window", half)
        job.call(1, "MPI_Put", ("rma_put", window, 0, 70, 1))
        job.call(3, "MPI_Get", ("rma_get", window, 1, 80, 2))
        operation = otf2.CollectiveOp
        job.call(3, "MPI_Bcast", ("mpi_collective_end", operation.BCAST, half, 0, 2 * 24, 24))
        job.call(1, "MPI_Bcast", ("mpi_collective_end", operation.BCAST, half, 0, 0, 24))
        job.call(0, "MPI_Allreduce", ("mpi_collective_end", operation.ALLREDUCE, world, NO_ROOT, 4 * 8, 4 * 8))
        job.call(1, "MPI_Allreduce", ("mpi_collective_end", operation.ALLREDUCE, world, NO_ROOT, 3 * 8, 3 * 8))
        job.call(0, "MPI_Ireduce", ("non_blocking_collective_request", 9))
        job.call(0, "MPI_Wait", ("non_blocking_collective_complete", operation.REDUCE, world, 2, 16, 0, 9))
    return folder


@pytest.fixture(scope="module")
def run(written):
    return formats.read(log_in(written))


def test_messages_go_between_world_ranks_in_the_direction_of_the_data(run):
    assert rows_of(run) == [
        [0, 1, 1, 30],  # persistent
        [0, 2, 1, 40],
        [0, 3, 1, 20],
        [1, 2, 1, 50],  # on the intercommunicator
        [1, 3, 2, 150],  # a put, and the other rank's get
        [2, 0, 2, 20],  # from two threads
        [2, 1, 1, 60],
        [3, 1, 2, 2002],
    ]
    assert run.warnings == ()


def test_calls_have_their_sizes_roots_times_and_hosts(run):
    assert entries_of(run, "MPI_Irecv") == [[1, 1001, 3, 1]]
    assert entries_of(run, "MPI_Bcast") == [[1, 24, 3, 1], [3, 24, 3, 1]]
    assert entries_of(run, "MPI_Allreduce") == [[0, 8, -1, 1], [1, 8, -1, 1]]
    assert entries_of(run, "MPI_Ireduce") == [[0, 16, 2, 1]]
    assert run.entries["seconds"].tolist() == pytest.approx((run.entries["count"] * 0.005).tolist())
    assert run.tasks["host"].tolist() == ["host0", "host0", "host1", "host1"]
    assert run.tasks["mpi"][3] == pytest.approx(4 * 0.005)


@pytest.mark.parametrize(
    ("name", "counts"), [("ping-pong", (2, 2, 16, 8355840)), ("stencil4d", (32, 160, 512, 67108864))]
)
def test_traces_of_score_p(name, counts):
    run = formats.read(log_in(public("any").parent / "otf2" / name))
    rows = rows_of(run)
    assert (run.facts.ranks, len(rows), sum(row[2] for row in rows), sum(row[3] for row in rows)) == counts
    assert run.warnings == ()


def test_a_trace_of_eztrace_and_the_messages_that_it_lacks():
    told = []
    run = formats.read(log_in(EZTRACE), lambda stage, done, total: told.append(done / total))
    assert rows_of(run) == HALVES
    assert [row[1:3] for row in entries_of(run, "MPI_Bcast")] == [[40, 2], [40, 3], [40, 2], [40, 3]]
    assert (kinds_of(run), "MPI_Sendrecv" in run.warnings[0].message) == (["partial"], True)
    assert told == sorted(told)
    assert told[0] < told[-1] == 1


def test_every_way_to_supply_a_trace_gives_the_same_run(tmp_path):
    files = sorted(path for path in EZTRACE.rglob("*") if path.is_file())
    members = [
        Member(member_name(f"job/{file.relative_to(EZTRACE)}"), tmp_path / str(i)) for i, file in enumerate(files)
    ]
    for file, member in zip(files, members, strict=True):
        member.path.write_bytes(gzip.compress(file.read_bytes()))
    dropped = Finder(lambda: tmp_path)
    dropped.add_uploads(members)
    shutil.make_archive(tmp_path / "job", "gztar", EZTRACE)
    paths = EZTRACE, EZTRACE / "eztrace_log.otf2", tmp_path / "job.tar.gz"
    results = [formats.read_with_id(log) for log in (dropped.sources[0].log, *(log_in(p, tmp_path) for p in paths))]
    assert [rows_of(run) for run, _ in results] == [HALVES] * 4
    assert len({run_id for _, run_id in results}) == 1


@pytest.mark.parametrize(
    ("name", "length", "kind"), [("0.evt", None, "partial"), ("0.def", None, "partial"), ("0.evt", 60, "truncated")]
)
def test_a_lost_file_makes_its_rank_unknown(written, run, tmp_path, name, length, kind):
    file = shutil.copytree(written, tmp_path / "job") / "traces" / name
    if length is None:
        file.unlink()
    else:
        file.write_bytes(file.read_bytes()[:length])
    damaged = formats.read(log_in(tmp_path / "job"))
    assert (kinds_of(damaged), damaged.known.tolist()) == ([kind], [True, True, True, False])
    assert [row for row in rows_of(damaged) if 3 not in row[:2]] == [row for row in rows_of(run) if 3 not in row[:2]]


def test_damaged_definitions_and_a_lone_anchor_are_refused(written, tmp_path):
    file = shutil.copytree(written, tmp_path / "job") / "traces.def"
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match="cannot read this trace"):
        formats.read(log_in(tmp_path / "job"))
    with pytest.raises(InputError, match="whole folder"):
        formats.read(Log.of(written / "traces.otf2"))


@pytest.mark.parametrize("name", ["plain-names", "tau-names"])
def test_the_start_and_the_end_are_left_out_however_they_are_spelt(name):
    measured = usage(wrong(name))
    assert (measured.wall, measured.efficiency) == pytest.approx((2, 0.625), abs=0.002)


def test_files_may_end_in_a_line_break():
    run = wrong("final-newline")
    assert (rows_of(run), run.warnings) == ([[rank, (rank + 1) % 4, 10, 10_000] for rank in range(4)], ())


def test_flushing_the_buffer_is_not_the_program_s_work():
    run = wrong("scorep-flush")
    assert (run.tasks["wall"] - run.tasks["mpi"]).tolist() == pytest.approx([10] * 4, abs=0.01)
    assert (kinds_of(run), "Rank 0 spent 5 s flushing" in run.warnings[0].message) == (["flushed"], True)


def test_a_flush_inside_a_call_is_not_mpi_time(tmp_path):
    with job_in(tmp_path / "job") as job:
        writer = job.trace.event_writer_from_location(job.masters[0])
        barrier = job.defined.region("MPI_Barrier", paradigm=otf2.Paradigm.MPI)
        writer.buffer_flush(1005, 3005)  # its record comes before the event that did not fit
        writer.enter(1005, barrier)
        writer.leave(3105, barrier)
    assert formats.read(log_in(tmp_path / "job")).tasks.loc[0, ["wall", "mpi"]].tolist() == pytest.approx([1.1, 0.1])


@pytest.mark.parametrize(("name", "call"), [("isendrecv", "MPI_Isendrecv"), ("psend", "MPI_Psend_init")])
def test_the_messages_that_score_p_leaves_out_are_named(name, call):
    (warning,) = wrong(f"scorep-{name}").warnings
    assert (warning.kind, call in warning.message) == ("partial", True)


def test_a_block_has_the_size_that_the_recorder_gives_it():
    assert {row[1] for row in entries_of(wrong("scorep-block"), "MPI_Reduce_scatter_block")} == {40}


def test_an_all_to_all_has_its_blocks_and_a_neighbourhood_s_are_unknown(tmp_path):
    with job_in(tmp_path / "job") as job:
        half, operation = job.comm(3, 1), otf2.CollectiveOp.ALLTOALL
        for rank in (1, 3, 3):
            job.call(rank, "MPI_Alltoall", ("mpi_collective_end", operation, half, NO_ROOT, 2 * 40, 2 * 40))
        job.call(0, "MPI_Neighbor_alltoall", ("mpi_collective_end", operation, job.world, NO_ROOT, 2 * 40, 2 * 40))
        job.call(2, "MPI_Neighbor_alltoall")
        job.call(2, "MPI_Neighbor_alltoall")
    run = formats.read(log_in(tmp_path / "job"))
    blocks = run.transfers[["rank", "peer", "bytes", "count"]].to_numpy().tolist()
    assert sorted(blocks) == [[1, 1, 40, 1], [1, 3, 40, 1], [3, 1, 40, 2], [3, 3, 40, 2]]
    neighbours = run.entries[run.entries["call"] == "MPI_Neighbor_alltoall"]
    assert (neighbours["bytes"].isna().tolist(), neighbours["count"].tolist()) == ([True, True], [1, 2])


def test_a_helper_thread_that_waits_is_not_the_rank_waiting():
    tasks = wrong("scorep-threads").tasks
    assert (tasks["mpi"] / tasks["wall"]).tolist() == pytest.approx([0] * 4, abs=0.001)


def test_mpi_time_is_unknown_if_only_other_threads_communicate(tmp_path):
    with job_in(tmp_path / "job") as job:
        job.call(job.defined.location("worker", group=job.processes[0]), "MPI_Barrier")
        for rank in (0, 1):
            job.call(rank, "MPI_Finalize")
    assert formats.read(log_in(tmp_path / "job")).tasks["mpi"][:2].isna().tolist() == [True, False]


def test_a_send_that_is_lost_from_a_damaged_file_is_noticed(tmp_path):
    file = shutil.copytree(CASES / "wrong" / "plain-names", tmp_path / "job") / "traces" / "0.evt"
    send = re.compile(rb"\x0e(?=.\x01\x01\0\0\x02\xe8\x03)", re.S)  # to rank 1, of 1,000 bytes
    file.write_bytes(send.sub(b"\xf0", file.read_bytes(), 1))
    (warning,) = formats.read(log_in(tmp_path / "job")).warnings
    assert (warning.kind, "lacks 1 message " in warning.message) == ("partial", True)


def test_without_the_package_the_refusal_names_the_extra(monkeypatch):
    log = log_in(EZTRACE)
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="`otf2` extra"):
        formats.read(log)


def test_a_trace_says_in_which_function_the_work_is_uneven(cli, tmp_path):
    """Rank 2 needs 30 ms in `chemistry`, and the others 10 ms. A collective takes 1 ms once all have come."""
    with job_in(tmp_path / "job") as job:
        names = {"main": 5, "transport": 40, "chemistry": 70}
        main, transport, chemistry = (
            job.defined.region(name, source_file="src/air.c", begin_line_number=line) for name, line in names.items()
        )
        allreduce = job.defined.region("MPI_Allreduce", paradigm=otf2.Paradigm.MPI)
        for rank, master in enumerate(job.masters):
            writer = job.trace.event_writer_from_location(master)
            writer.enter(40, main)
            for time in range(40, 40 + 3000 * 71, 71):
                done = time + (70 if rank == 2 else 50)
                for region, start, end in ((transport, time, time + 40), (chemistry, time + 40, done)):
                    writer.enter(start, region)
                    writer.leave(end, region)
                writer.enter(done, allreduce)
                writer.mpi_collective_end(time + 71, otf2.CollectiveOp.ALLREDUCE, job.world, NO_ROOT, 32, 32)
                writer.leave(time + 71, allreduce)
    answer = cli("diagnose", tmp_path / "job", "--json").json
    (finding,) = answer["findings"]
    assert (finding["kind"], finding["ranks"], finding["sites"][0]) == ("load-imbalance", [2], "air.c:70")
    assert ("in chemistry" in finding["summary"], finding["seconds"]) == (True, pytest.approx(3000 * 0.015, rel=0.01))
    assert answer["efficiency"]["transfer"] == pytest.approx(70 / 71, abs=0.001)
