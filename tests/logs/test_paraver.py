"""Paraver traces: a small one with known times, and two by Extrae with published figures."""

import shutil

import pytest

from tests.support import CASES, public

PAIR = CASES / "paraver"


def test_a_small_trace(cli):
    """Rank 0 works for 800 ms, of which 50 are I/O. Rank 1 works for 199 ms, and then waits for its message."""
    assert cli("matrix", PAIR / "pair.prv").out.split()[1:] == ["0,1,1,4096,0.005"]
    answer = cli("diagnose", PAIR, "--json").json
    expected = {"computing": (930 + 379) / 2, "io": 25, "waiting": 605 / 2, "transfer": 36 / 2, "idle_threads": 0}
    assert answer["time"] == pytest.approx({part: time / 1000 for part, time in expected.items()}, abs=1e-6)
    assert (answer["wall"], answer["ending"]) == (pytest.approx(1), "finished")
    assert (answer["findings"][0]["ranks"], answer["findings"][0]["sites"][0]) == ([0], "solver.f90:12")
    assert ["solver.f90:20"] in [row["stack"] for row in cli("sites", PAIR, "--json").json]


def test_a_trace_has_its_own_name_and_its_hosts(cli):
    cli("add", PAIR)
    assert [run["name"] for run in cli("list", "--json").json] == ["pair"]
    assert "2" in next(line for line in cli("info", "pair").out.splitlines() if line.startswith("hosts"))


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda text: text[: len(text) // 2], 0, "cut off"),
        (lambda text: text[: text.index("2:1:1:1:1:1100")], 0, "cut off"),
        (lambda text: text.replace(":4096:7", ":4o96:7"), 2, "Line 12"),
        (lambda text: text.replace("\n2:2:1:2:1:3", "\n2:2:1:9:1:3"), 2, "damaged"),
        (lambda text: text.replace(":1:2(1:1", ":2:2(1:1"), 2, "several applications"),
        (lambda text: text.replace("\n", "\r\n"), 0, ""),
    ],
)
def test_a_spoilt_trace(cli, tmp_path, change, status, words):
    trace = shutil.copytree(PAIR, tmp_path / "trace") / "pair.prv"
    trace.write_bytes(change(trace.read_text()).encode())
    answer = cli("diagnose", trace)
    assert (answer.status, words in answer.err, bool(answer.err)) == (status, True, bool(words))


def test_a_trace_without_its_names(cli, tmp_path):
    assert ".pcf file is missing" in cli("info", shutil.copy(PAIR / "pair.prv", tmp_path)).err


@pytest.mark.parametrize(
    ("ranks", "counts", "published"),
    [
        (2, (2, 1156, 42519104), (0.9976, 0.9962, 0.9984, 0.9977)),
        (4, (12, 2556, 126528528), (0.9869, 0.9864, 0.992, 0.9944)),
    ],
)
def test_traces_of_extrae(cli, ranks, counts, published):
    """The published figures cover the start-up too, and rest on a replay by Dimemas."""
    trace = public("any").parent / "paraver" / f"epoch_{ranks}proc.prv.gz"
    info, efficiency = cli("info", trace, "--json").json, cli("diagnose", trace, "--json").json["efficiency"]
    assert (info["pairs"], info["messages"], info["bytes"], info["warnings"]) == (*counts, [])
    ours = [efficiency[name] for name in ("load_balance", "communication", "serialisation", "transfer")]
    assert ours == pytest.approx(published, abs=0.004)
