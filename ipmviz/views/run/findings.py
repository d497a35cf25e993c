"""A run's efficiencies and findings, in words and tables."""

import math
from dataclasses import asdict
from typing import Any

import pandas as pd

from ipmviz import units
from ipmviz.analysis.course.course import Course
from ipmviz.analysis.course.places import Places
from ipmviz.analysis.profile import calls
from ipmviz.analysis.profile.efficiency import UNKNOWN, Efficiency, by_region
from ipmviz.analysis.reasons import Reason
from ipmviz.findings.case import Finding, Kind
from ipmviz.findings.diagnosis import CHECKS, Diagnosis
from ipmviz.model.conventions import NO_SITE
from ipmviz.model.run import Capability
from ipmviz.views import wording
from ipmviz.views.keys import Key
from ipmviz.views.panels import Panel, Table, about
from ipmviz.workspace.open_run import OpenRun

# POP treats a lower efficiency as worth investigating.
GOOD = 0.8
MOST_HOSTS = 100
EFFICIENCIES = {
    "parallel": "parallel efficiency",
    "load_balance": "load balance",
    "communication": "communication efficiency",
    "serialisation": "serialisation",
    "transfer": "transfer",
    "threads": "thread efficiency",
}
SPLIT = {
    "computing": "computing",
    "idle_threads": "idle threads",
    "io": "file I/O",
    "waiting": "waiting",
    "transfer": "transfer",
}
_NEED_SITES = (Kind.STUCK, Kind.BINDING, Kind.SERIALISATION, Kind.IO, Kind.IDLE_THREADS)
RECORD_AGAIN = (
    "A log of `ipmviz record` would also say in which lines and when, and show chains of waiting, file I/O and threads."
)


def efficiencies(diagnosis: Diagnosis) -> dict[str, float]:
    """NaN where they are unknown."""
    return asdict(diagnosis.efficiency if isinstance(diagnosis.efficiency, Efficiency) else UNKNOWN)


def efficiency_sentence(diagnosis: Diagnosis) -> str:
    if isinstance(diagnosis.efficiency, Reason):
        return f"The efficiencies are unknown. {wording.sentence(diagnosis.efficiency)}"
    known = {name: units.percent(value) for name, value in efficiencies(diagnosis).items() if value >= 0}

    def product(*names: str) -> str:
        return " times ".join(f"{EFFICIENCIES[name]} {known[name]}" for name in names if name in known)

    return units.sentences(
        f"Parallel efficiency is {known['parallel']}: {product('load_balance', 'communication', 'threads')}.",
        f"Communication efficiency is {product('serialisation', 'transfer')}." if "serialisation" in known else "",
    )


def split_sentence(diagnosis: Diagnosis) -> str:
    """Where the wall time went."""
    if diagnosis.split is None:
        return ""
    parts = sorted(asdict(diagnosis.split).items(), key=lambda part: -part[1])
    total = sum(seconds for _, seconds in parts)
    shares = [f"{SPLIT[name]} {units.percent(seconds / total)}" for name, seconds in parts if seconds >= total / 1000]
    return f"The {units.duration(diagnosis.wall)} went to {units.listing(shares)}."


def without_findings(diagnosis: Diagnosis) -> str:
    """What stands in place of the findings. A run is called healthy only if its times could be judged."""
    if diagnosis.findings:
        return ""
    if Kind.LOAD_IMBALANCE in (unchecked := dict(diagnosis.unchecked)):
        return f"The timings cannot be judged, because {unchecked[Kind.LOAD_IMBALANCE]}."
    if efficiencies(diagnosis)["parallel"] < GOOD:
        return "No known fault was found, but the efficiency is low."
    if diagnosis.idle:
        return "No fault was found in the MPI calls, but not all the time outside them was computing."
    if diagnosis.threads:
        return "No fault was found in the MPI calls, but the log does not show how well the threads were used."
    return "Nothing stands out."


