"""Verdicts on runs, and their evidence."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import pandas as pd

from ipmviz import units
from ipmviz.analysis.reasons import Reason
from ipmviz.classify.identification.reference import Judgement, Verdict
from ipmviz.classify.traits import Trait
from ipmviz.views import wording
from ipmviz.views.classifying import witness
from ipmviz.views.panels import Panel, Table
from ipmviz.workspace.classifying.identifying import Answer, Identification

# Scripts may read these by position.
COLUMNS = ["file", "code", "unknown", "verdict", "dwarf", "confidence", "runners_up", "warnings", "reason", "family",
           "likely_dwarf", "like", "witness"]  # fmt: skip


def notes(identification: Identification) -> list[str]:
    doubts, sentences = identification.doubts, list(identification.notes)
    sentences += witness.remarks(identification)
    if added := doubts.added:
        sentences.append(
            f"The threshold was set on the samples alone. Your labels of {units.plural(added, 'run')} count for naming "
            "codes, and they will count for the threshold once there are more."
        )
    if runs := doubts.too_few_runs:
        sentences.append(
            f"The threshold rests on only {units.plural(runs, 'run')}, so expect {units.percent(1 / (runs + 1))} false "
            "alarms or more; label more runs."
        )
    if codes := doubts.single_input_codes:
        sentences.append(
            f"The reference has only one input of {units.listing(codes)}, so other inputs may be flagged or misnamed; "
            "label runs of a second input."
        )
    return sentences


def verdict_word(identification: Identification, answer: Answer) -> str:
    """Without a list of authorised codes, nobody has authorised anything."""
    if answer.verdict is Verdict.AUTHORISED and not identification.policy.authorised:
        return "known"
    return str(answer.verdict)


def evidence_lines(identification: Identification, judgement: Judgement) -> tuple[list[str], list[str]]:
    """What agrees with the nearest code, and what differs from it."""
    evidence, code = judgement.evidence, judgement.code
    agrees, differs = [], []
    for noun, overlap in (("Calls", evidence.calls), ("Small collectives", evidence.small_collectives)):
        if overlap.shared:
            agrees.append(f"{noun} as in {code}: {_named(overlap.shared)}.")
        if overlap.extra:
            differs.append(f"{noun} that no run of {code} has: {_named(overlap.extra)}.")
        if overlap.missing:
            differs.append(f"{noun} that are usual in {code} but absent here: {_named(overlap.missing)}.")
    if evidence.shape:
        changes = (f"{trait.detail} ({'more' if above else 'less'})" for trait, above in evidence.shape)
        differs.append(f"The shape of the traffic differs in: {units.listing(changes)}.")
    elif evidence.shape is not None:
        agrees.append(f"Partners per rank, symmetry and the spread of sizes are within the range of {code}.")
    if judgement.order_kept:
        agrees.append(f"The calls follow each other as they do in every run of {code}.")
    elif judgement.order_kept is not None:
        differs.append(f"Some sequences of calls that every run of {code} has are absent here.")
    here, there = judgement.pattern, judgement.twin_pattern
    same = there.text == here.text
    line = f"Pattern: {here.text}. In {identification.names[judgement.twin]}: {'the same' if same else there.text}."
    (agrees if same or (here.kind, len(here.shape)) == (there.kind, len(there.shape)) else differs).append(line)
    return agrees, differs


def _named(traits: list[Trait]) -> str:
    return units.listing((t.call.removeprefix("MPI_") + (f" of {t.detail} B" if t.detail else "") for t in traits), 8)


def as_json(identification: Identification) -> list[dict[str, Any]]:
    return [_record(identification, answer) for answer in identification.answers]


def _record(identification: Identification, answer: Answer) -> dict[str, Any]:
    record = {
        "file": answer.file,
        "verdict": verdict_word(identification, answer),
        "id": answer.id or None,
        **dict.fromkeys(["code", "dwarf", "confidence", "score", "family", "likely_dwarf", "like", "witness"]),
        "reason": "",
        **{name: [] for name in ("runners_up", "similar", "agrees", "differs")},
        "warnings": [vars(warning) for warning in answer.warnings],
        "unknown": None,
        "threshold": identification.threshold,
    }
    if isinstance(judgement := answer.outcome, Reason):
        return record | {"reason": wording.sentence(judgement)}
    agrees, differs = evidence_lines(identification, judgement)
    return record | {
        "code": judgement.code,
        "dwarf": judgement.dwarf or None,
        "confidence": judgement.confidence,
        "score": judgement.score,
        "runners_up": [{"code": code, "score": score} for code, score in judgement.runners_up],
        "similar": [{"id": one.id, "name": identification.names[one.id]} | vars(one) for one in judgement.similar],
        "agrees": agrees,
        "differs": differs,
        "unknown": judgement.verdict is Verdict.UNKNOWN,
        "family": judgement.family,
        "likely_dwarf": judgement.likely_dwarf or None,
        "like": judgement.code if judgement.like else None,
        "witness": witness.as_json(judgement),
    }


def verdict_rows(identification: Identification) -> pd.DataFrame:
    rows = [
        record
        | {
            "dwarf": record["dwarf"] or (record["code"] and ""),
            "runners_up": " ".join(other["code"] for other in record["runners_up"]),
            "warnings": " ".join(warning["kind"] for warning in record["warnings"]),
            "witness": record["witness"] and witness.WORDS[record["witness"]["agrees"]],
        }
        for record in as_json(identification)
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype({"confidence": float, "family": "Int64"})


def verdicts_table(identification: Identification) -> Table:
    """For people, who would take the nearest code's dwarf for that of an unknown run."""
    rows = verdict_rows(identification).assign(id=[answer.id for answer in identification.answers])
    unknown = rows["verdict"] == Verdict.UNKNOWN
    likely = [f"likely {dwarf}" if isinstance(dwarf, str) else "" for dwarf in rows["likely_dwarf"]]
    rows = rows.assign(
        verdict=rows["verdict"].mask(rows["like"].notna(), "like " + rows["code"].fillna("").astype(str)),
        dwarf=rows["dwarf"].mask(unknown, likely),
        family=rows["family"].astype(float),
        witness=rows["witness"].fillna(""),
    )
    columns = [
        "id",
        "file",
        "verdict",
        *(["family"] if families_sentence(identification) else []),
        "code",
        "confidence",
        "dwarf",
        *(["witness"] if (rows["witness"] != "").any() else []),
        "warnings",
    ]
    return Table(
        rows[columns],
        {"confidence": "share"},
        {"file": "run", "code": "nearest code", "confidence": "confidence in that code", "witness": "executable"},
    )


def families_sentence(identification: Identification) -> str:
    sizes = {family: len(members) for family, members in identification.families().items() if len(members) > 1}
    families = (f"family {family} has {size:,} runs" for family, size in sizes.items())
    return f"The unknown runs of one family look like one program: {units.listing(families)}." if sizes else ""


def verdicts_panel(identification: Identification, labels: Mapping[str, str]) -> Panel:
    """`labels` are the codes that the runs are labelled with, by id."""
    table = verdicts_table(identification)
    rows = table.rows.copy()
    rows.insert(2, "label", [labels.get(run_id, "") for run_id in rows["id"]])
    counts = ", ".join(f"{count} {word}" for word, count in Counter(rows["verdict"]).most_common(6))
    caption = units.sentences(
        f"{counts}.", families_sentence(identification), "Click a row, or press Enter on it, for its evidence."
    )
    return Panel("Verdicts", Table(rows, table.units, table.headings), caption, wide=True)
