from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from ipmviz.classify.evaluation.cross_validation import run_folds
from ipmviz.classify.evaluation.results import EvaluationSettings
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.classifying.evaluating import evaluate
from tests.support import SAMPLE_LABELS, SAMPLES

FOREST = EvaluationSettings(("forest",))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("target", "folds"), [("code", 5), ("code", 10), ("dwarf", 5)])
def test_no_input_is_on_both_sides_of_a_fold(target, folds, seed):
    runs = pd.read_csv(SAMPLES / "labels.csv")
    runs["fold"], _ = run_folds(runs, EvaluationSettings(target=target, folds=folds, seed=seed))
    assert (runs.groupby(["code", "input"])["fold"].nunique() == 1).all()
    assert (runs.groupby("code")["fold"].nunique() > 1).all()
    assert set(runs["fold"]) == set(range(folds))


def test_the_forest_names_the_samples(first_batch):
    evaluation = evaluate(first_batch, FOREST, Pool())
    tested = evaluation.results["forest"].predictions
    assert evaluation.f1("forest") >= 0.85
    assert sorted(tested["run"]) == list(range((SAMPLE_LABELS["batch"] == 1).sum()))
    assert (tested.join(evaluation.runs, on="run").groupby(["code", "input"])["fold"].nunique() == 1).all()


def test_with_labels_shuffled_between_inputs_it_falls_to_chance(samples):
    chosen = selection.from_library(samples)
    group = chosen.runs.groupby(["code", "input"]).ngroup()
    shuffled = np.random.default_rng(0).permutation(chosen.runs.groupby(group)["code"].first().tolist())
    runs = chosen.runs.assign(code=shuffled[group], input=group.astype(str))
    assert evaluate(replace(chosen, runs=runs), FOREST, Pool()).f1("forest") < 3 / SAMPLE_LABELS["code"].nunique()


@pytest.mark.parametrize("target", ["code", "dwarf"])
def test_the_fingerprint_names_the_samples(samples, target):
    settings = EvaluationSettings(("fingerprint",), target=target)
    assert evaluate(selection.from_library(samples), settings, Pool()).f1("fingerprint") >= 0.98


def test_scores_agree_with_scikit_learn(samples):
    chosen = selection.from_library(samples, codes=["lammps", "liggghts", "minimd", "pdgemm", "xdlu"])
    evaluation = evaluate(chosen, EvaluationSettings(("nb",), "paper", bias_variance=True), Pool())
    result = evaluation.results["nb"]
    truth, predicted = result.predictions["truth"], result.predictions["predicted"]
    assert result.unit == "entries"
    assert truth.value_counts().nunique() == 1
    assert evaluation.f1("nb") == pytest.approx(metrics.f1_score(truth, predicted, average="weighted"))
    np.testing.assert_allclose(evaluation.per_class("nb").T, metrics.precision_recall_fscore_support(truth, predicted))
    np.testing.assert_array_equal(evaluation.confusion("nb"), metrics.confusion_matrix(truth, predicted))
    assert result.bias + result.variance == pytest.approx((truth != predicted).mean(), abs=0.1)

    wrong, molecular = truth != predicted, (truth < 3, predicted < 3)
    assert evaluation.within_dwarf("nb") == pytest.approx((molecular[0] == molecular[1])[wrong].mean())
    assert evaluation.mistaken_for("nb", "lammps").sum() == pytest.approx(wrong[truth == 0].mean())
    assert evaluation.cell("nb", 0, 1)["count"].sum() == ((truth == 0) & (predicted == 1)).sum()
    assert set(evaluation.cell("nb", 0, 1)["code"]) == {"lammps"}


def test_a_code_with_one_run_is_named_and_trained_on(samples):
    chosen = selection.from_library(samples, codes=["comd", "lulesh", "phyml"])
    runs = pd.concat([chosen.runs.query("code != 'phyml'"), chosen.runs.query("code == 'phyml'").head(1)])
    evaluation = evaluate(replace(chosen, runs=runs), EvaluationSettings(("nb", "ks")), Pool())
    assert "phyml" in evaluation.notes[0]
    assert evaluation.per_class("nb").index.tolist() == ["comd", "lulesh"]
    same_folds = (result.predictions[["run", "fold"]] for result in evaluation.results.values())
    pd.testing.assert_frame_equal(*same_folds)


@pytest.mark.parametrize(
    ("codes", "message"), [("aa", "All the runs are labelled a"), ("ab", "nothing can be held out")]
)
def test_too_few_labels(codes, message):
    with pytest.raises(InputError, match=message):
        run_folds(pd.DataFrame({"code": list(codes), "input": "x"}), FOREST)
