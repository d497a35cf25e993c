"""Where a run agrees with a code's reference runs, and where it differs."""

from dataclasses import dataclass

import numpy as np

from ipmviz.classify.traits import TRAITS, Trait

USUAL = 0.8  # the share of a code's runs that must show something for its absence to be worth a word
SHAPE_GAP = 0.3

_ASPECTS = np.array([trait.aspect for trait in TRAITS])
_SMALL = np.array([trait.detail != "large" for trait in TRAITS])


@dataclass(frozen=True)
class Overlap:
    """Traits that both have, that no run of the code has, and that the code usually has but the run lacks."""

    shared: list[Trait]
    extra: list[Trait]
    missing: list[Trait]


@dataclass(frozen=True)
class Evidence:
    """`shape` has the traits of the traffic that lie outside the code's range, each with whether it is above.

    It is None if the run sends no messages and the code's runs agree.
    """

    calls: Overlap
    small_collectives: Overlap
    shape: list[tuple[Trait, bool]] | None


def weigh(fingerprint: np.ndarray, references: np.ndarray) -> Evidence:
    """`references` are the fingerprints of the code's runs."""
    here, there = fingerprint > 0, (references > 0).mean(axis=0)

    def overlap(aspect: str) -> Overlap:
        chosen = (aspect == _ASPECTS) & _SMALL
        return Overlap(
            _ranked(chosen & here & (there > 0), there),
            _ranked(chosen & here & (there == 0), fingerprint),
            _ranked(chosen & ~here & (there >= USUAL), there),
        )

    outside = fingerprint - fingerprint.clip(references.min(axis=0), references.max(axis=0))
    unlike = np.flatnonzero((_ASPECTS == "shape") & (np.abs(outside) > SHAPE_GAP))
    shape = [(TRAITS[i], bool(outside[i] > 0)) for i in unlike]
    return Evidence(
        overlap("makes"), overlap("size"), shape if shape or fingerprint[_ASPECTS == "shape"].any() else None
    )


def _ranked(chosen: np.ndarray, importance: np.ndarray) -> list[Trait]:
    return [TRAITS[i] for i in sorted(np.flatnonzero(chosen), key=lambda i: -importance[i])]
