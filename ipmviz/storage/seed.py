"""Results for the samples that ship with the program, so that nobody waits for them.

They are under the keys of the ordinary cache, which follow from the code. So an outdated one is never found.
"""

import functools
import json
import zipfile
from collections.abc import Mapping
from typing import Any

from ipmviz.bundled import PACKAGE

FILE = PACKAGE / "seed.zip"
# The two members that are not results. Both are JSON.
RECORDS, LIBRARIES = "records", "libraries"


def get(key: str) -> bytes | None:
    return _archive().read(key) if key in _archive().NameToInfo else None


@functools.cache
def records() -> dict[str, dict[str, Any]]:
    """By id, each sample's record as the library stores it. Its `sample` is its log's path among the samples."""
    return dict(json.loads(_archive().read(RECORDS)))


def write(members: Mapping[str, bytes]) -> None:
    with zipfile.ZipFile(FILE, "w") as archive:
        for name in sorted(members):
            archive.writestr(zipfile.ZipInfo(name), members[name], zipfile.ZIP_DEFLATED, 9)


@functools.cache
def _archive() -> zipfile.ZipFile:
    return zipfile.ZipFile(FILE)
