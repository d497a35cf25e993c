"""What is said about runs of unknown codes, and the experiments behind it, on cases with worked answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics.cluster import pair_confusion_matrix

from ipmviz.analysis.reasons import Reason, Why
from ipmviz.classify.folds import kinds_of_input
from ipmviz.classify.identification import dwarfs
from ipmviz.classify.identification.families import Families, pairwise_f1
from ipmviz.classify.methods import weighing
from ipmviz.classify.methods.table import METHODS
from ipmviz.classify.summary import summary_or_reason
from ipmviz.workspace.classifying import selection
from ipmviz.workspace.classifying.selection import Detail
from tests.support import run_of, sample


def test_pairwise_f1_equals_that_of_scikit_learns_pairs():
    codes, groups = np.random.default_rng(0).integers(0, 4, (2, 50))
    (_, joined_wrongly), (parted_wrongly, right) = pair_confusion_matrix(codes, groups)
    assert pairwise_f1(codes, groups) == pytest.approx(2 * right / (2 * right + joined_wrongly + parted_wrongly))


def test_families_are_numbered_from_the_largest():
    a, b, c = np.eye(3)
    assert Families(np.ones(3), 0.5).group(np.array([a, b, c, b, 0.9 * b, c])).tolist() == [3, 1, 2, 1, 1, 2]


def test_families_find_codes_that_had_no_say_in_their_cut(samples):
    chosen = selection.from_library(samples)
    summaries, labels = chosen.loader(Detail.SUMMARY)(), np.unique(chosen.runs["code"], return_inverse=True)[1]
    known = labels % 3 > 0
    model = METHODS["fingerprint"].fit([summaries[i] for i in np.flatnonzero(known)], labels[known])
    unknown = np.array([summaries[i].fingerprint for i in np.flatnonzero(~known)])
    groups = Families.fit(model.runs, model.labels, model.trait_weights).group(unknown)
    assert pairwise_f1(labels[~known], groups) >= 0.8


def test_the_track_record_counts_runs_and_codes_by_the_dwarf_given():
    runs = pd.DataFrame({"code": [*"aabcd"], "dwarf": ["Grids", "Grids", "graphs", "", "grids"]})
    record = dwarfs.track_record(["grids", "grids", "grids", "grids", ""], runs)
    assert record.to_numpy().tolist() == [["grids", 3, 2, 2, 1]]


def test_near_copies_of_an_input_are_one_kind():
    a, b = np.eye(2)
    kinds = kinds_of_input(np.array([a, b, 0.9 * a, 0.9 * b, a]), np.array([0, 0, 0, 0, 1]), np.arange(5), 2)
    assert kinds[0] == kinds[2] != kinds[1] == kinds[3]
    assert kinds[4] not in kinds[:4]


def test_the_gradient_of_the_weights_equals_finite_differences():
    random = np.random.default_rng(0)
    trials, right = random.random((20, 6, 2, 3, 4)), np.eye(7, 6, dtype=bool)[random.integers(0, 7, 20)]
    parameters, given = random.normal(0, 0.3, 9), (trials, right, random.random(20))
    numeric = approx_fprime(parameters, lambda point: weighing.loss(point, *given)[0])
    np.testing.assert_allclose(weighing.loss(parameters, *given)[1], numeric, atol=1e-4)


def test_identify_gives_each_unknown_code_a_family(few_codes, with_few_codes_read, cli):
    paths = [sample(name) for name in ("npb_is-b-np16", "graph500-simple_s14-np8", "npb_is-w-np8", "comd-lj-np8")]
    answers = cli("identify", *paths, "--reference", few_codes, "--json").json
    assert [answer["unknown"] for answer in answers] == [True, True, True, False]
    assert [answer["family"] for answer in answers] == [1, 2, 1, None]
    assert answers[3]["likely_dwarf"] is None
    assert answers[1]["dwarf"] not in cli("identify", paths[1], "--reference", few_codes).out


def test_the_hard_evaluation_agrees_with_its_confusion_matrix(few_codes, with_few_codes_read, cli):
    result = cli("evaluate", few_codes, "--method", "fingerprint", "--protocol", "hard", "--json").json["methods"]
    counts, unseen = np.array(result["fingerprint"]["confusion"]["counts"]), result["fingerprint"]["unseen"]
    assert unseen["named"] == pytest.approx(np.trace(counts) / counts.sum())
    assert 0.5 < unseen["accepted"] <= unseen["named"]
    assert "unknown runs flagged" in cli("evaluate", few_codes, "--method", "fingerprint", "--protocol", "hard").out


@pytest.mark.parametrize(("ranks", "calls", "declined"), [(2, 8, True), (64, 3, True), (4, 26, False)])
def test_a_handful_of_calls_is_declined(ranks, calls, declined):
    run = run_of([(rank, "MPI_Send", 1024, (rank + 1) % ranks, calls) for rank in range(ranks)], ranks)
    assert (summary_or_reason(run) == Reason(Why.FEW_CALLS)) == declined
