"""What the page says when there is nothing to show, or something is wrong."""

import re
import socket

from playwright.sync_api import expect
from rig import THROTTLE, BrowserTest, names

# The least contrast between any text on show and the nearest background behind it, as WCAG computes it.
LEAST_CONTRAST = """() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (colour) => {
        canvas.fillStyle = colour;
        canvas.fillRect(0, 0, 1, 1);
        const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
        const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((value) => linear(value / 255));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
    };
    const hasText = (element) => element.checkVisibility() && [...element.childNodes].some((node) => node.data?.trim());
    return Math.min(...[...document.body.querySelectorAll("*")].filter(hasText).map((element) => {
        const both = [getComputedStyle(element).color, behind(element)].map(luminance);
        return Math.max(...both) / Math.min(...both);
    }));
}"""


class States(BrowserTest):
    def test_it_goes_stale_then_disconnected_and_recovers_from_both(self):
        worker = self.start()
        page = self.open(worker, failures="401|404|net::ERR_")
        state = page.locator("#connection")
        expect(page.get_by_text("Waiting for the first event")).to_be_visible()
        expect(page.get_by_text("No groups yet")).to_be_visible()
        worker.log("cart", 100)
        expect(names(page)).to_have_text(["cart"])
        expect(page.locator("#traffic-figures")).to_contain_text(re.compile("100 in all.*60 in all.*40 in all"))

        with worker.frozen():
            expect(state).to_have_text("Stale")
            expect(page.get_by_role("alert")).to_contain_text("These figures are from")
        expect(state).to_have_text("Live")

        names(page).click()
        expect(page.get_by_role("dialog", name="cart")).to_be_visible()
        worker.stop()
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("Disconnected")
        self.start(port=worker.port).log("api", 7)
        expect(page.get_by_text("does not know this group")).to_be_visible()
        page.keyboard.press("Escape")
        page.mouse.move(0, 0)
        page.get_by_label("Search groups").focus()
        expect(state).to_have_text("Live")
        expect(names(page)).to_have_text(["api"])
        expect(page.locator("#traffic-figures")).to_contain_text(re.compile("7 in all.*7 in all.*0 in all"))

    def test_a_dry_run_says_what_it_would_drop(self):
        worker = self.start(flags=["--dry-run"])
        worker.log("cart", 100)
        page = self.open(worker)
        expect(page.get_by_text("Dry run.")).to_be_visible()
        expect(page.get_by_role("columnheader", name="Would drop")).to_be_visible()

    def test_a_spent_quota_and_a_sink_that_is_down_show_legibly_in_both_themes(self):
        # Bound but not listening, so that it refuses connections.
        closed = socket.socket()
        self.addCleanup(closed.close)
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        quota = "{id: budget, type: quota, name: daily, limit: {enforce: events, limit: 50}}"
        sinks = f"sinks: [{{id: vendor, type: http, url: '{url}', buffer: {{max_bytes: 1GB}}}}]"
        worker = self.start(f"{THROTTLE}, {quota}", sinks)
        worker.call("v1/processors/limit/overrides/x", "PUT", {"include": "service:cart", "threshold": 70})
        worker.log("cart", 100)
        page = self.open(worker, color_scheme="dark")
        expect(page.locator("#quotas")).to_contain_text(re.compile("daily.*Used up.*50 of 50"))
        expect(page.locator("#sinks")).to_contain_text(re.compile("vendor.*Down.*of 1 GB.*50 events.*refused"))
        expect(page.locator("#summary")).to_contain_text("1 sink down")
        expect(page.locator("#flow-control")).to_contain_text("Running")
        expect(names(page)).to_have_text(["cart"])

        body, dark = page.locator("body"), "rgb(13, 14, 17)"
        expect(body).to_have_css("background-color", dark)
        self.assertGreaterEqual(page.evaluate(LEAST_CONTRAST), 4.5)
        page.get_by_role("button", name="Theme").click()
        names(page).click()
        page.reload()
        expect(page.locator("#samples")).to_contain_text("hello")
        expect(body).not_to_have_css("background-color", dark)
        self.assertGreaterEqual(page.evaluate(LEAST_CONTRAST), 4.5)

        page.keyboard.press("Escape")
        page.get_by_label("Processor").select_option("budget")
        expect(page.locator("#group-rows")).to_contain_text(re.compile("all events.*100% used"))

    def test_the_headline_does_not_reassure_while_a_sink_loses_events(self):
        closed = socket.socket()
        self.addCleanup(closed.close)
        closed.bind(("127.0.0.1", 0))
        sinks = f"sinks: [{{type: tcp, address: '127.0.0.1:{closed.getsockname()[1]}', when_down: drop}}]"
        override = "{fields: [{name: service, value: api}], limit: {enforce: events, limit: 6}}"
        quota = f"{{type: quota, limit: {{enforce: events, limit: 50}}, overrides: [{override}]}}"
        worker = self.start(quota, sinks)
        worker.log("api", 5)
        page = self.open(worker)
        expect(page.locator("#summary h2")).to_have_text("A sink is not delivering")
        expect(page.locator("#quotas")).to_contain_text(re.compile("all events under service:api.*5 of 6"))

    def test_a_hidden_tab_asks_for_nothing(self):
        page = self.open(self.start())
        # Headless Chromium never hides a tab, so this tells the page that it has.
        set_hidden = """(value) => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }"""
        page.evaluate(set_hidden, True)
        page.evaluate("() => { window.asked = 0; const real = fetch; fetch = (...all) => (asked++, real(...all)); }")
        page.wait_for_timeout(6000)
        self.assertEqual(page.evaluate("asked"), 0)
        page.evaluate(set_hidden, False)
        self.assertGreater(page.evaluate("asked"), 0)
