"""Edge lists and tables of entries."""

import io

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.reader import Log, Options
from ipmviz.logs.tables import sheets
from ipmviz.model.run import Capability
from tests.support import kinds_of, load, rows_of, sample

EDGES = [[0, 1, 2, 2048], [2, 0, 3, 1234567]]


@pytest.fixture
def read_as(tmp_path):
    """Read text with the columns that the user names."""

    def read_as(text, **columns):
        (tmp_path / "log").write_text(text)
        return formats.read(Log((tmp_path / "log",), ("log",), Options(columns=tuple(columns.items()))))

    return read_as


def seconds_of(run):
    return Traffic(run).matrix().table()["seconds"].tolist()


@pytest.mark.parametrize("header", ["source,destination,call,bytes,count\n", "Source,Dest,Call,Size,Repeat\n", ""])
def test_the_papers_five_columns(read, header):
    run = read(header + "0,1,MPI_Send,1024,2\n1,0,MPI_Recv,1024,2\n2,-1,MPI_Bcast,8,5\n1,,MPI_Allreduce,8,1\n")
    assert (run.facts.ranks, len(run.entries), rows_of(run), run.warnings) == (3, 4, [[0, 1, 2, 2048]], ())


@pytest.mark.parametrize(
    "text",
    [
        "sender,receiver,messages,bytes\n0,1,2,2048\n2,0,3,1234567\n",
        "\ufeffSrc;Dst;Count;Bytes\r\n0;1;2;2.048\r\n2;0;3;1.234.567\r\n;;;\r\n",
        'bytes,from,to,msgs\n"2,048",0,1,2\n"1,234,567",2,0,3\n',
        'bytes, from, to, msgs\r"2,048", "0", 1, 2\r"1,234,567", 2, 0, 3',
        "# made by a script\n# source target count volume\n  0  1\t2  2048 \n# phase\n\n2  0  3  1234567\n",
        "sender\treceiver\tmessages\tbytes\n0\t1\t1\t1024\n0\t1\t1\t1024\n2\t0\t3\t1 234 567\n",
        ",sender,receiver,messages,bytes,seconds\n0,0.0,1.0,2.0,2048.0,NA\n1,2.0,0.0,3.0,1.234567e6,NA\n",
        'Report\n\nsender,receiver,messages,bytes,note\n0,1,2,2048,"two\nlines"\n2,0,3,1234567,5" disk\n',
        "host,sender,receiver,count,bytes\ntotalview,0,1,2,2048\nsum-node,2,0,3,1234567\n",
        "phase,sender,receiver,count,bytes,host\ntotal,0,1,2,2048,rx01\ntotal,2,0,3,1234567,gather\n",
        "rank,size,source,dest,count,messages,bytes\n7,8,0,1,256,2,2048\n7,8,2,0,1,3,1234567\n",
    ],
)
def test_edge_lists_as_people_save_them(read, text):
    run = read(text)
    assert (rows_of(run), run.warnings) == (EDGES, ())


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("sender,receiver,count,bytes\n0,1,2,2048\n2,0,3,1234567\nTotal,,5,1236615\n", "1 row (line 4)"),
        ("host,sender,receiver,count,bytes\na,0,1,2,2048\nb,2,0,3,1234567\nTotal,2,1,5,1236615\n", "1 row (line 4)"),
        ("src,dst,count,bytes\n0,1,2,2048\nsrc,dst,count,bytes\n# 1,1,1,1\n2,0,3,1234567\n", "2 rows (line 3 and 4)"),
        ("1,1,1,1\nsender,receiver,count,bytes\n0,1,2,2048\n2,0,3,1234567\n", "1 row (line 1)"),
    ],
)
def test_no_row_is_left_out_without_a_counted_warning(read, text, lines):
    run = read(text)
    assert (rows_of(run), kinds_of(run)) == (EDGES, ["rows-skipped"])
    assert lines in run.warnings[0].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sender,receiver,bytes\n0,1,5\n\n1,x,5\n", "line 4"),
        ("sender,receiver,bytes\n0,1,-5\n", "line 2.*negative"),
        ("sender,receiver,bytes\n0,1,5\n1,0,\n", "line 3.*missing"),
        ("sender,receiver,bytes\n0,1,1,024\n", "Line 2 has more cells"),
        ("host sender receiver bytes count\n0 1 5 6\n", "Line 2 has fewer cells"),
        ("sender,receiver,bytes\n0,1,1.23457E+12\n", "shortened by a spreadsheet"),
        ("sender;receiver;bytes\n0;1;1.000\n", "two ways"),
        ("sender,receiver,bytes\n0,1,1.024\n", "two ways"),
        ("sender,receiver,bytes\n0,1,10 20\n", "not a number"),
        ("sender,receiver,bytes\n0,1,9007199254740995\n", "too large"),
        ('sender,receiver,bytes,note\n0,1,5,"a\n1,2,5,b\n2,3,5,"\n', "Line 2 has an unclosed quote"),
        ("sender,receiver,size (MB)\n0,1,5\n", "another unit"),
        ("sender,receiver,size [doubles]\n0,1,5\n", "another unit"),
        ("sender,receiver,bytes\n", "no rows"),
        ("sender,receiver,bytes\n0,99999999,5\n", "over the limit"),
        ("rank,src,dst,bytes\n0,1,2,5\n", "'rank' and 'src'.*--column sender=NAME"),
        ("src,dst,bytes,bytes\n0,1,2,5\n", "'bytes' and 'bytes'"),
        ("rank,size,peer,count\n0,2,1,100\n1,2,0,100\n", "communicator's size"),
        ("src\tdst\tbytes\tseconds\n0\t1\t5\t1,500\n", "two ways"),
        ("src,dst,traffic\n0,1,5\n", "--column bytes=NAME"),
        ("rank,peer,op,bytes\n0,1,send,5\n1,0,recv,5\n", "--column call=op"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_the_user_settles_a_column(read_as):
    assert rows_of(read_as("rank,src,dst,bytes\n0,1,2,5\n", sender="src")) == [[1, 2, 1, 5]]
    assert rows_of(read_as("a,b,c\n0,1,5\n1,2,6\n", sender="b", receiver="A", bytes="c")) == [
        [1, 0, 1, 5],
        [2, 1, 1, 6],
    ]
    assert rows_of(read_as("rank,peer,op,bytes\n0,1,send,5\n1,0,recv,5\n", call="op")) == [[0, 1, 1, 5]]
    assert len(rows_of(read_as("rank,peer,op,bytes\n0,1,send,5\n1,0,recv,5\n", call=""))) == 2


@pytest.mark.parametrize(
    ("columns", "message"),
    [({"bytes": "z"}, "no column 'z'"), ({"colour": "src"}, "not a role"), ({"sender": "src", "bytes": "src"}, "two")],
)
def test_a_wrong_choice_of_column(read_as, columns, message):
    with pytest.raises(InputError, match=message):
        read_as("src,dst,bytes\n0,1,5\n", **columns)


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("time", ["0.1", "0.2"]),
        ("time", ["12:00:01", "2026-01-31T12:00:00"]),
        ("time", ["1718000009", "1718000001"]),
        ("seconds", ["1718000009", "1718000001"]),
    ],
)
def test_a_time_stamp_is_never_a_duration(read, name, times):
    run = read(f"{name},src,dst,count,bytes\n{times[0]},0,1,2,64\n{times[1]},1,0,2,64\n")
    assert Capability.SECONDS not in run.facts.records
    assert np.isnan(seconds_of(run)).all()
    assert "time stamps" in run.facts.caption


