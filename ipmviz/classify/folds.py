"""Runs in groups: which are tested together, and the best score of each label."""

import numpy as np
import pandas as pd

from ipmviz.classify.methods.fingerprint import distances

NEVER_TESTED = -1


def input_groups(runs: pd.DataFrame) -> np.ndarray:
    """One number for all runs of a code and input. A run with no input label is an input of its own."""
    own = np.where(runs["input"] == "", np.arange(len(runs)), -1)
    return pd.factorize(pd.MultiIndex.from_arrays([runs["code"], runs["input"], own]))[0]


def kinds_of_input(prints: np.ndarray, codes: np.ndarray, inputs: np.ndarray, most: int) -> np.ndarray:
    """One number for all the inputs of a code that communicate alike. A code has at most `most` kinds.

    Holding out one input says little if a near copy of it stays in training, and nobody labels kinds.
    """
    from scipy.cluster.hierarchy import cut_tree, linkage  # slow to import

    kinds = np.zeros(len(prints), int)
    for code in np.unique(codes):
        own = codes == code
        names, kind = np.unique(inputs[own], return_inverse=True)
        if len(names) > most:
            means = np.array([prints[own][kind == one].mean(axis=0) for one in range(len(names))])
            tree = linkage(distances(means, means)[np.triu_indices(len(means), 1)], "ward")
            kind = cut_tree(tree, most)[kind, 0]
        kinds[own] = code * most + kind
    return kinds


def deal(labels: np.ndarray, groups: np.ndarray, folds: int, seed: int, codes: np.ndarray | None = None) -> np.ndarray:
    """A fold for each row. Each label's groups are dealt round in turn, so they spread as widely as they can.

    A label with one group could only be tested with nothing to learn it from, so it stays in training.
    Where a label has several `codes`, each code's groups are dealt one after another, and so spread too.
    """
    rng = np.random.default_rng(seed)
    fold_of = np.full(groups.max() + 1, NEVER_TESTED)
    code_of = np.zeros_like(fold_of)
    code_of[groups] = 0 if codes is None else codes
    dealt = 0
    for label in np.unique(labels):
        own = rng.permutation(np.unique(groups[labels == label]))
        if len(own) > 1:
            fold_of[own[np.argsort(code_of[own], kind="stable")]] = (dealt + np.arange(len(own))) % folds
            dealt += len(own)
    return fold_of[groups]


def best_by_label(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """From one column per training run, or per code, to one column per label, keeping the best."""
    return np.column_stack([scores[:, labels == label].max(axis=1) for label in range(labels.max() + 1)])
