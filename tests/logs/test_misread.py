"""Ordinary files that are easy to read wrongly, against the answers that come with them."""

import json

import pytest

from ipmviz.analysis.filters import Filter
from ipmviz.analysis.traffic.matrix import Traffic
from ipmviz.logs import formats
from ipmviz.logs.files.sources import Finder
from ipmviz.logs.reader import Options
from tests.support import CASES, kinds_of, rows_of

MISREAD = CASES / "misread"
EXPECTED = json.loads((MISREAD / "expected.json").read_text("utf-8"))


def run_of(name, unit=""):
    finder = Finder(lambda: None, options=Options(unit=unit))
    finder.add_paths([MISREAD / name])
    (source,) = finder.sources
    return formats.read(source.log)


def known_rows(run):
    table = Traffic(run).matrix().table()[["sender", "receiver", "messages", "bytes"]]
    return table.astype(object).where(table.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize("name", EXPECTED)
def test_known_answers(name):
    run, expected = run_of(name), EXPECTED[name]
    assert kinds_of(run) == expected.get("warnings", ["unit-assumed"] if name == "idle-ranks.csv" else [])
    if "ranks" in expected:
        assert run.facts.ranks == expected["ranks"]
    if "regions" in expected:
        assert {region: rows_of(run, Filter(regions=(region,))) for region in expected["regions"]} == expected[
            "regions"
        ]
    elif "matrix_with_unit_messages" in expected:
        assert known_rows(run_of(name, "messages")) == expected["matrix_with_unit_messages"]
    else:
        assert known_rows(run_of(name, "bytes") if run.facts.unit else run) == expected["matrix"]
