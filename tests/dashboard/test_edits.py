"""Labels, deletions and uploads in Chromium. A change through the library itself stands for another tab's."""

import re
import shutil

import pytest
from playwright.sync_api import expect

from ipmviz.parallel import Pool
from ipmviz.workspace.library import adding, editing, undoing
from tests.support import CASES, RING, case, sample_bytes

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def add(user, tmp_path):
    """Runs of these names, which are gone after the test."""
    ids = []

    def add(*names, log=None):
        log = log or RING.read_bytes()
        for name in names:
            (tmp_path / name).write_bytes(log.replace(b'username="', b'username="' + name.encode()))
        new = [one.id for one in adding.add_paths(user.workspace, [tmp_path / n for n in names], Pool(1)).outcomes]
        ids.extend(new)
        return new

    yield add
    user.open("nowhere")
    for run_id in filter(user.workspace.library.has, ids):
        user.workspace.library.delete(run_id)


def codes(user, ids):
    return [user.workspace.library.labels(run_id).code for run_id in ids]


def save(user, outcome, **fields):
    for name, value in fields.items():
        user.page.locator(f"#write-{name}").fill(value)
    user.press("Save")
    expect(user.page.locator("#outcome-text")).to_contain_text(outcome)


def test_an_edit_reaches_only_the_runs_on_screen_and_can_be_undone(user, add):
    page, ids = user.page, add("new-1", "new-2", "new-3", "other")
    user.open("?code=(none)")
    user.tick("new-1", "new-2")
    save(user, "Labelled new-1 and new-2 with the code first. first is a new code.", code="first")
    expect(page.locator(".run", has_text="new-1")).to_have_count(0)
    user.tick("other", "new-3")
    user.type("search", "new")
    expect(page.locator("#edit-names")).to_have_text("new-3")
    save(user, "Labelled new-3 with the code comd.", code="CoMD")
    assert codes(user, ids) == ["first", "first", "comd", ""]
    expect(page.locator(".run")).to_have_count(0)
    user.press("Undo")
    user.tick("new-3")
    user.press("Delete")
    expect(page.locator("#outcome-text")).to_have_text("Deleted new-3.")
    assert user.questions[-1] == "Delete 1 run from the library?\n\nnew-3"
    expect(page.locator(".run")).to_have_count(0)
    user.press("Undo")
    expect(page.locator(".run")).to_have_count(1)


def test_save_writes_only_the_fields_that_were_touched(user, add):
    page, library, ids = user.page, user.workspace.library, add("mine-1", "mine-2")
    user.open("?search=mine-")
    user.tick("mine-1")
    library.relabel(ids[0], {"code": "elsewhere"})
    expect(page.locator("#known-code [value=elsewhere]")).to_be_attached()
    save(user, "A run needs a name", name=" ", input="large")
    expect(page.locator("#write-input")).to_have_value("large")
    save(user, "the name mine-renamed", name="mine-renamed")
    assert vars(library.labels(ids[0])).items() >= {("name", "mine-renamed"), ("code", "elsewhere"), ("input", "large")}

    library.relabel(ids[1], {"input": "large"})
    expect(page.locator(".run .line", has_text="large")).to_have_count(2)
    user.tick("mine-renamed", "mine-2")
    save(user, "Nothing was changed")
    save(user, "Removed the input of", input="")
    assert [(labels.code, labels.input) for labels in map(library.labels, ids)] == [("elsewhere", ""), ("", "")]
    user.pick("code", "elsewhere")
    expect(page.locator(".run")).to_have_count(1)


def test_label_rename_and_delete_with_text_that_stays_text(user, tmp_path):
    page, library = user.page, user.workspace.library
    shutil.copytree(CASES / "openmpi" / "lulesh-s10-np8", tmp_path / "drop" / "edit-monitored")
    (tmp_path / "drop" / "edit-me").write_text(case("regions").read_text().replace("solve", MARKUP))
    user.open("?search=edit-")
    user.upload(tmp_path / "drop", pick="folder")
    expect(page.locator(".run")).to_have_count(2)
    ids = [user.workspace.find(name) for name in ("edit-me", "edit-monitored")]
    user.tick("edit-me")
    save(user, MARKUP, name=f"=edit-{MARKUP}")
    user.tick(f"=edit-{MARKUP}")
    page.locator("#write-code").fill(MARKUP)
    user.press("Tick this page")
    expect(page.locator("#edit-bar")).to_contain_text("2 runs ticked")
    save(user, f"with the code {MARKUP}")
    assert codes(user, ids) == [MARKUP] * 2

    user.open(f"compare?a={ids[0]}&b={ids[1]}")
    expect(user.plot("Matrices")).to_contain_text(f"A: =edit-{MARKUP}")
    user.open(f"run?id={ids[0]}&tab=job")
    expect(user.panel("Regions")).to_contain_text(MARKUP)
    user.open("?search=edit-&view=table")
    assert f"'=edit-{MARKUP}" in user.download("Runs", "csv").decode()

    page.locator(".ag-header").get_by_role("checkbox").first.click()
    expect(page.locator("#edit-bar")).to_contain_text("2 runs ticked")
    user.press("Delete")
    expect(page.locator("#outcome-text")).to_contain_text("Deleted")
    assert not any(map(library.has, ids))
    user.open(f"run?id={ids[0]}")
    user.pick("id", "terse")
    expect(page.locator("h1")).to_have_text("terse")


