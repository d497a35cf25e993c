"""The real pages, in Chromium."""

import gzip
import io
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from ipmviz.workspace.library import editing, undoing
from tests.support import RING, SAMPLES, case, sample_bytes

MARKUP = "<img src=x onerror=alert(1)>"
FEW = "code=comd&code=lulesh&code=phyml"


@pytest.fixture(scope="module")
def library(all_samples):
    return all_samples


def test_from_an_upload_to_its_heatmap_its_som_and_a_confusion_matrix(user, tmp_path):
    page = user.page
    (tmp_path / "my job").write_bytes(gzip.compress(sample_bytes("comd-lj-np8").replace(b"CoMD-mpi", b"a.out")))
    (tmp_path / "notes.txt").write_text("no log")
    user.open("")
    user.upload(tmp_path / "notes.txt", tmp_path / "my job")
    expect(page.locator(".results")).to_contain_text("1 added, 1 failed")
    expect(page.locator(".results .failed")).to_contain_text("notes.txt: This is not a log")
    user.tick("my job")
    page.locator("#write-code").fill("comd")
    page.locator("#write-code").press("Enter")
    expect(page.locator("#outcome-text")).to_have_text("Labelled my job with the code comd.")

    page.locator(".results a").click()
    expect(user.hover("Matrix", 1, 0)).to_contain_text("sender 0 → receiver 1")
    expect(page.locator("#run-pattern")).to_contain_text("2 x 2 x 2")

    page.locator("nav").get_by_text("SOM").click()
    expect(user.hover("Map", 3, 4)).to_contain_text("unit 3, 4")
    expect(page.locator(".unit-mark")).to_have_count(6)
    user.click("Map", 0, 0)
    expect(user.panel("Entries of unit 0, 0")).to_contain_text("my job")

    user.open(f"classifiers?{FEW}&method=nb&method=forest&show=forest")
    user.press("Evaluate")
    user.click("Confusion matrix of forest", 2, 2)  # by dwarf: phyml, lulesh, comd
    user.panel("comd, classified correctly").get_by_role("link").first.click()
    expect(page.locator("h1")).to_contain_text(re.compile("comd|my job"))


def test_zoom_down_to_pairs_click_a_cell_and_restore_the_link(user, visit):
    user.open("run?id={large}")
    expect(user.panel("Matrix")).to_contain_text("A cell holds 8 × 8 ranks")
    expect(user.hover("Matrix", 1003, 1003)).to_contain_text(
        re.compile(r"sender \d+–\d+ → receiver \d+–[\d,.]+ [KM]iB")
    )
    user.drag("Matrix", (960, 960), (1120, 1120))
    expect(user.panel("Matrix")).not_to_contain_text("A cell holds")
    user.click("Matrix", 1001, 1000)
    expect(user.panel("Calls between 1000 and 1001")).to_contain_text("MPI_Isend")
    user.choose("scale", "log")
    user.page.wait_for_url(re.compile("scale=log"))

    other = visit(user.page.url)
    other.open("")
    other.until("Matrix", "plot.layout.xaxis.range[0] > 900 && plot.layout.coloraxis.cmax < 10")
    expect(other.panel("Calls between 1000 and 1001")).to_contain_text("16 KiB")

    for _ in ("scale", "cell", "zoom"):
        user.page.go_back()
    expect(user.panel("Matrix")).to_contain_text("A cell holds 8 × 8 ranks")


def test_zoom_is_linked(user):
    user.open("compare?a={lulesh-s10-np64}&b={comd-lj-np64}")
    user.drag("Matrices", (16, 16), (32, 32), axes="2")
    user.page.wait_for_url(re.compile("zoom="))
    user.until("Matrices", "plot._fullData.every(trace => trace.x.length < 22 && trace.x[0] > 12)")
    ranges = user.plot("Matrices").evaluate("plot => ['', 2, 3].map(n => plot._fullLayout['xaxis' + n].range)")
    assert ranges == [pytest.approx([16, 32], abs=1.5)] * 3
    user.press("Reset zoom")
    user.until("Matrices", "plot._fullData.every(trace => trace.x.length === 65)")


