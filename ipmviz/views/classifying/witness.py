"""What the executables say, beside the verdicts."""

from typing import Any

from ipmviz import units
from ipmviz.classify.identification.reference import Judgement, Verdict
from ipmviz.classify.identification.witness import Ground
from ipmviz.workspace.classifying.identifying import Identification

WORDS = {True: "agrees", False: "disagrees", None: ""}
SHORT_HASH = 12


def agrees(judgement: Judgement) -> bool | None:
    if not judgement.testimony:
        return None
    return judgement.verdict is not Verdict.UNKNOWN and judgement.code in judgement.testimony.codes


def sentence(judgement: Judgement) -> str:
    """Empty for a log that does not name its executable."""
    executable, testimony = judgement.executable, judgement.testimony
    if not executable.name:
        return ""
    name = f"The executable {executable.name}" + (f" ({executable.build[:SHORT_HASH]})" if executable.build else "")
    if not testimony:
        if executable.build and not executable.identity:
            return f"{name} is an interpreter, so it does not tell which code ran."
        return f"{name} is not one of the reference's, so it neither confirms nor contradicts this."
    codes = units.listing(testimony.codes)
    if testimony.ground is Ground.SAME_BUILD:
        fact = f"{name} is the one that ran {codes} in the reference"
    elif testimony.ground is Ground.UNLIKE:
        fact = f"{name} has another build and another name than those that ran {judgement.code} in the reference"
    else:
        fact = f"{name} loads {testimony.library}, as {codes} does in the reference"
    return f"{fact}, which {WORDS[agrees(judgement)]} with this verdict."


def as_json(judgement: Judgement) -> dict[str, Any] | None:
    executable = judgement.executable
    if not executable.name:
        return None
    return {
        "executable": executable.name,
        "build": executable.build or None,
        "libraries": list(executable.libraries),
        "codes": list(judgement.testimony.codes) if judgement.testimony else [],
        "agrees": agrees(judgement),
        "summary": sentence(judgement),
    }


def remarks(identification: Identification) -> list[str]:
    """On the executables that disagree, and on those whose runs are not all taken for one program."""
    taken_for: dict[str, dict[str, None]] = {}
    names, against = {}, []
    for answer in identification.answers:
        if isinstance(judgement := answer.outcome, Judgement):
            if agrees(judgement) is False:
                against.append(answer.file)
            if identity := judgement.executable.identity:
                names[identity] = judgement.executable.name
                program = f"family {judgement.family}" if judgement.family else judgement.code
                taken_for.setdefault(identity, {})[program] = None
    sentences = [
        f"Runs of one executable, {names[identity]}, were taken for different programs: {units.listing(programs)}."
        for identity, programs in taken_for.items()
        if len(programs) > 1
    ]
    if against:
        sentences.append(f"The executable disagrees with the verdict on {units.listing(against)}.")
    return sentences
