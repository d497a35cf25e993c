"""What changed most between two runs, in a few sentences: by time, and then by volume."""

import math

from ipmviz import units
from ipmviz.analysis import measures
from ipmviz.findings.case import Kind as FindingKind
from ipmviz.model.calls import COLLECTIVES, MOVING, is_mpi, kind_of
from ipmviz.views.comparing import sites
from ipmviz.workspace.comparing import changes
from ipmviz.workspace.comparing.changes import Change, Side, Unknown

NOTABLE = 0.05  # as a share of the old value
NOTABLE_TIME = 0.02  # a call's change, as a share of the longer wall time
NOTABLE_EFFICIENCY = 0.02
MOST_CALLS = 2  # by time, of the sends, and of the collectives
MOST_NAMED = 3
CLEAR_FACTOR = 1.5  # a call whose number changed so much is named for that, whatever its bytes did
_VOLUMES = {"bytes": measures.BYTES, "messages": measures.MESSAGES, "partners": measures.PARTNERS}


def highlights(a: Side, b: Side) -> dict[str, str]:
    """By topic. One with nothing to say is left out."""
    where = sites.where_sentence(a.run, b.run)
    topics = {
        "Time": _time(a, b, by_call=not where),
        "Where": where,
        "Prediction": sites.prediction_sentence(a.run, b.run),
        "Volume": _volume(a, b),
        "Efficiency": _efficiency(a, b),
        "Findings": _findings(a, b),
    }
    return {topic: text for topic, text in topics.items() if text}


def differing(a: Side, b: Side) -> list[str]:
    """The names of the figures that clearly changed."""
    shown = (*_VOLUMES.values(), measures.COLLECTIVE_CALLS, measures.WALL)
    names = [one.name for one in _notable([changes.of_measure(a, b, name) for name in shown]) if _is_sure(one)]
    return ["rank count", *names] if a.measured.ranks != b.measured.ranks else names


def _notable(found: list[Change | Unknown]) -> list[Change]:
    return [one for one in found if isinstance(one, Change) and abs(one.share) >= NOTABLE]


def _is_sure(change: Change) -> bool:
    return len(change.sides(0)) == 1


def _sentence(change: Change) -> str:
    return f"{units.capital(change.name)} {change.words()}."


def _time(a: Side, b: Side, by_call: bool) -> str:
    wall, mpi = (changes.of_measure(a, b, measure) for measure in (measures.WALL, measures.MPI))
    if isinstance(wall, Unknown):
        return f"Times cannot be compared, because {wall.why}."
    calls = {call: changes.of_call(a, b, call, "seconds") for call in changes.calls_of(a, b) if is_mpi(call)}
    gains = {f"in {call}": one.new - one.old for call, one in calls.items() if isinstance(one, Change)}
    largest = sorted(gains, key=lambda where: -abs(gains[where]))[:MOST_CALLS]
    if isinstance(mpi, Change):
        gains |= {"in MPI": mpi.new - mpi.old, "outside MPI": b.measured.outside - a.measured.outside}
        largest = [*(largest or ["in MPI"]), "outside MPI"]
    parts = [
        f"{units.duration(abs(gains[where]))} {'more' if gains[where] > 0 else 'less'} {where}"
        for where in sorted(largest, key=lambda where: -abs(gains[where]))
        if abs(gains[where]) > NOTABLE_TIME * max(wall.old, wall.new)
    ]
    shared = changes.on_shared_cores(a, b)
    return units.sentences(
        _sentence(wall),
        f"On average, a rank of B spends {units.listing(parts)}." if parts and by_call else "",
        f"The ranks of {shared} shared cores, so that means little." if shared else "",
    )


def changed_calls(a: Side, b: Side) -> list[Change]:
    """The collectives and the sends that changed most, each by its calls or else by its bytes.

    The two are ranked apart, since a few collectives can matter more than thousands of sends.
    """
    chosen = []
    for kinds in (COLLECTIVES, MOVING):
        calls = [call for call in changes.calls_of(a, b) if kind_of(call) in kinds]
        by_calls, by_bytes = (_weighed(a, b, calls, figure) for figure in ("calls", "bytes"))
        for call, (weight, change) in by_bytes.items():
            if call not in by_calls or _factor(by_calls[call][1]) < CLEAR_FACTOR < _factor(change):
                by_calls[call] = weight, change
        chosen += [change for _, change in sorted(by_calls.values(), key=lambda one: -one[0])[:MOST_CALLS]]
    return chosen


def _weighed(a: Side, b: Side, calls: list[str], figure: str) -> dict[str, tuple[float, Change]]:
    """A change weighs by its share of all these calls, and by its factor."""
    found = {call: changes.of_call(a, b, call, figure) for call in calls}
    known = {call: one for call, one in found.items() if isinstance(one, Change)}
    whole = sum(one.old + one.new for one in known.values())
    return {
        call: (abs(one.new - one.old) / whole * math.log(_factor(one)), one)
        for call, one in known.items()
        if abs(one.share) >= NOTABLE and _is_sure(one)
    }