def test_filters_sorting_and_downloads(user):
    user.open("run?id={lulesh-s10-np8}")
    user.type("largest", "100 B")
    pairs = user.panel("Heaviest pairs")
    expect(pairs).not_to_contain_text("of 56 pairs")
    pairs.get_by_text("sender", exact=True).click()
    pairs.get_by_text("sender", exact=True).click()
    expect(pairs.locator("[row-index='0'] [col-id=sender]")).to_have_text("7")
    table = pd.read_csv(io.BytesIO(user.download("Heaviest pairs", "csv")))
    assert table["sender"].is_monotonic_decreasing
    assert 0 < table["mean size (bytes)"].max() <= 100
    pairs.locator("[row-index='0'] [col-id=sender]").click()
    expect(user.panel(f"Calls between 7 and {table['receiver'][0]}")).to_contain_text("MPI_Isend")
    assert user.download("Matrix", "png").startswith(b"\x89PNG")
    picture = user.download("Matrix", "svg").decode()
    assert all(words in picture for words in ("receiver", "lulesh-s10-np8", "bytes sent", "sizes up to 100 B"))
    assert user.file_name == "lulesh-s10-np8_Matrix_bytes-sent_sizes-up-to-100-B.svg"
    overflow = "table => table.scrollWidth - table.clientWidth"
    cell = user.panel(f"Calls between 7 and {table['receiver'][0]}")
    assert cell.locator(".ag-center-cols-viewport").evaluate(overflow) == 0


def test_incomplete_logs_say_so_wherever_they_show(user):
    for address in ("run?id={partial}", "compare?a={terse}&b={partial}", "som?id={partial}", "identify?id={partial}"):
        user.open(address)
        expect(user.page.locator(".warning", has_text="2 of 4 ranks")).to_be_visible()
    user.open("run?id={partial}")
    expect(user.hover("Matrix", 1, 3)).to_contain_text("no data in the log")
    assert "not in the log" in user.download("Matrix", "svg").decode()
    user.open("?warnings=partial")
    expect(user.page.locator(".run .badge")).to_have_text(["partial"])


@pytest.mark.parametrize("name", ["gromacs-water_seppme-np8", "terse"])
def test_every_tab(user, name):
    user.open(f"run?id={{{name}}}&tab=matrix")
    expect(user.page.locator(".tabs label")).to_have_text(["Overview", "Calls", "Ranks and hosts", "Job"])
    for tab, panels in {
        "Overview": ["Matrix", "Where the time went", "Findings", "Efficiency"],
        "Calls": ["Calls", "Collectives", "Motifs"],
        "Ranks and hosts": ["Load balance", "Matrix by host", "Placement", "Ranks"],
        "Job": ["Job"],
    }.items():
        user.page.locator(".tabs label", has_text=tab).click()
        for panel in panels:
            expect(user.panel(panel)).to_be_visible()
    expect(user.page.locator("#run-tab")).to_contain_text("IPM_LOG=full" if name == "terse" else "alike · gromacs")


def test_the_ks_verdict_follows_its_controls(user):
    user.open("compare?a={comd-lj-np8}&b={lulesh-s10-np8}&tab=ks")
    expect(user.page.locator("h1")).to_have_text("The mix of calls is different")
    user.type("threshold", "0%")
    expect(user.page.locator("h1")).to_contain_text("The mix of calls is the same, but the runs differ in bytes")
    expect(user.page.locator("#compare-summary")).to_contain_text("MPI_Allreduce's calls per rank rose")
    user.page.locator(".tabs label", has_text="Motifs").click()
    expect(user.panel("Motifs of B")).to_be_visible()


def test_browse_tick_and_compare(user):
    page = user.page
    user.open("?group=code")
    user.type("search", "lulesh s24")
    expect(page.locator(".run")).to_have_count(3)
    page.get_by_role("checkbox", name="Tick lulesh-s24-np8").click()
    page.locator(".heading label", has_text="table").click()
    page.locator(".ag-row", has_text="np27").get_by_role("checkbox").click()
    page.locator("#edit-bar").get_by_text("Compare", exact=True).click()
    expect(user.panel("Matrices")).to_contain_text("rank counts differ")
    page.go_back()
    page.locator(".ag-row", has_text="np64").get_by_role("checkbox").click()
    expect(page.locator("#edit-bar")).to_contain_text("1 run ticked")


