"""The seed is what a fresh computation gives. If one of these fails after a change, run `make seed`."""

import dataclasses
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from ipmviz import codec
from ipmviz.classify.evaluation.results import Evaluation, EvaluationSettings
from ipmviz.classify.identification.reference import Policy, Reference
from ipmviz.logs import formats
from ipmviz.parallel import Pool
from ipmviz.storage import seed
from ipmviz.versions import library_version
from ipmviz.workspace import results, seeding, workload
from ipmviz.workspace.classifying import evaluating, identifying, selection
from ipmviz.workspace.digests import TRAIT
from ipmviz.workspace.library.samples import load_samples
from tests.support import linked_copy, sample

# How long it took, and where.
NOT_RESULTS = ("seconds of MethodResult", "shipped of MethodResult", "notes of Evaluation")
SAME_LIBRARY = json.loads(seed.get(seed.LIBRARIES) or "{}").get("scikit-learn") == library_version("scikit-learn")
with_the_seed_s_library = pytest.mark.skipif(not SAME_LIBRARY, reason="The seed is of another scikit-learn")


def assert_equal(ours, fresh, where, tolerance):
    if dataclasses.is_dataclass(fresh):
        for field in dataclasses.fields(fresh):
            if (name := f"{field.name} of {type(fresh).__name__}") not in NOT_RESULTS:
                assert_equal(getattr(ours, field.name), getattr(fresh, field.name), f"{where}: {name}", tolerance)
    elif isinstance(fresh, dict):
        assert_equal(sorted(ours.items()), sorted(fresh.items()), where, tolerance)
    elif isinstance(fresh, list | tuple):
        for own, other in zip(ours, fresh, strict=True):
            assert_equal(own, other, where, tolerance)
    elif isinstance(fresh, bytes) and where.endswith("traits of Digest"):
        assert_equal(*(np.frombuffer(one, TRAIT).tolist() for one in (ours, fresh)), where, tolerance)
    elif isinstance(fresh, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, fresh.reset_index(drop=True), atol=tolerance, obj=where)
    elif isinstance(fresh, np.ndarray | float | np.floating):
        np.testing.assert_allclose(ours, fresh, rtol=tolerance, atol=tolerance, err_msg=where)
    else:
        assert ours == fresh, where


@pytest.fixture
def unseeded(samples, workspace, monkeypatch):
    """All the samples, with no result at hand. Returns how to get a result from the seed."""
    linked_copy(samples.library_folder, workspace.library_folder)
    get = seed.get
    monkeypatch.setattr(seed, "get", lambda key: None)
    return lambda request: codec.loads(get(request.token), results._result_type(request.function))


def test_each_sample_is_as_its_log_reads(unseeded, workspace):
    assert_equal(seed.records(), seeding.records(workspace), "records", 1e-9)
    requests = seeding.of_runs(workspace)
    for request in requests:
        assert_equal(unseeded(request), request.get(), request.arguments[0].name, 1e-6)
    others = len(zipfile.ZipFile(seed.FILE).namelist()) - len(requests)
    assert others == len(EvaluationSettings().methods) + len(["records", "libraries", "reference", "evaluation"])


def test_the_reference_is_that_of_the_samples(unseeded, workspace):
    """The tolerance is that of the optimiser, whose last steps depend on the processor's rounding."""
    request, _ = seeding.of_library(workspace)
    assert_equal(unseeded(request), request.get(Pool()), "reference", 5e-3)


@with_the_seed_s_library
def test_the_evaluation_is_that_of_the_samples(unseeded, workspace):
    _, request = seeding.of_library(workspace)
    assert_equal(*(without_curves(one) for one in (unseeded(request), request.get(Pool()))), "evaluation", 1e-3)


def without_curves(evaluation: Evaluation):
    """A curve has a point for each distinct score, and so depends on rounding."""
    areas = {
        method: dataclasses.replace(result, roc=result.roc.groupby("class", as_index=False)["area"].first())
        for method, result in evaluation.results.items()
    }
    return dataclasses.replace(evaluation, results=areas)


def test_a_new_library_lists_the_same_as_one_that_read_the_logs(samples, workspace):
    load_samples(workspace)
    new, read = (one.runs().drop(columns=["added", "stamp", "key"]) for one in (workspace, samples))
    pd.testing.assert_frame_equal(new, read[~read["name"].str.startswith("retired-")].reset_index(drop=True))


@pytest.fixture
def without_reading(workspace, monkeypatch):
    load_samples(workspace)
    for reading in ("read", "read_with_id"):
        monkeypatch.setattr(formats, reading, lambda *_: pytest.fail("A sample was read; run `make seed`."))
    monkeypatch.setattr(Reference, "fit", lambda *_: pytest.fail("A reference was fitted; run `make seed`."))
    return selection.from_library(workspace)


def test_a_new_library_identifies_and_sums_up_without_reading_a_sample(workspace, without_reading):
    answer = identifying.in_library([workspace.find("comd-lj-np8")], without_reading, "fingerprint", Policy())
    assert answer.get(Pool(1)).answers[0].outcome.code == "comd"
    assert len(workload.request(workspace).get(Pool(1)).runs) == len(workspace.runs()) > 700


@with_the_seed_s_library
def test_a_new_library_evaluates_without_reading_a_sample(without_reading):
    for settings in (EvaluationSettings(), EvaluationSettings(("fingerprint",))):
        evaluation = evaluating.evaluate(without_reading, settings, Pool(1))
        assert (evaluation.f1("fingerprint") > 0.9, "another machine" in evaluation.notes[-1]) == (True, True)


def test_a_changed_label_is_not_answered_from_the_seed(workspace):
    load_samples(workspace)
    workspace.library.relabel(workspace.find("comd-lj-np8"), {"code": "lulesh"})
    assert [request.stored() for request in seeding.of_library(workspace)] == [None, None]


def test_a_sample_has_its_tables_when_they_are_asked_for(workspace, cli):
    load_samples(workspace)
    assert cli("matrix", "comd-lj-np8").out == cli("matrix", sample("comd-lj-np8")).out
