"""The timeline, the code and the comparison by site, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from ipmviz.parallel import Pool
from ipmviz.workspace.library import adding
from ipmviz.workspace.library.samples import decline_samples
from ipmviz.workspace.workspace import Workspace
from tests.support import CASES, RING

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A trace of one second, and a log without sites."""
    workspace = Workspace.at(tmp_path_factory.mktemp("served"))
    decline_samples(workspace.library)
    adding.add_paths(workspace, [CASES / "paraver", RING], Pool(1))
    return workspace


def test_a_brushed_span_holds_on_other_tabs_until_it_is_cleared(user):
    page = user.page
    user.open("run?id={pair}&tab=timeline")
    user.drag("Timeline", (0.05, 0), (0.9, 0))
    expect(page.locator("#run-focus")).to_contain_text(re.compile(r"From [\d.]+ ms to [\d.]+ ms"))
    expect(user.panel("Sites")).to_contain_text("estimate")
    page.locator(".tabs label", has_text="Overview").click()
    expect(user.panel("Where the time went")).to_contain_text("The bar is of the span")
    page.locator("#run-focus button").click()
    expect(user.panel("Where the time went")).not_to_contain_text("span")


def test_a_site_filters_the_matrix_and_an_upload_shows_its_lines(user, tmp_path):
    page = user.page
    user.open("run?id={pair}&tab=code")
    user.panel("Sites").get_by_text("MPI_Send at").click()
    expect(user.panel("Matrix")).to_contain_text("the messages that begin in MPI_Send at solver.f90")
    expect(user.panel("Source")).to_contain_text("solver.f90 has not been supplied")
    for name in ("solver.f90", "notes.c"):
        (tmp_path / name).write_text(f"{MARKUP}\n" * 200)
    with page.expect_file_chooser() as chooser:
        user.press("Add files")
    chooser.value.set_files([tmp_path / "solver.f90", tmp_path / "notes.c"])
    expect(page.locator(".source .marked").first).to_contain_text(MARKUP)
    kept = user.workspace.library.folder(user.workspace.find("pair")) / "sources"
    assert [path.name for path in kept.iterdir()] == ["solver.f90"]
    user.press("Remove")
    expect(user.panel("Source")).to_contain_text("has not been supplied")


@pytest.mark.parametrize(
    ("tab", "first"), [("hosts", "Matrix by host"), ("ranks", "Ranks"), ("motifs", "Motifs"), ("timeline", "Matrix")]
)
def test_an_address_that_names_a_section_puts_it_first(user, tab, first):
    user.open(f"run?id={{ring}}&tab={tab}")
    expect(user.page.locator("#run-tab [data-panel]").first).to_have_attribute("data-panel", first)


def test_compare_opens_on_the_sites_if_both_logs_have_them(user):
    user.open("compare?a={pair}&b={pair}")
    expect(user.panel("Sites of both runs")).to_contain_text("MPI_Send at solver.f90")
    user.open("compare?a={pair}&b={ring}")
    expect(user.page.locator(".tabs label").first).to_have_text("Traffic")
