"""What a person changes in the library. Each change goes into its history, from which it can be undone."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ipmviz.classify.identification.reference import dwarfs_by_code
from ipmviz.errors import RECOVERABLE, InputError, explain
from ipmviz.logs.tables.square import with_unit
from ipmviz.storage import history
from ipmviz.storage.history import Change, RunChange
from ipmviz.storage.label_files import StoredLabels
from ipmviz.storage.labels import CLASSES, Labels, Spellings, tidy
from ipmviz.storage.library import Library
from ipmviz.units import listing
from ipmviz.workspace.naming import told_apart
from ipmviz.workspace.workspace import SAMPLES_HIDDEN, Workspace

_LABELS = ("name", *CLASSES)


@dataclass(frozen=True)
class Edit:
    """`change` is None if all was as asked already. `problem` is why it stopped short of the other runs."""

    change: Change | None
    problem: str = ""
    new_code: str = ""
    nearest_code: str = ""  # a known code that the new one may be a slip for


def names_of(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    library = workspace.library
    return told_apart([library.labels(run_id).name for run_id in ids], ids)


def difference(run_id: str, name: str, stored: StoredLabels, now: Labels) -> RunChange | None:
    """Between the labels that were `stored` and those that the run has `now`."""
    was = vars(stored.labels)
    after = {field: value for field, value in vars(now).items() if field in _LABELS and value != was[field]}
    before = {field: was[field] for field in after}
    return RunChange(run_id, name, before, after, sorted(stored.corrected & after.keys())) if after else None


def recorded(library: Library, change: Change) -> Change:
    """A change that was made stands even if the disk has no room for its record. It then has no id."""
    try:
        return history.record(library, change)
    except OSError:
        return change


def _for_each(ids: Iterable[str], step: Callable[[str], RunChange | None]) -> tuple[list[RunChange], str]:
    """What was done before a failure is returned with that failure's sentence, so that it can be undone."""
    done: list[RunChange] = []
    try:
        for run_id in ids:
            if changed := step(run_id):
                done.append(changed)
    except RECOVERABLE as error:
        if not done:
            raise
        return done, explain(error)
    return done, ""


def _label_each(workspace: Workspace, labels: Mapping[str, Mapping[str, str]]) -> Edit:
    """`labels` are by run. Asking for the latest change again, as a double click does, answers with that change."""
    library = workspace.library
    names = dict(zip(labels, names_of(workspace, list(labels)), strict=True))

    def label(run_id: str) -> RunChange | None:
        stored = library.stored_labels(run_id)
        library.relabel(run_id, labels[run_id])
        return difference(run_id, names[run_id], stored, stored.labels.changed(labels[run_id]))

    done, problem = _for_each(labels, label)
    if done:
        return Edit(recorded(library, Change(relabelled=done)), problem)
    return _repeated(library, labels)


def _repeated(library: Library, labels: Mapping[str, Mapping[str, str]]) -> Edit:
    def is_asked(run: RunChange) -> bool:
        return any(run.after.get(name) == value for name, value in labels.get(run.id, {}).items())

    for latest in history.listed(library, 1):
        if latest.relabelled and not latest.undone and all(map(is_asked, latest.relabelled)):
            return Edit(latest)
    return Edit(None)


def relabel(workspace: Workspace, ids: Sequence[str], changes: Mapping[str, str]) -> Edit:
    """A label takes the spelling that other runs have for it, so changing its case means changing all its runs."""
    runs = workspace.listing(workspace.library)
    Labels("any").changed(changes)
    labels = Spellings(runs[~runs["id"].isin(ids)]).respelt({name: tidy(name, text) for name, text in changes.items()})
    edit = _label_each(workspace, dict.fromkeys(ids, labels))
    known, code = Spellings(runs), labels.get("code", "")
    if known.is_new("code", code):
        return replace(edit, new_code=code, nearest_code=known.nearest("code", code))
    return edit


def label_by_folder(workspace: Workspace, codes: Mapping[str, str]) -> Edit:
    """`codes` are the names of the runs' folders, by id. A run that has another code keeps it."""
    library = workspace.library
    spellings = Spellings(workspace.listing(library))
    labels = {run_id: spellings.respelt({"code": tidy("code", code)}) for run_id, code in codes.items()}
    if ids := unlabelled(workspace, list(codes)):
        return _label_each(workspace, {run_id: labels[run_id] for run_id in ids})
    return _repeated(library, labels)