def _cpu_remarks(diagnosis: Diagnosis) -> list[str]:
    """What the CPU times say about the time that counts as useful."""
    lines = []
    if (idle := diagnosis.idle) and not diagnosis.shared_cores:
        others = f" {units.plural(idle.count, 'rank')} in all have such time." if idle.count > 1 else ""
        lines.append(
            f"Rank {idle.rank} was neither in MPI nor computing for at least {units.percent(idle.value)} of the wall "
            f"time, as when it waits for a file, a device or another process.{others} The efficiencies count that "
            "time as useful."
        )
    if threads := diagnosis.threads:
        lines.append(
            f"{units.plural(threads.count, 'rank')} ran threads, and kept up to {threads.value:.1f} cores busy. The "
            "efficiencies count ranks, not threads."
        )
    return lines


def saving(finding: Finding, diagnosis: Diagnosis) -> str:
    if not finding.seconds > 0:
        return ""
    share = units.percent(finding.seconds / diagnosis.wall)
    if diagnosis.split and finding.kind is not Kind.REPLACEABLE:  # then it is a prediction, and not only a bound
        return f"Fixing that would save about {units.duration(finding.seconds)} ({share} of the wall time)."
    return f"Could save up to {units.duration(finding.seconds)} ({share} of the wall time)."


def remarks(run: OpenRun) -> list[str]:
    """The slow hosts in full, MPI time that no finding explains, and what was and was not checked."""
    diagnosis = run.diagnosis()
    unchecked: dict[str, list[str]] = {}
    has_sites = Capability.SITES in run.facts.records
    for kind, why in diagnosis.unchecked:
        if has_sites or kind not in _NEED_SITES:
            unchecked.setdefault(why, []).append(CHECKS[kind].looks_for)
    checked = [check.looks_for for kind, check in CHECKS.items() if kind not in dict(diagnosis.unchecked)]
    lines = [
        *(
            f"The slow hosts are {units.listing(one.hosts, MOST_HOSTS)}."
            for one in diagnosis.findings
            if one.kind is Kind.SLOW_HOSTS and one.hosts[-1] not in one.summary
        ),
        _unexplained(run, diagnosis),
        *_cpu_remarks(diagnosis),
        _cut_off(run),
        f"Checked for {units.listing(checked, len(CHECKS))}." if checked else "",
        *(f"Not checked for {units.listing(names, len(CHECKS))}, because {why}." for why, names in unchecked.items()),
        "" if has_sites else RECORD_AGAIN,
    ]
    return [line for line in lines if line]


def _cut_off(run: OpenRun) -> str:
    count, ranks = run.overview().ranks_in_log, run.facts.ranks
    return "" if count == ranks else f"The log has {units.ranks_of(count, ranks)}."


def _unexplained(run: OpenRun, diagnosis: Diagnosis) -> str:
    values, kinds = efficiencies(diagnosis), {finding.kind for finding in diagnosis.findings} - {Kind.REPLACEABLE}
    explained = kinds & {Kind.HOT_RANK, Kind.SMALL_COLLECTIVES, Kind.SMALL_MESSAGES, Kind.SERIALISATION}
    low = values["communication"] < GOOD or (values["parallel"] < GOOD and not kinds)
    if Kind.LOAD_IMBALANCE in dict(diagnosis.unchecked) or explained or not low:
        return ""
    if isinstance(course := run.course(), Course):
        return "" if kinds else _costliest_site(run, course, diagnosis.wall)
    table = calls.call_table(run.run, run.rank_calls(), run.rank_calls())
    top = table[table["call"].str.startswith("MPI_") & (table["share of wall time"] >= 0.02)].head(3)
    shares = [f"{call} ({units.percent(share)})" for call, share in top[["call", "share of wall time"]].to_numpy()]
    return units.sentences(
        f"Even the busiest rank spends {units.percent(1 - values['communication'])} of the wall time in MPI.",
        f"Over all ranks, most goes to {units.listing(shares)}." if shares else "",
        "A profile cannot tell whether that is moving data or waiting for one's turn; a trace can.",
    )


def _costliest_site(run: OpenRun, course: Course, wall: float) -> str:
    shares = course.steps.groupby("after")[["waiting", "transfer"]].sum() / course.steps["rank"].nunique() / wall
    site = shares.sum(axis=1).idxmax()
    if site == NO_SITE or shares.loc[site].sum() < 0.02:
        return ""
    waiting, transfer = map(units.percent, shares.loc[site])
    return (
        f"The costliest call is {Places(run.run).named(site)}, with {transfer} of the wall time in transfer and "
        f"{waiting} in waiting."
    )


