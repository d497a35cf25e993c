"""The command line's promises: its keys, its streams and its exit status."""

import io
import re
import sys
from html.parser import HTMLParser

import pandas as pd
import pytest

from ipmviz.classify.methods.table import METHODS
from tests.support import CASES, RING, RING_MATRIX, case, sample, small_disk

MARKUP = "<img src=x onerror=alert(1)></script>"


def matrix(answer):
    return pd.read_csv(io.StringIO(answer.out))[["sender", "receiver", "messages", "bytes"]].to_numpy().tolist()


def test_add_and_list(cli):
    assert cli("add", RING, "--code", "ring").out == "1 added.\n"
    (run,) = cli("list", "--json").json
    assert (run["name"], run["code"], run["ranks"]) == ("ring", "ring", 4)
    assert run["id"] in cli("list").out
    for log in (RING, "ring", run["id"], run["id"][:8]):
        assert matrix(cli("matrix", log)) == RING_MATRIX


def test_the_workspace_option_goes_before_or_after_the_command(cli, tmp_path):
    cli("--workspace", tmp_path / "other", "add", RING)
    assert len(cli("list", "--json", "--workspace", tmp_path / "other").json) == 1
    assert cli("list", "--json").json == []


def test_info_keeps_warnings_off_standard_output(cli):
    answer = cli("info", case("partial"), "--json")
    assert (answer.status, answer.json["ranks"], answer.json["entries"], answer.json["command"]) == (
        0,
        4,
        16,
        "./a.out",
    )
    assert answer.json["warnings"][0]["kind"] == "partial"
    assert answer.json["warnings"][0]["message"] in answer.err


@pytest.mark.parametrize(
    "log", [*sorted(CASES.glob("*.xml")), CASES / "openmpi" / "lulesh-s10-np8"], ids=lambda p: p.name
)
def test_every_case_can_be_shown_and_compared(cli, log):
    assert "ranks" in cli("info", log).out
    assert cli("compare", log, RING, "--json").json["b"]["ranks"] == 4


def test_matrix_filters(cli):
    answer = cli("matrix", case("regions"), "--region", "solve")
    assert answer.out.startswith("sender,receiver,messages,bytes,seconds\n")
    assert matrix(answer) == [[rank, (rank + 1) % 4, 4, 32768] for rank in range(4)]
    assert matrix(cli("matrix", RING, "--call", "MPI_Isend")) == RING_MATRIX


def test_a_log_from_a_pipe(command):
    ended = command("matrix", "/dev/stdin", input=RING.read_text())
    assert ended.stdout.splitlines()[1].startswith("0,1,26,26624,")


def test_compare(cli):
    result = cli("compare", RING, case("rounded"), "--json").json
    (volume,) = (row for row in result["changes"] if row["quantity"] == "bytes")
    assert (volume["A"], volume["B"], volume["B/A"]) == (4 * 26624, 4 * 13631488, 512)
    assert "52 MiB" in cli("compare", RING, case("rounded")).out


def test_evaluate_a_folder_without_adding_it(cli, few_codes, with_few_codes_read):
    result = cli("evaluate", few_codes, "--method", "nb", "--method", "ks", "--target", "dwarf", "--json").json
    assert list(result["methods"]) == ["nb", "ks"]
    assert result["methods"]["nb"]["f1"] > 0.8
    assert list(result["methods"]["nb"]["per_class"]) == result["methods"]["nb"]["confusion"]["labels"]
    assert cli("list", "--json").json == []


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        (["info", "missing"], "check the path"),
        (["info", CASES / "expected.json"], "supply IPM's XML log"),
        (["info", CASES], "name one log"),
        (["matrix", case("terse")], "IPM_LOG=full"),
        (["matrix", RING, "--region", "slove"], "it has ipm_noregion"),
        (["matrix", RING, "--call", "MPI_Bcast"], "it has MPI_Isend"),
        (["evaluate", "--method", "magic"], "choose from nb"),
        (["evaluate", "--seed", "-1"], "choose from 0"),
        (["identify", RING, "--false-alarms", "5"], "such as 0.05"),
        (["report", RING, "-o", RING], "another file"),
        (["report", RING, "-o", "/missing/report.html"], "check the path"),
        (["add", RING, "--jobs", "0"], "choose from 1"),
        (["frobnicate"], "--help"),
    ],
)
def test_bad_input_gets_one_sentence(cli, words, remedy):
    answer = cli(*words)
    assert (answer.status, answer.out, answer.err.count("\n")) == (2, "", 1)
    assert remedy in answer.err