def test_the_map_follows_the_grouping_and_names_what_it_leaves_out(user):
    user.open("?view=map&code=comd&code=lulesh")
    expect(user.panel("Runs by code").locator(".legendtext")).to_have_text(["comd", "lulesh"])
    user.open("?view=map&search=lulesh-s24&group=ranks")
    expect(user.panel("Runs by ranks").locator(".legendtext")).to_have_text(["8 ranks", "27 ranks", "64 ranks"])
    user.open("?view=map&code=(none)")
    expect(user.page.locator("#runs-list .notice")).to_contain_text(re.compile("leaves out 1 run .*: terse"))


def test_back_returns_to_the_same_place_in_the_gallery(user):
    user.open("")
    card = user.page.locator(".run a").nth(50)
    card.scroll_into_view_if_needed()
    place = user.page.evaluate("scrollY")
    card.click()
    expect(user.page.locator(".tabs")).to_be_visible()
    user.page.go_back()
    user.page.wait_for_function(f"scrollY === {place} && scrollY > 500")


def test_the_inputs_on_offer_are_those_of_the_chosen_code(user):
    user.open("")
    user.pick("code", "cloverleaf")
    user.page.locator("[data-field=input] button").first.click()
    expect(user.page.locator(".dash-dropdown-content").get_by_role("option")).to_have_text(["bm960", "small", "sod"])
    user.page.keyboard.press("Escape")


def test_the_third_panel_names_each_run_s_own_ranks(user):
    user.open("compare?a={lulesh-s10-np27}&b={lulesh-s10-np64}")
    expect(user.hover("Matrices", 1, 1, axes="3")).to_contain_text(
        "sender 0 of A, 0–2 of B → receiver 0 of A, 0–2 of B"
    )
    user.press("Swap A and B")
    expect(user.page.locator("main .facts").first).to_contain_text("A: lulesh-s10-np64")


def test_compare_draws_the_measure_that_its_menu_shows(user):
    user.open("compare?a={comd-lj-np8}&b={comd-eam-np8}&measure=persistent+requests")
    expect(user.page.locator("[data-field=measure]")).to_contain_text("bytes")
    expect(user.panel("Matrices").locator(".caption")).to_contain_text("Bytes sent")
    user.open("compare?a={npb_ft-s-np8}&b={abinit-al_kpt-np8}")
    expect(user.plot("Collectives")).to_contain_text("B: abinit-al_kpt-np8")


def test_the_keyboard_alone_picks_and_zooms(user):
    page, keyboard = user.page, user.page.keyboard
    user.open("run?id={lulesh-s10-np64}")
    user.plot("Matrix")
    page.get_by_role("button", name="Skip to the content").press("Enter")
    for _ in range(12):
        keyboard.press("Tab")
        if page.locator("[data-keys]:focus").count():
            break
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keyboard.press(key)
    expect(user.panel("Calls between 1 and 0")).to_contain_text("MPI_Isend")
    keyboard.press("+")
    user.until("Matrix", "plot.layout.xaxis.range[1] === 31.5")
    for _ in range(16):
        keyboard.press("Tab")
        if user.panel("Calls between 1 and 0").locator(":focus").count():
            break
    else:
        pytest.fail("Tab does not leave the table of pairs")


def test_hide_the_samples(user):
    user.open("?search=lulesh-s24")
    user.press("Hide the samples")
    expect(user.page.locator("#runs-list")).to_have_text("No run passes these filters.")
    user.press("Show the samples")
    expect(user.page.locator(".run")).to_have_count(3)


def test_a_deleted_sample_can_be_restored(user):
    user.open("?search=lulesh-s24")
    user.workspace.library.delete(user.workspace.find("lulesh-s24-np8"))
    expect(user.page.locator(".run")).to_have_count(2)
    user.press("Restore 1 deleted sample")
    expect(user.page.locator(".run")).to_have_count(3)
    expect(user.page.locator(".results")).to_contain_text("lulesh-s24-np8: added, as lulesh")


def test_cancel_and_no_result_outstays_its_settings(user):
    page, matrix = user.page, user.panel("Confusion matrix of ks")
    user.open(f"classifiers?{FEW}&method=ks")
    user.press("Evaluate")
    expect(matrix).to_be_visible()
    user.choose("target", "dwarf")
    expect(matrix).to_have_count(0)

    user.open("classifiers?method=hmm&method=motifs")
    user.press("Evaluate")
    expect(page.locator(".progress")).to_contain_text("Evaluation of hmm and motifs")
    user.press("Cancel")
    expect(page.locator("#classifiers-result")).to_contain_text("press Evaluate")
    page.get_by_text("Earlier evaluations").click()
    page.get_by_role("link", name="ks; held-out").click()
    expect(matrix).to_be_visible()
    expect(page.locator("[data-field=code]")).to_contain_text("3 selected")
    expect(page.locator(".warning")).to_have_count(0)
    counts = pd.read_csv(io.BytesIO(user.download("Confusion matrix of ks", "csv")), index_col=0)
    counts = counts.drop(columns="notes")
    assert (counts.index.name.endswith("(runs)"), counts.loc["lulesh"].sum()) == (
        True,
        len(list((SAMPLES / "lulesh").iterdir())),
    )


