"""What a person does in a browser."""

import json
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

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
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(own) or self.problems.append(request.url))
        page.on("dialog", lambda dialog: dialog.accept())

    def open(self, address):
        """`{name}` stands for that run's id. After the first, an address is opened as a link on the page would be."""
        url = self.url + re.sub(r"{(.*?)}", lambda name: self.workspace.find(name[1]), address)
        if self.page.url == "about:blank":
            self.page.goto(url)
        else:
            old = self.page.locator("#page > div").element_handle()
            self.page.evaluate("url => dash_clientside.ipmviz.go(url)", url)
            self.page.wait_for_function("old => !old.isConnected", arg=old)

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
        left, top = self.pixel(title, x, y, axes)
        self.page.mouse.move(left, top + 0.1)
        self.page.wait_for_timeout(100)  # Plotly looks at the pointer every 50 ms
        self.page.mouse.move(left, top)
        return self.panel(title).locator(".hovertext")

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

    def upload(self, *paths, pick="files"):
        with self.page.expect_file_chooser() as chooser:
            self.page.locator(f"[data-pick={pick}]").click()
        chooser.value.set_files(paths)

    def download(self, title, kind):
        with self.page.expect_download() as download:
            self.panel(title).locator(f"[data-download={kind}]").click()
        return download.value.path().read_bytes()
