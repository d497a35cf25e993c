"""Changes to labels and deletions, each with what it takes to undo it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ipmviz.classify.reference import dwarfs_by_code
from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.logs.square import with_unit
from ipmviz.storage.labels import Labels, Spellings, tidy
from ipmviz.units import listing
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.workspace import Workspace


@dataclass(frozen=True)
class Edit:
    """What was done, to the runs with these `names`. `problem` is why it stopped short of the others.

    `before` has each relabelled run's old values of the fields that changed, and `labels` the values that they got.
    """

    names: list[str]
    labels: dict[str, str]
    before: dict[str, dict[str, str]]
    deleted: list[str]
    new_code: bool = False
    nearest_code: str = ""  # a known code that the new one may be a slip for
    problem: str = ""


def names_of(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    library = workspace.library
    return told_apart([library.labels(run_id).name for run_id in ids], ids)


def relabel(workspace: Workspace, ids: Sequence[str], changes: Mapping[str, str]) -> Edit:
    """A label takes the spelling that other runs have for it, so changing its case means changing all its runs."""
    library = workspace.library
    runs = workspace.listing(library)
    Labels("any").changed(changes)
    labels = Spellings(runs[~runs["id"].isin(ids)]).respelt({name: tidy(name, text) for name, text in changes.items()})
    names, before, problem = dict(zip(ids, names_of(workspace, ids), strict=True)), {}, ""
    try:
        for run_id in ids:
            if old := library.relabel(run_id, labels):
                before[run_id] = old
    except MENDABLE as error:
        if not before:
            raise
        problem = explain(error)
    known, code = Spellings(runs), labels.get("code", "")
    new = known.is_new("code", code)
    nearest = known.nearest("code", code) if new else ""
    return Edit([names[run_id] for run_id in before], labels, before, [], new, nearest, problem)


def confirm_code(workspace: Workspace, ids: Sequence[str], code: str) -> Edit:
    """The runs also take the dwarf of that code, since the dwarf of another would be wrong now."""
    if not (code := tidy("code", code)):
        raise InputError("The code is empty; type the name of the program that ran.")
    others = [run_id for run_id in ids if workspace.library.labels(run_id).code.casefold() != code.casefold()]
    if not others:
        return relabel(workspace, ids, {})
    dwarfs = {known.casefold(): dwarf for known, dwarf in dwarfs_by_code(workspace.listing(workspace.library)).items()}
    dwarf, had_code = dwarfs.get(code.casefold(), ""), any(workspace.library.labels(one).code for one in others)
    return relabel(workspace, others, {"code": code, "dwarf": dwarf} if dwarf or had_code else {"code": code})


def unlabelled(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Those that are still in the library and have no code."""
    library = workspace.library
    return [run_id for run_id in ids if library.has(run_id) and not library.labels(run_id).code]


def name_family(workspace: Workspace, ids: Sequence[str], code: str) -> Edit:
    """A member that has a code already keeps it."""
    if not (ids := unlabelled(workspace, ids)):
        raise InputError("These runs have been labelled or deleted meanwhile; change their labels in the Library.")
    return confirm_code(workspace, ids, code)


def delete(workspace: Workspace, ids: Sequence[str]) -> Edit:
    library, names = workspace.library, names_of(workspace, ids)
    library.sweep()
    for run_id in ids:
        library.delete(run_id)
    return Edit(names, {}, {}, list(ids))


def undo(workspace: Workspace, edit: Edit) -> int:
    """Returns how many runs were left as they are, because they have been changed or deleted again since."""
    library, left = workspace.library, 0
    for run_id in edit.deleted:
        library.restore(run_id)
    for run_id, old in edit.before.items():
        now = vars(library.labels(run_id)) if library.has(run_id) else {}
        untouched = {name: value for name, value in old.items() if now.get(name) == edit.labels.get(name)}
        left += len(untouched) < len(old)
        if untouched:
            library.relabel(run_id, untouched)
    return left


def set_unit(workspace: Workspace, run_id: str, unit: str) -> None:
    """For a run whose file does not say what its numbers count. The file need not exist any more."""
    library = workspace.library
    run, record = with_unit(library.load(run_id), unit), library.record(run_id)
    assert record is not None  # or it would not have loaded
    library.rewrite(run_id, run, replace(record.origin, options=replace(record.origin.options, unit=unit)))


def authorise(workspace: Workspace, add: Sequence[str], remove: Sequence[str]) -> None:
    library = workspace.library
    spellings = Spellings(workspace.listing(library))
    if strange := [code for code in add if spellings.is_new("code", code)]:
        raise InputError(f"No run has the code {listing(strange)}; check the spelling, or label some runs of it first.")
    # Adding comes first, because an empty list authorises everything.
    library.authorise([spellings.respelt({"code": code})["code"] for code in add], True)
    library.authorise(remove, False)
