"""The poster's network motifs: a run takes the label of the training run with the nearest profile."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from ipmviz.analysis.learning.motifs import motif_profile
from ipmviz.classify.folds import best_by_label
from ipmviz.classify.summary import Summary


@dataclass(frozen=True)
class Profiles:
    vectoriser: DictVectorizer
    profiles: sparse.csr_matrix
    labels: np.ndarray

    def score(self, summaries: Sequence[Summary]) -> np.ndarray:
        """Cosine similarity."""
        similarity = self.vectoriser.transform(map(_profile, summaries)) @ self.profiles.T
        return best_by_label(similarity.toarray(), self.labels)


def fit(summaries: Sequence[Summary], labels: np.ndarray, seed: int) -> Profiles:
    vectoriser = DictVectorizer()
    return Profiles(vectoriser, vectoriser.fit_transform(map(_profile, summaries)), labels)


def _profile(summary: Summary) -> dict[int, float]:
    """A unit vector of each family's z-scores, and of how common its subgraphs are.

    z-scores grow with the graph, so they are compressed and each family is scaled to one length. Complete
    graphs and stars cannot be rewired and all have zero z-scores; the subgraphs' shares tell those apart.
    """
    table = motif_profile(summary.graph) if summary.motifs is None else summary.motifs
    family = table["nodes"].to_numpy() * 4 + table["colours"].to_numpy()
    key = (table["code"].to_numpy() * 32 + family) * 2
    vector = {-1: 1e-3}  # so that empty graphs are like each other
    for offset, values in enumerate((np.arcsinh(table["z"].to_numpy()), np.sqrt(table["count"].to_numpy()))):
        scaled = values / np.sqrt(np.bincount(family, values**2))[family].clip(1e-9)
        vector |= dict(zip((key + offset)[values != 0].tolist(), scaled[values != 0].tolist(), strict=True))
    length = float(np.linalg.norm(list(vector.values())))
    return {name: value / length for name, value in vector.items()}
