"""What a user says about a run. Labels are kept apart from runs, so none can leak into a feature."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace

from ipmviz.errors import InputError

SAMPLES, MINE = "samples", "mine"
LONGEST = 200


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
