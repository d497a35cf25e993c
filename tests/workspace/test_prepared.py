"""What ships prepared is what a fresh computation gives. If one of these fails after a change, run `make prepare`."""

import dataclasses
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from ipmviz.classify.reference import Policy, Reference
from ipmviz.classify.results import EvaluationSettings
from ipmviz.logs import formats
from ipmviz.parallel import Pool
from ipmviz.storage import prepared
from ipmviz.workspace import evaluating, identifying, preparing, selection, workload
from ipmviz.workspace.digests import TRAIT
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.samples import load_samples
from tests.support import sample

# How long it took, and the hash of the code that made it.
NOT_RESULTS = ("seconds of MethodResult", "version of Reference")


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
    elif isinstance(fresh, bytes):
        assert_equal(*(np.frombuffer(one, TRAIT).tolist() for one in (ours, fresh)), where, tolerance)
    elif isinstance(fresh, pd.DataFrame):
        pd.testing.assert_frame_equal(ours, fresh.reset_index(drop=True), atol=tolerance, obj=where)
    elif isinstance(fresh, np.ndarray | float | np.floating):
        np.testing.assert_allclose(ours, fresh, rtol=tolerance, atol=tolerance, err_msg=where)
    else:
        assert ours == fresh, where


def test_each_sample_is_as_its_log_reads(samples):
    fresh = preparing.of_runs(samples)
    assert not OpenRun.from_library(samples, samples.find("comd-lj-np8")).is_prepared
    assert set(zipfile.ZipFile(prepared.FILE).namelist()) == {*fresh, prepared.REFERENCE, prepared.EVALUATION}
    assert_equal(prepared.records(), json.loads(fresh.pop(prepared.RECORDS)), "records", 1e-9)
    for name, value in fresh.items():
        assert_equal(prepared.read(name), value, name, 1e-6)


def test_the_reference_and_the_evaluation_are_those_of_the_samples(samples):
    """The tolerance is that of the optimiser, whose last steps depend on the processor's rounding."""
    for name, value in preparing.of_library(samples, Pool()).items():
        if name == prepared.EVALUATION:  # a curve has a point for each distinct score, and so depends on rounding
            ahead = prepared.read(name)
            assert_equal(*(without_curves(one) for one in (ahead, value)), name, 1e-3)
        else:
            assert_equal(prepared.read(name), value, name, 5e-3)


def without_curves(made):
    results = {
        method: dataclasses.replace(result, roc=result.roc.groupby("class", as_index=False)["area"].first())
        for method, result in made.evaluation.results.items()
    }
    return dataclasses.replace(made, evaluation=dataclasses.replace(made.evaluation, results=results))


def test_a_new_library_lists_the_same_as_one_that_read_the_logs(samples, workspace):
    load_samples(workspace)
    pd.testing.assert_frame_equal(*(one.runs().drop(columns=["added", "stamp", "key"]) for one in (workspace, samples)))


def test_a_new_library_identifies_evaluates_and_sums_up_without_reading_a_sample(workspace, monkeypatch):
    load_samples(workspace)
    monkeypatch.setattr(formats, "read", lambda *_: pytest.fail("A sample was read."))
    monkeypatch.setattr(Reference, "fit", lambda *_: pytest.fail("A reference was fitted."))
    chosen = selection.from_library(workspace)
    answer = identifying.in_library([workspace.find("comd-lj-np8")], chosen, "fingerprint", Policy())
    assert answer.get(Pool(1)).answers[0].outcome.code == "comd"
    assert evaluating.evaluate(chosen, EvaluationSettings(), Pool(1)).f1("fingerprint") > 0.9
    assert len(workload.request(workspace).get(Pool(1)).runs) == len(prepared.records())


def test_a_changed_label_is_not_answered_from_what_was_prepared(workspace):
    load_samples(workspace)
    workspace.library.relabel(workspace.find("comd-lj-np8"), {"code": "lulesh"})
    assert evaluating.ready(selection.from_library(workspace), EvaluationSettings()) is None


def test_a_sample_has_its_tables_when_they_are_asked_for(workspace, cli):
    load_samples(workspace)
    assert cli("matrix", "comd-lj-np8").out == cli("matrix", sample("comd-lj-np8")).out