def test_durations(read, read_as):
    assert seconds_of(read("src,dst,count,bytes,time\n0,1,2,64,0.5\n1,0,2,64,0.25\n")) == [0.5, 0.25]
    assert seconds_of(read("time;src;dst;bytes;seconds\n1;0;1;64;0,5\n")) == [0.5]
    assert seconds_of(read_as("src,dst,bytes,time\n0,1,64,0.5\n", seconds="time")) == [0.5]
    np.testing.assert_equal(
        seconds_of(read("src,dst,bytes,seconds\n0,1,8,n/a\n1,0,8,2\n1,2,8,\n")), [np.nan, 2, np.nan]
    )


def test_a_name_may_say_whether_a_size_is_per_message(read):
    assert rows_of(read("src,dst,count,message size\n0,1,4,100\n")) == [[0, 1, 4, 400]]
    assert rows_of(read("src,dst,call,count,total bytes\n0,1,MPI_Send,4,100\n")) == [[0, 1, 4, 100]]


def test_a_weight_has_no_unit(read):
    run = read("source,target,weight\n0,1,5\n")
    assert (run.facts.unit, kinds_of(run), rows_of(run)) == ("values", ["unit-assumed"], [[0, 1, 1, 5]])


@pytest.mark.parametrize(
    ("call", "pair"),
    [
        *(
            (call, [0, 1])
            for call in ("MPI_Issend_c", "MPI_Isendrecv_replace", "MPI_Raccumulate_c", "mpi_put_", "SEND")
        ),
        *((call, [1, 0]) for call in ("MPI_Get", "MPI_Rget_c")),
    ],
)
def test_data_count_in_the_direction_in_which_they_move(read, call, pair):
    run = read(f"source,destination,call,bytes,count\n0,1,{call},10,2\n")
    assert (rows_of(run), run.warnings) == ([[*pair, 2, 20]], ())


@pytest.mark.parametrize(
    ("call", "kinds"),
    [("shmem_put", ["unknown-call"]), ("MPI_Send_init", ["persistent"]), ("MPI_Recv", ["rows-skipped"])],
)
def test_rows_that_do_not_reach_the_matrix_are_counted(read, call, kinds):
    run = read(f"source,destination,call,bytes\n0,1,{call},10\n1,0,{call},10\n0,0,MPI_File_write,9\n0,-1,timer,9\n")
    assert (rows_of(run), kinds_of(run)) == ([], kinds)
    assert " 2 " in run.warnings[0].message


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [7, 64])
def test_nothing_depends_on_where_blocks_end(read, monkeypatch, size, end):
    monkeypatch.setattr(sheets, "BLOCK_BYTES", size)
    rows = [f'{i % 3},{i % 5},{i},"a{end}b"' for i in range(1, 16)]
    text = end.join(["Title", "src,dst,bytes,note", *rows, ""])
    assert rows_of(read(text)) == sorted([i % 3, i % 5, 1, i] for i in range(1, 16))
    with pytest.raises(InputError, match="line 33,"):
        read(text + "0,1,x,")


def test_our_own_export_reads_back(read, cli):
    exported = cli("matrix", sample("comd-lj-np8")).out
    table = Traffic(read(exported)).matrix().table()
    pd.testing.assert_frame_equal(table, pd.read_csv(io.StringIO(exported)), check_dtype=False)
    assert rows_of(read(exported)) == rows_of(load(sample("comd-lj-np8")))


def test_no_exported_text_is_a_formula():
    text = sheets.write_csv(pd.DataFrame({"=name": ["=1+1", "@x", "-y", "plain"], "n": [-1, 2, 3, 4]}))
    assert text == "'=name,n\n'=1+1,-1\n'@x,2\n'-y,3\nplain,4\n"
