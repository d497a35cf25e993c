"""Inputs that invite a wrong answer are read rightly, or their fault is named."""

import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.files import content
from ipmviz.logs.reader import Log, Options
from tests.support import CASES, RING, kinds_of, load, public, rows_of

WRONG = CASES / "wrong"


@pytest.mark.parametrize(("name", "call"), [("send", "MPI_Seldrecv"), ("alltoall", "MPI_Amltoall")])
def test_an_unknown_call_in_a_recording_is_named(name, call):
    (warning,) = load(WRONG / f"recorded-misspelt-{name}.log").warnings
    assert (warning.kind, call in warning.message) == ("unknown-call", True)


def test_a_misspelt_column_is_refused_until_its_role_is_given():
    path = WRONG / "entries-misspelt-count.csv"
    with pytest.raises(InputError, match=r"'cgunt'.*'count'"):
        load(path)
    run = formats.read(Log((path,), (path.name,), Options(columns=(("messages", "cgunt"),))))
    assert sum(row[3] for row in rows_of(run)) == 140_000


def test_an_unused_column_is_named_if_an_amount_is_missing(read):
    assert "'howmany'" in read("source,destination,call,bytes,howmany\n0,1,MPI_Send,8,10\n").facts.caption
    assert read("source,destination,call,bytes,count,tag\n0,1,MPI_Send,8,10,3\n").facts.caption == ""


def test_a_last_number_that_may_be_cut(read):
    text = (WRONG / "cut-last-number.mtx").read_text()
    assert "truncated" in kinds_of(read(text))
    assert "truncated" not in kinds_of(read(text + "000\n"))
    for table in ("sender,receiver,bytes\n0,1,1000\n1,0,4", "0,5\n7,0"):
        assert "may be cut" in read(table).facts.caption
        assert "may be cut" not in read(table + "\n").facts.caption


@pytest.mark.parametrize(
    "text",
    [
        (WRONG / "overflow.log").read_text(),
        "sender,receiver,bytes\n" + f"0,1,{2**53}\n" * 1100,
        "sender,receiver,messages\n" + f"0,1,{2**53}\n" * 1100,
        f"source,destination,call,bytes,count\n0,1,MPI_Send,{2**40},{2**40}\n",
    ],
    ids=["recorded", "bytes", "messages", "entries"],
)
def test_impossible_totals_are_refused(read, text):
    with pytest.raises(InputError, match="no job can reach"):
        read(text)


@pytest.mark.parametrize(("name", "cause"), [("internal-only", "early versions"), ("measurements.txt", "not a log")])
def test_a_refusal_gives_the_true_cause(cli, name, cause):
    answer = cli("info", WRONG / name)
    assert (answer.status, cause in answer.err) == (2, True)


def test_a_unit_is_suggested_only_for_a_square_matrix(read):
    with pytest.raises(InputError, match="not a square matrix"):
        read("1.5,2.5,3.5\n4.5,5.5,6.5\n")


@pytest.mark.parametrize("letter", ["é", "日", "😀"])
def test_the_first_letter_beyond_ascii_may_straddle_the_end_of_the_head(read, letter):
    before, after = RING.read_bytes().split(b"./a.out", 1)
    for inside in range(1, len(letter.encode()) + 1):
        filling = b"x" * (content.HEAD_BYTES - len(before) - inside)
        assert read(before + filling + letter.encode() + after).facts.command.lstrip("x").startswith(letter)


def test_a_trace_that_lacks_messages_gives_no_totals(cli):
    trace = WRONG / "scorep-isendrecv"
    assert cli("info", trace, "--json").json["coverage"]["least"] == 0
    assert cli("compare", trace, trace, "--fail-if", "bytes>5%").status == 2


def test_waiting_for_a_tracer_is_not_the_program_s_fault(cli):
    answer = cli("diagnose", WRONG / "scorep-flush", "--json").json
    assert (answer["efficiency"]["parallel"], answer["findings"]) == (None, [])


def test_no_region_takes_negative_time():
    run = load(public("minidft-2.0.0"))
    assert (run.regions[["wall", "mpi"]] >= 0).all(axis=None)
    assert run.regions.groupby("rank")["wall"].sum().tolist() == pytest.approx(run.tasks["wall"].tolist())
