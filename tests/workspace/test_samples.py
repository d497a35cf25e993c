"""The bundled samples, and how a library gains those of a later release."""

import errno
import os
import re
import shutil

import pandas as pd
import pytest

from ipmviz import bundled
from ipmviz.logs import formats
from ipmviz.parallel import Pool
from ipmviz.storage.library import Library
from ipmviz.workspace import adding, selection
from ipmviz.workspace.workspace import SAMPLES_HIDDEN
from tests.support import ALL_SAMPLES, SAMPLE_LABELS, SAMPLES, case, unpacked_bytes

BATCHES = {"ring": 1, "rounded": 1, "regions": 2, "partial": 2}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Stands in for a release whose samples go up to a batch."""

    def install(batch):
        folder = tmp_path / f"release-{batch}"
        folder.mkdir()
        names = [name for name in BATCHES if BATCHES[name] <= batch]
        for name in names:
            shutil.copy(case(name), folder)
        rows = "".join(f"{case(name).name},{name},Monte Carlo,{BATCHES[name]}\n" for name in names)
        (folder / "labels.csv").write_text(f"file,code,dwarf,batch\n{rows}")
        monkeypatch.setattr(bundled, "folder", lambda name: folder)

    return install


@pytest.fixture
def upgraded(workspace, install):
    """A library with the first batch, under a release that has two."""
    install(1)
    adding.load_samples(workspace, Pool(1))
    install(2)
    return workspace


def loaded(workspace):
    adding.load_samples(workspace, Pool(1))
    return set(workspace.library.listing()["name"])


def refuse(number):
    def fail(*_, **__):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_new_library_gets_every_batch(workspace, install):
    install(2)
    assert loaded(workspace) == set(BATCHES)
    assert {path.name for path in workspace.library_folder.glob("samples-*")} == {"samples-loaded", "samples-loaded-2"}


def test_an_upgrade_keeps_labels_and_deletions(upgraded):
    library, edited = upgraded.library, upgraded.find("rounded")
    library.delete(upgraded.find("ring"))
    library.relabel(edited, {"code": "ours", "dwarf": ""})
    assert loaded(upgraded) == {"rounded", "regions", "partial"}
    assert (library.labels(edited).code, library.labels(edited).dwarf) == ("ours", "")
    new = library.labels(upgraded.find("regions"))
    assert (new.code, new.dwarf, new.collection) == ("regions", "Monte Carlo", "samples")


def test_a_new_sample_stays_deleted_until_it_is_restored(upgraded):
    loaded(upgraded)
    upgraded.library.delete(upgraded.find("regions"))
    assert "regions" not in loaded(upgraded)
    assert adding.missing_samples(upgraded) == 1
    assert [outcome.title for outcome in adding.restore_samples(upgraded, Pool(1)).outcomes] == ["regions"]


def test_a_run_of_the_user_that_becomes_a_sample_stays_theirs(upgraded):
    adding.add_paths(upgraded, [case("regions")], Pool(1), {"code": "ours"})
    loaded(upgraded)
    labels = upgraded.library.labels(upgraded.find("regions"))
    assert (labels.code, labels.collection, adding.missing_samples(upgraded)) == ("ours", "mine", 0)


def test_a_namesake_of_one_sample_does_not_hide_the_loss_of_another(upgraded):
    loaded(upgraded)
    upgraded.library.delete(upgraded.find("regions"))
    adding.add_paths(upgraded, [case("terse")], Pool(1))
    upgraded.library.relabel(upgraded.find("terse"), {"name": "ring"})
    assert adding.missing_samples(upgraded) == 1


def test_an_evaluation_has_the_new_samples(upgraded):
    assert set(selection.to_evaluate(upgraded, None, Pool(1)).runs["name"]) >= {"ring", "regions"}


def test_new_samples_wait_while_the_samples_are_hidden(upgraded):
    upgraded.library.set(SAMPLES_HIDDEN, True)
    assert loaded(upgraded) == {"ring", "rounded"}
    upgraded.library.set(SAMPLES_HIDDEN, False)
    assert loaded(upgraded) == set(BATCHES)


@pytest.mark.parametrize(("call", "error"), [("mkdir", errno.EROFS), ("mkdir", errno.EACCES), ("fsync", errno.ENOSPC)])
def test_a_library_that_cannot_be_written_serves_and_reads_no_log(upgraded, monkeypatch, call, error):
    with monkeypatch.context() as patch:
        patch.setattr(os, call, refuse(error))
        patch.setattr(formats, "read_with_id", lambda *_: pytest.fail("A log was read in vain."))
        assert loaded(upgraded) == {"ring", "rounded"}
    assert adding.missing_samples(upgraded) == 0
    assert loaded(upgraded) == set(BATCHES)


def test_an_upgrade_that_fails_midway_goes_on_later(upgraded, monkeypatch):
    store = Library.store

    def store_one(library, run_id, run, labels, *rest):
        return (store if labels.name == "regions" else refuse(errno.ENOSPC))(library, run_id, run, labels, *rest)

    with monkeypatch.context() as patch:
        patch.setattr(Library, "store", store_one)
        assert loaded(upgraded) == {"ring", "rounded", "regions"}
    assert loaded(upgraded) == set(BATCHES)


def test_the_tables_describe_every_sample():
    assert sorted(ALL_SAMPLES["file"]) == sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("*/*.xz"))
    assert set(SAMPLE_LABELS["code"]) == set(pd.read_csv(SAMPLES / "codes.csv")["code"])
    assert SAMPLE_LABELS.drop(columns="release").notna().all(axis=None)
    assert (SAMPLE_LABELS.groupby("code")["dwarf"].nunique() == 1).all()
    assert (SAMPLE_LABELS.groupby("code")["input"].nunique() > 1).all()


def test_a_batch_never_grows():
    """A library that has had a batch does not look at it again, so new samples need a new number."""
    assert ALL_SAMPLES["batch"].value_counts().to_dict() == {1: 556, 2: 198, 3: 6}


def test_recorded_samples_name_no_folder_user_or_host():
    for path in SAMPLES.glob("*/*.ipmviz.xz"):
        text = unpacked_bytes(path).decode()
        assert not re.search("/|%2F", text), path.name
        assert set(re.findall(r" (?:user|host)=\D\S*", text)) == {" user=user", " host=node"}, path.name


def test_the_recipes_beside_the_samples_are_skipped(cli, tmp_path):
    shutil.copy(case("ring"), shutil.copytree(SAMPLES / "recipes", tmp_path / "logs"))
    answer = cli("add", tmp_path / "logs", "--jobs", "1")
    assert (answer.status, answer.err) == (0, "")
    assert answer.out.startswith("1 added")
