#!/usr/bin/env python3
"""Takes the dashboard's picture in a real run of five minutes: python3 docs/dashboard.py [BINARY] > docs/dashboard.png

It needs Playwright for Python, and `chromium` on the PATH.
"""

import json
import math
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

from playwright.sync_api import Page, sync_playwright

SECONDS, TICKS = 320, 5  # the run, and the writes in each second
PIPELINE = """
data_dir: data
api: {address: "127.0.0.1:0", token: example}
processors:
  - {id: per-service, type: throttle, threshold: 500, window: 1s, group_by: [service]}
  - {id: budget, type: quota, name: daily-budget, limit: {enforce: bytes, limit: 600MB}}
sinks:
  - {id: kept, type: file, path: kept.log}
"""
USUAL = {"api": 380, "search": 260, "cart": 170, "checkout": 120, "auth": 85, "indexer": 60, "billing": 24, "mail": 9}
MESSAGES = ["connection to inventory-db:5432 refused", "retrying in 0 ms", "pool exhausted, 64 of 64 in use"]


def rates(second: float) -> dict[str, float]:
    """Lines a second: `indexer` has a short burst, and later `cart` falls into a retry loop."""
    now = {name: rate * (1 + 0.12 * math.sin(second / 17 + rate)) for name, rate in USUAL.items()}
    now["indexer"] += 1300 * math.exp(-(((second - 70) / 14) ** 2)) + (520 if second > 215 else 0)
    now["cart"] += (2900 + 260 * math.sin(second / 9)) / (1 + math.exp((165 - second) / 5))
    return now


def lines(second: float, chance: random.Random) -> Iterator[str]:
    for service, rate in rates(second).items():
        for _ in range(round(rate * chance.uniform(0.8, 1.2) / TICKS)):
            event = {"service": service, "message": chance.choice(MESSAGES), "request": chance.randrange(10**6)}
            yield json.dumps(event) + "\n"


def feed(stdin: IO[str]) -> None:
    start, chance = time.monotonic(), random.Random(1)
    for tick in range(SECONDS * TICKS):
        time.sleep(max(0, start + tick / TICKS - time.monotonic()))
        stdin.writelines(lines(tick / TICKS, chance))
        stdin.flush()


def limit_cart(page: Page, address: str) -> None:
    page.goto(f"http://{address}/")
    page.get_by_label("Token").fill("example")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="cart").click()
    page.get_by_label("Limit to").fill("100")
    page.get_by_label("Reason").fill("retry loop, INC-2291")
    page.get_by_role("button", name="Set override").click()
    page.get_by_role("button", name="Close").click()
    page.get_by_role("heading", name="logweir").click()


def main() -> None:
    binary = Path(shutil.which(sys.argv[1] if len(sys.argv) > 1 else "logweir") or "logweir").absolute()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright, ThreadPoolExecutor() as pool:
        Path(folder, "pipeline.yaml").write_text(PIPELINE)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), chromium_sandbox=os.geteuid() != 0
        )
        page = browser.new_page(viewport={"width": 1280, "height": 866}, device_scale_factor=1.5, color_scheme="dark")
        command = [str(binary), "--config", "pipeline.yaml"]
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as worker:
            assert worker.stdin and worker.stderr
            address = next(line.split()[-2] for line in worker.stderr if "(api)" in line)
            feeding = pool.submit(feed, worker.stdin)
            time.sleep(SECONDS - 90)
            limit_cart(page, address)
            page.wait_for_timeout(45_000)
            sys.stdout.buffer.write(page.screenshot())
            feeding.result()


if __name__ == "__main__":
    main()