def confirm_code(workspace: Workspace, ids: Sequence[str], code: str) -> Edit:
    """The runs also take the dwarf of that code, since the dwarf of another would be wrong now."""
    if not (code := tidy("code", code)):
        raise InputError("The code is empty; type the name of the program that ran.")
    others = [run_id for run_id in ids if workspace.library.labels(run_id).code.casefold() != code.casefold()]
    if not others:
        library = workspace.library
        return _repeated(library, {run_id: {"code": library.labels(run_id).code} for run_id in ids})
    dwarfs = {known.casefold(): dwarf for known, dwarf in dwarfs_by_code(workspace.listing(workspace.library)).items()}
    dwarf, had_code = dwarfs.get(code.casefold(), ""), any(workspace.library.labels(one).code for one in others)
    return relabel(workspace, others, {"code": code, "dwarf": dwarf} if dwarf or had_code else {"code": code})


def unlabelled(workspace: Workspace, ids: Sequence[str]) -> list[str]:
    """Those that are still in the library and have no code."""
    library = workspace.library
    return [run_id for run_id in ids if library.has(run_id) and not library.labels(run_id).code]


def name_family(workspace: Workspace, ids: Sequence[str], code: str) -> Edit:
    """A member that has another code already keeps it."""
    library, own = workspace.library, ("", tidy("code", code).casefold())
    if not ids:
        raise InputError("No run is ticked; tick those that are to get this label.")
    if not (ids := [one for one in ids if library.has(one) and library.labels(one).code.casefold() in own]):
        raise InputError("These runs have been labelled or deleted meanwhile; change their labels in the Library.")
    return confirm_code(workspace, ids, code)


def delete(workspace: Workspace, ids: Sequence[str]) -> Edit:
    library, names = workspace.library, dict(zip(ids, names_of(workspace, ids), strict=True))
    library.sweep()

    def remove(run_id: str) -> RunChange:
        stored = library.stored_labels(run_id)
        library.delete(run_id)
        labels = {field: getattr(stored.labels, field) for field in _LABELS}
        return RunChange(run_id, names[run_id], labels, {}, sorted(stored.corrected & labels.keys()))

    done, problem = _for_each(ids, remove)
    return Edit(recorded(library, Change(deleted=done)) if done else None, problem)


def hide_samples(workspace: Workspace, hidden: bool) -> Edit:
    library = workspace.library
    if library.setting(SAMPLES_HIDDEN) == hidden:
        latest = [one for one in history.listed(library, 1) if one.samples_hidden == hidden and not one.undone]
        return Edit(latest[0] if latest else None)
    library.set(SAMPLES_HIDDEN, hidden)
    return Edit(recorded(library, Change(samples_hidden=hidden)))


def set_unit(workspace: Workspace, run_id: str, unit: str) -> None:
    """For a run whose file does not say what its numbers count. The file need not exist any more."""
    library = workspace.library
    run, record = with_unit(library.load(run_id), unit), library.record(run_id)
    assert record is not None  # or it would not have loaded
    library.rewrite(run_id, run, replace(record.origin, options=replace(record.origin.options, unit=unit)))


def authorise(workspace: Workspace, add: Sequence[str], remove: Sequence[str]) -> Edit:
    library = workspace.library
    spellings = Spellings(workspace.listing(library))
    if strange := [code for code in add if spellings.is_new("code", code)]:
        raise InputError(f"No run has the code {listing(strange)}; check the spelling, or label some runs of it first.")
    listed = {code.casefold(): code for code in library.authorised()}
    added = [spellings.respelt({"code": code})["code"] for code in add if code.casefold() not in listed]
    removed = [listed[code.casefold()] for code in remove if code.casefold() in listed]
    if not added and not removed:
        return Edit(None)
    # Adding comes first, because an empty list flags no known code.
    library.authorise(added, True)
    library.authorise(removed, False)
    return Edit(recorded(library, Change(authorised=dict.fromkeys(added, True) | dict.fromkeys(removed, False))))
