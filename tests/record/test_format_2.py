"""The log's second format, which needs no MPI. LOG must open in every later release."""

import gzip
import json
import random
import time

import pandas as pd
import pytest

from benchmarks.recordings import write_recording
from ipmviz.errors import InputError
from ipmviz.logs.files import content
from ipmviz.logs.recorded.format_2 import blocks
from ipmviz.model.run import COLUMNS
from tests.record import mpi
from tests.record.mpi import counted, pairs, stack_of

KEY = "00000000000000ab"
HEAD = f"ipmviz-record 2\njob key={KEY} token=- ranks=3 holds=3 finished=0 until=0\n".encode()
TASKS = (
    "rank rows state code site start end wall user system runnable memory mpi delegated io read written whole coarse "
    "dropped later"
)
# Rank 2 is on a node whose clock started 1 s later, and which numbers its sites in another order. It has crashed.
SECOND_NODE = f"""\
# node host=b origin=1700000001000000000 start=0 end=1000000000 slices=2 until=0 command=./b.out
# frames 3 frame function file line module offset
0 - - 0 libx.so 4096
1 halo /src/a%20b.c 7 a.out 99
1 main /src/a%20b.c 20 a.out 99
# sites 3 call helper stack
signal 0 0
MPI_Recv 1 -
MPI_Send 0 1
# tasks 1 {TASKS}
2 2 crashed 11 0 0 1000000000 1000000000 -1 -1 -1 -1 100000000 200000000 0 0 0 1 0 0 5
# rows 2 rank kind site peer region count bytes total fastest slowest
2 call 2 0 0 1 64 100000000 100000000 100000000
2 call 1 0 0 1 8 800000000 800000000 800000000
# axis 2 rank slice from to count work io mpi
2 0 2 2 1 400000000 0 100000000
2 1 2 -1 0 500000000 0 0
# unknown 1 rank thing
2 3
# now 1 rank thread doing site since kind peer tag comm number
2 30 computing 2 500000000 - -1 -1 -1 -1
""".encode()
FIRST_NODE = f"""\
# node host=a origin=1700000000000000000 start=0 end=4000000000 slices=2 until=0 user=ann id=42 step=- \
executable=/bin/a.out build=ff mpi=MPICH libraries=libx.so,liby.so command=./a.out%20100%25
# frames 4 frame function file line module offset
0 halo /src/a%20b.c 7 a.out 10
0 main /src/a%20b.c 20 a.out 10
1 main /src/a%20b.c 21 a.out 30
2 main - 0 a.out 47
# sites 4 call helper stack
MPI_Send 0 0
MPI_Send 0 1
MPI_Alltoall 0 2
MPI_Waitall 0 1
# groups 2 group first stride count
0 2 -2 2
0 1 1 1
# regions 2 rank parent wall mpi label
0 0 3000000000 1000000000 solve
0 1 1000000000 500000000 %2D
# tasks 2 {TASKS}
0 4 killed 0 -1 0 4000000000 4000000000 3000000000 500000000 250000000 1048576 2000000000 0 7000000 5 6 1 0 0 5
1 1 killed 0 -1 500000000 4000000000 3500000000 1 1 1 1 0 0 0 0 0 1 0 0 5
# rows 5 rank kind site peer region count bytes total fastest slowest
0 call 0 1 2 2 200 300000000 100000000 200000000
0 call 1 1 2 3 300 200000000 50000000 100000000
0 call 2 -1 0 2 32 1000 400 600
0 blocks 2 0 0 2 32 0 0 0
1 wait-receive 3 0 0 5 500 0 0 0
# flow 2 rank from to count work io mpi
0 0 1 3 1000000000 7000000 200000000
0 1 -1 0 500000000 0 0
# axis 2 rank slice from to count work io mpi
0 0 0 1 3 1000000000 7000000 200000000
0 1 -1 -1 0 500000000 0 0
# events 4 rank window site start span kind peer tag comm number stage bytes
0 77 0 1000000000 1000 send 1 5 0 0 whole 100
1 77 3 1000000500 2000 receive 0 5 0 0 end 100
1 77 -1 0 0 receive 0 6 0 0 end 100
1 -1 3 3000000000 10 - -1 -1 -1 -1 whole 0
# threads 1 rank thread role span cpu runnable busy mpi io core cores
0 10 main 4000000000 3500000000 250000000 -1 2000000000 7000000 3 0-3,8
# now 1 rank thread doing site since kind peer tag comm number
0 10 call 0 3000000000 send 2 9 0 -1
# channels 1 rank peer class tag comm sent received
0 1 5 5 0 5 0
# communicators 1 rank comm size place collectives site
0 0 3 0 2 2
""".encode()
END = b"# end\n"
LOG = HEAD + FIRST_NODE + SECOND_NODE + END
PAIRS = {(0, 0): (2, 32), (0, 1): (7, 532), (0, 2): (2, 32), (2, 0): (1, 64)}


