"""What the Bayesian networks have in common."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

ALPHA = 0.5  # the smoothing of every table, as in WEKA
EVERY_CLASS = -1


class Learned(NamedTuple):
    """An edge with its strength, or, without a `parent`, a feature with its importance."""

    feature: str
    parent: str
    value: float
    label: int = EVERY_CLASS


class Network(ClassifierMixin, BaseEstimator):
    """A subclass fits itself and gives the joint log probability. Feature i takes the values 0 to `bins[i] - 1`."""

    def predict_joint_log_proba(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def predict_proba(self, rows: np.ndarray) -> np.ndarray:
        return softmax(self.predict_joint_log_proba(rows), axis=1)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        return self.classes_[self.predict_joint_log_proba(rows).argmax(axis=1)]

    def fit_prior(self, labels: np.ndarray) -> np.ndarray:
        """Returns each row's place in `classes_`."""
        self.classes_, label = np.unique(labels, return_inverse=True)
        prior = np.bincount(label) + ALPHA
        self.class_log_prior_ = np.log(prior / prior.sum())
        return label
