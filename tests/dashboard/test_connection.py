"""A server that goes away, comes back, or cannot write."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from ipmviz.workspace.library.samples import decline_samples
from tests.servers import serving
from tests.support import case, small_disk


def test_a_page_says_when_it_is_stale_and_recovers(visit, library):
    where = ["--workspace", library.library_folder.parent, "--url-prefix", "/user/me/proxy/1"]
    with serving(*where) as server:
        user = visit(server.url)
        page, where = user.page, [*where, "--port", urlsplit(server.url).port]
        user.open("")
        user.upload(case("rounded"))
        page.locator(".results a").click()
        expect(user.hover("Matrix", 1, 0)).to_contain_text("13 MiB")
        assert re.fullmatch(r"http://[\d.:]+/user/me/proxy/1/run\?id=\w+", page.url)
        page.locator("nav").get_by_text("Library").click()
        user.tick("rounded")
    page.locator("#write-code").fill("ring")
    user.press("Save")
    expect(page.locator("#outcome")).to_contain_text("was not saved")
    expect(page.locator("#connection")).to_contain_text("connection to ipmviz is lost")
    user.type("search", "rounded")
    expect(page.locator("main")).to_have_css("opacity", "0.45")

    with serving(*where, "--token", "another") as server:
        expect(page.locator("#connection")).to_contain_text("token has changed")
        page.request.get(server.url)  # as opening the new address in another tab does
        expect(page.locator("#connection")).to_be_hidden()
        expect(page.locator(".run")).to_have_count(1)
        user.press("Save")
        expect(page.locator("#outcome")).to_contain_text("Labelled rounded with the code ring")
        page.close()
    user.problems = [one for one in user.problems if not one.startswith("Failed to load resource")]


def test_on_a_full_disk_jobs_still_end(visit, library, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving("--workspace", library.library_folder.parent, preexec_fn=small_disk) as server:
        user = visit(server.url)
        user.open("som?id={comd-lj-np8}&grid=4&steps=100")
        user.plot("Map")
        user.drop("too large", case("regions").read_text())
        expect(user.page.locator("#tray .failed")).to_contain_text("is full")
        user.page.close()
    user.problems = [one for one in user.problems if not one.startswith("Failed to load resource")]


def test_an_upload_that_the_server_s_stop_cut_short_gets_a_line(visit, library):
    where = ["--workspace", library.library_folder.parent]
    with serving(*where) as server:
        user = visit(server.url)
        page, line = user.page, user.page.locator("#tray .failed", has_text="cut-short")
        user.open("")
        expect(page.locator(".run").first).to_be_visible()
        page.route("**/_status", lambda route: route.abort())  # so that the page cannot learn how the job ends
        with page.expect_response(lambda answer: answer.request.method == "POST" and "_upload" in answer.url):
            user.drop("cut-short", "no log")
    expect(line).to_contain_text("The connection was lost")
    with serving(*where, "--port", urlsplit(server.url).port):
        page.unroute("**/_status")
        page.reload()
        expect(line).to_contain_text("The server stopped")
        user.press("Dismiss")
        expect(line).to_have_count(0)
        page.close()
    user.problems = [one for one in user.problems if not one.startswith("Failed to load resource")]


def test_a_page_that_had_no_run_opens_on_the_first_that_is_dropped(visit, workspace):
    decline_samples(workspace.library)
    with serving() as server:
        user = visit(server.url)
        for address in ("run", "compare", "som"):
            user.open(address)
            expect(user.page.locator("main")).to_contain_text("The library has no runs")
            user.drop("first", case("ring").read_text())
            expect(user.page.locator("aside")).to_contain_text("first")
            user.tidy_up()
            workspace.library.delete(workspace.find("first"))
        user.page.close()
