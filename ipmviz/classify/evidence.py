"""In words, where a run agrees with a code's reference runs and where it differs."""

import numpy as np

from ipmviz.classify.traits import TRAITS
from ipmviz.units import listing

USUAL = 0.8  # the share of a code's runs that must show something for its absence to be worth a word
SHAPE_GAP = 0.3

_ASPECTS = np.array([trait.aspect for trait in TRAITS])


def in_words(fingerprint: np.ndarray, references: np.ndarray, code: str) -> tuple[list[str], list[str]]:
    """What agrees and what differs, given the fingerprints of the code's runs."""
    here, there = fingerprint > 0, (references > 0).mean(axis=0)
    agrees, differs = [], []
    small = np.array([trait.detail != "large" for trait in TRAITS])
    for aspect, noun in (("makes", "Calls"), ("size", "Small collectives")):
        chosen = (aspect == _ASPECTS) & small
        if (shared := chosen & here & (there > 0)).any():
            agrees.append(f"{noun} as in {code}: {_named(shared, there)}.")
        if (extra := chosen & here & (there == 0)).any():
            differs.append(f"{noun} that no run of {code} has: {_named(extra, fingerprint)}.")
        if (missing := chosen & ~here & (there >= USUAL)).any():
            differs.append(f"{noun} usual in {code} but absent here: {_named(missing, there)}.")
    outside = fingerprint - fingerprint.clip(references.min(axis=0), references.max(axis=0))
    unlike = np.flatnonzero((_ASPECTS == "shape") & (np.abs(outside) > SHAPE_GAP))
    if len(unlike):
        changes = (f"{TRAITS[i].detail} ({'more' if outside[i] > 0 else 'less'})" for i in unlike)
        differs.append(f"The shape of the traffic differs in: {listing(changes)}.")
    elif fingerprint[_ASPECTS == "shape"].any():
        agrees.append(f"Partners a rank, symmetry and the spread of sizes are within the range of {code}.")
    return agrees, differs


def _named(chosen: np.ndarray, importance: np.ndarray) -> str:
    order = sorted(np.flatnonzero(chosen), key=lambda i: -importance[i])
    traits = (TRAITS[i] for i in order)
    return listing((t.call.removeprefix("MPI_") + (f" of {t.detail} B" if t.detail else "") for t in traits), 8)