def _volume(a: Side, b: Side) -> str:
    found = {noun: changes.of_measure(a, b, measure) for noun, measure in _VOLUMES.items()}
    traffic = _notable([*found.values()])
    # Where one call makes all the messages, its figures are the same news.
    calls = [one for one in changed_calls(a, b) if not any(_repeats(one, other) for other in traffic)]
    lines = {_sentence(one): _factor(one) for one in calls[:MOST_NAMED]}
    lines[units.sentences(_traffic(found, traffic), _left_out(a, b))] = max(map(_factor, traffic), default=1)
    return units.sentences(*sorted(lines, key=lambda line: -lines[line]))


def _traffic(found: dict[str, Change | Unknown], notable: list[Change]) -> str:
    known = {noun: one for noun, one in found.items() if isinstance(one, Change)}
    if len(known) == len(found) and not any(one.old or one.new for one in known.values()):
        return "Neither matrix has any messages."
    parts = [
        f"{noun} {one.trend()}{'' if _is_sure(one) else ' (the rounding of sizes could explain that)'}"
        for noun, one in known.items()
        if one in notable
    ]
    same = units.listing(noun for noun, one in known.items() if one not in notable)
    clauses = [units.listing(parts), same and f"{same} are within {units.percent(NOTABLE)}"]
    unknown = {noun: one.why for noun, one in found.items() if isinstance(one, Unknown)}
    return units.sentences(
        f"In the matrix, per rank, {'; '.join(filter(None, clauses))}." if known else "",
        f"{units.capital(units.listing(unknown))} cannot be compared, because {min(unknown.values())}."
        if unknown
        else "",
    )


def _left_out(a: Side, b: Side) -> str:
    shares = [
        f"{units.share_range(*side.measured.covered.shares)} of {side.letter}'s traffic"
        for side in (a, b)
        if not side.measured.covered.whole and side.measured.covered.seen
    ]
    return f"That covers {units.listing(shares)}." if shares else ""


def _repeats(call: Change, traffic: Change) -> bool:
    return all(math.isclose(*pair, rel_tol=0.02) for pair in ((call.old, traffic.old), (call.new, traffic.new)))


def _factor(change: Change) -> float:
    """What came or went counts as a factor of two, since it may be one call."""
    return max(change.old / change.new, change.new / change.old) if change.old and change.new else 2


def _efficiency(a: Side, b: Side) -> str:
    found = [changes.of_measure(a, b, measure) for measure in measures.EFFICIENCIES]
    known = [one for one in found if isinstance(one, Change)]
    if len(known) < len(found):
        return ""
    moved = [
        f"{one.name} {'rose' if one.share > 0 else 'fell'} from {units.percent(one.old)} to {units.percent(one.new)}"
        for one in known
        if abs(one.new - one.old) >= NOTABLE_EFFICIENCY
    ]
    text = (
        units.capital(units.listing(moved))
        or f"Parallel efficiency is about the same, at {units.percent(known[0].new)}"
    )
    return f"{text}{' (on shared cores)' if changes.on_shared_cores(a, b) else ''}."


def findings_changed(a: Side, b: Side) -> dict[str, list[FindingKind]]:
    """A finding has come or gone only if the other run was checked for it. If not, it is `unsure`."""
    old, new = ([finding.kind for finding in side.diagnosis.findings] for side in (a, b))
    unchecked = {kind for side in (a, b) for kind, _ in side.diagnosis.unchecked}
    came, went = [kind for kind in new if kind not in old], [kind for kind in old if kind not in new]
    return {
        "came": [kind for kind in came if kind not in unchecked],
        "went": [kind for kind in went if kind not in unchecked],
        "stayed": [kind for kind in new if kind in old],
        "unsure": [kind for kind in (*came, *went) if kind in unchecked],
    }


def _findings(a: Side, b: Side) -> str:
    kinds = findings_changed(a, b)
    summaries = {finding.kind: finding.summary for finding in b.diagnosis.findings}
    stayed = [kind for kind in kinds["stayed"] if kind is not FindingKind.SHARED_CORES]
    return units.sentences(
        f"New in B: {units.listing(kinds['came'])}. {summaries[kinds['came'][0]]}" if kinds["came"] else "",
        f"Gone in B: {units.listing(kinds['went'])}." if kinds["went"] else "",
        f"In both: {units.listing(stayed)}." if stayed else "",
        *(
            f"{own} has {units.listing(only)}, for which {other} could not be checked."
            for own, other in ("AB", "BA")
            if (only := [kind for kind in kinds["unsure"] if (kind in summaries) == (own == "B")])
        ),
    )
