"""Open MPI's monitoring and CSV."""

import io

import pandas as pd
import pytest

from ipmviz.analysis.matrix import Traffic
from ipmviz.errors import InputError
from ipmviz.logs import formats, sheets
from ipmviz.logs.reader import Log
from tests.support import CASES, kinds_of, load, rows_of, sample

MONITORED = sorted((CASES / "openmpi" / "lulesh-s10-np8").iterdir())
EDGES = [[0, 1, 2, 2048], [2, 0, 3, 1234567]]


def test_open_mpi_counts_only_the_programs_own_messages():
    run = formats.read(Log.of(*MONITORED))
    assert (run.facts.ranks, run.warnings, run.facts.caption) == (8, (), "")
    assert rows_of(run)[0] == [0, 1, 81, 213128]
    assert [row[:3] for row in rows_of(run)] == [row[:3] for row in rows_of(load(sample("lulesh-s10-np8")))]


def test_open_mpis_first_mode_says_that_collectives_are_mixed_in():
    run = formats.read(Log.of(*sorted((CASES / "openmpi" / "lulesh-s10-np8-mode1").iterdir())))
    assert rows_of(run)[0][2] > 81
    assert "collectives" in run.facts.caption


def test_missing_monitoring_files_are_unknown_ranks():
    run = formats.read(Log.of(*MONITORED[:5]))
    assert kinds_of(run) == ["partial"]
    assert run.known.tolist() == [True] * 5 + [False] * 3


def test_the_papers_five_columns(read):
    rows = "0,1,MPI_Send,1024,2\n1,0,MPI_Recv,1024,2\n2,-1,MPI_Bcast,8,5\n1,0,MPI_Allreduce,8,1\n"
    for header in ("source,destination,call,bytes,count\n", "Source,Dest,Call,Size,Repeat\n", ""):
        run = read(header + rows)
        assert (run.facts.ranks, len(run.entries), rows_of(run)) == (3, 4, [[0, 1, 2, 2048]])


@pytest.mark.parametrize(
    "text",
    [
        "sender,receiver,messages,bytes\n0,1,2,2048\n2,0,3,1234567\n",
        "\ufeffSrc;Dst;Count;Bytes\r\n0;1;2;2.048\r\n2;0;3;1.234.567\r\n;;;\r\n",
        'bytes,from,to,msgs\n"2,048",0,1,2\n"1,234,567",2,0,3\n',
        "# made by a script\nsource target count volume\n0  1  2  2048\n2  0  3  1234567\n",
        "sender\treceiver\tmessages\tbytes\n0\t1\t1\t1024\n0\t1\t1\t1024\n2\t0\t3\t1234567\nTotal\t\t5\t1236615\n",
        ",sender,receiver,messages,bytes,seconds\n0,0.0,1.0,2.0,2048.0,NA\n1,2.0,0.0,3.0,1.234567e6,NA\n",
    ],
)
def test_edge_lists_as_people_save_them(read, text):
    assert rows_of(read(text)) == EDGES


@pytest.mark.parametrize(
    "text",
    [
        "0,5,0\n0,0,7\n9,0,0\n",
        "0 5 0\n0 0 7\n9 0 0\n",
        ",0,1,2\n0,0,5,0\n1,0,0,7\n2,9,0,0\n",
        "sender;rank 0;rank 1;rank 2\nrank 0;;5;\nrank 1;;;7\nrank 2;9;;\n",
        "0,1,2\n0,5,0\n0,0,7\n9,0,0\n",
        "0.0e+00 5.0e+00 0.0e+00\n0.0e+00 0.0e+00 7.0e+00\n9.0e+00 0.0e+00 0.0e+00\n",
    ],
)
def test_square_matrices(read, text):
    table = Traffic(read(text)).matrix().table()
    assert table[["sender", "receiver", "bytes"]].to_numpy().tolist() == [[0, 1, 5], [1, 2, 7], [2, 0, 9]]
    assert table["messages"].isna().all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sender,receiver,bytes\n0,1,5\n1,x,5\n", "line 3"),
        ("sender,receiver,bytes\n0,1,-5\n", "line 2.*negative"),
        ("sender,receiver,bytes\n0,1,1,024\n", "Line 2 has more cells"),
        ("sender,receiver,bytes\n0,1,1.23457E+12\n", "shortened by a spreadsheet"),
        ("sender;receiver;bytes\n0;1;1.000\n", "two ways"),
        ("sender,receiver,size (MB)\n0,1,5\n", "another unit"),
        ("sender,receiver,bytes\n", "no rows"),
        ("sender,receiver,bytes\n0,99999999,5\n", "over the limit"),
        ("1,2,3\n4,5,6\n7,8\n", "no square"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_our_own_export_reads_back(read, cli):
    exported = cli("matrix", sample("comd-lj-np8")).out
    pd.testing.assert_frame_equal(Traffic(read(exported)).matrix().table(), pd.read_csv(io.StringIO(exported)),
                                  check_dtype=False)  # fmt: skip
    assert rows_of(read(exported)) == rows_of(load(sample("comd-lj-np8")))


def test_no_exported_text_is_a_formula():
    text = sheets.write_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-y", "plain"], "n": [-1, 2, 3, 4]}))
    assert text == "'=name,n\n'=1+1,-1\n'@x,2\n'-y,3\nplain,4\n"
