"""What a user says about a run. Labels are kept apart from runs, so none can leak into a feature."""

import difflib
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from ipmviz.errors import InputError

SAMPLES, MINE = "samples", "mine"
LONGEST = 200
FIELDS = ("name", "code", "dwarf", "input", "collection")
# These put runs into classes, in which letter case does not count.
CLASSES = ("code", "dwarf", "input")


@dataclass(frozen=True)
class Labels:
    name: str
    code: str = ""
    dwarf: str = ""
    input: str = ""
    collection: str = MINE

    def changed(self, changes: Mapping[str, str]) -> "Labels":
        labels = replace(self, **{field: tidy(field, value) for field, value in changes.items()})
        if not labels.name:
            raise InputError("A run needs a name; type one.")
        return labels


def tidy(field: str, value: str) -> str:
    """One line of printable text, in one Unicode form, so that labels that look alike are alike."""
    words = unicodedata.normalize("NFC", value).split()
    text = " ".join("".join(letter for letter in word if letter.isprintable()) for word in words).strip()
    if len(text) > LONGEST and field != "name":
        raise InputError(f"The {field} label is over {LONGEST} characters long; shorten it.")
    return text[:LONGEST]


class Spellings:
    """How the runs of a listing spell their codes, dwarfs and inputs. The commonest spelling wins."""

    def __init__(self, runs: pd.DataFrame) -> None:
        self._known = {
            field: {
                _folded(label): label
                for label in runs[field].value_counts().sort_index().sort_values(kind="stable").index
            }
            for field in CLASSES
        }

    def respelt(self, labels: Mapping[str, str]) -> dict[str, str]:
        return {field: self._known.get(field, {}).get(_folded(label), label) for field, label in labels.items()}

    def is_new(self, field: str, label: str) -> bool:
        return bool(label) and _folded(label) not in self._known[field]

    def nearest(self, field: str, label: str) -> str:
        """A known label that this one may be a slip for, or an empty one."""
        known = self._known[field]
        return next((known[match] for match in difflib.get_close_matches(_folded(label), known, 1, 0.7)), "")


def one_spelling(runs: pd.DataFrame) -> pd.DataFrame:
    """Labels that differ only in letter case become one."""
    spellings = Spellings(runs)
    for field in CLASSES:
        usual = {label: spellings.respelt({field: label})[field] for label in runs[field].unique()}
        if any(label != spelt for label, spelt in usual.items()):
            runs = runs.assign(**{field: runs[field].map(usual).astype("str")})
    return runs


def _folded(label: str) -> str:
    return tidy("name", label).casefold()
