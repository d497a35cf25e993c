"""What has been worked out ahead for the samples, so that nobody waits for it.

`make prepare` writes the file with the product's own code, and a test proves it equal to a fresh computation.
"""

import functools
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ipmviz import codec
from ipmviz.bundled import PACKAGE

FILE = PACKAGE / "prepared.zip"
RECORDS, REFERENCE, EVALUATION = "records", "reference", "evaluation"


def read(name: str) -> Any:
    return codec.loads(_archive().read(name))


@functools.cache
def records() -> dict[str, dict[str, Any]]:
    """By id, each sample's record as the library stores it. Its `sample` is its log's path among the samples."""
    return dict(json.loads(read(RECORDS)))


def of_run(run_id: str, result: str) -> Any:
    """None if that result is not prepared."""
    name = member(run_id, result)
    return read(name) if name in _archive().NameToInfo else None


def member(run_id: str, result: str) -> str:
    return f"{run_id}/{result}"


def write(values: Mapping[str, Any], path: Path = FILE) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(values):
            archive.writestr(zipfile.ZipInfo(name), codec.dumps(values[name]), zipfile.ZIP_DEFLATED, 9)


@functools.cache
def _archive() -> zipfile.ZipFile:
    return zipfile.ZipFile(FILE)