def test_a_log_cannot_steer_the_terminal(cli, tmp_path):
    (tmp_path / "log").write_bytes(RING.read_bytes().replace(b"./a.out", b"a\x1b[2Jb"))
    assert r"a\x1b[2Jb" in cli("info", tmp_path / "log").out


@pytest.mark.parametrize("others", [[], [sample("abinit-al_kpt-np8")], [case("terse")]])
def test_a_report_is_one_file_in_which_text_stays_text(cli, tmp_path, others):
    log = (
        case("regions").read_text().replace("./a.out", MARKUP).replace("solve", MARKUP).replace(">vm<", ">&lt;img&gt;<")
    )
    (tmp_path / "<img>").write_text(log)
    assert cli("report", tmp_path / "<img>", *others, "-o", tmp_path / "report.html").status == 0
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((tmp_path / "report.html").read_text("utf-8"))
    assert not [tag for tag, attributes in tags if tag == "img" or "src" in attributes]
    assert sum(tag == "section" for tag, _ in tags) > 5


@pytest.mark.parametrize("words", [["--help"], ["info", RING], ["matrix", RING]])
def test_quick_commands_load_neither_dash_nor_scikit_learn(words, command):
    ended = command(*words, program=[sys.executable, "-X", "importtime", "-m", "ipmviz"])
    modules = {line.split("|")[-1].strip().split(".")[0] for line in ended.stderr.splitlines()}
    assert (ended.returncode, "ipmviz" in modules) == (0, True)
    assert not modules & {"dash", "sklearn"}


def test_a_square_matrix_keeps_idle_ranks_and_reads_back(cli, tmp_path):
    (tmp_path / "edges.csv").write_text("0,0,0,0\n7,0,0,0\n0,9,0,0\n0,0,0,0\n")
    square = cli("matrix", tmp_path / "edges.csv", "--square").out
    assert square == "sender,0,1,2,3\n0,0,0,0,0\n1,7,0,0,0\n2,0,9,0,0\n3,0,0,0,0\n"
    (tmp_path / "square.csv").write_text(square)
    assert cli("matrix", tmp_path / "square.csv", "--square").out == square
    assert cli("matrix", case("partial"), "--square").status == 2


def test_options_settle_what_a_file_does_not_say_and_stay_with_the_run(cli, tmp_path):
    (tmp_path / "counts.csv").write_text("0,12\n7,0\n")
    (tmp_path / "edges.csv").write_text("src,dst,size,weight\n0,1,4,800\n")
    assert "unit-assumed" in cli("add", tmp_path / "counts.csv").err
    assert cli("info", "counts", "--json").json["bytes"] is None
    assert cli("add", tmp_path / "counts.csv", "--unit", "messages").err == ""
    assert cli("info", "counts", "--json").json.items() >= {("bytes", None), ("messages", 19)}
    refusal = cli("matrix", tmp_path / "edges.csv")
    assert (refusal.status, "--column bytes=" in refusal.err) == (2, True)
    for name, volume in (("size", 4), ("weight", 800)):
        cli("add", tmp_path / "edges.csv", "--column", f"bytes={name}")
        assert cli("info", "edges", "--json").json["bytes"] == volume


def test_a_full_disk_leaves_the_last_report_whole(tmp_path, command):
    (tmp_path / "out").mkdir()
    (report := tmp_path / "out" / "report.html").write_text("yesterday's")
    ended = command("report", RING, "-o", report, preexec_fn=small_disk)
    assert (ended.returncode, "is full" in ended.stderr) == (2, True)
    assert [path.read_text() for path in report.parent.iterdir()] == ["yesterday's"]


def test_the_help_names_every_method(cli):
    for name in ("evaluate", "identify"):
        assert set(METHODS) <= set(re.findall(r"\w+", cli(name, "--help").out))


def test_a_missing_unit_is_named_as_the_cause(cli, tmp_path):
    (plain := tmp_path / "plain.csv").write_text("0,3,0,0\n2,0,17,0\n0,3,0,9\n0,0,4,0\n")
    assert "--unit" in cli("place", plain, "--ranks-per-node", 2).err.splitlines()[-1]
    rule = cli("compare", plain, plain, "--fail-if", "bytes>+10%", "--json").json["rules"][0]
    assert "does not say what its numbers count" in rule["reason"]
