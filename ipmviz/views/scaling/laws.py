"""The laws of a series, and what to know before trusting them, in words."""

import math
import numbers
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise
from pathlib import PurePath
from typing import Any

import numpy as np

from ipmviz import units
from ipmviz.analysis import measures
from ipmviz.analysis.measures import QUANTITIES, Quantity
from ipmviz.analysis.scaling.laws import CLOSE_FIT, CONFIDENCE, Law
from ipmviz.analysis.scaling.series import LEAST_GROWTH, Growth, Series
from ipmviz.errors import InputError
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.workspace.comparing.series import Member
from ipmviz.workspace.naming import told_apart

MOST_RANKS = 10**8
FAR = 4  # times the largest run, as far as the intervals have been checked


BY = {"seconds": Quantity("time per rank", "seconds"), "calls": Quantity("calls per rank", "number", True),
      "bytes": QUANTITIES[measures.BYTES]}  # fmt: skip
INTERVALS = (
    f"The range of a count or a volume is its {CONFIDENCE:.0%} interval. That of a time or an efficiency is only a "
    "rough guide."
)
SHARED_CORES = "The ranks shared cores, so this means little."


@dataclass(frozen=True, eq=False)
class Study:
    """Runs in the order of their rank counts, and the rank count to `predict`, if any."""

    members: list[Member]
    predict: int | None

    @classmethod
    def of(cls, members: Iterable[Member], predict: int | None = None) -> "Study":
        if predict is not None and not (isinstance(predict, numbers.Integral) and 2 <= predict <= MOST_RANKS):
            raise InputError(f"A run cannot have {predict!r} ranks here; give a whole number from 2 to {MOST_RANKS:,}.")
        ordered = sorted(members, key=lambda member: (member.facts.ranks, member.labels.name))
        if len({member.facts.ranks for member in ordered}) < 2:
            has = f"these have only {ordered[0].facts.ranks:,} ranks" if len(ordered) > 1 else f"it has {len(ordered)}"
            raise InputError(f"A series needs runs at two rank counts or more, and {has}; add a run of another size.")
        return cls(ordered, predict and int(predict))

    @cached_property
    def series(self) -> Series:
        return Series([member.measures for member in self.members])

    @cached_property
    def names(self) -> list[str]:
        return told_apart([member.labels.name for member in self.members], [member.id for member in self.members])

    @property
    def shared_cores(self) -> bool:
        return any(member.shared_cores for member in self.members)

    @cached_property
    def fastest(self) -> Growth | None:
        return self.series.fastest(times_hold=not self.shared_cores)

    @property
    def horizon(self) -> int:
        return self.predict or FAR * int(self.series.ranks.max())

    @cached_property
    def dominant(self) -> Growth | None:
        return self.series.dominant(not self.shared_cores, self.horizon)

    def by_pattern(self, measure: str) -> bool:
        return measure == measures.PARTNERS and bool(self.series.pattern and self.series.laws[measure])

    def prediction(self, measure: str) -> list[float]:
        """The value, and the low and the high end of its interval."""
        if not self.predict:
            return [math.nan] * 3
        return self.series.predicted(measure, np.array([self.predict]))[:, 0].tolist()

    def as_json(self) -> dict[str, Any]:
        growth = self.fastest
        return {
            "runs": [{"name": name, "ranks": int(ranks), "length": float(length), "shared_cores": member.shared_cores}
                     for name, ranks, length, member
                     in zip(self.names, self.series.ranks, self.series.lengths, self.members, strict=True)],
            "predict": self.predict,
            "confidence": CONFIDENCE,
            "measures": {
                measure: {
                    "exponent": float(law.exponent) if law else None,
                    **dict(zip(("predicted", "low", "high"), self.prediction(measure), strict=True)),
                    "confidence": None if measure in measures.TIMED else CONFIDENCE,
                    "law": law_sentence(self, measure),
                    "values": self.series.values(measure).tolist(),
                }
                for measure, law in self.series.laws.items()
            },
            "fastest_call": growth and asdict(growth) | {"summary": fastest_sentence(self)},
            "dominant_call": self.dominant and asdict(self.dominant) | {"summary": dominant_sentence(self)},
            "notes": notes(self),
        }  # fmt: skip


def power(exponent: float) -> str:
    return f"P^{round(exponent, 2) + 0:.2f}"


def formula(law: Law, unit: str) -> str:
    text = units.FORMATS[unit]
    if law.flat:
        return f"constant at {text(law.factor)}"
    if law.plain:
        return power(law.power)
    exponent = Fraction(law.power).limit_denominator(5)
    term = f"P^({exponent})" if exponent.denominator > 1 else f"P^{exponent}"
    term = {"P^0": "", "P^1": "P"}.get(term, term)
    term = f"{term} {'log2 P' if law.logs == 1 else '(log2 P)^2'}".strip() if law.logs else term
    return f"{text(law.constant)} {'+' if law.factor > 0 else '-'} {text(abs(law.factor))} × {term}"