def test_drops_on_any_page_arrive_and_their_lines_stay_until_dismissed(user):
    page = user.page
    user.open("run?id={terse}")
    for name in ("any-source", "persistent"):
        user.drop(f"dropped {name}", case(name).read_text())
    expect(page.locator(".results")).to_have_count(2)
    user.open("?search=dropped")
    page.reload()
    expect(page.locator(".run")).to_have_count(2)
    expect(page.locator(".results")).to_have_count(2)
    user.press("Dismiss")
    expect(page.locator(".results")).to_have_count(1)


def test_the_unit_of_a_square_matrix_is_set_on_its_page(user, add, tmp_path):
    (run_id,) = add("counts.csv", log=b"0,12\n7,0\n")
    (tmp_path / "counts.csv").unlink()
    user.open(f"run?id={run_id}")
    expect(user.page.locator(".warning")).to_contain_text("unit-assumed")
    expect(user.panel("Heaviest pairs")).to_contain_text("12")
    expect(user.panel("Heaviest pairs")).not_to_contain_text("12 B")
    user.choose("unit", "messages")
    expect(user.panel("Matrix").locator(".caption")).to_contain_text("Messages sent")
    expect(user.panel("Heaviest pairs").locator(".ag-header")).not_to_contain_text("bytes")
    expect(user.page.locator(".warning")).to_have_count(0)

    editing.set_unit(user.workspace, run_id, "seconds")  # as another tab would
    expect(user.panel("Heaviest pairs")).to_contain_text("12 s")


def test_the_keyboard_leads_from_a_tick_to_the_labels_and_back(user):
    user.open("")
    box = user.page.locator("[data-tick]").first
    box.press("Space")
    expect(user.page.locator("#edit-bar")).to_be_visible()
    user.page.keyboard.press("l")
    expect(user.page.locator("#write-code")).to_be_focused()
    user.page.keyboard.press("Escape")
    expect(box).to_be_focused()


def test_the_authorised_codes_outlast_the_page(user, cli):
    verdict = user.page.locator(".evidence .verdict")
    user.open("identify?id={lulesh-s10-np8}")
    expect(verdict).to_have_text("known")
    user.pick("authorised", "comd")
    expect(verdict).to_have_text("not authorised")
    user.open("identify?id={lulesh-s10-np8}")
    expect(verdict).to_have_text("not authorised")
    user.page.locator("[data-field=authorised] .dash-dropdown-clear").click()
    expect(verdict).to_have_text("known")
    user.press("Undo")
    expect(verdict).to_have_text("not authorised")
    where = "--workspace", user.workspace.library_folder.parent
    assert cli("authorise", "lulesh", *where).out == "comd\nlulesh\n"
    expect(verdict).to_have_text("authorised")
    cli("authorise", "--remove", "comd,lulesh", *where)


def test_working_through_verdicts_keeps_the_order_and_survives_other_changes(user, add):
    page, table, library = user.page, user.panel("Verdicts"), user.workspace.library
    ids = add(*(f"job-{number:02}" for number in range(14)), log=sample_bytes("comd-lj-np8"))
    user.open("identify?" + "&".join(f"id={run_id}" for run_id in ids))
    for _ in "ab":
        table.get_by_text("run", exact=True).click()
    expect(table.locator("[row-index='0'] [col-id=file]")).to_have_text("job-13")
    rows = table.locator(".ag-body-viewport")
    table.get_by_text("job-07").click()
    rows.evaluate("rows => rows.scrollTop = 100")
    expect(page.locator(".evidence h1")).to_have_text("job-07")
    page.locator("#write-confirmed-code").press("Enter")
    expect(table.locator(".ag-row", has_text="job-07").locator("[col-id=label]")).to_have_text("comd")

    assert rows.evaluate("rows => rows.scrollTop") == 100

    library.relabel(ids[0], {"code": "lulesh"})
    library.delete(ids[1])
    table.get_by_text("job-06").click()
    expect(page.locator(".evidence h1")).to_have_text("job-06")
    expect(table.locator(".caption")).to_contain_text(re.compile(r"\b1 declined"))
    expect(page.locator(".outdated")).to_have_count(0)
    assert rows.evaluate("rows => rows.scrollTop") > 0
    expect(table.locator("[row-index='4'] [col-id=file]")).to_have_text("job-09")


