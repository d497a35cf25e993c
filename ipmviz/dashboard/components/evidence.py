"""One run's verdict with its reasons, and the runs that it resembles."""

from typing import Any

from dash import dcc, html

from ipmviz.analysis.reasons import Reason
from ipmviz.classify.identification.reference import Judgement, Verdict
from ipmviz.dashboard.components import cards
from ipmviz.dashboard.settings import link
from ipmviz.units import listing, percent
from ipmviz.views import wording
from ipmviz.views.classifying import identification as views
from ipmviz.views.classifying import witness
from ipmviz.workspace.classifying.identifying import Answer, Identification
from ipmviz.workspace.workspace import Workspace

FAMILY = "identify-members"
_WITHOUT_ITSELF = "This run has a label, but is judged without it. It becomes known once others like it are labelled."


def card(workspace: Workspace, identification: Identification, answer: Answer) -> html.Section:
    word, judgement = views.verdict_word(identification, answer), answer.outcome
    shown = f"like {judgement.code}" if isinstance(judgement, Judgement) and judgement.like else word
    name = html.H1(html.A(answer.file, href=link("run", id=answer.id)))
    header = html.Header([name, html.Span(shown, className=f"verdict {word.replace(' ', '-')}")], className="heading")
    if isinstance(judgement, Reason):
        return html.Section(
            [header, html.P(wording.sentence(judgement), className="empty")], className="panel evidence"
        )
    runs = workspace.listing(workspace.library)
    runs = runs[runs["id"].isin([answer.id, *(other.id for other in judgement.similar)])]
    rows = {row["id"]: row for row in runs.to_dict("records")}
    pictures = [cards.run_card(rows[answer.id], "this run")] if answer.id in rows else []
    pictures += [
        cards.run_card(
            rows[other.id], f"{percent(other.similarity)} alike · {other.code}", cards.compare_link(answer.id, other.id)
        )
        for other in judgement.similar
        if other.id in rows
    ]
    words = [
        html.Div([html.H2(title), html.Ul([html.Li(line) for line in lines or ["Nothing of note."]])])
        for title, lines in zip(("Agrees", "Differs"), views.evidence_lines(identification, judgement), strict=True)
    ]
    label = rows.get(answer.id, {}).get("code")
    body = [
        html.P(_sentence(judgement, identification.threshold), className="finding"),
        *_second_witness(judgement),
        *cards.warnings(answer.warnings),
        *([cards.notice(_WITHOUT_ITSELF)] if label and judgement.verdict is Verdict.UNKNOWN else []),
        html.Div(pictures, className="gallery likeness"),
        html.Div(words, className="words"),
    ]
    return html.Section([header, *body], className="panel evidence")


def family_choice(members: list[Answer], ticked: list[Answer]) -> html.Div:
    """Runs of an unknown family, or those that were accepted as one code, of which the user may know better."""
    judgement = members[0].outcome
    words = f"These {len(members):,} unlabelled runs look like one program:"
    if isinstance(judgement, Judgement) and not judgement.family:
        words = f"These {len(members):,} runs passed for {judgement.code}. Tick those that are one program:"
    options = [{"label": member.file, "value": member.id} for member in members]
    return html.Div([html.P(words), dcc.Checklist(options, [one.id for one in ticked], id=FAMILY)], className="family")


def _second_witness(judgement: Judgement) -> list[Any]:
    if not (sentence := witness.sentence(judgement)):
        return []
    said = cards.notice(sentence) if witness.agrees(judgement) is False else html.P(sentence)
    return [said, html.P(f"Libraries: {listing(judgement.executable.libraries, 8) or 'none'}.", className="caption")]


def _sentence(judgement: Judgement, threshold: float) -> list[Any]:
    code, confidence = html.B(judgement.code), percent(judgement.confidence)
    dwarf = f" ({judgement.dwarf})" if judgement.dwarf else ""
    verdict = ["This is ", code, f"{dwarf}, with {confidence} confidence."]
    if judgement.verdict is Verdict.UNKNOWN:
        chance = f"; the chance that it is that code after all is {confidence}."
        likely = f" Its dwarf is likely to be {judgement.likely_dwarf}." if judgement.likely_dwarf else ""
        verdict = ["This run is unlike all the known codes. The nearest is ", code, chance + likely]
        if judgement.like:
            why = ", but not enough to be taken for it. It may be a relative, or an unusual input."
            verdict = ["This run is like ", code, why + likely]
    others = ", ".join(f"{other} {score:.2f}" for other, score in judgement.runners_up) or "none"
    detail = f" Score {judgement.score:.2f} (unknown below {threshold:.2f}). Runners-up: {others}."
    return [*verdict, html.Span(detail, className="facts")]
