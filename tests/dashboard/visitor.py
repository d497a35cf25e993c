"""What a person does in a browser."""

import itertools
import json
import re
import time
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.servers import with_path

# Only a test that fails waits this long. The others wait for a state, however busy the machine is.
PATIENCE_MS = 180_000
# Where a point of a plot's data is on the screen.
PIXEL = """(plot, [x, y, n]) => {
    const box = plot.getBoundingClientRect(), axes = plot._fullLayout, X = axes['xaxis' + n], Y = axes['yaxis' + n];
    return [box.left + X._offset + X.l2p(x), box.top + Y._offset + Y.l2p(y)];
}"""


class Visitor:
    def __init__(self, browser, url, workspace):
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        self.page, self.url, self.workspace, self.problems = page, url, workspace, []
        own = (f"http://{urlsplit(url).netloc}/", "data:", "blob:")
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(own) or self.problems.append(request.url))
        self.questions = []
        page.on("dialog", lambda dialog: (self.questions.append(dialog.message), dialog.accept()))

    def open(self, address):
        """`{name}` stands for that run's id. After the first, an address is opened as a link on the page would be."""
        address = re.sub(r"{(.*?)}", lambda name: self.workspace.find(name[1]), address)
        if self.page.url == "about:blank":
            self.page.goto(with_path(self.url, address))
        else:
            old = self.page.locator("#page > div").element_handle()
            self.page.evaluate("url => dash_clientside.ipmviz.go(url)", self.url.partition("?")[0] + address)
            self.page.wait_for_function("old => !old.isConnected", arg=old)

    def tidy_up(self):
        """End and dismiss the jobs, which would otherwise show in the next test."""
        self.page.evaluate(
            """async () => {
                for (const { number } of (await (await fetch("_status")).json()).jobs)
                    for (const action of ["cancel", "dismiss"])
                        await fetch(`_jobs/${number}/${action}`, { method: "POST" });
            }"""
        )
        expect(self.page.locator(".results")).to_have_count(0)

    def panel(self, title):
        return self.page.locator(f"[data-panel={json.dumps(title, ensure_ascii=False)}]")

    def plot(self, title):
        plot = self.panel(title).locator(".js-plotly-plot")
        expect(plot.locator(".hm image").first).to_be_attached()
        expect(self.page.locator("[data-dash-is-loading=true]")).to_have_count(0)
        return plot

    def until(self, title, condition):
        """Wait for a JavaScript condition on `plot`."""
        self.page.wait_for_function(f"plot => {condition}", arg=self.plot(title).element_handle())

    def pixel(self, title, x, y, axes=""):
        self.plot(title).scroll_into_view_if_needed()
        return self.plot(title).evaluate(PIXEL, [x, y, axes])

    def hover(self, title, x, y, axes=""):
        """Plotly drops a movement that comes while it draws, so the pointer moves until a label shows."""
        label, end = self.panel(title).locator(".hovertext"), time.monotonic() + PATIENCE_MS / 1000
        self.page.mouse.move(0, 0)
        expect(label).to_have_count(0)
        for nudge in itertools.cycle([0, 0.1]):
            left, top = self.pixel(title, x, y, axes)
            self.page.mouse.move(left, top + nudge)
            self.page.evaluate("new Promise(requestAnimationFrame)")
            if label.count() or time.monotonic() > end:
                break
        return label

    def click(self, title, x, y):
        expect(self.hover(title, x, y)).to_be_visible()
        self.page.mouse.down()
        self.page.mouse.up()

    def drag(self, title, start, end, axes=""):
        start, end = (self.pixel(title, *corner, axes) for corner in (start, end))
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=5)
        self.page.mouse.up()

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).first.click()

    def choose(self, setting, option):
        self.page.locator(f"[data-field={setting}] label", has_text=option).click()

    def type(self, setting, text):
        self.page.locator(f"[data-field={setting}] input").fill(text)

    def pick(self, setting, option):
        """In a drop-down menu."""
        self.page.locator(f"[data-field={setting}] button").first.click()
        self.page.get_by_role("option", name=option, exact=True).click()
        self.page.keyboard.press("Escape")

    def tick(self, *names):
        for name in names:
            self.page.get_by_role("checkbox", name=f"Tick {name}", exact=True).click()
            expect(self.page.locator("#edit-names")).to_contain_text(name)

    def drop(self, name, text):
        self.page.evaluate(
            """([name, text]) => {
                const dataTransfer = new DataTransfer();
                dataTransfer.items.add(new File([text], name));
                document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
            }""",
            [name, text],
        )

    def upload(self, *paths, pick="files"):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(f"[data-pick={pick}]").click()
        chooser.value.set_files(paths)

    def download(self, title, kind):
        with self.page.expect_download() as download:
            self.panel(title).get_by_role("button", name=kind.upper(), exact=True).click()
        self.file_name = download.value.suggested_filename
        return download.value.path().read_bytes()
