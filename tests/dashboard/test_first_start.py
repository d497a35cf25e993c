"""A new library in Chromium: the prepared samples, their findings and their workload, and lists too long to send."""

import io

import pandas as pd
import pytest
from playwright.sync_api import expect

from ipmviz.dashboard.components.offers import offered
from ipmviz.dashboard.settings import Settings
from ipmviz.workspace.workspace import Workspace
from tests.support import ALL_SAMPLES

TYPE_WITHOUT_FOCUS = """(field, text) => {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value").set.call(field, text);
    field.dispatchEvent(new Event("input", { bubbles: true }));
}"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return Workspace.at(tmp_path_factory.mktemp("new"))


def test_the_classifiers_page_opens_on_a_result(user):
    user.open("classifiers")
    expect(user.panel("Methods")).to_contain_text("fingerprint")
    expect(user.page.locator("#jobs .progress")).to_have_count(0)


def test_a_finding_leads_to_its_evidence(user):
    user.open("run?id={faults-heavy_row-np16}")
    expect(user.page.locator("#run-findings")).to_contain_text("Ranks 12–15 need 2.0 times as long as the others")
    user.page.locator("[data-finding=load-imbalance] a").click()
    expect(user.page.locator("#run-tab h2").first).to_contain_text("Timeline")
    user.open("run?id={faults-heavy_row-np16}&tab=balance")
    expect(user.hover("Time on the grid", 1, 3)).to_contain_text("rank 13 at (1, 3): 8.0")


def test_the_picker_finds_a_run_that_it_was_not_sent(user):
    user.open("run?id={comd-lj-np8}")
    user.page.locator("[data-field=id] button").first.click()
    expect(user.page.get_by_role("option", name="comd-lj-np8", exact=True)).to_be_visible()
    expect(user.page.get_by_role("option", name="faults-tiny_sums-np2")).to_have_count(0)
    user.page.keyboard.type("np2 Y_SUM")
    user.page.get_by_role("option", name="faults-tiny_sums-np2").click()
    expect(user.page.locator("h1")).to_have_text("faults-tiny_sums-np2")


def test_enter_waits_for_the_options_of_all_that_was_typed(user):
    user.open("run?id={comd-lj-np8}")
    user.page.locator("[data-field=id] button").first.click()
    user.page.locator(".dash-dropdown-search").press_sequentially("faults-hot_rank-np8\n")
    expect(user.page.locator("h1")).to_have_text("faults-hot_rank-np8")


@pytest.mark.parametrize("typed", ["np8", "hot_rank"])
def test_enter_takes_what_was_typed_however_late_the_answer_and_the_menu_s_own_focus_come(user, typed):
    page, held = user.page, []
    user.open("run?id={comd-lj-np8}")
    user.plot("Matrix")
    page.locator("[data-field=id] button").first.click()
    page.route("**/_dash-update-component*", lambda route: route.continue_() if held else held.append(route))
    chosen = page.locator(".dash-dropdown-option input:checked")
    chosen.focus()
    with page.expect_request(lambda request: typed in (request.post_data or "")):
        page.locator(".dash-dropdown-search").evaluate(TYPE_WITHOUT_FOCUS, typed)
    expect(chosen).to_have_count(int(typed in "comd-lj-np8"))  # the option with the keyboard may be gone
    page.keyboard.press("Enter")
    held[0].continue_()
    first = offered(user.workspace, "runs", Settings(""), [], typed)[0]["label"]
    assert first != "comd-lj-np8"
    expect(page.locator("h1")).to_have_text(first)
    user.plot("Matrix")
    page.unroute("**/_dash-update-component*")


def test_the_gallery_s_scaling_button_follows_the_search(user):
    user.open("?search=comd+lj")
    user.page.locator("#runs-list").get_by_role("link", name="Scaling").click()
    expect(user.page.locator("h1")).to_have_text("Scaling of comd, lj")
    user.open("?search=comd-lj-np8")
    expect(user.page.locator(".run")).to_have_count(1)
    expect(user.page.locator("#runs-list").get_by_role("link", name="Scaling")).to_have_count(0)


def test_the_table_sorts_pages_and_downloads_all_the_runs(user):
    runs, first = user.workspace.runs().sort_values("wall", ascending=False), ".ag-row[row-index='0'] [col-id=name]"
    user.open("?view=table")
    heading = user.panel("Runs").get_by_role("columnheader", name="wall time")
    heading.click()
    expect(user.page.locator(first)).to_have_text(runs["name"].iloc[-1])
    heading.click()
    expect(user.page.locator(first)).to_have_text(runs["name"].iloc[0])
    user.press("Next")
    expect(user.page.locator(first)).to_have_text(runs["name"].iloc[250])
    with user.page.expect_download() as download:
        user.press("CSV")
    saved = pd.read_csv(io.BytesIO(download.value.path().read_bytes()))
    assert saved["wall time (seconds)"].tolist() == pytest.approx(runs["wall"].tolist())
    user.type("where", "ranks>100")
    expect(user.panel("Runs")).to_contain_text(f"{(runs['ranks'] > 100).sum()} runs.")


def test_the_workload_s_bars_and_families_lead_to_their_runs(user):
    user.open("workload?measure=jobs")
    expect(user.page.locator("#workload-headline")).to_contain_text(f"{len(ALL_SAMPLES)} jobs")
    user.panel("Jobs by code").locator(".bars .point path").first.click(force=True)
    runs = user.page.locator("#workload-runs")
    expect(runs).to_contain_text(f"{(ALL_SAMPLES['code'] == 'lammps').sum()} runs.")
    user.panel("Unknown families").locator(".ag-row").first.click()
    expect(runs).to_contain_text("faults-none-np16")
