"""Open MPI's monitoring, against the programs that were run. tests/cases/README.md describes them."""

import pytest

from ipmviz.analysis.filters import Filter
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.model import calls
from tests.support import CASES, kinds_of, load, rows_of, sample

MONITORED = sorted((CASES / "openmpi" / "lulesh-s10-np8").iterdir())
JOINED = b"".join(path.read_bytes() for path in MONITORED)
MORE = CASES / "openmpi-more"


def run_in(folder):
    return formats.read(Log.of(*sorted(folder.iterdir())))


def test_only_the_programs_own_messages_make_the_matrix():
    run = formats.read(Log.of(*MONITORED))
    assert (run.facts.ranks, run.warnings, run.facts.caption) == (8, (), "")
    assert rows_of(run)[0] == [0, 1, 81, 213128]
    assert [row[:3] for row in rows_of(run)] == [row[:3] for row in rows_of(load(sample("lulesh-s10-np8")))]


def test_the_traffic_inside_collectives_is_what_the_first_mode_has_more():
    run, mixed = formats.read(Log.of(*MONITORED)), run_in(CASES / "openmpi" / "lulesh-s10-np8-mode1")
    assert rows_of(run, Filter(calls=(calls.UNNAMED_COLLECTIVE,)))[0] == [0, 1, 40, 312]
    assert rows_of(run, Filter(calls=(calls.UNNAMED_COLLECTIVE, calls.UNNAMED_SEND))) == rows_of(mixed)


@pytest.mark.parametrize(
    ("folder", "mixed"),
    [
        ("openmpi/lulesh-s10-np8-mode1", True),
        ("misread/openmpi-alltoallv", True),
        ("openmpi-more/ring-and-alltoallv", True),
        ("misread/openmpi-put", False),
        ("misread/openmpi-persistent", False),
    ],
)
def test_the_caption_on_collectives_is_given_only_where_it_is_true(folder, mixed):
    caption = run_in(CASES / folder).facts.caption
    assert ("inside collectives" in caption) == mixed
    assert "pml_monitoring_enable" not in caption


def test_a_get_counts_towards_the_rank_that_calls_it():
    puts, gets = [[r, (r + 1) % 4, 3, 600] for r in range(4)], [[(r + 1) % 4, r, 10, 10000] for r in range(4)]
    assert rows_of(run_in(MORE / "gets-and-puts")) == sorted(puts + gets)


@pytest.mark.parametrize("name", ["tagged.out", "interleaved.out"])
@pytest.mark.parametrize("steps", [0, 20_000])
def test_a_jobs_output(read, name, steps):
    run = read(b"step 1: E 0 1 done\n" * steps + (MORE / name).read_bytes() + b"Job ended\n")
    assert (rows_of(run), run.warnings) == ([[r, (r + 1) % 4, 5, 500] for r in range(4)], ())


def test_missing_ranks_are_unknown(read):
    run = formats.read(Log.of(*MONITORED[:5]))
    assert (kinds_of(run), run.known.tolist()) == (["partial"], [True] * 5 + [False] * 3)
    run = read(JOINED[: JOINED.index(b"E\t7\t3")])
    assert (kinds_of(run), run.known.tolist()) == (["truncated"], [True] * 7 + [False])
    assert 7 not in [row[0] for row in rows_of(run)]


def test_a_garbled_line_is_counted(read):
    run = read(JOINED.replace(b"E\t2\t3\t213128 bytes", b"E\t2\t3\t2131step 9\n28 bytes"))
    assert (len(rows_of(run)), kinds_of(run)) == (55, ["rows-skipped"])


def test_two_runs_in_one_file_are_refused(read):
    with pytest.raises(InputError, match="more than one run"):
        read(JOINED * 2)


def test_an_empty_matrix_says_what_is_not_recorded():
    assert "persistent requests" in run_in(CASES / "misread" / "openmpi-persistent").facts.caption
