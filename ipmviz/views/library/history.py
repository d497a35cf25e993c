"""Changes to the library, and what came of undoing them, in words."""

from ipmviz.storage.history import Change, RunChange
from ipmviz.units import listing, plural, sentences
from ipmviz.workspace.library.editing import Edit
from ipmviz.workspace.library.undoing import Fate, Undoing

MOST_NAMED = 4
_FATES = {
    Fate.FOLLOWS_SHEET: "A labels.csv has changed meanwhile, and its labels now hold for {}.",
    Fate.CHANGED_SINCE: "The labels of {} have changed again since; undo that change first.",
    Fate.DELETED_SINCE: "The library no longer has {}; undo the deletion first.",
    Fate.ADDED_AGAIN: "The library has got {} again meanwhile, with other labels, and those stay.",
    Fate.NOT_KEPT: "The library no longer keeps {}; add the logs again, and then undo this for their labels.",
}


def change_sentence(change: Change) -> str:
    added = [code for code, allowed in change.authorised.items() if allowed]
    removed = [code for code, allowed in change.authorised.items() if not allowed]
    return sentences(
        _labels_sentence(change.relabelled) if change.relabelled else "",
        f"Deleted {_names(change.deleted)}." if change.deleted else "",
        f"Put {listing(added)} on the authorised list." if added else "",
        f"Took {listing(removed)} off the authorised list." if removed else "",
        {True: "Hid the samples.", False: "Showed the samples.", None: ""}[change.samples_hidden],
    )


def _names(runs: list[RunChange]) -> str:
    return listing((run.name for run in runs), MOST_NAMED)


def _labels_sentence(runs: list[RunChange]) -> str:
    if len(runs) == 1 and runs[0].after.keys() == {"name"}:
        return f"Renamed {runs[0].name} to {runs[0].after['name']}."
    given, removed = [], []
    for field in dict.fromkeys(field for run in runs for field in run.after):
        values = sorted({run.after[field] for run in runs if run.after.get(field)})
        if values:
            given.append(f"the {field if len(values) == 1 else field + 's'} {listing(values, MOST_NAMED)}")
        else:
            removed.append(field)
    if not given:
        return f"Removed the {listing(removed)} of {_names(runs)}."
    return f"Labelled {_names(runs)} with {listing([*given, *(f'no {field}' for field in removed)])}."


def earlier_labels(change: Change) -> str:
    """What an undo would bring back, where that is more than a blank."""
    was = []
    for field in ("code", "dwarf", "input"):
        if values := sorted({run.before[field] for run in change.relabelled if run.before.get(field)}):
            was.append(f"{field} {listing(values, MOST_NAMED)}")
    return f"Before: {'; '.join(was)}." if was else ""


def edit_sentence(edit: Edit) -> str:
    if edit.change is None:
        return "Nothing was changed, because it was so already."
    return sentences(
        change_sentence(edit.change),
        f"{edit.new_code} is a new code." if edit.new_code else "",
        f"Did you mean {edit.nearest_code}?" if edit.nearest_code else "",
        f"The other runs were not changed. {edit.problem}" if edit.problem else "",
        "" if edit.change.id else "The history could not be written, so this cannot be undone.",
    )


def undoing_sentence(undoing: Undoing) -> str:
    runs = undoing.runs
    restored = sum(len(runs.get(fate, [])) for fate in (Fate.RESTORED, Fate.FOLLOWS_SHEET))
    if undoing.whole:
        opening = f"Undone: {change_sentence(undoing.change)}"
    elif restored:
        opening = f"Undone for {restored:,} of {plural(sum(map(len, runs.values())), 'run')}."
    else:
        opening = "This was not undone in full." if Fate.ADDED_AGAIN in runs else "This was not undone."
    return sentences(
        opening, *(text.format(listing(runs[fate], MOST_NAMED)) for fate, text in _FATES.items() if fate in runs)
    )
