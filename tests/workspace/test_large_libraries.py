"""A change to a library costs only its own work, and gives what doing everything again would."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from ipmviz.classify import layout
from ipmviz.classify.evaluation.results import EvaluationSettings
from ipmviz.classify.identification.reference import Policy, Reference, Verdict
from ipmviz.classify.layout import Layout
from ipmviz.classify.methods.fingerprint import distances
from ipmviz.parallel import Pool
from ipmviz.storage import listing
from ipmviz.workspace import exploring
from ipmviz.workspace.classifying import evaluating, identifying, references, selection
from ipmviz.workspace.library import adding, editing
from ipmviz.workspace.library.samples import load_samples
from ipmviz.workspace.workspace import Workspace
from tests.support import ROOT, case, wait_until


def settled(workspace):
    wait_until(lambda: workspace.library.revision() and all("(" in state for state in workspace.library.states()))
    return workspace.runs()


def test_the_listing_reads_only_the_runs_that_changed(workspace, monkeypatch):
    load_samples(workspace)
    first, second, third = settled(workspace)["id"][:3]
    read, row = [], listing._row
    monkeypatch.setattr(listing, "_row", lambda folder: read.append(folder.name) or row(folder))
    for name in ("once", "twice"):
        workspace.library.relabel(first, {"name": name})
        assert name in settled(workspace)["name"].tolist()
    workspace.library.delete(second)
    workspace.library.relabel(third, {"code": "other"})
    runs = settled(workspace)
    assert set(read) == {first, third}
    pd.testing.assert_frame_equal(runs[(fresh := workspace.library.listing()).columns], fresh)


def test_a_confirmed_label_counts_at_once_without_a_new_fit(workspace, monkeypatch):
    load_samples(workspace)
    monkeypatch.setattr(Reference, "fit", lambda *_: pytest.fail("The reference was fitted again."))
    ids = [workspace.find(f"faults-{name}-np16") for name in ("none", "heavy_row")]

    def identify():
        return identifying.in_library(ids, selection.from_library(workspace), "fingerprint", Policy()).get(Pool(1))

    assert [answer.verdict for answer in identify().answers] == [Verdict.UNKNOWN] * 2
    editing.confirm_code(workspace, ids[:1], "halo")
    result = identify()
    confirmed, other = (answer.outcome for answer in result.answers)
    assert (other.verdict, other.code, result.doubts.added) == (Verdict.AUTHORISED, "halo", 1)
    assert confirmed.code != "halo"  # a run is never its own reference


def test_many_changed_labels_bring_a_new_calibration(workspace, monkeypatch):
    load_samples(workspace)
    editing.relabel(workspace, workspace.runs().query("code == 'lammps'")["id"][:20].tolist(), {"code": "fork"})
    monkeypatch.setattr(Reference, "fit", lambda *_: 1 / 0)
    request = identifying.in_library(
        [workspace.find("comd-lj-np8")], selection.from_library(workspace), "fingerprint", Policy()
    )
    with pytest.raises(ZeroDivisionError):
        request.get(Pool(1))


def test_the_order_of_labels_does_not_decide_the_calibration(own_few_runs, monkeypatch):
    monkeypatch.setattr(references, "MOST_ADDED", 0.1)

    def calibrated_on():
        return len(
            references.reference_for(selection.from_library(own_few_runs), "fingerprint", Pool(1)).calibration.labels
        )

    before = calibrated_on()
    editing.relabel(own_few_runs, own_few_runs.runs()["id"][:1].tolist(), {"code": ""})
    assert calibrated_on() == before - 1


def test_a_thinned_reference_keeps_every_code_and_spreads_over_inputs(workspace):
    load_samples(workspace)
    chosen = selection.from_library(workspace)
    thinned = chosen.thinned(250).runs
    per_code = thinned["code"].value_counts().max()
    assert 250 - chosen.runs["code"].nunique() < len(thinned) <= 250
    expected = chosen.runs.groupby("code")["input"].nunique().clip(upper=per_code)
    assert thinned.groupby("code")["input"].nunique().equals(expected)


def test_one_more_run_is_placed_without_moving_the_others(own_few_runs, monkeypatch):
    before = exploring.library_map(own_few_runs).get(Pool(1)).set_index("id")
    monkeypatch.setattr(Layout, "fit", lambda *_: pytest.fail("The map was laid out again."))
    adding.add_paths(own_few_runs, [case("ring")], Pool(1))
    after = exploring.library_map(own_few_runs).get(Pool(1)).set_index("id")
    pd.testing.assert_frame_equal(after.loc[before.index], before)
    assert after.index[after["unlike"]].tolist() == [own_few_runs.find("ring")]


def test_runs_that_are_no_landmarks_lie_with_their_own_kind(monkeypatch):
    rng = np.random.default_rng(0)
    programs = np.repeat([0, 1, 2, 3], [300, 200, 98, 2])
    prints = sparse.csr_array((rng.random((4, 300)) < 0.1)[programs] * rng.uniform(0.8, 1, (600, 300)))
    monkeypatch.setattr(layout, "MOST_LANDMARKS", 60)
    places, unlike = Layout.fit(prints).place(prints)
    centres = np.array([places[programs == one].mean(axis=0) for one in range(4)])
    assert not unlike.any()
    assert (np.linalg.norm(places[:, None] - centres, axis=2).argmin(axis=1) == programs).mean() > 0.97


def test_distances_are_those_of_the_definition():
    rng = np.random.default_rng(0)
    prints = rng.random((12, 50)) * (rng.random((12, 50)) < 0.3)
    pairs = prints[:5, None], prints[None]
    expected = 1 - np.minimum(*pairs).sum(axis=2) / np.maximum(*pairs).sum(axis=2)
    for second in (prints, sparse.csr_array(prints)):
        np.testing.assert_allclose(distances(prints[:5], second), expected, atol=1e-9)


def test_an_evaluation_outlasts_the_cache(own_few_runs):
    made = evaluating.evaluate(selection.from_library(own_few_runs), EvaluationSettings(("nb",)), Pool(1))
    later = Workspace(own_few_runs.library_folder, own_few_runs.cache_folder.with_name("another"))
    (earlier,) = evaluating.history(later)
    assert evaluating.reopen(later, earlier.token).confusion("nb").equals(made.confusion("nb"))


def test_an_evaluation_of_an_earlier_version_opens(workspace):
    shutil.copytree(ROOT / "tests" / "library-format-2" / "evaluations", workspace.library.root / "evaluations")
    (earlier,) = evaluating.history(workspace)
    assert earlier.version.startswith("0.2.0+")
    evaluation = evaluating.reopen(workspace, earlier.token)
    assert evaluation.confusion("nb").to_numpy().sum() == len(evaluation.runs) == earlier.runs
    assert evaluation.results["fingerprint"].unseen.named == 1
