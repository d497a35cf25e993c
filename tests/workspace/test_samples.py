"""The bundled samples, and how a library gains those of a later release."""

import errno
import os
import re
import shutil

import pandas as pd
import pytest

from ipmviz.logs import formats
from ipmviz.logs.reader import Log
from ipmviz.parallel import Pool
from ipmviz.storage import label_files
from ipmviz.storage.labels import Labels
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.library import adding, samples
from ipmviz.workspace.library.samples import load_samples, missing_samples, restore_samples
from ipmviz.workspace.workspace import SAMPLES_HIDDEN
from tests.support import ALL_SAMPLES, RING, SAMPLE_LABELS, SAMPLES, case, sample, unpacked_bytes

BATCHES = {"comd-lj-np8": 1, "comd-lj-np64": 1, "lulesh-s10-np27": 2, "lulesh-s10-np64": 2}
OLD, EDITED, NEW, _ = BATCHES


@pytest.fixture
def install(monkeypatch):
    """Stands in for a release whose samples go up to a batch."""
    real = samples._batches()["samples-loaded"]

    def install(last):
        markers = ["samples-loaded", "samples-loaded-2"][:last]
        batches = {
            marker: {file: labels for file, labels in real.items() if BATCHES.get(labels.name) == batch}
            for batch, marker in enumerate(markers, 1)
        }
        monkeypatch.setattr(samples, "_batches", lambda: batches)

    return install


@pytest.fixture
def upgraded(workspace, install):
    """A library with the first batch, under a release that has two."""
    install(1)
    load_samples(workspace)
    install(2)
    return workspace


def loaded(workspace):
    load_samples(workspace)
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
    library, edited = upgraded.library, upgraded.find(EDITED)
    library.delete(upgraded.find(OLD))
    library.relabel(edited, {"code": "ours", "dwarf": ""})
    assert loaded(upgraded) == {EDITED, NEW, "lulesh-s10-np64"}
    assert (library.labels(edited).code, library.labels(edited).dwarf) == ("ours", "")
    new = library.labels(upgraded.find(NEW))
    assert (new.code, new.dwarf, new.collection) == ("lulesh", "Unstructured Grids", "samples")


def test_a_new_sample_stays_deleted_until_it_is_restored(upgraded):
    loaded(upgraded)
    upgraded.library.delete(upgraded.find(NEW))
    assert NEW not in loaded(upgraded)
    assert missing_samples(upgraded) == 1
    assert [outcome.title for outcome in restore_samples(upgraded).outcomes] == [NEW]


def test_a_run_of_the_user_that_becomes_a_sample_stays_theirs(upgraded):
    adding.add_paths(upgraded, [sample(NEW)], Pool(1), {"code": "ours"})
    loaded(upgraded)
    labels = upgraded.library.labels(upgraded.find(NEW))
    assert (labels.code, labels.collection, missing_samples(upgraded)) == ("ours", "mine", 0)


def test_a_namesake_of_one_sample_does_not_hide_the_loss_of_another(upgraded):
    loaded(upgraded)
    upgraded.library.delete(upgraded.find(NEW))
    adding.add_paths(upgraded, [case("terse")], Pool(1))
    upgraded.library.relabel(upgraded.find("terse"), {"name": OLD})
    assert missing_samples(upgraded) == 1


def test_an_evaluation_has_the_new_samples(upgraded):
    assert set(selection.to_evaluate(upgraded, None, Pool(1)).runs["name"]) >= {OLD, NEW}


def test_new_samples_wait_while_the_samples_are_hidden(upgraded):
    upgraded.library.set(SAMPLES_HIDDEN, True)
    assert loaded(upgraded) == {OLD, EDITED}
    upgraded.library.set(SAMPLES_HIDDEN, False)
    assert loaded(upgraded) == set(BATCHES)


@pytest.mark.parametrize(("call", "error"), [("mkdir", errno.EROFS), ("mkdir", errno.EACCES), ("fsync", errno.ENOSPC)])
def test_a_library_that_cannot_be_written_serves_and_reads_no_log(upgraded, monkeypatch, call, error):
    with monkeypatch.context() as patch:
        patch.setattr(os, call, refuse(error))
        patch.setattr(formats, "read_with_id", lambda *_: pytest.fail("A log was read in vain."))
        assert loaded(upgraded) == {OLD, EDITED}
    assert missing_samples(upgraded) == 0
    assert loaded(upgraded) == set(BATCHES)


def test_an_upgrade_that_fails_midway_goes_on_later(upgraded, monkeypatch):
    write = label_files.write_first

    def write_one(folder, labels, **options):
        return (write if labels.name == NEW else refuse(errno.ENOSPC))(folder, labels, **options)

    with monkeypatch.context() as patch:
        patch.setattr(label_files, "write_first", write_one)
        assert loaded(upgraded) <= {OLD, EDITED, NEW}
    assert loaded(upgraded) == set(BATCHES)


def test_a_damaged_sample_is_restored_with_its_labels(upgraded):
    run_id = upgraded.find(OLD)
    upgraded.library.relabel(run_id, {"code": "ours"})
    (upgraded.library.folder(run_id) / "run.json").write_bytes(b"")
    restore_samples(upgraded)
    assert (upgraded.library.load(run_id).facts.ranks, upgraded.library.labels(run_id).code) == (8, "ours")


def test_a_library_keeps_the_recording_that_it_took_and_gets_no_namesake(workspace):
    name = "faults-none-np16"
    old = formats.id_of(Log.of(sample(f"retired-{name}")))
    workspace.library.store_shipped({old: Labels(name, collection="samples")})
    restore_samples(workspace)
    assert (workspace.find(name), missing_samples(workspace)) == (old, 0)
    assert workspace.library.load(old).facts.ranks == 16


def test_the_tables_describe_every_sample():
    files = {str(path.relative_to(SAMPLES)) for path in SAMPLES.glob("*/*.xz") if path.parent.name != "retired"}
    assert sorted(ALL_SAMPLES["file"]) == sorted(files)
    assert set(SAMPLE_LABELS["code"]) == set(pd.read_csv(SAMPLES / "codes.csv")["code"])
    assert SAMPLE_LABELS.drop(columns="release").notna().all(axis=None)
    assert (SAMPLE_LABELS.groupby("code")["dwarf"].nunique() == 1).all()
    assert (SAMPLE_LABELS.groupby("code")["input"].nunique() > 1).all()


def test_a_batch_never_grows():
    """A library that has had a batch does not look at it again, so new samples need a new number."""
    assert ALL_SAMPLES["batch"].value_counts().to_dict() == {1: 556, 2: 198, 3: 6, 4: 39}


def test_recorded_samples_name_no_folder_user_or_host():
    for path in SAMPLES.glob("*/*.ipmviz.xz"):
        text = unpacked_bytes(path).decode()
        assert not re.search("/|%2F", text), path.name
        assert set(re.findall(r" (?:user|host)=\D\S*", text)) == {" user=user", " host=node"}, path.name


def test_the_recipes_beside_the_samples_are_skipped(cli, tmp_path):
    shutil.copy(RING, shutil.copytree(SAMPLES / "recipes", tmp_path / "logs"))
    answer = cli("add", tmp_path / "logs", "--jobs", "1")
    assert (answer.status, answer.err) == (0, "")
    assert answer.out.startswith("1 added")
