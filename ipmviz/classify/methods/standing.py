"""What a likeness to one code proves. That differs from code to code, as it does between speakers' voices.

A plain program is fairly like many others, and a large one is often unlike itself. So a likeness is put on the code's
own scale: 0 is as close as other codes get, and 1 is as close as a new input of its own usually is.
"""

from dataclasses import dataclass

import numpy as np

# The nearest other code may be a true relative, so strangers are represented by the few after it.
STRANGERS = slice(1, 6)
# These stand in where a reference has few codes, or a code few inputs. They are typical of the samples.
USUAL_STRANGER, USUAL_OWN = 0.38, 0.75
LEAST_SPAN = 0.25
LIKE = 0.4  # unrelated programs hardly get so far
# A run that is as like the runner-up stands at TIED, and one with a clear lead may stand at 1.
TIED, CLEAR_LEAD = 0.25, 0.1
# A match is plain if the rarities of its traits add up to less than this. Each halving then costs so much standing.
PLAIN, COST_OF_PLAIN = 2.5, 0.2
# A run that has this much of the usual share of a code's steady paths keeps to its order.
# A fork lacks about a quarter, and is only LIKE the code.
ORDER_KEPT, COST_OF_ORDER = 0.9, 2.4


@dataclass(frozen=True)
class Scale:
    strangers: float
    own: float

    @classmethod
    def of(cls, other_codes: np.ndarray, own_inputs: np.ndarray) -> "Scale":
        """From the likeness of each other code, and of each of the code's inputs to the rest of them."""
        nearest = np.append(np.sort(other_codes)[::-1], np.full(STRANGERS.stop, USUAL_STRANGER))[STRANGERS]
        median = np.median(own_inputs) if len(own_inputs) else 0
        own = (median * len(own_inputs) + USUAL_OWN) / (len(own_inputs) + 1)
        return cls(float(nearest.mean()), float(own))

    @property
    def span(self) -> float:
        return max(self.own - self.strangers, LEAST_SPAN)

    def standing(self, likeness: float, lead: float, rarity: float, order_kept: float) -> float:
        """`lead` is over the runner-up's likeness, `rarity` the sum over the shared traits. The weakest link counts."""
        plainness = max(np.log2(PLAIN / max(rarity, 1e-3)), 0)
        return min(
            (likeness - self.strangers) / self.span - COST_OF_PLAIN * plainness,
            TIED + (1 - TIED) * lead / CLEAR_LEAD,
            1 - COST_OF_ORDER * (1 - order_kept) if order_kept < ORDER_KEPT else np.inf,
        )


def rarities(having: np.ndarray) -> np.ndarray:
    """From 0 for a trait that all codes have towards 1 for one that none has. `having` is by code and trait."""
    codes = len(having)
    return np.log((codes + 1) / (having.sum(axis=0) + 0.5)) / np.log(2 * (codes + 1))


@dataclass(frozen=True, eq=False)
class SteadyOrder:
    """The paths of calls that all of a code's runs take, and the share of the others' that an input usually has."""

    paths: np.ndarray
    usual: float

    @classmethod
    def of(cls, paths: np.ndarray, inputs: np.ndarray) -> "SteadyOrder | None":
        """None unless the order is known for two of its inputs."""
        known = paths.any(axis=1)
        paths, inputs = paths[known], inputs[known]
        if len(names := np.unique(inputs)) < 2:
            return None
        shares = [_share(paths[inputs == one], np.bitwise_and.reduce(paths[inputs != one])).min() for one in names]
        return cls(np.bitwise_and.reduce(paths), float(np.median(shares)))

    def kept(self, paths: np.ndarray) -> np.ndarray:
        """1 for a run that keeps to this order as well as the code's own do, or whose order is unknown."""
        kept = np.minimum((_share(paths, self.paths) + 1e-9) / (self.usual + 1e-9), 1)
        return np.where(paths.any(axis=1), kept, 1)


def _share(paths: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    count = np.unpackbits(wanted).sum()
    return np.unpackbits(paths & wanted, axis=1).sum(axis=1) / count if count else np.ones(len(paths))
