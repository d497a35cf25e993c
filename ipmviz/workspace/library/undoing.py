"""Take back a change in the library's history, as far as that loses no later one."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ipmviz.errors import InputError
from ipmviz.storage import history, label_files
from ipmviz.storage.history import Change, RunChange
from ipmviz.storage.library import Library
from ipmviz.workspace.workspace import SAMPLES_HIDDEN, Workspace


class Fate(Enum):
    """What an undo did about one run."""

    RESTORED = auto()
    FOLLOWS_SHEET = auto()  # restored, to what its sheet has come to say since
    CHANGED_SINCE = auto()
    DELETED_SINCE = auto()
    ADDED_AGAIN = auto()  # it is back, with other labels than it was deleted with
    NOT_KEPT = auto()


@dataclass(frozen=True)
class Undoing:
    """`runs` has the runs' names by their fate. Unless the undo is `whole`, it can be tried again later."""

    change: Change
    runs: dict[Fate, list[str]] = field(default_factory=dict)

    @property
    def whole(self) -> bool:
        return self.runs.keys() <= {Fate.RESTORED, Fate.FOLLOWS_SHEET}


def recent(workspace: Workspace) -> list[Change]:
    """Newest first."""
    return history.listed(workspace.library)


def has_expired(library: Library, change: Change) -> bool:
    """Whether it deleted runs of which none is kept any more."""
    return bool(change.deleted) and not any(library.can_restore(run.id) for run in change.deleted)


def undo(workspace: Workspace, change_id: str) -> Undoing:
    """A second undo of one change does nothing."""
    library = workspace.library
    if (change := history.read(library, change_id)) is None:
        raise InputError("That change is no longer in the history; reverse it by hand.")
    undoing = Undoing(change)
    if change.undone:
        return undoing
    for runs, restore in ((change.relabelled, _restore_labels), (change.deleted, _restore_run)):
        for run in runs:
            undoing.runs.setdefault(restore(library, run), []).append(run.name)
    for allowed in (True, False):  # in this order, so that the list is not empty in between
        if codes := [code for code, added in change.authorised.items() if added != allowed]:
            library.authorise(codes, allowed)
    if change.samples_hidden is not None:
        library.set(SAMPLES_HIDDEN, not change.samples_hidden)
    if undoing.whole:
        history.mark_undone(library, change)
    return undoing


def _restore_labels(library: Library, run: RunChange) -> Fate:
    """All of them or none, since a code and its dwarf belong together."""
    if not library.has(run.id):
        return Fate.DELETED_SINCE
    now = vars(library.labels(run.id))
    if any(now[name] not in (run.before[name], run.after[name]) for name in run.after):
        return Fate.CHANGED_SINCE
    by_sheet = label_files.read_overruled(library.folder(run.id))
    wanted = {
        name: value if name in run.corrected else by_sheet.get(name, value)
        for name, value in run.before.items()
        if now[name] == run.after[name]
    }
    library.put_back(run.id, wanted, run.corrected)
    return Fate.RESTORED if wanted.items() <= run.before.items() else Fate.FOLLOWS_SHEET


def _restore_run(library: Library, run: RunChange) -> Fate:
    """If its log was added again meanwhile, that run gets the labels back, but keeps what it has been given since."""
    if not library.can_restore(run.id):
        return Fate.NOT_KEPT
    library.restore(run.id)
    stored = library.stored_labels(run.id)
    now = vars(stored.labels)
    lost = {
        name: value for name, value in run.before.items() if value != now[name] and (value or name in run.corrected)
    }
    wanted = {
        name: value
        for name, value in lost.items()
        if name not in stored.corrected and (name in ("name", *run.corrected) or not now[name])
    }
    if wanted:
        library.put_back(run.id, wanted, run.corrected)
    return Fate.RESTORED if wanted == lost else Fate.ADDED_AGAIN
