"""Log text stays text, and stays with those who have the token."""

import http.client

from playwright.sync_api import expect
from rig import PHONE, TOKEN, BrowserTest, names

MARKUP = '<img src=x onerror="document.title=1"><script>alert(1)</script>'
# Each name, and how the page shows it.
NAMES = {
    MARKUP: MARKUP,
    "a\u202egnp.exe\x07\n": r"a\u{202e}gnp.exe\u{7}\n",
    "../../v1/history?x=#y OR *": "../../v1/history?x=#y OR *",
    "W" * 5000: "W" * 100,
}


class Safety(BrowserTest):
    def test_hostile_names_samples_and_reasons_stay_text(self):
        worker = self.start()
        for name in NAMES:
            worker.log(name, 70, MARKUP + "x" * 20_000)
        body = {"include": 'service:"<b>"', "threshold": 1, "reason": MARKUP + "\u202e" + "y" * 400}
        worker.call("v1/processors/limit/overrides/%3Ci%3E", "PUT", body)
        page = self.open(worker, **PHONE)
        expect(names(page)).to_have_count(len(NAMES))
        expect(page.locator("#overrides")).to_contain_text(MARKUP + r"\u{202e}")
        self.assert_no_sideways_scroll(page)
        for shown in NAMES.values():
            names(page).filter(has_text=shown).click()
            expect(page.locator("#group-title")).to_contain_text(shown)
            expect(page.locator("#samples")).to_contain_text("WWW" if "WWW" in shown else "<script>alert(1)</script>")
            expect(page.locator(":is(main, dialog) :is(img, script)")).to_have_count(0)
            self.assert_no_sideways_scroll(page)
            page.get_by_role("button", name="Close").click()

        page.get_by_role("button", name="Undo <i>").click()
        names(page).filter(has_text="OR *").click()
        page.get_by_role("button", name="Set override").click()
        expect(page.locator("#group-overrides")).to_contain_text("Matched 0 events")
        for name in NAMES:
            worker.log(name, 3)
        expect(page.locator("#group-overrides")).to_contain_text("Matched 3 events")
        self.assertEqual([override["matched"] for override in worker.overrides()], [3])

    def test_nothing_shows_without_the_token_which_only_the_tab_keeps(self):
        worker = self.start()
        worker.log("cart", 100, "card 4111")
        page = self.open(worker, unlock=False)
        field = page.get_by_label("Token")
        expect(field).to_be_focused()
        for wrong in ["wrong", "n\u0101"]:
            field.fill(wrong)
            field.press("Enter")
            expect(page.get_by_text("does not accept that token")).to_be_visible()
            self.assertNotIn("cart", page.content())
        field.fill(TOKEN)
        field.press("Enter")
        names(page).click()
        page.reload()
        expect(page.locator("#samples")).to_contain_text("card 4111")
        self.assertNotIn(TOKEN, page.content() + page.url + str(page.context.storage_state()))

        link = page.url
        page.keyboard.press("Escape")
        page.get_by_role("button", name="Lock", exact=True).click()
        expect(field).to_be_visible()
        page.goto(link)
        expect(field).to_be_visible()
        self.assertNotIn("4111", page.content())
        self.assertEqual(page.evaluate("sessionStorage.length"), 0)

    def test_a_worker_without_a_token_shows_no_samples(self):
        worker = self.start(token=None)
        worker.log("cart", 100, "card 4111")
        page = self.open(worker)
        names(page).click()
        expect(page.locator("#samples")).to_contain_text("only when api.token is set")
        self.assertNotIn("4111", page.content())

    def test_a_page_of_another_origin_can_neither_read_nor_change_nor_frame(self):
        other = self.serve(lambda _: (200, [("Content-Type", "text/html")], b"<p>another site"))
        attempts = """async ([api, token]) => {
            const headers = token ? { Authorization: `Bearer ${token}` } : {};
            const body = JSON.stringify({ include: "*", threshold: 0 });
            const outcome = (path, options) => fetch(api + path, options).then((answer) => answer.type, () => "failed");
            const frame = Object.assign(document.createElement("iframe"), { src: api });
            await new Promise((loaded) => document.body.append(Object.assign(frame, { onload: loaded })));
            return Promise.all([
                outcome("v1/overview", { headers }),
                outcome("metrics", {}),
                outcome("v1/processors", { mode: "no-cors" }),
                outcome("v1/processors/limit/overrides/x", { method: "PUT", headers, body }),
            ]);
        }"""
        for token in [None, TOKEN]:
            worker, page = self.start(token=token), self.new_page()
            page.goto(other)
            self.assertEqual(page.evaluate(attempts, [worker.url, token]), ["failed"] * 4)
            self.assertEqual(worker.overrides(), [])
            self.assertNotEqual(page.frames[1].url, worker.url)

    def test_it_works_under_a_proxy_s_prefix(self):
        worker = self.start()
        worker.log("cart", 100)

        def forward(request):
            upstream = http.client.HTTPConnection("127.0.0.1", worker.port)
            body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
            upstream.request(request.command, request.path.removeprefix("/tools/logs"), body, dict(request.headers))
            answer = upstream.getresponse()
            content = answer.read()
            upstream.close()
            return answer.status, answer.getheaders(), content

        page = self.open(worker, url=self.serve(forward) + "tools/logs/")
        names(page).click()
        page.get_by_role("button", name="Set override").click()
        expect(page.locator("#group-overrides")).to_contain_text("service:cart")
