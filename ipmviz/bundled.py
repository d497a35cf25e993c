"""Folders that ship with the program."""

from pathlib import Path

from ipmviz.errors import InputError

PACKAGE = Path(__file__).resolve().parent


def folder(name: str) -> Path:
    """`assets` or `sample_logs`: beside the package in a checkout, inside it in a wheel."""
    for candidate in (PACKAGE / name, PACKAGE.parent / name):
        if candidate.is_dir():
            return candidate
    raise InputError(f"This installation has no {name} folder; install ipmviz again.")
