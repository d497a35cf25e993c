"""Places on a map for fingerprints: a t-SNE of some landmarks, and the others beside their nearest ones."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ipmviz.classify.methods.fingerprint import distances

MOST_LANDMARKS = 800
NEIGHBOURS = 3
# Fewer than one in a hundred pairs of sample runs of different codes are nearer than this.
UNLIKE = 0.5
_CHUNK = 4000


@dataclass(frozen=True, eq=False)
class Layout:
    prints: np.ndarray
    places: np.ndarray

    @classmethod
    def fit(cls, prints: sparse.csr_array) -> "Layout":
        from sklearn.manifold import TSNE  # slow to import

        chosen = prints[_landmarks(prints)].toarray()
        embedding = TSNE(
            perplexity=min(40, len(chosen) / 3),
            metric="precomputed",
            init="random",
            random_state=0,
            max_iter=500,
            angle=0.8,
        )
        with threadpool_limits(1):  # on so few points, a second thread only spins
            return cls(chosen, embedding.fit_transform(distances(chosen, chosen)))

    def place(self, prints: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Each run's x and y, and whether it is unlike every landmark, so that its place means nothing."""
        parts = [self._place(prints[start : start + _CHUNK]) for start in range(0, prints.shape[0], _CHUNK)]
        return np.concatenate([places for places, _ in parts]), np.concatenate([unlike for _, unlike in parts])

    def _place(self, prints: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        apart = distances(self.prints, prints).T
        nearest = np.argpartition(apart, range(NEIGHBOURS))[:, :NEIGHBOURS]
        near, places = np.take_along_axis(apart, nearest, 1), self.places[nearest]
        # A neighbour on another island would pull the run into the empty space between the two.
        beside = np.linalg.norm(places - places[:, :1], axis=2) <= np.ptp(self.places) / 20
        weights = beside / (near + 1e-9)
        return (places * weights[..., None]).sum(axis=1) / weights.sum(axis=1, keepdims=True), near[:, 0] > UNLIKE


def _landmarks(prints: sparse.csr_array) -> np.ndarray:
    """Half are spread evenly over the runs. Each of the others is the run least like those so far, so that a rare
    program gets an island too. The cosine is enough for that choice, and is quick.
    """
    count = prints.shape[0]
    if count <= MOST_LANDMARKS:
        return np.arange(count)
    unit = sparse.diags_array(1 / np.sqrt(prints.multiply(prints).sum(axis=1))) @ prints
    likeness, chosen = np.zeros(count), np.linspace(0, count - 1, MOST_LANDMARKS // 2).astype(int).tolist()
    for number in range(MOST_LANDMARKS):
        if number == len(chosen):
            chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, unit @ unit[[chosen[number]]].toarray()[0])
    return np.unique(chosen)
