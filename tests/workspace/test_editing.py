"""Nothing that a user did to a label is lost."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ipmviz.parallel import Pool
from ipmviz.storage import label_files
from ipmviz.views.library.history import edit_sentence
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.library import adding, editing
from tests.support import RING, case


@pytest.fixture
def ids(workspace):
    logs = [RING, case("rounded"), case("regions")]
    return [outcome.id for outcome in adding.add_paths(workspace, logs, Pool(1)).outcomes]


def codes(workspace, ids):
    return workspace.runs().set_index("id")["code"][ids].tolist()


def test_edits_of_different_fields_at_the_same_moment_both_survive(workspace, ids, monkeypatch):
    both_have_read, write = threading.Barrier(2), label_files.write_edit
    monkeypatch.setattr(label_files, "write_edit", lambda *edit: (both_have_read.wait(60), write(*edit)))
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda field: workspace.library.relabel(ids[0], {field: "T"}), ["code", "input"]))
    labels = workspace.library.labels(ids[0])
    assert (labels.code, labels.input) == ("T", "T")


def test_the_last_edit_wins_even_if_its_clock_is_behind(workspace, ids, monkeypatch):
    workspace.library.relabel(ids[0], {"code": "first", "input": "first"})
    monkeypatch.setattr(label_files.time, "time_ns", lambda: 1)
    workspace.library.relabel(ids[0], {"code": "second"})
    assert codes(workspace, ids[:1]) == ["second"]


def test_a_sheet_replaces_its_own_labels_but_not_a_correction(workspace, tmp_path, cli):
    (folder := tmp_path / "logs").mkdir()
    shutil.copy(RING, folder / "a")
    (folder / "labels.csv").write_text("file,code,input\na,wrong,small\n")
    assert "wrong is a new code" in cli("add", folder).err
    editing.relabel(workspace, [workspace.find("a")], {"code": "right"})
    (folder / "labels.csv").write_text("file,code,input\na,wrong,large\n")
    notes = cli("add", folder).err
    assert "Its input changed from small to large. Its code stays right, as you set it" in notes
    assert workspace.runs()[["code", "input"]].to_numpy().tolist() == [["right", "large"]]


def test_letter_case_makes_no_new_code(workspace, ids, cli):
    editing.relabel(workspace, ids[:1], {"code": "comd"})
    assert "new code" not in edit_sentence(editing.relabel(workspace, ids[1:2], {"code": "CoMD"}))
    cli("add", case("regions"), "--code", "COMD")
    assert [workspace.library.labels(run_id).code for run_id in ids] == ["comd"] * 3
    editing.relabel(workspace, ids, {"code": "CoMD"})
    assert codes(workspace, ids) == ["CoMD"] * 3


def test_spellings_that_an_older_release_stored_are_one_code(workspace, ids):
    for run_id, code in zip(ids, ["comd", "CoMD", "comd"], strict=True):
        workspace.library.relabel(run_id, {"code": code})
    assert selection.from_library(workspace, codes=["COMD"]).runs["code"].tolist() == ["comd"] * 3


def test_a_new_code_is_announced_with_the_one_that_it_resembles(workspace, ids):
    editing.relabel(workspace, ids[:1], {"code": "lammps"})
    sentence = edit_sentence(editing.relabel(workspace, ids[1:2], {"code": "lamps"}))
    assert sentence == "Labelled rounded with the code lamps. lamps is a new code. Did you mean lammps?"


@pytest.mark.parametrize("damage", ["{", "[]", '{"code": 7}', None])
def test_damaged_labels_raise_a_warning_until_the_run_is_labelled_again(workspace, ids, cli, damage):
    file = workspace.library.folder(ids[0]) / "labels.json"
    file.write_text(damage) if damage else file.unlink()
    assert [run["warnings"] for run in cli("list", "--json").json if run["id"] == ids[0]] == [["labels-damaged"]]
    assert "labels-damaged" in cli("info", ids[0]).err
    editing.relabel(workspace, ids[:1], {"code": "ring"})
    assert cli("info", ids[0]).err == ""
    assert not damage or file.with_suffix(".damaged").read_text() == damage
    assert json.loads(file.read_text())["name"] == ids[0]


def test_jobs_with_one_name_are_told_apart(workspace, tmp_path):
    for folder, name in (("4711", "ring"), ("4712", "rounded"), ("x/night", "regions"), ("x/day", "proc-null")):
        (tmp_path / "spool" / folder).mkdir(parents=True)
        shutil.copy(case(name), tmp_path / "spool" / folder / "a.out")
    adding.add_paths(workspace, [tmp_path / "spool" / "4711" / "a.out"], Pool(1))
    assert workspace.find("a.out") == workspace.find("4711/a.out") is not None
    adding.add_paths(workspace, [tmp_path / "spool"], Pool(1), by_folder=True)
    named = dict(workspace.runs()[["name", "code"]].to_numpy().tolist())
    assert named == {"4711/a.out": "", "4712/a.out": "", "night/a.out": "x", "day/a.out": "x"}


def test_a_folder_names_a_code_only_when_asked_to(workspace, tmp_path, cli):
    (tmp_path / "logs" / "alice").mkdir(parents=True)
    shutil.copy(RING, tmp_path / "logs" / "alice")
    assert "--label-by-folder" in cli("add", tmp_path / "logs").err
    assert workspace.runs()["code"].tolist() == [""]
    assert selection.from_folder(workspace, tmp_path / "logs", Pool(1)).runs["code"].tolist() == ["alice"]
    cli("add", tmp_path / "logs", "--label-by-folder")
    assert workspace.runs()["code"].tolist() == ["alice"]
