"""A self-organizing map of the five features, as in section 4.2 of the paper."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from minisom import MiniSom

from ipmviz.analysis.learning.features import BYTES, CALL, COUNT, FEATURES, SAMPLE_ROWS
from ipmviz.errors import InputError
from ipmviz.model.calls import ORDER

GRID_LIMITS = 3, 60
STEP_LIMITS = 100, 500_000
MOST_RUNS = 12
_ERROR_ROWS = 2000
_LOGARITHMIC = [BYTES, COUNT]


@dataclass(frozen=True)
class SomSettings:
    grid: int = 20
    steps: int = 10_000
    seed: int = 0

    def __post_init__(self) -> None:
        for name, value, (low, high) in (
            ("grid size", self.grid, GRID_LIMITS),
            ("number of training steps", self.steps, STEP_LIMITS),
            ("seed", self.seed, (0, 2**32 - 1)),
        ):
            if not low <= value <= high:
                raise InputError(f"The map's {name} is out of range; choose from {low:,} to {high:,}.")


@dataclass(frozen=True, eq=False)
class Som:
    """Arrays are indexed `[y, x]`. `layers` are in real units; the call layer indexes `calls`.

    Calls cannot be averaged, so a unit has the commonest call of its entries, or of the nearest unit that has some.

    `entries` has the mapped entries: run (an index), the five features, x and y.
    """

    distances: np.ndarray
    layers: dict[str, np.ndarray]
    calls: list[str]
    hits: np.ndarray  # [run, y, x]
    entries: pd.DataFrame
    quantisation_error: float
    topographic_error: float


def train_som(samples: Sequence[np.ndarray], settings: SomSettings) -> Som:
    """`samples` holds each run's shuffled feature rows. No run gets more than an equal share of the map."""
    parts = [rows[: SAMPLE_ROWS // len(samples)] for rows in samples]
    # With fewer steps than rows MiniSom visits only the first rows, so the runs are mixed.
    order = np.random.default_rng(settings.seed).permutation(sum(map(len, parts)))
    rows = np.concatenate(parts)[order]
    run = np.repeat(np.arange(len(parts)), [len(part) for part in parts])[order]
    used, call = np.unique(rows[:, CALL], return_inverse=True)

    data = rows.astype(float)
    data[:, CALL] = call
    data[:, _LOGARITHMIC] = np.log1p(data[:, _LOGARITHMIC])
    mean, deviation = data.mean(axis=0), data.std(axis=0)
    data = (data - mean) / np.where(deviation > 1e-9, deviation, 1)

    size = settings.grid
    som = MiniSom(
        size, size, len(FEATURES), sigma=max(size / 4, 1.01), learning_rate=0.5, random_seed=settings.seed,
        decay_function="linear_decay_to_zero", sigma_decay_function="linear_decay_to_one",
    )  # fmt: skip
    som.random_weights_init(data)
    som.train(data, settings.steps, random_order=True)

    weights = som.get_weights().transpose(1, 0, 2)  # MiniSom's arrays are [x, y]
    units = weights.reshape(-1, len(FEATURES))
    lengths = (units**2).sum(axis=1)
    winners = np.concatenate([(lengths - 2 * part @ units.T).argmin(axis=1) for part in np.array_split(data, 20)])
    real = weights * deviation + mean
    real[..., _LOGARITHMIC] = np.expm1(real[..., _LOGARITHMIC]).clip(0)
    votes = np.bincount(winners * len(used) + call, minlength=len(units) * len(used)).reshape(len(units), -1)
    occupied = np.flatnonzero(votes.any(axis=1))
    nearest = occupied[(lengths[occupied] - 2 * units @ units[occupied].T).argmin(axis=1)]
    real[..., CALL] = votes[nearest].argmax(axis=1).reshape(size, size)
    names = [ORDER[number] for number in used]
    entries = pd.DataFrame(rows, columns=FEATURES).assign(
        call=pd.Categorical.from_codes(call, names), run=run, x=winners % size, y=winners // size
    )
    with np.errstate(invalid="ignore"):  # a map of identical entries has no distances
        return Som(
            np.nan_to_num(som.distance_map(scaling="mean").T),
            {name: real[..., i] for i, name in enumerate(FEATURES)},
            names,
            np.bincount(run * size**2 + winners, minlength=len(parts) * size**2).reshape(-1, size, size),
            entries,
            float(som.quantization_error(data[:_ERROR_ROWS])),
            float(som.topographic_error(data[:_ERROR_ROWS])),
        )
