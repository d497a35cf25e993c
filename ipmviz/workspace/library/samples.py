"""The samples in a library. No log is read for this: `storage/seed.py` has what is known of them."""

import csv
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

from ipmviz import bundled
from ipmviz.errors import RECOVERABLE
from ipmviz.logs.files.label_sheets import without_suffixes
from ipmviz.storage import seed
from ipmviz.storage.labels import CLASSES, SAMPLES, Labels, Spellings
from ipmviz.storage.library import Library
from ipmviz.workspace.library.adding import Outcome, Report, Status
from ipmviz.workspace.workspace import SAMPLES_HIDDEN, Workspace

SAMPLES_LOADED = "samples-loaded"
# Each sample's labels by its file, under the setting that says that a library has had its batch.
Batches = Mapping[str, Mapping[str, Labels]]


def load_samples(workspace: Workspace) -> None:
    """Each batch once: samples that the user deletes stay deleted. An interrupted load goes on where it stopped."""
    if workspace.library.setting(SAMPLES_LOADED):
        update_samples(workspace)
    elif workspace.library.is_writable():
        restore_samples(workspace)


def update_samples(workspace: Workspace) -> None:
    """Add the batches that are newer than the library's samples, unless those are hidden.

    A library that cannot take them serves as it is, and gets them later.
    """
    library = workspace.library
    if not library.setting(SAMPLES_LOADED) or library.setting(SAMPLES_HIDDEN):
        return
    new = {marker: samples for marker, samples in _batches().items() if not library.setting(marker)}
    if new and library.is_writable():
        with suppress(*RECOVERABLE):
            _add(workspace, new)


def decline_samples(library: Library) -> None:
    """The library takes none of today's samples that it does not have yet."""
    for marker in _batches():
        library.set(marker, True)


def missing_samples(workspace: Workspace) -> int:
    """How many were deleted."""
    library = workspace.library
    files = [file for marker, samples in _batches().items() if library.setting(marker) for file in samples]
    return sum(not library.has(_ids()[file]) and not _has_retired(library, file) for file in files)


def restore_samples(workspace: Workspace) -> Report:
    """Add the samples that the library lacks. The report is of those alone."""
    return _add(workspace, _batches())


def shipped_codes() -> dict[str, str]:
    """The code of each sample, by its id."""
    return {_ids()[file]: labels.code for batch in _batches().values() for file, labels in batch.items()}


@cache
def _batches() -> Batches:
    batches: dict[str, dict[str, Labels]] = {}
    for sheet in ("labels.csv", "faults.csv"):
        for row in csv.DictReader((bundled.folder("sample_logs") / sheet).read_text("utf-8").splitlines()):
            marker = SAMPLES_LOADED if row["batch"] == "1" else f"{SAMPLES_LOADED}-{row['batch']}"
            name, classes = without_suffixes(row["file"].rpartition("/")[2]), {one: row.get(one, "") for one in CLASSES}
            batches.setdefault(marker, {})[row["file"]] = Labels(name, collection=SAMPLES, **classes)
    return batches


@cache
def _ids() -> dict[str, str]:
    return {record["sample"]: run_id for run_id, record in seed.records().items()}


def _has_retired(library: Library, file: str) -> bool:
    """Whether it has the recording that an earlier release shipped under this name."""
    return library.has(_ids().get(f"retired/retired-{file.rpartition('/')[2]}", ""))


def _add(workspace: Workspace, batches: Batches) -> Report:
    library = workspace.library
    spellings = Spellings(workspace.listing(library))
    samples = {
        _ids()[file]: Labels(**spellings.respelt(vars(labels)))
        for batch in batches.values()
        for file, labels in batch.items()
        if not _has_retired(library, file)
    }
    new = library.store_shipped(samples)
    for run_id in samples.keys() - set(new):
        _fill_blanks(library, run_id, samples[run_id])
    for marker in batches:
        library.set(marker, True)
    return Report([Outcome(samples[run_id].name, Status.ADDED, run_id, samples[run_id]) for run_id in new], 0)


def _fill_blanks(library: Library, run_id: str, sample: Labels) -> None:
    """Of a run that the user had added already, unless they call it another code or have emptied the label."""
    stored = library.stored_labels(run_id)
    if stored.labels.code in ("", sample.code):
        blank = [name for name in CLASSES if not getattr(stored.labels, name) and name not in stored.corrected]
        library.relabel(run_id, {name: getattr(sample, name) for name in blank}, by_person=False)