def test_a_family_of_unknown_runs_is_labelled_in_one_step(user, add):
    page, library = user.page, user.workspace.library
    family = add("first", "second", "third", log=sample_bytes("npb_is-b-np16"))
    library.relabel(family[0], {"dwarf": "Sorting"})
    library.relabel(family[2], {"code": "theirs"})
    (other,) = add("other", log=sample_bytes("graph500-simple_s14-np8"))
    user.open("identify?code=comd&code=lulesh&" + "&".join(f"id={run_id}" for run_id in [*family, other]))
    expect(page.locator(".family label")).to_have_text(["first", "second"])
    page.locator("#write-confirmed-code").fill("sorter")
    page.get_by_role("button", name="Label the ticked runs").click()
    expect(page.locator("#outcome")).to_contain_text("sorter")
    assert [library.labels(run_id).code for run_id in [*family, other]] == ["sorter", "sorter", "theirs", ""]
    assert library.labels(family[0]).dwarf == "Sorting"


def test_double_clicks_make_one_change_and_the_history_undoes_it_after_a_reload(user, add):
    page, (run_id,) = user.page, add("twice")
    user.open("?search=twice")
    user.tick("twice")
    page.locator("#write-code").fill("double")
    page.locator("#write-save").dblclick(delay=100)
    expect(page.locator("#outcome")).to_contain_text("Labelled twice with the code double.")
    expect(page.locator("#outcome-undo")).to_be_visible()
    expect(page.locator("#edit-bar")).to_be_hidden()
    user.tick("twice")
    user.press("Delete")
    expect(page.locator("#outcome")).to_contain_text("Deleted twice.")

    user.open(f"run?id={run_id}")
    page.reload()
    expect(page.locator("main")).to_contain_text("not in the library")
    user.press("History")
    changes = page.locator("#history li", has_text="twice")
    expect(changes).to_have_count(2)
    changes.first.get_by_role("button").dblclick(delay=100)
    expect(page.locator("#run-heading .chip")).to_have_text("double")
    expect(changes.first).to_contain_text("Undone")
    changes.last.get_by_role("button").click()
    expect(page.locator("#run-heading .chip")).to_have_count(0)
    page.keyboard.press("Escape")
    expect(page.locator("#history")).to_be_hidden()


def test_a_dropped_folder_s_names_become_codes_with_one_click(user, tmp_path):
    (folder := tmp_path / "drop" / "solver").mkdir(parents=True)
    (folder / "in-folder").write_bytes(RING.read_bytes().replace(b'username="', b'username="folder'))
    user.open("?search=in-folder")
    user.upload(tmp_path / "drop", pick="folder")
    expect(user.page.locator(".run .line").first).to_have_text("4 ranks")
    user.press("Use folder names as codes")
    expect(user.page.locator(".run .line").first).to_have_text("4 ranks · solver")
    expect(user.page.get_by_text("Use folder names as codes")).to_have_count(0)
    user.press("Undo")
    expect(user.page.get_by_text("Use folder names as codes")).to_be_visible()


def test_the_suggested_label_follows_the_verdict_and_a_typed_one_stays(user, add):
    page, library, runs = user.page, user.workspace.library, user.workspace.runs()
    (run_id,) = add("suggested", log=sample_bytes("comd-lj-np8"))
    field, verdict = page.locator("#write-confirmed-code"), page.locator(".evidence .finding b")
    user.open(f"identify?id={run_id}")
    expect(field).to_have_value("comd")
    edit = editing.relabel(user.workspace, runs["id"][runs["code"] == "comd"].tolist(), {"code": "md"})
    expect(verdict).to_have_text("md")
    expect(field).to_have_value("md")
    field.fill("typed")
    undoing.undo(user.workspace, edit.change.id)
    expect(verdict).to_have_text("comd")
    field.press("Enter")
    expect(page.locator("#identify-label")).to_have_text("Its label is now typed.")
    assert library.labels(run_id).code == "typed"


def test_a_failed_drop_leaves_no_verdict(user):
    user.open("identify?id={comd-lj-np8}")
    expect(user.page.locator(".evidence")).to_be_visible()
    user.drop("notes.txt", "no log")
    expect(user.page.locator("#identify-state")).to_contain_text("there is no verdict")
    user.page.reload()
    expect(user.page.locator("#identify-state")).to_contain_text("there is no verdict")
    expect(user.page.locator(".evidence")).to_have_count(0)
    user.pick("id", "terse")
    expect(user.page.locator(".evidence h1")).to_have_text("terse")
