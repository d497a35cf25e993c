"""Runs from files that give one number per pair of ranks and do not say what it counts."""

from dataclasses import replace

import numpy as np

from ipmviz.errors import InputError
from ipmviz.model.calls import UNNAMED_SEND
from ipmviz.model.run import Capability, Facts, LogWarning, Run, WarningKind, table

PLAIN_VALUES = "values"
_RECORDS = {
    "bytes": frozenset({Capability.BYTES, Capability.EXACT_SIZES}),
    "messages": frozenset({Capability.MESSAGES}),
    "seconds": frozenset({Capability.SECONDS}),
    PLAIN_VALUES: frozenset({Capability.VALUES}),
}
WHOLE_UNITS = ("bytes", "messages")
UNITS = (*WHOLE_UNITS, "seconds")
_COLUMNS = {"bytes": "bytes", "messages": "count", "seconds": "seconds", PLAIN_VALUES: "bytes"}
NO_UNIT = LogWarning(
    WarningKind.UNIT_ASSUMED,
    "The file does not say what its numbers count, so they are shown as plain values; set the unit with "
    "--unit bytes, messages or seconds, or on the run's page.",
)


def run_of_values(
    format: str, ranks: int, sender: np.ndarray, receiver: np.ndarray, values: np.ndarray, unit: str
) -> Run:
    """`values` are all above zero. With an empty `unit` they stay plain values, with a warning."""
    run = Run(
        Facts(format, ranks, frozenset()),
        table("entries"),
        table("tasks", {"rank": np.arange(ranks)}),
        warnings=() if unit else (NO_UNIT,),
    )
    return _filled(run, sender, receiver, values, _checked(unit) if unit else PLAIN_VALUES)


def without_unit(facts: Facts) -> Facts:
    return replace(facts, records=_RECORDS[PLAIN_VALUES], unit=PLAIN_VALUES)


def with_unit(run: Run, unit: str) -> Run:
    """The same numbers, counted as `unit`."""
    if not run.facts.unit:
        raise InputError("This log says what its numbers count, so its unit cannot be changed.")
    sender, receiver = run.entries["rank"].to_numpy(), run.entries["peer"].to_numpy()
    values = run.entries[_COLUMNS[run.facts.unit]].to_numpy(float)
    others = tuple(warning for warning in run.warnings if warning.kind != WarningKind.UNIT_ASSUMED)
    return _filled(replace(run, warnings=others), sender, receiver, values, _checked(unit))


def _checked(unit: str) -> str:
    if unit not in UNITS:
        raise InputError(f"The unit {unit!r} is not known; choose bytes, messages or seconds.")
    return unit


def _filled(run: Run, sender: np.ndarray, receiver: np.ndarray, values: np.ndarray, unit: str) -> Run:
    if unit in WHOLE_UNITS:
        _check_whole(values, unit)
    columns = {"rank": sender, "call": UNNAMED_SEND, "peer": receiver, "bytes": 0}
    entries = table("entries", columns | {_COLUMNS[unit]: values})
    return replace(run, facts=replace(run.facts, records=_RECORDS[unit], unit=unit), entries=entries)


def _check_whole(values: np.ndarray, unit: str) -> None:
    for part in np.array_split(values, len(values) // 2**20 + 1):  # in parts, to need no second copy of them all
        if (fractional := part != np.floor(part)).any():
            raise InputError(
                f"The value {part[fractional.argmax()]:.15g} is not a whole number, so it cannot count {unit}; "
                "use --unit seconds for times, or save whole numbers."
            )