@pytest.fixture
def read(tmp_path):
    def read(data):
        (tmp_path / "log").write_bytes(data)
        return mpi.read(tmp_path / "log")

    return read


def kinds(run):
    return [warning.kind for warning in run.warnings]


def rows(table, columns):
    return table[columns.split()].to_numpy().tolist()


@pytest.mark.parametrize(
    "data",
    [
        LOG,
        LOG.replace(b"\n", b"\r\n"),
        LOG.replace(b"\n", b" \n"),
        gzip.compress(LOG),
        HEAD + SECOND_NODE + FIRST_NODE + END,
    ],
    ids=["plain", "crlf", "trailing space", "gzip", "nodes in another order"],
)
def test_the_facts_and_the_traffic(read, data):
    run = read(data)
    facts = run.facts
    assert (facts.ranks, facts.user, facts.job, facts.step, facts.started) == (3, "ann", "42", "", 1_700_000_000)
    assert (facts.command, facts.executable, facts.build, facts.ending) == (
        "./a.out 100%",
        "/bin/a.out",
        "ff",
        "crashed",
    )
    assert run.warnings[0].message.startswith("Rank 2 crashed with SIGSEGV at libx.so+0x1000 after 2 s.")
    assert pairs(run) == PAIRS
    assert counted(run.entries, 0, "solve/-") == {("Send", 1, 100): 5}
    sends = run.entries[run.entries["region"] == "solve/-"]
    assert rows(sends, "seconds fastest slowest") == [pytest.approx([0.5, 0.05, 0.2])]
    assert rows(run.tasks, "host start end") == [["a", 0, 4], ["a", 0.5, 4], ["b", 1, 2]]
    assert rows(run.regions[run.regions["rank"] == 0], "region label parent wall mpi") == [
        ["ipm_noregion", "ipm_noregion", "", 1, 1],
        ["solve", "solve", "", 3, 1],
        ["solve/-", "-", "solve", 1, 0.5],
    ]


def test_the_same_lines_are_one_site_on_all_nodes(read, cli, tmp_path):
    read(LOG)
    listed = json.loads(cli("sites", tmp_path / "log", "--json").out)
    assert [[row[key] for key in ("call", "stack", "ranks", "calls", "bytes", "seconds")] for row in listed] == [
        ["MPI_Recv", [], 1, 1, 8, 0.8],
        ["MPI_Send", ["a b.c:7", "a b.c:20"], 2, 3, 264, 0.4],
        ["MPI_Send", ["a b.c:21"], 1, 3, 300, 0.2],
        ["MPI_Alltoall", ["main+0x2f"], 1, 2, 96, 1e-6],
    ]


def test_a_helpers_call_has_only_the_time_for_which_the_rank_waited(read):
    run = read(LOG)
    assert run.tasks["mpi"][2] == pytest.approx(0.3)
    assert run.entries["seconds"][run.entries["call"] == "MPI_Recv"].tolist() == [0.2]


def test_the_course(read):
    run = read(LOG)
    assert rows(run.flow, "before after count work io mpi") == [[0, 1, 3, 1, 0.007, 0.2], [1, -1, 0, 0.5, 0, 0]]
    assert rows(run.slices, "start end") == [[0, 2], [2, 4]]
    assert rows(run.timeline[run.timeline["rank"] == 2], "slice before after work") == [
        [0, 0, -1, 0.5],
        pytest.approx([0, 0, 0, 0.4]),
    ]
    assert rows(run.events, "rank window start") == [[0, 0, 1], [1, 0, 1.0000005], [1, 1, 3]]
    assert rows(run.links, "event kind stage tag") == [
        [0, "send", "whole", 5],
        [1, "receive", "end", 5],
        [1, "receive", "end", 6],
    ]
    assert rows(run.threads, "role cpu cores") == [["main", 3.5, "0-3,8"]]
    assert rows(run.positions, "rank doing since kind peer") == [
        [0, "call", 3, "send", 2],
        [2, "computing", 1.5, "", -1],
    ]
    assert stack_of(run, run.positions["site"][1]) == ["a b.c:7", "a b.c:20"]