def _verb(verb: str, quantity: Quantity) -> str:
    return verb if quantity.plural else f"{verb}s"


def _trend(quantity: Quantity, exponent: float) -> str:
    return f"{quantity.name} {_verb('grow' if exponent > 0 else 'fall', quantity)}"


def law_sentence(study: Study, measure: str) -> str:
    series, quantity, law = study.series, QUANTITIES[measure], study.series.laws[measure]
    name, is_ = units.capital(quantity.name), "are" if quantity.plural else "is"
    if series.always_zero(measure):
        return units.sentences(f"{name} {is_} 0 in every run.", _covers(study, measure))
    if measure == measures.MEAN_SIZE and series.always_zero(measures.MESSAGES):
        return "No run sends a message, so there is no mean size."
    if np.isnan(series.values(measure)).all():
        return f"{name} {is_} not known for any of these runs."
    if law is None:
        return f"{name} {_verb('follow', quantity)} no law that these runs can show."
    if study.by_pattern(measure) and series.pattern:
        return f"{name} follow the pattern of the largest run ({series.pattern.text})."
    if law.poor:
        return f"{name} {_verb('follow', quantity)} no law: one run is off the best by a factor of {law.misfit:.1f}."
    if law.flat:
        trend = f"{name} {_verb('stay', quantity)} at {units.FORMATS[quantity.unit](law.factor)}."
    elif round(law.exponent, 2) == 0:
        trend = f"{name} {_verb('show', quantity)} no trend."
    else:
        trend = f"{units.capital(_trend(quantity, law.exponent))} as {formula(law, quantity.unit)}."
    basis = (
        f"That is from {len(law.ranks)} of the {len(series.runs)} runs." if len(law.ranks) < len(series.runs) else ""
    )
    if law.regime:
        basis = f"That holds from {law.ranks.min():,.0f} ranks on; the smaller runs follow another law."
    return units.sentences(trend, basis, _covers(study, measure))


def _covers(study: Study, measure: str) -> str:
    covered = study.members[-1].measures.covered
    return wording.left_out(covered, "The largest run's matrix") if measure == measures.BYTES else ""


def prediction_sentence(study: Study, measure: str) -> str:
    if not study.predict or (law := study.series.laws[measure]) is None:
        return ""
    if math.isnan(study.prediction(measure)[0]):
        return f"So there is no prediction for {study.predict:,} ranks."
    value, low, high = map(units.FORMATS[QUANTITIES[measure].unit], predicted := study.prediction(measure))
    why = ""
    if measure == measures.WALL and predicted[0] == study.prediction(measures.MPI)[0]:
        why = ", since the law cannot hold once the MPI time overtakes it"
    elif measure in measures.EFFICIENCIES and predicted[0] < min(law.at(np.array([study.predict]))[0], 1) / CLOSE_FIT:
        why = ", since the predicted wall and MPI times allow no more"
    return f"At {study.predict:,} ranks: {value} ({low} to {high}){why}."


def summary(study: Study) -> str:
    return units.sentences(dominant_sentence(study), fastest_sentence(study))


def dominant_sentence(study: Study) -> str:
    if (one := study.dominant) is None:
        return ""
    start = f"At {study.horizon:,} ranks, {one.call} is likely to dominate"
    if one.by == "seconds":
        return f"{start}, with about {one.share:.0%} of the MPI time."
    rivals = units.listing(study.series.of_unknown_volume(besides=one.call)) if one.by == "bytes" else ""
    if rivals:
        return (
            f"At {study.horizon:,} ranks, {one.call} has the most bytes that the logs show. They lack the volume of "
            f"{rivals}, which may be larger, and the times cannot be used."
        )
    return f"{start}. That goes by {one.by}, since the times cannot be used."


def fastest_sentence(study: Study) -> str:
    if (growth := study.fastest) is None:
        return "These logs do not show how any call grows."
    quantity, law = BY[growth.by], power(growth.exponent)
    if growth.by != "seconds":
        if growth.exponent < LEAST_GROWTH:
            return "No send or collective grows with the rank count, in calls or in bytes per rank."
        return f"{growth.call} grows fastest: its {_trend(quantity, growth.exponent)} as {law}."
    share = (
        f"It has {units.percent(growth.share)} of the MPI time at {study.series.ranks[study.series.largest]:,} ranks"
    )
    if growth.exponent < LEAST_GROWTH:
        trend = "stays about the same" if growth.exponent > -LEAST_GROWTH else f"falls least, as {law}"
        return f"No call's time per rank clearly grows. That of {growth.call} {trend}. {share}."
    return f"{growth.call} grows fastest: its time per rank grows as {law}. {share}."


