"""Nothing is lost: not by a kill, a full disk, a race, damage or an upgrade."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys

import pandas as pd
import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.model.run import COLUMNS
from ipmviz.parallel import Pool
from ipmviz.storage import run_files
from ipmviz.workspace.classifying import evaluating
from ipmviz.workspace.library import adding, uploads
from ipmviz.workspace.library.samples import decline_samples
from ipmviz.workspace.workspace import Workspace
from tests.support import IPMVIZ, RING, RING_MATRIX, ROOT, case, kinds_of, load, rows_of, sample, small_disk

# The command line, killed just before its n-th step that puts something on the disk.
KILLED = """
import itertools, os, signal, sys
from ipmviz.cli import main
from ipmviz.views.library import adding

def dying(function, steps=itertools.count(1), fatal=None):
    def step(*arguments):
        if next(steps) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)
        return function(*arguments)
    return step

for fatal in itertools.count(1):
    if (child := os.fork()) == 0:
        for name in ("fsync", "rename", "replace"):
            setattr(os, name, dying(getattr(os, name), fatal=fatal))
        os._exit(main([*sys.argv[2:], "--workspace", f"{sys.argv[1]}/{fatal}"]))
    if os.waitpid(child, 0)[1] == 0:
        sys.exit()
"""


def add(workspace, path, **labels):
    (outcome,) = adding.add_paths(workspace, [path], Pool(1), labels).outcomes
    return outcome


def upload(workspace, path):
    with path.open("rb") as file:
        uploads.receive(workspace, "0" * 32, 0, path.name, file)
    return uploads.add_batch(workspace, "0" * 32, True, Pool(1)).outcomes[0]


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.fixture
def killed_at_each_step(command):
    def killed_at_each_step(folder, *words):
        command(folder, *words, program=[sys.executable, "-c", KILLED], check=True)
        return [Workspace.at(path) for path in sorted(folder.iterdir(), key=lambda path: int(path.name))]

    return killed_at_each_step


def test_a_run_comes_back_as_it_was_read(workspace):
    path = case("regions-nested")
    stored = workspace.library.load(add(workspace, path).id)
    assert stored.facts == load(path).facts
    for name in COLUMNS:
        pd.testing.assert_frame_equal(getattr(stored, name), getattr(load(path), name))


def test_killed_at_any_step_of_an_add(tmp_path, killed_at_each_step):
    outcomes = []
    for workspace in killed_at_each_step(tmp_path / "tries", "add", RING, "--code", "ring"):
        runs = workspace.runs()
        assert all(map(workspace.library.is_whole, runs["id"]))
        outcomes.append(runs["code"].tolist())
        assert rows_of(workspace.library.load(add(workspace, RING).id)) == RING_MATRIX
    assert outcomes.count([]) >= 5
    assert outcomes == [[]] * outcomes.count([]) + [["ring"]] * outcomes.count(["ring"])


def test_killed_at_any_step_of_a_relabel(tmp_path, killed_at_each_step):
    for step in range(1, 6):
        add(Workspace.at(tmp_path / "tries" / str(step)), RING, code="old", input="old")
    tries = killed_at_each_step(tmp_path / "tries", "add", RING, "--code", "new", "--input", "new")
    labels = [workspace.runs()[["code", "input"]].to_numpy().tolist() for workspace in tries]
    assert labels == [[["old", "old"]]] * 2 + [[["new", "new"]]] * 3  # the last steps write the history


def test_a_full_disk_during_an_add(workspace, command):
    add(workspace, RING)
    before = contents(workspace.library_folder)
    ended = command("add", sample("lulesh-s10-np64"), preexec_fn=small_disk)
    assert ended.returncode == 2
    assert "is full" in ended.stderr
    assert contents(workspace.library_folder) == before
    assert add(workspace, sample("lulesh-s10-np64")).status == adding.Status.ADDED


def test_a_full_disk_during_a_relabel(workspace, monkeypatch):
    def full(handle):
        raise OSError(errno.ENOSPC, "No space left on device")

    add(workspace, RING, code="old")
    before = contents(workspace.library_folder)
    monkeypatch.setattr(os, "fsync", full)
    assert "is full" in add(workspace, RING, code="new").problem
    assert contents(workspace.library_folder) == before


def test_two_adds_and_the_server_at_once(workspace, few_codes, serve):
    decline_samples(workspace.library)
    server = serve()
    adds = [subprocess.Popen([*IPMVIZ, "add", few_codes, "--jobs", "1"], stdout=subprocess.PIPE) for _ in "ab"]
    while any(one.poll() is None for one in adds):
        for run_id in workspace.runs()["id"]:
            assert server.get(f"_thumbnails/{run_id}.png").startswith(b"\x89PNG")
    added = [int(one.communicate()[0].split()[0]) for one in adds]
    runs = workspace.runs()
    assert [one.returncode for one in adds] == [0, 0]
    assert sum(added) == len(runs) == len(pd.read_csv(few_codes / "labels.csv"))
    assert all(map(workspace.library.is_whole, runs["id"]))
    assert not list(workspace.library.incoming.iterdir())


@pytest.mark.parametrize("name", ["entries.parquet", "run.json"])
def test_a_damaged_upload_is_read_again_from_its_copy(workspace, name):
    run_id = upload(workspace, RING).id
    (workspace.library.folder(run_id) / name).write_bytes(b"damaged")
    assert rows_of(workspace.library.load(run_id)) == RING_MATRIX
    assert workspace.library.is_whole(run_id)


def test_one_damaged_run_does_not_take_down_the_rest(workspace, own_few_runs, few_codes, cli):
    folder = workspace.library.folder(workspace.find("comd-lj-np8"))
    (folder / run_files.RECORD).unlink()
    (folder / run_files.RECORD).write_text("{")
    assert len(cli("list", "--json").json) == len(pd.read_csv(few_codes / "labels.csv"))
    assert "is damaged" in cli("info", "comd-lj-np8").err
    evaluated = cli("evaluate", "--method", "fingerprint")
    assert (evaluated.status, "comd-lj-np8" in evaluated.err) == (0, True)
    cli("add", sample("comd-lj-np8"))
    assert cli("info", "comd-lj-np8", "--json").json["ranks"] == 8
    assert workspace.library.labels(folder.name).code == "comd"


def test_a_newer_reader_reads_old_runs_again(workspace, monkeypatch):
    run_id = upload(workspace, RING).id
    assert workspace.library.record(run_id).is_current
    monkeypatch.setattr(formats, "code_version", lambda *names: "newer")
    assert not workspace.library.record(run_id).is_current
    assert rows_of(workspace.library.load(run_id)) == RING_MATRIX
    assert workspace.library.record(run_id).reader_version == "newer"


def test_a_newer_format_is_refused_untouched(workspace, cli):
    add(workspace, RING)
    (workspace.library_folder / "format.json").write_text(json.dumps({"format": 99}))
    before = contents(workspace.library_folder)
    for words in (["list"], ["add", case("rounded")], ["info", "ring"], ["evaluate"], ["serve", "--port", "0"]):
        answer = cli(*words)
        assert (answer.status, "upgrade ipmviz" in answer.err) == (2, True)
    assert contents(workspace.library_folder) == before


def test_a_library_of_format_1_opens_whole(workspace):
    """The fixture stays as it is for all later releases. Only one of its runs has a log to read again."""
    shutil.copytree(ROOT / "tests" / "library-format-1", workspace.library_folder)
    library = workspace.library
    runs = library.listing().set_index("name")
    assert runs[["code", "dwarf", "input", "collection", "ranks"]].T.to_dict("list") == {
        "monitored": ["", "", "", "mine", 8],
        "partial": ["", "", "", "samples", 4],
        "regions": ["", "", "", "mine", 4],
        "Ring Größe": ["ring", "Structured Grids", "26 steps", "mine", 4],
    }
    assert "partial" not in workspace.runs()["name"].tolist()
    assert rows_of(library.load(runs["id"]["Ring Größe"])) == RING_MATRIX
    assert rows_of(library.load(runs["id"]["monitored"]))[0] == [0, 1, 81, 213128]
    assert kinds_of(library.load(runs["id"]["partial"])) == ["partial"]
    assert set(library.load(runs["id"]["regions"]).entries["region"]) == {"ipm_noregion", "setup", "solve"}
    assert add(workspace, RING).status == adding.Status.KNOWN


def test_the_first_write_marks_a_library_as_format_3(workspace):
    shutil.copytree(ROOT / "tests" / "library-format-1", workspace.library_folder)
    marker, run_id = workspace.library_folder / "format.json", workspace.find("Ring Größe")
    assert json.loads(marker.read_text()) == {"format": 1}
    workspace.library.relabel(run_id, {"input": "long"})
    assert json.loads(marker.read_text()) == {"format": 3}
    assert (workspace.library.labels(run_id).code, workspace.library.labels(run_id).input) == ("ring", "long")


@pytest.mark.parametrize("left_out", [(), ("originals",)], ids=["with its logs", "from its tables alone"])
def test_a_library_of_format_2_opens_whole(workspace, left_out):
    """The fixture stays as it is for all later releases."""
    ignore = shutil.ignore_patterns(*left_out)
    shutil.copytree(ROOT / "tests" / "library-format-2", workspace.library_folder, ignore=ignore)
    library = workspace.library
    runs = library.listing().set_index("name")
    assert runs[["code", "input", "ranks"]].T.to_dict("list") == {
        "pair.recorded": ["", "", 2],
        "ring": ["ring", "26 steps", 4],
        "sq": ["", "", 4],
    }
    assert library.authorised() == ("ring",)
    assert rows_of(library.load(runs["id"]["ring"])) == RING_MATRIX
    assert rows_of(library.load(runs["id"]["pair.recorded"])) == [[0, 1, 5, 500]]
    square = library.load(runs["id"]["sq"])
    assert (square.facts.unit, square.entries.sort_values("rank")["count"].tolist()) == ("messages", [3, 4, 5, 6])


def test_library_and_cache_are_private(workspace, cli):
    upload(workspace, RING)
    cli("info", "ring")
    for folder in (workspace.library_folder, workspace.cache_folder):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


@pytest.mark.parametrize("run_id", ["..", "../runs", "/etc", ""])
def test_an_id_is_never_a_path(workspace, run_id):
    with pytest.raises(InputError, match="not in the library"):
        workspace.library.delete(run_id)


@pytest.mark.parametrize("left_out", [(), ("originals",)], ids=["with its logs", "from its tables alone"])
def test_a_library_that_release_a5245a7_wrote_opens_whole(workspace, cli, left_out):
    """The fixture stays as it is for all later releases. The figures are those that the release gave."""
    ignore = shutil.ignore_patterns(*left_out)
    shutil.copytree(ROOT / "tests" / "library-of-a5245a7", workspace.library_folder, ignore=ignore)
    runs = workspace.runs().set_index("name")
    assert (len(runs), runs["input"]["heavy row"], workspace.library.authorised()) == (12, "planted", ("comd",))
    assert runs["efficiency"][["heavy row", "comd-lj-np8"]].tolist() == pytest.approx([0.598738, 0.809443], abs=1e-6)
    assert runs["efficiency"].isna()["listener"]  # the release took a helper thread's waiting for the rank's
    heavy, plain = (cli("info", name, "--json").json for name in ("heavy row", "plain"))
    assert (heavy["messages"], heavy["bytes"]) == (960, 31457280)
    assert (plain["bytes"], cli("matrix", "plain").out.split()[1:]) == (None, ["0,1,,,,5", "1,2,,,,7", "2,0,,,,9"])
    evaluations = [evaluating.reopen(workspace, earlier.token) for earlier in evaluating.history(workspace)]
    scores = {method: one.f1(method) for one in evaluations for method in one.results}
    assert scores == pytest.approx({"nb": 1, "fingerprint": 1, "ks": 1, "tan": 0.844016, "forest": 0.869143}, abs=1e-6)


def test_a_damaged_evaluation_is_named(workspace):
    shutil.copytree(ROOT / "tests" / "library-of-a5245a7", workspace.library_folder)
    (damaged := next(workspace.library_folder.glob("evaluations/*.about"))).write_bytes(b"damaged")
    assert (len(evaluating.history(workspace)), evaluating.damaged(workspace)) == (2, [damaged])


def test_a_stored_run_says_so_if_today_s_reader_refuses_its_log(workspace, monkeypatch):
    def refuse(log):
        raise InputError("The totals are impossible.")

    run_id = upload(workspace, RING).id
    monkeypatch.setattr(formats, "code_version", lambda *names: "newer")
    monkeypatch.setattr(formats, "read_with_id", refuse)
    (warning,) = (run := workspace.library.load(run_id)).warnings
    assert (warning.kind, "impossible" in warning.message, rows_of(run)) == ("outdated", True, RING_MATRIX)
