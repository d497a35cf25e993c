"""The fingerprint on real runs, changed as other machines, versions and releases change them."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pytest

from benchmarks import changes
from ipmviz.classify.evaluation.cross_validation import score_runs
from ipmviz.classify.folds import input_groups
from ipmviz.classify.identification.calibration import FALSE_ALARMS, Calibration
from ipmviz.classify.identification.open_set import calibrate
from ipmviz.classify.identification.reference import Reference, Subject
from ipmviz.classify.methods.table import METHODS
from ipmviz.classify.summary import summarise
from ipmviz.classify.traits import fingerprint
from ipmviz.parallel import Pool
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.classifying.selection import Detail
from tests.support import load, sample


@pytest.fixture(scope="module")
def chosen(samples):
    return selection.from_library(samples)


@pytest.fixture(scope="module")
def calibration(chosen):
    return calibrate("fingerprint", chosen.runs, chosen.loader(Detail.SUMMARY), Pool())


@pytest.fixture(scope="module")
def held_out(chosen, first_batch, calibration):
    """One IPM log of each code of the first batch, their labels, and a model that has seen none of their inputs."""
    runs, labels, summaries = chosen.runs, calibration.labels, chosen.loader(Detail.SUMMARY)()
    tested = first_batch.runs.sort_values("name").groupby("code").head(1)
    seen = np.flatnonzero(~(runs["code"] + runs["input"]).isin(tested["code"] + tested["input"]))
    model = METHODS["fingerprint"].fit([summaries[i] for i in seen], labels[seen], 0, input_groups(runs)[seen])
    return [load(sample(name)) for name in tested["name"]], labels[tested.index], model


@pytest.mark.parametrize("change", [changes.other_machine, changes.older_ipm])
def test_times_polling_rounding_and_start_up_leave_no_trace(held_out, change):
    for run in held_out[0]:
        np.testing.assert_array_equal(fingerprint(change(run)), fingerprint(run))


def test_the_length_of_a_long_job_leaves_no_trace(held_out):
    for run in held_out[0][::4]:
        long, longer = (replace(run, entries=run.entries.assign(count=run.entries["count"] * k)) for k in (16, 1024))
        np.testing.assert_allclose(fingerprint(longer), fingerprint(long), atol=1e-6)


@pytest.mark.parametrize("change", ["longer", "some ranks", "many ranks", "call dropped", "call added"])
def test_changed_runs_are_still_named_and_seldom_flagged(held_out, calibration, change):
    runs, labels, model = held_out
    scores = model.score([summarise(changes.CHANGES[change](run)) for run in runs])
    assert (scores.argmax(axis=1) == labels).mean() >= 0.95
    assert (scores.max(axis=1) < calibration.threshold(FALSE_ALARMS)).mean() <= 0.15


def test_small_runs_teach_the_large_ones(chosen, calibration):
    large = chosen.runs["name"].str.extract(r"np(\d+)")[0].astype(int).to_numpy() >= 48
    tested = score_runs(
        "fingerprint", chosen.loader(Detail.SUMMARY), calibration.labels, input_groups(chosen.runs), large, 0
    )
    assert (tested.scores.argmax(axis=1) == calibration.labels[large]).mean() >= 0.98


def test_left_out_codes_are_flagged(first_batch, calibration):
    """The later samples have a code and its fork, with many runs. So among all the samples, each code counts once."""
    assert (
        calibrate("fingerprint", first_batch.runs, first_batch.loader(Detail.SUMMARY), Pool()).measured(0.05)[1] >= 0.95
    )
    assert calibration.by_code(0.05).eval("caught / runs").mean() >= 0.95


def test_the_threshold_holds_for_inputs_that_had_no_say_in_it(chosen):
    """The rate on the runs that set a threshold is right by construction, so these are kept out of it."""
    runs, summaries = chosen.runs, chosen.loader(Detail.SUMMARY)()
    last_input = runs["input"] == runs.groupby("code")["input"].transform("max")
    tested = (last_input & (runs.groupby("code")["input"].transform("nunique") > 2)).to_numpy()
    subjects = [Subject(run_id, summary, None) for run_id, summary in zip(runs["id"], summaries, strict=True)]
    reference = Reference.fit(list(compress(subjects, ~tested)), runs[~tested])
    scores = reference.score(list(compress(subjects, tested)))
    assert tested.sum() > 100
    assert (scores.max(axis=1) < reference.calibration.threshold(0.05)).mean() <= 0.12


def test_confidence_never_contradicts_the_verdict_and_is_never_near_certain(calibration):
    scores = np.vstack([calibration.held_out[~np.isnan(calibration.held_out[:, 0])], calibration.left_out])
    for rate in (0, 0.05, 0.3):
        confidence = calibration.confidence(scores, rate)
        np.testing.assert_array_equal(confidence >= 0.5, scores.max(axis=1) >= calibration.threshold(rate))
        assert confidence.max() < 0.99


def test_confidence_is_capped_by_the_evidence_and_by_relatives():
    """Laplace's rule: two inputs earn 3/4. One of two codes passing for the other makes a relative as likely as not."""
    labels, own = np.array([0, 0, 1, 1]), np.array([[0.9, 0.1], [0.8, 0.1], [0.1, 0.9], [0.1, 0.8]])
    apart, close = np.full((4, 2), 0.1), np.array([[0, 0.95], [0, 0.95], [0.1, 0], [0.1, 0]])
    sure = np.array([[1.0, 0]])
    assert Calibration(labels, own, apart, 1000, 2).confidence(sure, 0.05) == pytest.approx([3 / 4])
    assert Calibration(labels, own, close, 1000, 99).confidence(sure, 0.05) == pytest.approx([1 / (1 + 2 / 4)])


def test_a_code_has_no_say_in_its_own_threshold():
    labels, scores = np.repeat([0, 1], 50), np.zeros((100, 2))
    scores[:50, 0], scores[50:, 1] = np.linspace(0.1, 0.2, 50), np.linspace(0.8, 0.9, 50)
    calibration = Calibration(labels, scores, scores, 1, 20)
    assert calibration.threshold(0.05) < 0.2
    assert calibration.threshold(0.05, without=0) > 0.8