def notes(study: Study) -> list[str]:
    members, counts = study.members, len(set(study.series.ranks))
    exact = {Capability.EXACT_SIZES in one.facts.records for one in members if Capability.BYTES in one.facts.records}
    reach = (study.predict or 0) / study.series.ranks.max()
    lines = [
        _mixture(study),
        _steps(study),
        "" if _mixture(study) else _other_problems(study),
        _blocks(study),
        *_gaps(study),
        _shared_cores(study),
        "Only some of these logs round their sizes down, by up to 20%, which bends the laws of bytes."
        if len(exact) > 1
        else "",
        "Any power law fits two rank counts; add a third to test it." if counts == 2 else "",
        f"{study.predict:,} ranks are {units.number(reach)} times the largest run. The intervals have been checked "
        f"only up to {FAR} times, and cannot foresee a change of algorithm."
        if reach > FAR
        else "",
    ]
    return [line for line in lines if line]


def _mixture(study: Study) -> str:
    """A program's name may hold its rank count, as in bt.A.16."""
    labels = [member.labels for member in study.members]
    programs = {PurePath(words[0]).name for member in study.members if (words := member.facts.command.split())}
    for noun, names in (("codes", {one.code for one in labels}), ("inputs", {one.input for one in labels})):
        if len({name.casefold() for name in names if name}) > 1:
            return (
                f"These runs are of different {noun} ({units.listing(sorted(names - {''}))}), so the laws may mislead."
            )
    if len({re.sub(r"\d", "", name) for name in programs}) > 1:
        return f"These runs are of different programs ({units.listing(sorted(programs))}), so the laws may mislead."
    return ""


def _other_problems(study: Study) -> str:
    arguments = {member: _arguments(member) for member in study.members if member.facts.command}
    common = set.intersection(*arguments.values() or [set()])
    own = {word for member, words in arguments.items() for word in words - common if not _lays_out(word, member)}
    if differing := sorted(own):
        return (
            f"The runs may be different problems, since their command lines differ ({units.listing(differing, 4)}). "
            "The laws hold only if the problem keeps changing with the rank count in the same way."
        )
    laws = [study.series.laws[measure] for measure in (measures.BYTES, measures.COLLECTIVE_CALLS)]
    if any(law and (law.poor or law.regime) for law in laws):
        return "The traffic follows no single law, so the runs may be different problems or use different algorithms."
    return ""


def _arguments(member: Member) -> set[str]:
    """The words of its command line, each number with its option."""
    pairs = pairwise(["", *member.facts.command.split()[1:]])
    return {f"{before} {word}" if word[0].isdigit() and before.startswith("-") else word for before, word in pairs}


def _lays_out(argument: str, member: Member) -> bool:
    """Whether its numbers could be those of a grid of the ranks, which must differ from run to run."""
    numbers = [int(digits) for digits in re.findall(r"\d{1,9}", argument)]
    return bool(numbers) and all(number and member.facts.ranks % number == 0 for number in numbers)


def _blocks(study: Study) -> str:
    lacking = [name for name, one in zip(study.names, study.members, strict=True) if one.measures.covered.lacks_blocks]
    if not lacking:
        return ""
    whose = "These logs" if len(lacking) == len(study.names) else f"The logs of {units.listing(lacking, 3)}"
    return f"{whose} lack the blocks of all-to-all calls, so the bytes, messages, partners and sizes are without those."


def _steps(study: Study) -> str:
    odd = {name: length for name, length in zip(study.names, study.series.lengths, strict=True) if length != 1}
    if not odd:
        return ""
    makes = units.listing(f"{name} has about {float(f'{length:.2g}'):,g} times" for name, length in odd.items())
    return (
        f"The runs seem to differ in their number of steps: {makes} the calls and bytes that the others lead one to "
        f"expect. The laws of bytes, messages, collectives and times leave {'it' if len(odd) == 1 else 'them'} out."
    )


def _gaps(study: Study) -> list[str]:
    """For runs whose warnings cost them some measures."""
    lacking: dict[tuple[str, str], list[str]] = {}
    for name, member in zip(study.names, study.members, strict=True):
        values = member.measures.values
        unknown = [
            quantity.name
            for measure, quantity in QUANTITIES.items()
            if math.isnan(values[measure]) and (measure != measures.MEAN_SIZE or values[measures.MESSAGES])
        ]
        if unknown:
            cause = ", ".join(warning.kind for warning in member.warnings) or member.facts.format
            lacking.setdefault((units.listing(unknown, len(QUANTITIES)), cause), []).append(name)
    return [f"Not known for {units.listing(names, 3)} ({cause}): {what}." for (what, cause), names in lacking.items()]


def _shared_cores(study: Study) -> str:
    if not (names := [name for name, member in zip(study.names, study.members, strict=True) if member.shared_cores]):
        return ""
    whose = "all these runs" if len(names) == len(study.names) else units.listing(names, 3)
    return f"The ranks of {whose} shared cores, so the times and efficiencies mean little."
