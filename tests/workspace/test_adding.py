import gzip
import io
import os
import shutil

import pytest

from ipmviz.errors import InputError
from ipmviz.logs import formats
from ipmviz.parallel import Pool
from ipmviz.workspace.catalogue import catalogue
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.library import adding, uploads
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import SAMPLES_HIDDEN
from tests.support import RING, SAMPLE_LABELS, case, sample


def statuses(workspace, *paths, **labels):
    return [outcome.status for outcome in adding.add_paths(workspace, paths, Pool(1), labels).outcomes]


def test_the_same_content_is_one_run_and_keeps_its_labels(workspace, tmp_path):
    (tmp_path / "copy").write_bytes(gzip.compress(RING.read_bytes()))
    assert statuses(workspace, RING, code="ring") == [adding.Status.ADDED]
    assert statuses(workspace, tmp_path / "copy") == [adding.Status.KNOWN]
    assert workspace.runs()[["name", "code"]].to_numpy().tolist() == [["ring", "ring"]]


def test_a_repeated_add_reads_only_what_changed(workspace, tmp_path, monkeypatch):
    first, second = (shutil.copy(case(name), tmp_path / name) for name in ("ring", "rounded"))
    statuses(workspace, first, second)
    shutil.copy(case("regions"), second)
    read, opened = formats.read_with_id, []
    monkeypatch.setattr(formats, "read_with_id", lambda log, progress: opened.extend(log.paths) or read(log))
    assert statuses(workspace, first, second) == [adding.Status.KNOWN, adding.Status.ADDED]
    assert opened == [second]


def test_one_bad_file_does_not_stop_the_others(workspace, tmp_path):
    (tmp_path / "bad").write_text("no log")
    outcomes = statuses(workspace, tmp_path / "bad", RING, tmp_path / "missing")
    assert sorted(status.name for status in outcomes) == ["ADDED", "FAILED", "FAILED"]


@pytest.mark.parametrize("name", ["-rf *", "a\nb", "<b>&", "日本語.xml", os.fsdecode(b"\xe9t\xe9"), ".xml", "x" * 250])
def test_any_file_name(workspace, tmp_path, cli, name):
    assert statuses(workspace, shutil.copy(RING, tmp_path / name)) == [adding.Status.ADDED]
    (run,) = cli("list", "--json").json
    assert cli("info", "--json", run["id"]).json["ranks"] == 4


def test_an_upload_cannot_choose_a_path(workspace, tmp_path):
    uploads.receive(workspace, "a" * 32, 0, "../../../../escaped.xml", io.BytesIO(RING.read_bytes()))
    assert uploads.add_batch(workspace, "a" * 32, True, Pool(1)).count(adding.Status.ADDED) == 1
    assert not list(tmp_path.rglob("escaped*"))
    with pytest.raises(InputError):
        uploads.add_batch(workspace, "../runs", True, Pool(1))


def test_samples_load_once_and_can_be_left_out(own_samples):
    own_samples.library.delete(own_samples.find("comd-lj-np8"))
    load_samples(own_samples)
    statuses(own_samples, RING, code="ring")
    assert len(selection.from_library(own_samples).runs) == len(SAMPLE_LABELS)
    assert len(selection.from_library(own_samples, "mine").runs) == 1
    own_samples.library.set(SAMPLES_HIDDEN, True)
    assert selection.from_library(own_samples).runs["name"].tolist() == ["ring"]


def test_a_sample_that_was_added_before_gets_its_missing_labels(workspace):
    statuses(workspace, sample("comd-lj-np8"), code="comd")
    load_samples(workspace)
    assert workspace.runs().query("collection == 'mine'")[["code", "input"]].to_numpy().tolist() == [["comd", "lj"]]


@pytest.mark.parametrize("words", [(), ("--analyse",)])
def test_a_run_is_analysed_when_it_is_added_or_else_at_its_first_use(workspace, cli, words):
    cli("add", RING, "--code", "ring", *words)
    run = OpenRun.from_library(workspace, workspace.runs()["id"].item())
    assert Request(OpenRun.digest, (run,)).is_stored() == bool(words)
    assert catalogue(workspace, Pool(1))["sent"].tolist() == [run.matrix().total("bytes")]
    assert Request(OpenRun.summary, (run,)).is_stored()
