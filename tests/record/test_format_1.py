"""The log's first format, which needs no MPI. LOG must open in every later release."""

import gzip
import math

import pytest

from ipmviz.errors import InputError
from ipmviz.logs.files import content
from ipmviz.model.run import WarningKind
from tests.record import mpi
from tests.record.mpi import counted, pairs

LOG = b"""\
ipmviz-record 1
job ranks=3 started=1700000000 user=ann id=42 machine=x86_64 command=./a.out%20100%25%20%C3%A9%FF
task rank=0 regions=2 rows=4 whole=1 merged=0 dropped=0 wall=9000000000 user=8000000000 system=500000000 \
mpi=3000000000 runnable=250000000 memory=1048576 host=a-name-of-more-than-15-characters
region parent=0 wall=4000000000 mpi=2000000000 label=solve
region parent=1 wall=1000000000 mpi=500000000 label=halo%20x
call MPI_Send 1 2 5 5000000005 500000000 1000 400000000
call MPI_Startall -1 1 2 0 1500000000 700000000 800000000
sent MPI_Startall 2 1 6 600 0 0 0
call MPI_Get 2 0 1 64 1000000000 1000000000 1000000000
task rank=1 regions=1 rows=2 whole=1 merged=0 dropped=0 wall=9000000000 user=1 system=1 mpi=1 host=b later=field
region parent=0 wall=5 mpi=1 label=other
call MPI_Recv 0 1 5 5000000005 1 0 1
sent MPI_Alltoallv 0 0 1 7 0 0 0
task rank=2 regions=0 rows=0 whole=1 merged=0 dropped=0 wall=9000000000 user=1 system=1 mpi=0 host=b
end
"""
PAIRS = {(0, 1): (5, 5_000_000_005), (0, 2): (6, 600), (1, 0): (1, 7), (2, 0): (1, 64)}


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "log").write_bytes(data)
        return mpi.read(tmp_path / "log")

    return read


def kinds(run):
    return [warning.kind for warning in run.warnings]


@pytest.mark.parametrize(
    "data",
    [LOG, LOG.replace(b"\n", b"\r\n"), LOG.replace(b"\n", b" \n"), LOG.replace(b"\n", b"\t \r\n"), gzip.compress(LOG)],
    ids=["plain", "crlf", "trailing space", "trailing blanks", "gzip"],
)
def test_every_field(read, data):
    run = read(data)
    facts = run.facts
    assert (facts.ranks, facts.user, facts.job, facts.started) == (3, "ann", "42", 1_700_000_000)
    assert facts.command == "./a.out 100% é\N{REPLACEMENT CHARACTER}"
    assert (pairs(run), run.warnings) == (PAIRS, ())
    assert counted(run.entries, 0, "solve/halo x") == {("Send", 1, 1_000_000_001): 5}
    assert counted(run.entries, 1, "other") == {("Recv", 0, 1_000_000_001): 5}
    assert run.entries.loc[0, ["seconds", "fastest", "slowest"]].tolist() == pytest.approx([0.5, 1e-6, 0.4])
    first = run.tasks.loc[0, ["host", "wall", "user", "system", "mpi", "runnable", "memory"]]
    assert first.tolist() == ["a-name-of-more-than-15-characters", 9, 8, 0.5, 3, 0.25, 2**20]
    assert math.isnan(run.tasks["runnable"][1])
    assert run.regions[run.regions["rank"] == 0].drop(columns="rank").to_numpy().tolist() == [
        ["ipm_noregion", "ipm_noregion", "", 5, 1],
        ["solve", "solve", "", 4, 2],
        ["solve/halo x", "halo x", "solve", 1, 0.5],
    ]


@pytest.mark.parametrize("size", [16, 17, 19, 100])
def test_the_size_of_chunks_and_batches_does_not_matter(read, monkeypatch, size):
    monkeypatch.setattr(content, "HEAD_BYTES", size)
    monkeypatch.setattr(content, "CHUNK_BYTES", size - 15)
    run = read(LOG)
    assert (pairs(run), run.warnings) == (PAIRS, ())
    assert counted(run.entries, 1, "other") == {("Recv", 0, 1_000_000_001): 5}


def test_a_cut_keeps_exactly_the_whole_ranks(read):
    ends = [LOG.index(b"task rank=1"), LOG.index(b"task rank=2"), LOG.index(b"end\n")]
    for cut in {*range(1, len(LOG), 23), *(end + step for end in ends for step in (-1, 0, 1, 3))}:
        whole = sum(end <= cut for end in ends)
        if whole == 0:
            with pytest.raises(InputError):
                read(LOG[:cut])
        else:
            run = read(LOG[:cut])
            logged = {pair: traffic for pair, traffic in PAIRS.items() if whole > 1 or pair != (1, 0)}
            assert (run.known.sum(), kinds(run), pairs(run)) == (whole, [WarningKind.TRUNCATED], logged)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"sent MPI_Startall 2 1 6 600 0 0 0\n", b""),
        (b"sent MPI_Alltoallv 0 0 1 7 0 0 0\n", b"sent MPI_Alltoallv 0 0 1 7 0 0 0\n" * 2),
        (b"MPI_Get 2 0", b"MPI_Get 3 0"),
        (b"MPI_Get 2 0", b"MPI_Get 2 3"),
        (b"MPI_Get 2 0 1", b"MPI_Get 2 0 0"),
        (b"MPI_Get 2 0 1 64", b"MPI_Get 2 0 1 -64"),
        (b"MPI_Get 2 0 1 64", b"MPI_Get 2 0 1 9223372036854775807"),
        (b"MPI_Get", b"<b>"),
        (b"MPI_Get", b"MPI_\xff"),
        (b"call MPI_Get", b"lost MPI_Get"),
        (b"task rank=0", b"tusk rank=0"),
        (b"rank=1", b"rank=0"),
        (b"rank=2", b"rank=3"),
        (b"parent=1", b"parent=2"),
        (b"ranks=3", b"ranks=x"),
    ],
)
def test_damage_is_refused(read, old, new):
    with pytest.raises(InputError, match="damaged"):
        read(LOG.replace(old, new))


def test_a_newer_format_is_refused(read):
    with pytest.raises(InputError, match="format 3"):
        read(LOG.replace(b"record 1", b"record 3"))


def test_a_rank_that_gave_up_is_unknown_and_not_silent(read):
    run = read(LOG.replace(b"rows=0 whole=1", b"rows=0 whole=0"))
    assert (run.known.tolist(), kinds(run)) == ([True, True, False], [WarningKind.PARTIAL])


def test_messages_to_other_jobs_are_left_out_with_a_warning(read):
    run = read(LOG.replace(b"MPI_Send 1", b"MPI_Send -2").replace(b"MPI_Startall 2", b"MPI_Startall -2"))
    assert pairs(run) == {(1, 0): (1, 7), (2, 0): (1, 64)}
    assert "11 messages" in run.warnings[0].message


def test_merged_sizes_keep_the_total(read):
    assert pairs(read(LOG.replace(b"5 5000000005 5", b"7 5000000005 5")))[0, 1] == (7, 5_000_000_005)


def test_a_second_log_in_the_file_is_named(read):
    run = read(LOG + LOG)
    assert (pairs(run), kinds(run)) == (PAIRS, [WarningKind.TRAILING_DATA])
