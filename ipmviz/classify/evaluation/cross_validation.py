"""Cross-validation of the methods."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import auc, roc_curve

from ipmviz.classify.evaluation import paper
from ipmviz.classify.evaluation.results import EvaluationSettings, MethodResult
from ipmviz.classify.folds import NEVER_TESTED, best_by_label, deal, input_groups
from ipmviz.classify.methods.mdl import Discretiser
from ipmviz.classify.methods.networks import EVERY_CLASS, Learned
from ipmviz.classify.methods.table import ABSENT, DEFAULT_METHODS, METHODS
from ipmviz.classify.summary import Summary
from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.units import listing, plural

# Gives the runs' summaries wherever the work runs, so that they are not sent with each piece of it.
Loader = Callable[[], Sequence[Summary]]

ROC_POINTS = 60
LIGHT_RUNS = 60


@dataclass(frozen=True, eq=False)
class Tested:
    """The scores of the `rows` that one model did not train on, with a column for every class."""

    rows: np.ndarray
    scores: np.ndarray
    learned: list[Learned]
    seconds: float


@dataclass(frozen=True, eq=False)
class Entries:
    """Discretised feature rows, with each one's class, run and fold."""

    rows: np.ndarray
    bins: list[int]
    labels: np.ndarray
    runs: np.ndarray
    folds: np.ndarray


def run_folds(runs: pd.DataFrame, settings: EvaluationSettings) -> tuple[np.ndarray, list[str]]:
    """Each run's fold, and what the user should know about them."""
    labels, held_out = runs[settings.target].to_numpy(), settings.protocol != "paper"
    if len(set(labels)) < 2:
        if len(labels) == 0:
            raise InputError(
                f"No run has a {settings.target} label yet; label runs of at least two {settings.target}s."
            )
        raise InputError(f"All the runs are labelled {labels[0]}; label runs of at least one other {settings.target}.")
    groups, unit = (input_groups(runs), "input") if held_out else (np.arange(len(runs)), "run")
    if (settings.protocol, settings.target) == ("hard", "dwarf"):
        groups, unit = pd.factorize(runs["code"])[0], "code"
    # Runs of one input are kept together even if they were given different dwarfs.
    strata = pd.Series(labels).groupby(groups).transform("first").to_numpy()
    folds = deal(strata, groups, settings.folds, settings.seed, pd.factorize(runs["code"])[0])
    notes = []
    if held_out or not all(METHODS[method].judges_entries for method in settings.methods):
        if (folds == NEVER_TESTED).all():
            raise InputError(
                f"No {settings.target} has two {unit}s, so nothing can be held out; add runs of other {unit}s."
            )
        if untested := sorted(set(labels[folds == NEVER_TESTED])):
            notes.append(
                f"These have only one {unit}, so they are used for training but not tested: {listing(untested, 20)}."
            )
    if unit == "input" and (unnamed := int((runs["input"] == "").sum())):
        notes.append(
            f"{plural(unnamed, 'run has', 'runs have')} no input label, so each counts as an input of its own. "
            "The scores are too high if some of them are one problem at several rank counts."
        )
    return folds, notes


def cross_validate(
    load: Loader, runs: pd.DataFrame, settings: EvaluationSettings, pool: Pool
) -> dict[str, MethodResult]:
    """Methods of one unit get the same folds."""
    labels, codes = (pd.factorize(runs[column], sort=True)[0] for column in (settings.target, "code"))
    inputs, folds = input_groups(runs), run_folds(runs, settings)[0]
    entry_methods = [method for method in settings.methods if METHODS[method].judges_entries]
    by_entries = entry_methods if settings.protocol == "paper" else []
    decomposed = entry_methods if settings.bias_variance else []
    work: dict[tuple[str, int | None], Callable[[], object]] = {}
    if by_entries or decomposed:
        rows, of_run = paper.balanced_sample(load(), labels, settings.seed)
        entries = prepare_entries(rows, labels[of_run], of_run, settings.folds, settings.seed)
        work = {(method, None): partial(decompose, method, entries, settings.seed) for method in decomposed}
    for method in settings.methods:
        for fold in range(settings.folds):
            if method in by_entries:
                work[method, fold] = partial(score_entries, method, entries, fold, settings.seed)
            elif (folds == fold).any():
                finer = codes if METHODS[method].models_a_program else labels
                work[method, fold] = partial(
                    score_through, finer, method, load, labels, inputs, folds == fold, settings.seed
                )
    light = len(labels) < LIGHT_RUNS or all(METHODS[method].quick for method in settings.methods)
    # These are done before processes would have started and read the summaries.
    threads = not by_entries and not decomposed and set(settings.methods) <= set(DEFAULT_METHODS)
    parts = pool.map("Cross-validating", call, list(work.values()), light=light, threads=threads)
    done = dict(zip(work, parts, strict=True))
    results = {}
    for method in settings.methods:
        tested = {fold: part for (name, fold), part in done.items() if name == method and fold is not None}
        if method in by_entries:
            result = method_result("entries", entries.labels, entries.runs, tested)
        else:
            result = method_result("runs", labels, np.arange(len(labels)), tested)
        bias, variance = done.get((method, None), (None, None))
        results[method] = replace(result, bias=bias, variance=variance)
    return results


