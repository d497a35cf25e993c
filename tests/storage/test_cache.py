"""Asking again does not compute again; a changed label always does; and no cache is needed."""

import json
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import diskcache
import pytest

from ipmviz.analysis.learning.som import SomSettings
from ipmviz.classify.evaluation import cross_validation
from ipmviz.classify.evaluation.results import EvaluationSettings
from ipmviz.parallel import Pool
from ipmviz.storage import cache
from ipmviz.storage.cache import Cache
from ipmviz.workspace import exploring, open_run
from ipmviz.workspace.classifying import evaluating, selection
from ipmviz.workspace.library import adding
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import store_in
from tests.support import RING, sample


def restart():
    store_in.cache_clear()


def results(workspace):
    run = OpenRun.from_argument(workspace, "comd-lj-np8")
    evaluated = evaluating.evaluate(selection.from_library(workspace), EvaluationSettings(("ks",)), Pool(1))
    som = exploring.som([run], SomSettings(4, 100), Pool(1))
    return run.matrix().pairs.to_dict(), som.distances.tolist(), evaluated.confusion("ks").to_dict()


@pytest.fixture
def filled(workspace):
    for code, inputs in (("comd", ["lj", "eam"]), ("lulesh", ["s5", "s10"])):
        adding.add_paths(workspace, [sample(f"{code}-{one}-np8") for one in inputs], Pool(1), {"code": code})
    return workspace


def test_nothing_is_computed_again_after_a_restart(filled, monkeypatch):
    first = results(filled)
    restart()
    for module, name in ((open_run, "whole_matrix"), (exploring, "train_som"), (cross_validation, "cross_validate")):
        monkeypatch.setattr(module, name, None)
    assert results(filled) == first


def test_another_process_finds_the_result(filled, cli, command):
    first = cli("evaluate", "--method", "ks", "--json").json
    assert json.loads(command("evaluate", "--method", "ks", "--json").stdout) == first  # with the time that it took


def test_a_changed_label_is_never_answered_from_the_cache(filled):
    assert "renamed" not in results(filled)[2]
    for run_id in filled.runs().query("code == 'comd'")["id"]:
        filled.library.relabel(run_id, {"code": "renamed"})
    assert results(filled)[2].keys() & {"comd", "renamed"} == {"renamed"}


def test_a_changed_sheet_is_never_answered_from_the_cache(tmp_path, cli):
    (folder := tmp_path / "logs").mkdir()
    names = [shutil.copy(sample(f"{name}-np8"), folder) for name in ("comd-lj", "comd-eam", "lulesh-s5", "lulesh-s10")]
    rows = (f"{Path(name).name},{Path(name).name.split('-')[0]},\n" for name in names)
    (folder / "labels.csv").write_text("file,code,input\n" + "".join(rows))
    assert "comd" in cli("evaluate", folder, "--method", "ks").out
    (folder / "labels.csv").write_text((folder / "labels.csv").read_text().replace(",comd,", ",renamed,"))
    assert "renamed" in cli("evaluate", folder, "--method", "ks").out


@pytest.mark.parametrize("restarted", [False, True])
@pytest.mark.parametrize("harm", ["deleted", "overwritten"])
def test_the_cache_can_be_lost(filled, harm, restarted):
    first = results(filled)
    if harm == "deleted":
        shutil.rmtree(filled.cache_folder)
    for path in [*filled.cache_folder.rglob("*"), *filled.library_folder.glob("runs/*/derived/*")]:
        if path.is_file():
            path.write_bytes(b"damaged" * 999)
    if restarted:
        restart()
    assert results(filled) == first
    assert adding.add_paths(filled, [RING], Pool(1)).count(adding.Status.ADDED) == 1


def test_no_pickle_is_loaded(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "unpickled").touch, ()

    with diskcache.Cache(tmp_path / "cache") as planted:
        planted["key"] = Trap()
    assert Cache(tmp_path / "cache").get("key") is None
    assert not (tmp_path / "unpickled").exists()


def test_a_locked_cache_is_kept_and_a_local_one_stands_in(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(cache, "LOCK_SECONDS", 0.2)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    Cache(tmp_path / "shared").set("old", b"1")
    with closing(sqlite3.connect(tmp_path / "shared" / "cache.db")) as other:
        other.execute("BEGIN EXCLUSIVE")
        locked_out = Cache(tmp_path / "shared")
        locked_out.set("new", b"2")
        assert (locked_out.get("old"), locked_out.get("new")) == (None, b"2")
    assert f"so results are cached in {tmp_path}/ipmviz-cache-" in caplog.text
    assert Cache(tmp_path / "shared").get("old") == b"1"


@pytest.mark.parametrize("hangs", [False, True])
def test_a_file_system_without_locks(tmp_path, monkeypatch, caplog, hangs):
    def connect(database, *arguments, real=sqlite3.connect, **options):
        if "lockless" in Path(database).parts:
            released.wait(60 if hangs else 0)
            raise sqlite3.OperationalError("disk I/O error")
        return real(database, *arguments, **options)

    released = threading.Event()
    monkeypatch.setattr(cache, "LOCK_SECONDS", 1)
    monkeypatch.setattr(sqlite3, "connect", connect)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    lockless = Cache(tmp_path / "lockless")
    lockless.set("key", b"value")
    released.set()
    assert (lockless.get("key"), caplog.text.count("cannot be used")) == (b"value", 1)


def test_a_log_is_identified_where_the_cache_cannot_be_made(filled, few_codes, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    shutil.rmtree(filled.cache_folder)
    filled.cache_folder.write_text("not a folder")
    restart()
    (verdict,) = cli("identify", sample("comd-lj-np16"), "--reference", few_codes, "--json").json
    assert verdict["code"] == "comd"
