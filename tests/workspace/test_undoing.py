"""The library's history, and what an undo does and says."""

import errno

import pytest

from ipmviz.errors import InputError
from ipmviz.parallel import Pool
from ipmviz.storage import history
from ipmviz.views.library.history import change_sentence, edit_sentence, undoing_sentence
from ipmviz.workspace.library import adding, editing, undoing
from ipmviz.workspace.workspace import SAMPLES_HIDDEN
from tests.support import RING, case


@pytest.fixture
def ids(workspace):
    logs = [RING, case("rounded"), case("regions")]
    return [outcome.id for outcome in adding.add_paths(workspace, logs, Pool(1)).outcomes]


def codes(workspace, ids):
    return [workspace.library.labels(run_id).code for run_id in ids]


def undo(workspace, edit):
    return undoing_sentence(undoing.undo(workspace, edit.change.id))


def sweep(workspace, monkeypatch):
    monkeypatch.setattr("ipmviz.storage.library.KEPT_SECONDS", -1)
    workspace.library.sweep()


def test_every_kind_of_change_is_listed_and_undone(workspace, ids, cli):
    library = workspace.library
    library.set("samples-loaded", True)
    library.set(SAMPLES_HIDDEN, True)
    start = [library.labels(run_id) for run_id in ids]
    editing.relabel(workspace, ids[:2], {"code": "a", "input": "small"})
    editing.relabel(workspace, ids[:1], {"name": "loop"})
    cli("add", case("regions"), "--code", "b")
    cli("authorise", "a,b")
    editing.authorise(workspace, [], ["A", "b"])
    editing.relabel(workspace, ids[1:2], {"code": "", "input": ""})
    editing.delete(workspace, ids[2:])
    editing.hide_samples(workspace, False)
    changes = undoing.recent(workspace)
    assert [*map(change_sentence, changes)] == [
        "Showed the samples.",
        "Deleted regions.",
        "Removed the code and input of rounded.",
        "Took a and b off the authorised list.",
        "Put a and b on the authorised list.",
        "Labelled regions with the code b.",
        "Renamed ring to loop.",
        "Labelled ring and rounded with the code a and the input small.",
    ]
    lists = []
    for change in changes:
        assert undoing.undo(workspace, change.id).whole
        lists.append(library.authorised())
    assert lists[2:5] == [(), ("a", "b"), ()]
    assert [library.labels(run_id) for run_id in ids] == start
    assert library.setting(SAMPLES_HIDDEN)
    assert all(change.undone for change in undoing.recent(workspace))


@pytest.mark.parametrize(
    "press",
    [
        lambda workspace, ids: editing.relabel(workspace, ids, {"code": "a"}),
        lambda workspace, ids: editing.relabel(workspace, ids, {"code": "", "dwarf": "", "input": ""}),
        lambda workspace, ids: editing.confirm_code(workspace, ids[:1], "a"),
        lambda workspace, ids: editing.name_family(workspace, ids, "a"),
        lambda workspace, ids: editing.label_by_folder(workspace, dict(zip(ids, "abc", strict=True))),
        lambda workspace, ids: editing.hide_samples(workspace, True),
    ],
)
def test_a_second_press_answers_with_the_change_of_the_first(workspace, ids, press):
    workspace.library.relabel(ids[0], {"input": "small"})
    first, second = press(workspace, ids), press(workspace, ids)
    assert undoing.recent(workspace) == [first.change] == [second.change]


def test_an_edit_that_changes_nothing_offers_no_other_change_s_undo(workspace, ids):
    editing.relabel(workspace, ids[:1], {"code": "a"})
    editing.relabel(workspace, ids[1:2], {"code": "a"})
    assert editing.relabel(workspace, ids[:1], {"code": "a"}).change is None


