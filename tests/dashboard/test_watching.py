import shutil

from playwright.sync_api import expect

from ipmviz.workspace.library.samples import decline_samples
from tests.servers import serving
from tests.support import RING


def test_an_open_page_shows_a_run_of_a_watched_folder(visit, workspace, tmp_path):
    decline_samples(workspace.library)
    (folder := tmp_path / "logs").mkdir()
    with serving("--watch", folder, "--settle", 1) as server:
        user = visit(server.url)
        user.open("")
        shutil.copy(RING, folder / "fresh-from-the-queue.xml")
        expect(user.page.get_by_text("fresh-from-the-queue").first).to_be_visible()
        user.page.goto("about:blank")
