"""Asking again does not compute again; a changed label always does; and no cache is needed."""

import json
import shutil

import diskcache
import pytest

from ipmviz.analysis.som import SomSettings
from ipmviz.classify import evaluation
from ipmviz.classify.results import EvaluationSettings
from ipmviz.parallel import Pool
from ipmviz.storage.cache import Cache
from ipmviz.workspace import adding, evaluating, exploring, open_run, selection
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import store_in
from tests.support import RING, command, sample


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
    for module, name in ((open_run, "Traffic"), (exploring, "train_som"), (evaluation, "cross_validate")):
        monkeypatch.setattr(module, name, None)
    assert results(filled) == first


def test_another_process_finds_the_result(filled, cli):
    first = cli("evaluate", "--method", "ks", "--json").json
    assert json.loads(command("evaluate", "--method", "ks", "--json").stdout) == first  # with the time that it took


def test_a_changed_label_is_never_answered_from_the_cache(filled):
    assert "renamed" not in results(filled)[2]
    for run_id in filled.runs().query("code == 'comd'")["id"]:
        filled.library.relabel(run_id, {"code": "renamed"})
    assert results(filled)[2].keys() & {"comd", "renamed"} == {"renamed"}


def test_a_changed_sheet_is_never_answered_from_the_cache(few_codes, tmp_path, cli):
    folder = shutil.copytree(few_codes, tmp_path / "logs")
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