def call(work: Callable[[], Any]) -> Any:
    return work()


def score_runs(
    method: str, load: Loader, labels: np.ndarray, inputs: np.ndarray, test: np.ndarray, seed: int
) -> Tested:
    """Fit on the other runs, sampling and cuts included, and score the runs in the mask `test`."""
    summaries, chosen = load(), METHODS[method]
    _ = chosen.code  # imported before the clock starts
    start = time.perf_counter()
    model = chosen.fit(list(compress(summaries, ~test)), labels[~test], seed, inputs[~test])
    scores = np.full((test.sum(), labels.max() + 1), ABSENT)
    scores[:, np.unique(labels[~test])] = model.score(list(compress(summaries, test)))
    learned = chosen.code.learned(vars(model)["estimator"]) if chosen.judges_entries else []
    trained = np.unique(labels[~test])
    learned = [one if one.label == EVERY_CLASS else one._replace(label=trained[one.label]) for one in learned]
    return Tested(np.flatnonzero(test), scores, learned, time.perf_counter() - start)


def score_through(
    finer: np.ndarray, method: str, load: Loader, labels: np.ndarray, inputs: np.ndarray, test: np.ndarray, seed: int
) -> Tested:
    """Learn the `finer` classes, and score each label as the best of those that it has."""
    pairs, pair = np.unique(np.column_stack([labels, finer]), axis=0, return_inverse=True)
    tested = score_runs(method, load, pair, inputs, test, seed)
    return replace(tested, scores=best_by_label(tested.scores, pairs[:, 0]))


def prepare_entries(rows: np.ndarray, labels: np.ndarray, runs: np.ndarray, folds: int, seed: int) -> Entries:
    """As in the paper, the cuts are chosen once, before the folds."""
    discretiser = Discretiser().fit(rows, labels)
    binned = discretiser.transform(rows).astype(np.int32)
    return Entries(binned, discretiser.bins_, labels, runs, deal(labels, np.arange(len(rows)), folds, seed))


def score_entries(method: str, entries: Entries, fold: int, seed: int) -> Tested:
    code, test = METHODS[method].code, entries.folds == fold
    start = time.perf_counter()
    estimator = code.estimator(entries.bins, (seed + fold) % 2**32).fit(entries.rows[~test], entries.labels[~test])
    scores = estimator.predict_proba(entries.rows[test]).astype(np.float32)
    return Tested(np.flatnonzero(test), scores, code.learned(estimator), time.perf_counter() - start)


def decompose(method: str, entries: Entries, seed: int) -> tuple[float, float]:
    half = np.random.default_rng(seed).permutation(len(entries.rows))[::2]
    estimator = partial(METHODS[method].code.estimator, entries.bins)
    return paper.bias_and_variance(estimator, entries.rows, entries.labels, half, seed)


def method_result(unit: str, labels: np.ndarray, runs: np.ndarray, tested: dict[int, Tested]) -> MethodResult:
    rows = np.concatenate([part.rows for part in tested.values()])
    scores = np.concatenate([part.scores for part in tested.values()])
    predictions = {
        "run": runs[rows],
        "fold": np.repeat(list(tested), [len(part.rows) for part in tested.values()]),
        "truth": labels[rows],
        "predicted": scores.argmax(axis=1),
    }
    learned = [(fold, *row) for fold, part in tested.items() for row in part.learned]
    return MethodResult(
        unit,
        pd.DataFrame(predictions).astype("int32"),
        _roc(labels[rows], scores),
        pd.DataFrame(learned, columns=["fold", "feature", "parent", "value", "class"]),
        sum(part.seconds for part in tested.values()),
    )


def _roc(truth: np.ndarray, scores: np.ndarray) -> pd.DataFrame:
    """Each class against the rest. Likelihoods of different runs do not compare, so a class's lead is what varies."""
    second, first = np.partition(scores, -2, axis=1)[:, -2:].T
    points = []
    for label in np.unique(truth) if len(np.unique(truth)) > 1 else []:
        own = scores[:, label]
        false, true, _ = roc_curve(truth == label, own - np.where(own == first, second, first))
        area = auc(false, true)
        # Spaced along the curve's length, so that the steep start keeps its shape.
        kept = np.unique(np.searchsorted(false + true, np.linspace(0, 2, ROC_POINTS)))
        points += [(label, false[i], true[i], area) for i in (range(len(false)) if len(false) <= ROC_POINTS else kept)]
    return pd.DataFrame(points, columns=["class", "false positive rate", "true positive rate", "area"])