def as_data(run: OpenRun) -> dict[str, Any]:
    """For `ipmviz diagnose --json` and for Python."""
    diagnosis = run.diagnosis()
    return {
        "wall": _known(diagnosis.wall),
        "ending": run.facts.ending or None,
        "time": diagnosis.split and asdict(diagnosis.split),
        "efficiency": {name: _known(value) for name, value in efficiencies(diagnosis).items()},
        "findings": [
            {
                "kind": str(finding.kind),
                "summary": finding.summary,
                "advice": finding.advice,
                "seconds": _known(finding.seconds),
                "ranks": list(finding.ranks),
                "hosts": list(finding.hosts),
                "calls": list(finding.calls),
                "sites": list(finding.sites),
                "start": _known(finding.start),
                "end": _known(finding.end),
            }
            for finding in diagnosis.findings
        ],
        "regions": [
            {name: _known(value) for name, value in row.items()} for row in by_region(run.run).to_dict("records")
        ],
        "remarks": [line for line in (without_findings(diagnosis), _why_unknown(diagnosis), *remarks(run)) if line],
        "unchecked": {str(kind): why for kind, why in diagnosis.unchecked},
    }


def _why_unknown(diagnosis: Diagnosis) -> str:
    return efficiency_sentence(diagnosis) if isinstance(diagnosis.efficiency, Reason) else ""


def _known(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value


def findings_panel(run: OpenRun) -> Panel:
    diagnosis, notes = run.diagnosis(), " ".join(remarks(run))
    if not diagnosis.findings:
        text = units.sentences(without_findings(diagnosis), notes)
        return Panel("Findings", text, wide=True, key=Key.FINDINGS, subject=(run.name,))
    rows = pd.DataFrame(
        [(str(one.kind), one.summary, one.seconds, one.advice) for one in diagnosis.findings],
        columns=["kind", "summary", "seconds", "advice"],
    )
    predicted = diagnosis.split and all(one.kind is not Kind.REPLACEABLE for one in diagnosis.findings)
    saves = "would save about" if predicted else "could save up to"
    table = Table(rows, {"seconds": "seconds"}, {"summary": "finding", "seconds": saves})
    return Panel("Findings", table, notes, wide=True, key=Key.FINDINGS, subject=(run.name,))


def efficiency_panel(run: OpenRun) -> Panel:
    diagnosis = run.diagnosis()
    if isinstance(diagnosis.efficiency, Reason):
        text = units.sentences(wording.sentence(diagnosis.efficiency), _cut_off(run))
        return Panel("Efficiency", text, wide=True, key=Key.EFFICIENCY)
    whole = {"region": "whole run", "ranks": run.facts.ranks, "seconds": diagnosis.wall, **efficiencies(diagnosis)}
    rows = pd.DataFrame([whole, *by_region(run.run).to_dict("records")])
    rows = rows.drop(columns=[name for name in ("serialisation", "transfer", "threads") if rows[name].isna().all()])
    caption = units.sentences(
        "Useful time is wall time less MPI time. Load balance is its mean divided by its largest value, and "
        "communication efficiency is its largest value divided by the wall time. Parallel efficiency is their product.",
        "Transfer is the wall time on an ideal network divided by the real one, and serialisation is the rest of "
        "communication efficiency."
        if "transfer" in rows
        else "",
        "Thread efficiency, the share of the useful time in which the threads work, is a third factor."
        if "threads" in rows
        else "",
        f"Under {units.percent(GOOD)} is worth a look.",
        "A region's figures are over the ranks that entered it." if len(rows) > 1 else "",
        "The ranks shared cores, so these figures mean little." if diagnosis.shared_cores else "",
    )
    formats = dict.fromkeys(EFFICIENCIES, "share") | {"seconds": "seconds"}
    table = Table(rows, formats, EFFICIENCIES | {"region": "part", "seconds": "longest wall time"})
    return about([Panel("Efficiency", table, caption, wide=True, key=Key.EFFICIENCY)], run.name)[0]