@pytest.mark.usefixtures("many_runs")
def test_a_cut_keeps_exactly_the_whole_ranks(read):
    ends = [LOG.index(b"1 wait-receive"), LOG.index(b"# flow"), LOG.rindex(b"# axis")]
    for cut in {*range(1, len(LOG), 37), *(end + step for end in ends for step in (-1, 0, 1, 3))}:
        whole = sum(end <= cut for end in ends)
        if whole == 0:
            with pytest.raises(InputError):
                read(LOG[:cut])
        else:
            run = read(LOG[:cut])
            logged = {pair: traffic for pair, traffic in PAIRS.items() if pair[0] < whole}
            assert (run.known.sum(), kinds(run)[1:], pairs(run)) == (whole, ["truncated"], logged)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"0 call 2 -1 0 2 32 1000 400 600\n", b""),
        (b"0 call 2 -1 0", b"1 call 2 -1 0"),
        (b"0 call 2 -1 0", b"0 call 4 -1 0"),
        (b"0 call 2 -1 0", b"0 call 2 3 0"),
        (b"0 call 2 -1 0", b"0 call 2 -1 3"),
        (b"0 call 2 -1 0", b"0 lost 2 -1 0"),
        (b"0 blocks 2 0", b"0 blocks 2 1"),
        (b"0 2 -2 2", b"0 2 -2 3"),
        (b"MPI_Waitall 0 1", b"MPI_Waitall 0 9"),
        (b"MPI_Waitall", b"<b>"),
        (b"0 1 1000000000 500000000", b"0 2 1000000000 500000000"),
        (b"2 2 crashed", b"1 2 crashed"),
        (b"crashed", b"smashed"),
        (b"ranks=3", b"ranks=2"),
        (b"# tasks 2", b"# tusks 2"),
    ],
)
def test_damage_is_refused(read, old, new):
    with pytest.raises(InputError, match="damaged"):
        read(LOG.replace(old, new))


@pytest.mark.usefixtures("many_runs")
def test_any_changed_word_is_read_or_refused(read, cli, tmp_path):
    chance, refused = random.Random(1), 0
    words = LOG.replace(b"\n", b" \n ").split(b" ")
    for _ in range(150):
        changed = list(words)
        changed[chance.randrange(len(words))] = chance.choice([b"-1", b"-", b"0", b"7", b"9" * 18, b"\xff", b"", b"#"])
        (tmp_path / "log").write_bytes(b" ".join(changed).replace(b" \n ", b"\n"))
        status = cli("sites", tmp_path / "log").status
        assert status in (0, 2)
        refused += status == 2
    assert 30 < refused < 140


def running(node, until):
    return node.replace(b"until=0", b"until=%d" % until).replace(b"killed", b"running").replace(b"crashed", b"running")


def file_of(node, holds, until=0):
    return HEAD.replace(b"holds=3", b"holds=%d" % holds).replace(b"until=0", b"until=%d" % until) + node + END


def test_the_parts_of_other_nodes_are_read_with_the_log(read, tmp_path):
    assert kinds(read(file_of(FIRST_NODE, 2))) == ["killed", "partial"]
    (tmp_path / f".ipmviz-{KEY}-2.part").write_bytes(file_of(SECOND_NODE, 1))
    run = read(file_of(FIRST_NODE, 2))
    assert (kinds(run), pairs(run)) == (["crashed"], PAIRS)


@pytest.mark.parametrize(
    ("first", "second", "ending"),
    [(60, 60, "running"), (60, -60, "running"), (-60, -60, "killed"), (60, None, "crashed"), (-60, None, "crashed")],
)
def test_the_ending_follows_from_the_ranks_and_the_time(read, first, second, ending):
    now = time.time()
    nodes = running(FIRST_NODE, now + first) + (SECOND_NODE if second is None else running(SECOND_NODE, now + second))
    run = read(HEAD + nodes + END)
    assert (run.facts.ending, kinds(run)) == (ending, [ending])


def test_an_unfinished_job_passes_no_rule(read, cli, tmp_path):
    read(LOG)
    (tmp_path / "whole").write_bytes(LOG.replace(b"killed", b"finished").replace(b"crashed", b"finished"))
    answer = cli("compare", tmp_path / "whole", tmp_path / "log", "--fail-if", "wall>+10%")
    assert (answer.status, "has not finished" in answer.out + answer.err) == (2, True)


def test_the_library_keeps_all_tables(read, cli, workspace, tmp_path):
    run = read(LOG)
    cli("add", tmp_path / "log")
    (tmp_path / "log").unlink()
    stored = workspace.library.load(workspace.find("log"))
    assert stored.facts == run.facts
    assert all(getattr(stored, name).equals(getattr(run, name)) for name in COLUMNS)


@pytest.mark.parametrize("format", [1, 2])
def test_a_log_in_many_batches_is_the_same_as_in_one(read, monkeypatch, tmp_path, format):
    data = write_recording(tmp_path / "generated.log", (8, 8, 5), format).read_bytes()
    whole = read(data)
    monkeypatch.setattr(blocks, "BATCH_BYTES", 1000)
    monkeypatch.setattr(content, "CHUNK_BYTES", 5000)
    batched = read(data)
    assert len(whole.entries) == 320 * 14
    for name in COLUMNS:
        pd.testing.assert_frame_equal(getattr(batched, name), getattr(whole, name), obj=name)