def test_a_second_undo_does_nothing(workspace, ids):
    edit = editing.relabel(workspace, ids[:1], {"code": "a"})
    undo(workspace, edit)
    editing.relabel(workspace, ids[:1], {"code": "a"})
    undo(workspace, edit)
    assert codes(workspace, ids[:1]) == ["a"]


def test_undo_leaves_a_later_edit_alone_until_that_is_undone(workspace, ids):
    editing.relabel(workspace, ids[:1], {"code": "old"})
    edit = editing.relabel(workspace, ids, {"code": "new"})
    later = editing.relabel(workspace, ids[2:], {"code": "later"})
    assert undo(workspace, edit).startswith("Undone for 2 of 3 runs. The labels of regions have changed again")
    assert codes(workspace, ids) == ["old", "", "later"]
    undo(workspace, later)
    assert undo(workspace, edit).startswith("Undone: ")
    assert codes(workspace, ids) == ["old", "", ""]


def test_a_deleted_run_comes_back_with_its_labels_until_it_is_swept(workspace, ids, monkeypatch):
    labelled = editing.relabel(workspace, ids[:1], {"code": "kept"})
    edit = editing.delete(workspace, ids[:2])
    assert undo(workspace, labelled).startswith("This was not undone. The library no longer has ring")
    assert undo(workspace, edit) == "Undone: Deleted ring and rounded."
    assert codes(workspace, ids) == ["kept", "", ""]
    edit = editing.delete(workspace, ids[:1])
    assert not undoing.has_expired(workspace.library, edit.change)
    sweep(workspace, monkeypatch)
    assert undoing.has_expired(workspace.library, edit.change)
    assert undo(workspace, edit).startswith("This was not undone. The library no longer keeps ring")


@pytest.mark.parametrize("then", ["nothing", "sweep", "delete again"])
def test_a_deleted_run_whose_log_was_added_again_gets_its_labels_back(workspace, ids, monkeypatch, then):
    editing.relabel(workspace, ids[:1], {"name": "loop", "code": "kept"})
    labels, edit = workspace.library.labels(ids[0]), editing.delete(workspace, ids[:1])
    adding.add_paths(workspace, [RING], Pool(1))
    if then == "sweep":
        sweep(workspace, monkeypatch)
    elif then == "delete again":
        editing.delete(workspace, ids[:1])
    assert undo(workspace, edit) == "Undone: Deleted loop."
    assert workspace.library.labels(ids[0]) == labels


def test_undo_of_a_deletion_says_when_newer_labels_stay(workspace, ids):
    editing.relabel(workspace, ids[:1], {"code": "old"})
    edit = editing.delete(workspace, ids[:1])
    adding.add_paths(workspace, [RING], Pool(1))
    editing.relabel(workspace, ids[:1], {"code": "newer"})
    assert undo(workspace, edit).startswith("This was not undone in full.")
    assert codes(workspace, ids[:1]) == ["newer"]


def test_the_history_keeps_the_latest_whatever_the_clock_says(workspace, ids, monkeypatch):
    monkeypatch.setattr(history, "MOST_KEPT", 2)
    first = editing.relabel(workspace, ids[:1], {"code": "a"})
    monkeypatch.setattr(history.time, "time_ns", lambda: 1)
    later = [editing.relabel(workspace, ids[:1], {"code": code}).change for code in "bc"]
    assert undoing.recent(workspace) == later[::-1]
    with pytest.raises(InputError, match="no longer in the history"):
        undo(workspace, first)


def test_a_damaged_record_costs_only_itself(workspace, ids):
    first, second = (editing.relabel(workspace, ids[:1], {"code": code}).change for code in "ab")
    (workspace.library.root / "history" / f"{second.id}.json").write_text('{"relabelled": [7]}')
    assert undoing.recent(workspace) == [first]


def test_a_change_that_could_not_be_recorded_says_so(workspace, ids, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "full")

    monkeypatch.setattr(history, "record", full)
    assert edit_sentence(editing.delete(workspace, ids[:1])).endswith("this cannot be undone.")
