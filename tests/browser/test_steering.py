"""Finding a flood, and changing its limit."""

import re

from playwright.sync_api import expect
from rig import PHONE, THROTTLE, BrowserTest, await_updates, names, wait_for


class Steering(BrowserTest):
    def test_an_override_is_set_counts_down_matches_and_is_undone(self):
        worker = self.start()
        worker.log("api", 5)
        page = self.open(worker)
        with worker.logging("cart", "pool exhausted"):
            expect(names(page)).to_have_text(["cart", "api"])
            expect(page.locator("#summary")).to_contain_text("Dropping")
            expect(page.locator("#group-rows tr").first).to_contain_text("60/h")
            names(page).first.click()
            panel = page.get_by_role("dialog", name="cart")
            expect(panel.get_by_role("list", name="Dropped lines")).to_contain_text("pool exhausted")
            expect(panel.get_by_role("slider")).to_have_attribute("aria-valuetext", re.compile("Dropped [1-9]"))

            panel.get_by_label("Limit to").fill("2")
            panel.get_by_label("Unit").select_option("events a minute")
            panel.locator("[name=ttl]").select_option("15 minutes")
            panel.get_by_label("Reason").fill("retry loop")
            panel.get_by_role("button", name="Set override").click()
            expect(panel.locator("#group-overrides")).to_contain_text(re.compile("Held to 120/h.*Matched [1-9]"))
        [override] = worker.overrides()
        wanted = {"id": "service-cart", "include": "service:cart", "threshold": 120, "burst": 2, "reason": "retry loop"}
        self.assertEqual({key: override[key] for key in wanted}, wanted)
        self.assertTrue(600 < override["expires_in_seconds"] <= 900)

        panel.get_by_role("button", name="Close").click()
        timer = page.get_by_role("timer")
        expect(timer).to_have_text(re.compile(r"^1\d:\d\d left"))
        expect(timer).not_to_have_text(timer.inner_text())
        page.get_by_role("button", name="Undo service-cart").click()
        expect(page.locator("#overrides")).to_contain_text("None.")
        self.assertEqual(worker.overrides(), [])

    def test_each_kind_of_override_replaces_the_last_and_a_refusal_is_shown(self):
        worker = self.start(THROTTLE.replace("1h", "1s"))
        worker.log("cart", 1)
        page = self.open(worker, failures="401|400")
        names(page).click()
        submit, listed = page.get_by_role("button", name="Set override"), page.locator("#group-overrides li")
        page.get_by_label("Unit").select_option("events an hour")
        submit.click()
        expect(page.locator("#group-result")).to_contain_text("The least is 1/s")
        page.get_by_label("Unit").select_option("kB a second")
        for kind, effect in [("Limit", "60 kB/s"), ("Admit nothing", "Admits nothing"), ("No limit", "No limit")]:
            page.get_by_role("radio", name=kind, exact=True).check()
            submit.click()
            expect(listed).to_have_text([re.compile(effect)])
        page.get_by_label("Events that match").fill("service:(")
        submit.click()
        expect(page.locator("#group-result")).to_contain_text("Not changed")
        self.assertEqual([override["unlimited"] for override in worker.overrides()], [True])

    def test_the_keyboard_alone_is_enough(self):
        worker = self.start()
        for service in ["api", "cart", "carton"]:
            worker.log(service, 100 * len(service))
        page = self.open(worker)
        keys, chart = page.keyboard, page.get_by_role("slider")

        def tab_to(target, key="Tab"):
            for _ in range(30):
                if target.evaluate("element => element === document.activeElement"):
                    return
                keys.press(key)
            self.fail(f"{key} does not reach {target}")

        expect(chart).not_to_have_attribute("aria-valuemax", "0")
        tab_to(chart)
        keys.press("Home")
        expect(chart).to_have_attribute("aria-valuenow", "0")
        keys.press("ArrowRight")
        expect(chart).to_have_attribute("aria-valuenow", "1")
        expect(chart.locator(".readout")).to_contain_text(re.compile(r"\d\d:\d\d:\d\dReceived"))

        tab_to(page.get_by_role("button", name="service"))
        keys.press("Enter")
        expect(names(page)).to_have_text(["api", "cart", "carton"])
        keys.type("/car")
        expect(names(page)).to_have_text(["cart", "carton"])
        for key in ["ArrowDown", "ArrowDown", "Enter"]:
            keys.press(key)
        expect(page.get_by_role("dialog", name="carton")).to_be_visible()
        tab_to(page.get_by_label("Limit to"))
        keys.type("7\n")
        expect(page.locator("#group-overrides")).to_contain_text("Held to 7/h")
        tab_to(page.get_by_role("dialog").get_by_role("button", name="Undo"), "Shift+Tab")
        keys.press("Enter")
        wait_for("the undo", lambda: worker.overrides() == [])
        keys.press("Escape")
        expect(names(page).last).to_be_focused()

    def test_updates_leave_the_pointer_the_selection_and_the_form_alone(self):
        worker = self.start()
        worker.log("api", 100, "the first sample")
        worker.log("cart", 1)
        page = self.open(worker)
        expect(names(page)).to_have_text(["api", "cart"])
        names(page).first.hover()
        with worker.logging("cart"):
            expect(page.locator("#group-rows tr").last.locator(".share")).not_to_have_text("0%")
            await_updates(page)
            self.assertEqual(names(page).all_inner_texts(), ["api", "cart"])
            page.mouse.move(0, 0)
            expect(names(page)).to_have_text(["cart", "api"])

        names(page).last.click()
        with worker.logging("api", "quite another line"):
            page.locator("#samples code").last.select_text()
            selected = page.evaluate("getSelection().toString()")
            await_updates(page)
            self.assertIn('"api"', selected)
            self.assertEqual(page.evaluate("getSelection().toString()"), selected)
            page.get_by_label("Reason").press_sequentially("half ty")
            await_updates(page)
            page.keyboard.type("ped")
            expect(page.get_by_label("Reason")).to_have_value("half typed")

    def test_a_phone_can_set_an_override(self):
        worker = self.start()
        worker.log("cart", 100)
        page = self.open(worker, **PHONE)
        expect(names(page)).to_have_text(["cart"])
        self.assert_no_sideways_scroll(page)
        names(page).tap()
        page.get_by_role("button", name="Set override").tap()
        expect(page.locator("#group-overrides")).to_contain_text("Held to 60/h")
        self.assert_no_sideways_scroll(page)
        page.go_back()
        expect(page.get_by_role("dialog")).to_be_hidden()

    def test_one_of_100_000_groups_is_found_and_few_are_ever_loaded(self):
        worker = self.start()
        worker.feed({"service": f"pod-{number}"} for number in range(100_000))
        page = self.open(worker, failures="401|503")
        with worker.logging("pod-4242"):
            expect(page.locator("#groups-footer")).to_contain_text("The top 15 of 100,000 groups")
            expect(names(page).first).to_have_text("pod-4242")
        page.get_by_role("button", name="Show more").click()
        expect(names(page)).to_have_count(50)
        page.get_by_label("Search groups").fill("POD-99999")
        expect(names(page)).to_have_text(["pod-99999"])
        page.get_by_label("Search groups").fill("nobody")
        expect(page.get_by_text("No group matches")).to_be_visible()