def test_a_job_outlasts_its_page_and_runs_once(user):
    page, slow = user.page, "som?id={comd-lj-np8}&grid=60&steps=500,000"
    user.open(slow)
    expect(page.locator(".progress")).to_contain_text("Training")
    user.type("steps", "nonsense")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("number of training steps cannot be")
    user.open("run?id={terse}")
    page.reload()
    page.locator(".progress").get_by_role("link", name="SOM of comd-lj-np8").click()
    expect(page.locator(".working")).to_be_visible()
    expect(page.locator(".progress")).to_have_count(1)
    user.press("Cancel")
    expect(page.locator(".progress")).to_have_count(0)
    user.press("Start it again")
    expect(page.locator(".progress")).to_have_count(1)


def test_identify_and_confirm(user, tmp_path):
    page = user.page
    (tmp_path / "a.out").write_bytes(sample_bytes("minife-imbal-np12").replace(b"x86_64", b"other"))
    user.open("identify?id={terse}&authorised=comd")
    expect(page.locator(".evidence")).to_contain_text("declined")
    user.upload(tmp_path / "a.out", RING)
    expect(user.panel("Verdicts")).to_contain_text("1 not authorised, 1 unknown")
    expect(page.locator(".finding")).to_contain_text("This is minife")
    expect(page.locator(".evidence").get_by_text("Compare")).to_have_count(4)
    user.press("Confirm label")
    expect(page.locator("#outcome")).to_contain_text("Labelled a.out with the code minife")
    assert user.workspace.library.labels(user.workspace.find("a.out")).code == "minife"
    user.panel("Verdicts").get_by_text("unknown", exact=True).click()
    expect(page.locator(".evidence h1")).to_have_text("ring")
    expect(page.locator("#outcome")).to_be_hidden()


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("run?id=../../etc", "not in the library"),
        ("run?id={comd-lj-np8}&smallest=big&zoom=nan,1,0,1&cell=9,9,9,9&tab=x", "not a message size"),
        ("som?id={comd-lj-np8}&grid=100000", "from 3 to 60"),
        ("som?id={terse}", "IPM_LOG=full"),
        ("classifiers?seed=-1", "whole number"),
        ("nowhere", "no such page"),
    ],
)
def test_settings_from_a_url_are_checked(user, address, message):
    user.open(address)
    expect(user.page.locator("main").get_by_role("alert").first).to_contain_text(message)


def test_a_report_draws_without_a_server(visit, cli, tmp_path):
    cli("report", case("regions"), "-o", tmp_path / "report.html")
    user = visit("http://127.0.0.1/")
    user.page.route("**", lambda route: route.fulfill(path=tmp_path / "report.html"), times=1)
    user.open("")
    expect(user.page.locator(".hm image").first).to_be_attached()


def test_a_size_filter_ends_with_its_run(user):
    user.open("run?id={comd-lj-np8}&smallest=8&largest=64")
    user.pick("id", "terse")
    expect(user.page.locator("h1")).to_have_text("terse")
    assert "smallest" not in user.page.url
    assert "largest" not in user.page.url


def test_an_evaluation_still_shows_if_a_label_changed_while_it_ran(user):
    result, run_id = user.page.locator("#classifiers-result"), user.workspace.find("comd-lj-np8")
    user.open("classifiers?method=ks&code=comd&code=lulesh&seed=7")
    expect(result).to_contain_text("press Evaluate")
    user.press("Evaluate")
    expect(result).not_to_contain_text("There is no result")
    edit = editing.relabel(user.workspace, [run_id], {"input": "changed"})
    expect(result).to_contain_text("labels have changed since this evaluation")
    expect(user.panel("Confusion matrix of ks")).to_be_visible()
    undoing.undo(user.workspace, edit.change.id)
