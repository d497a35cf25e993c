"""Rules such as `bytes>+10%`, by which a new run fails a check."""

import re
from dataclasses import dataclass
from enum import StrEnum

from ipmviz import units
from ipmviz.analysis import measures
from ipmviz.errors import InputError
from ipmviz.model.calls import KINDS, plain_form, standard_name
from ipmviz.workspace import conditions
from ipmviz.workspace.comparing import changes
from ipmviz.workspace.comparing.changes import CALL_FIGURES, Change, Side, Unknown
from ipmviz.workspace.conditions import Condition

FIGURES = {
    "bytes": measures.BYTES,
    "messages": measures.MESSAGES,
    "partners": measures.PARTNERS,
    "wall": measures.WALL,
    "mpi": measures.MPI,
    "parallel": measures.PARALLEL,
    "load_balance": measures.BALANCE,
    "communication": measures.COMMUNICATION,
}
_TOTALS = (measures.BYTES, measures.MESSAGES)
_ALSO = {"efficiency": "parallel", "wall_time": "wall", "mpi_time": "mpi", "time": "seconds", "count": "calls"}
# The sides of the limit on which each comparison is true.
_SIDES = {">": {1}, ">=": {0, 1}, "<": {-1}, "<=": {-1, 0}}
_NAME = r"[a-z_][\w. -]*?"
# How the level of a figure is written. The other figures take only a change.
_LEVELS = {measures.WALL: conditions.duration, **dict.fromkeys(measures.EFFICIENCIES, conditions.share)}


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Rule:
    """`figure` is a measure, or one of `CALL_FIGURES` if there is a `call`.

    `limit` is a change as a share of the old value, or else the new value itself.
    """

    text: str
    call: str
    figure: str
    comparison: str
    limit: float
    relative: bool


@dataclass(frozen=True)
class Result:
    rule: str
    outcome: Outcome
    reason: str


def parse(text: str) -> list[Rule]:
    return [_rule(condition) for condition in conditions.split(text, _NAME) or [Condition(text)]]


def _rule(condition: Condition) -> Rule:
    """A value with a sign is a change, and one without is a level."""
    text, value = condition.text, condition.value
    if condition.comparison not in _SIDES:
        raise InputError(f"{text[:60]!r} is not a rule; write one such as 'bytes>+10%', in quotes for the shell.")
    call, figure = _figure(condition.name)
    is_change = value.startswith(("+", "-")) or figure not in _LEVELS
    try:
        limit = _change_limit(value) if is_change else _LEVELS[figure](value)
    except ValueError:
        level = (
            "" if figure not in _LEVELS else f" or a level as {'80%' if figure in measures.EFFICIENCIES else '90s'},"
        )
        raise InputError(f"{text[:60]!r} is not a rule; write a rise as +10%,{level} or a fall as -10%.") from None
    if is_change and limit < -1:
        raise InputError(f"Nothing can fall by more than 100%; give {text!r} a smaller limit.")
    # Among the conditions on a listing, `mpi>30%` is about the share of the time.
    if is_change and limit and value[0] not in "+-" and (condition.comparison[0] == "<" or figure == measures.MPI):
        raise InputError(f"{text!r} does not say which change is meant; write a rise as +10%, or a fall as -10%.")
    return Rule(text, call, figure, condition.comparison, limit, is_change)


def _change_limit(value: str) -> float:
    if not value.endswith("%"):
        raise ValueError
    return conditions.number(value[:-1].lstrip("+-").strip()) / (-100 if value.startswith("-") else 100)


def _figure(name: str) -> tuple[str, str]:
    call, _, last = (part.strip() for part in name.rpartition("."))
    key = re.sub(r"[\s-]+", "_", last.lower()).removesuffix("_efficiency")
    key = _ALSO.get(key, key)
    if call.lower() in ("", "efficiency"):
        if key in FIGURES:
            return "", FIGURES[key]
    elif key in CALL_FIGURES:
        return standard_name(call), key
    raise InputError(
        f"A rule cannot test {name[:60]!r}; choose from {', '.join(FIGURES)}, or a call's "
        f"{units.listing(CALL_FIGURES)}, as in MPI_Allreduce.calls."
    )


def judge(rule: Rule, old: Side, new: Side) -> Result:
    change = _change(rule, old, new)
    if isinstance(change, Unknown):
        return Result(rule.text, Outcome.UNDECIDED, f"These logs cannot decide it, because {change.why}.")
    if rule.relative:
        sides, reason = change.sides(rule.limit), f"{change.name} {change.words()}"
    else:
        sides = {(change.new > rule.limit) - (change.new < rule.limit)}
        reason = f"{change.name} is {units.FORMATS[change.unit](change.new)} in B"
    reason = units.capital(reason)
    if sides <= _SIDES[rule.comparison]:
        return Result(rule.text, Outcome.FAILED, f"{reason}.")
    if sides.isdisjoint(_SIDES[rule.comparison]):
        return Result(rule.text, Outcome.PASSED, f"{reason}.")
    rounding = "but IPM's rounding of sizes could put the true change on either side of the limit"
    return Result(rule.text, Outcome.UNDECIDED, f"{reason}, {rounding}; `ipmviz record` keeps exact sizes.")


def _change(rule: Rule, old: Side, new: Side) -> Change | Unknown:
    """Each figure is the one that the comparison's tables give."""
    if not rule.relative:  # a level needs only the new run
        return changes.of_measure(new, new, rule.figure)
    if not rule.call:
        for side in (old, new):
            if rule.figure in changes.OF_MATRIX and side.measured.covered.lacks_blocks:
                return side.lacks("lacks the blocks of its all-to-all calls, which could outweigh the rest")
        return changes.of_measure(old, new, rule.figure, total=rule.figure in _TOTALS)
    present = {call.casefold(): call for call in changes.calls_of(old, new)}
    if rule.call.casefold() not in present and plain_form(rule.call) not in KINDS:
        return Unknown(f"neither has a call {rule.call[:60]!r}, and ipmviz knows none of that name")
    call = present.get(rule.call.casefold(), rule.call)
    return changes.of_call(old, new, call, rule.figure, total=old.measured.ranks == new.measured.ranks)


def cautions(rules: list[Rule], old: Side, new: Side) -> list[str]:
    figures, shared = {rule.figure for rule in rules}, changes.on_shared_cores(old, new)
    a, b = old.run.facts, new.run.facts
    applies = {
        f"The ranks of {shared} shared cores, so a rule on times means little.": (
            shared and figures & {*measures.TIMED, "seconds"}
        ),
        "Both logs round their sizes, so a size that changed by less than a quarter can go unseen.": (
            old.rounds and new.rounds and figures & {measures.BYTES, "bytes"}
        ),
        f"The runs have {a.ranks:,} and {b.ranks:,} ranks.": rules and a.ranks != b.ranks,
        "The logs come from different tools, which do not count everything alike.": rules and a.reader != b.reader,
    }
    return [line for line, condition in applies.items() if condition]
