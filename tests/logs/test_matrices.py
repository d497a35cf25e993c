"""Square matrices, as CSV and as Matrix Market, and their unit."""

import numpy as np
import pandas as pd
import pytest

from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.logs.reader import Log, Options
from ipmviz.logs.tables import sheets
from ipmviz.logs.tables.square import UNITS, with_unit
from tests.support import RING, kinds_of, load

PLAIN = "0,5,0\n0,0,7\n9,0,0\n"
MARKET = "%%MatrixMarket matrix "


def cells_of(run, unit="values"):
    table = Traffic(run).matrix().table()
    assert table[[other for other in UNITS if other != unit]].isna().all(axis=None)
    return table[["sender", "receiver", unit]].to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        " 0   5 0\n0\t0 7\n9 0 0",
        ",0,1,2\n0,0,5,0\n1,0,0,7\n2,9,0,0\n",
        "sender,0,1,2\n0,0,5,0\n1,0,0,7\n2,9,0,0\n",
        "sender;rank 0;rank 1;rank 2\nrank 0;;5;\nrank 1;;;7\nrank 2;9;;\n",
        '"","V1","V2","V3"\n"1",0,5,0\n"2",0,0,7\n"3",9,0,0\n',
        "0,1,2\n" + PLAIN,
        "Bytes sent,,\n,,\n" + PLAIN + ",,\n",
        "sep=,\n0,5,0,\n0,0,7,\n9,0,0,\n",
        "0.0e+00 5.0e+00 0.0e+00\n0.0e+00 0.0e+00 7.0e+00\n9.0e+00 0.0e+00 0.0e+00\n",
        MARKET + "coordinate integer general\r\n% note\r\n\r\n3 3 3\r\n1 2 5\r\n 2\t3 7.0\r\n3 1 0.9e+1\r\n",
        MARKET + "array real general\n3 3\n0\n0\n9\n5\n0\n0\n0\n7\n0\n",
    ],
)
def test_square_matrices(read, text):
    run = read(text)
    assert (cells_of(run), kinds_of(run)) == ([[0, 1, 5], [1, 2, 7], [2, 0, 9]], ["unit-assumed"])


@pytest.mark.parametrize("ranks", [1, 2, 3, 40])
def test_labels_keep_idle_ranks(read, monkeypatch, ranks):
    monkeypatch.setattr(sheets, "BLOCK_BYTES", 50)
    values = np.zeros((ranks, ranks), int)
    values[0, ranks // 2] = 8
    run = read(pd.DataFrame(values).rename_axis("sender").to_csv())
    assert (run.facts.ranks, cells_of(run)) == (ranks, [[0, ranks // 2, 8]])


@pytest.mark.parametrize(
    "body", ["coordinate integer symmetric\n3 3 2\n1 1 4\n2 1 5\n", "array real symmetric\n2 2\n4\n5\n0\n"]
)
def test_a_symmetric_matrix_counts_both_ways_and_its_diagonal_once(read, body):
    assert cells_of(read(MARKET + body)) == [[0, 0, 4], [0, 1, 5], [1, 0, 5]]


def test_plain_values_may_be_fractions(read):
    assert cells_of(read("0,0.5\n0.25,0\n")) == [[0, 1, 0.5], [1, 0, 0.25]]


def test_plain_values_are_never_called_bytes(cli, tmp_path):
    (log := tmp_path / "plain.csv").write_text(PLAIN)
    info = cli("info", log, "--json").json
    assert (info["pairs"], info["bytes"], info["messages"]) == (3, None, None)
    assert cli("matrix", log).out.splitlines()[:2] == ["sender,receiver,messages,bytes,seconds,values", "0,1,,,,5"]
    assert cli("matrix", log, "--square").out.splitlines()[1] == "0,0,5,0"
    assert cli("place", log, "--ranks-per-node", 2).status == 2
    assert cli("info", log, "--unit", "bytes", "--json").json["bytes"] == 21


def test_a_missing_value_is_not_zero(read):
    run = read("0,5,0\nnan,nan,nan\n9,0,NA\n")
    assert run.known.tolist() == [True, False, True]
    assert "4 cells" in run.warnings[1].message


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3\n4,5,6\n7,8\n", "not a square"),
        ("0,5,0\n0,0,-7\n9,0,0\n", "line 2.*negative"),
        ("0,5,0\nx1,0,7\n9,0,0\n", "line 2.*not a number"),
        ("0;1,250\n2,125;0\n", "two ways; give the --unit"),
        ("0,5,\n,,\n1,,\n", "idle rank"),
        ("src,2,5,7\n2,0,1,0\n5,0,0,1\n7,1,0,0\n", "labels"),
        ("receiver,0,1\n0,0,1\n1,2,0\n", "rows are receivers"),
        ("0,1,2,3\n1,0,1,2\n2,1,0,1\n3,2,1,0\n", "labels or values"),
        (MARKET + "coordinate pattern general\n2 2 1\n1 2\n", "no amounts"),
        (MARKET + "coordinate real skew-symmetric\n2 2 1\n2 1 5\n", "general or symmetric"),
        (MARKET + "coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n", "twice"),
        (MARKET + "coordinate real general\n2 3 1\n1 2 5\n", "2 rows and 3 columns"),
        (MARKET + "coordinate real general\n2 2 2\n1 2 5\n", "2 values but has 1"),
        (MARKET + "coordinate real general\n2 2 1\n0 1 5\n", "counts from 1"),
        (MARKET + "coordinate real general\n2 2 1\n1 2 -5\n", "negative"),
        (MARKET + "coordinate integer general\n2 2 1\n1 2 1,024\n", "Line 3"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize("unit", UNITS)
def test_a_unit_given_at_once_or_later_has_the_same_result(read, tmp_path, unit):
    assumed = read(PLAIN)
    (tmp_path / "log").write_text(PLAIN)
    stated = formats.read(Log((tmp_path / "log",), ("log",), Options(unit=unit)))
    changed = with_unit(assumed, unit)
    assert (changed.facts, changed.warnings, stated.warnings) == (stated.facts, (), ())
    assert cells_of(changed, unit) == cells_of(stated, unit) == [[0, 1, 5], [1, 2, 7], [2, 0, 9]]
    pd.testing.assert_frame_equal(with_unit(changed, "bytes").entries, assumed.entries)


def test_a_unit_that_does_not_fit_is_refused(tmp_path):
    (tmp_path / "log").write_text("0,1.500\n0.25,0\n")
    timed = formats.read(Log((tmp_path / "log",), ("log",), Options(unit="seconds")))
    assert cells_of(timed, "seconds") == [[0, 1, 1.5], [1, 0, 0.25]]
    for run, unit, message in [
        (timed, "messages", "not a whole number"),
        (timed, "feet", "not known"),
        (load(RING), "bytes", "says"),
    ]:
        with pytest.raises(InputError, match=message):
            with_unit(run, unit)
