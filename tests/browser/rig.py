"""A real worker, and a real Chromium that fails a test on any page error or request to another origin."""

import contextlib
import http.server
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
import unittest
import urllib.request
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

DEADLINE = 60
TOKEN = "s3cret-token"
THROTTLE = "{id: limit, type: throttle, threshold: 60, window: 1h, group_by: [service]}"
PHONE = {"viewport": {"width": 375, "height": 667}, "is_mobile": True, "has_touch": True}

expect.set_options(timeout=DEADLINE * 1000)


def wait_for(what, probe):
    deadline = time.monotonic() + DEADLINE
    while not (found := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return found


class Worker:
    """Reads its events from stdin."""

    def __init__(self, processors=THROTTLE, more="", token=TOKEN, flags=(), port=0):
        self.folder, self.token = Path(tempfile.mkdtemp()), token
        api = {"address": f"127.0.0.1:{port}"} | ({"token": token} if token else {})
        pipeline = f"data_dir: data\napi: {json.dumps(api)}\nprocessors: [{processors}]\n{more}"
        (self.folder / "pipeline.yaml").write_text(pipeline)
        command = [os.environ["LOGWEIR_TEST_BINARY"], "--config", "pipeline.yaml", *flags]
        with open(self.folder / "stderr", "w") as stderr:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": stderr}
            self.process = subprocess.Popen(command, cwd=self.folder, **pipes)
        self.port = int(wait_for("the API", self.find_port)[1])
        self.url = f"http://127.0.0.1:{self.port}/"

    def find_port(self):
        stderr = (self.folder / "stderr").read_text()
        assert self.process.poll() is None, stderr
        return re.search(r"listening on 127.0.0.1:(\d+) \(api\)", stderr)

    def feed(self, events):
        self.process.stdin.write("".join(json.dumps(event) + "\n" for event in events).encode())
        self.process.stdin.flush()

    def log(self, service, times, message="hello"):
        self.feed([{"service": service, "message": message}] * times)

    def call(self, path, method="GET", body=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        request = urllib.request.Request(self.url + path, body and json.dumps(body).encode(), headers, method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=DEADLINE) as answer:
            return json.load(answer)

    def overrides(self):
        return self.call("v1/processors/limit")["emergency_overrides"]

    @contextlib.contextmanager
    def logging(self, service, message="hello"):
        """Floods in the background, for what shows only while events arrive."""
        done = threading.Event()

        def flood():
            for _ in range(DEADLINE * 20):
                self.log(service, 50, message)
                if done.wait(0.1):
                    return

        thread = threading.Thread(target=flood)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        yield
        self.process.send_signal(signal.SIGCONT)

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class BrowserTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        chromium = shutil.which("chromium")
        assert chromium, "chromium is not on the PATH"
        playwright = sync_playwright().start()
        cls.addClassCleanup(playwright.stop)
        # Playwright turns off background networking itself. Chromium's sandbox cannot start as root.
        cls.browser = playwright.chromium.launch(
            executable_path=chromium, args=["--no-proxy-server"], chromium_sandbox=os.geteuid() != 0
        )
        cls.addClassCleanup(cls.browser.close)

    def start(self, *args, **settings):
        worker = Worker(*args, **settings)
        self.addCleanup(worker.stop)
        return worker

    def serve(self, respond):
        """Another origin, where `respond(request)` gives each status, headers and body."""

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                status, headers, body = respond(self)
                with contextlib.suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in headers:
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(body)

            do_PUT = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"

    def new_page(self, **options):
        context = self.browser.new_context(**{"viewport": {"width": 1280, "height": 1000}} | options)
        self.addCleanup(context.close)
        context.set_default_timeout(DEADLINE * 1000)
        return context.new_page()

    def open(self, worker, url=None, unlock=True, failures="401", **options):
        """Opens the dashboard. Chromium logs each failed request, and `failures` matches those that may."""
        page, url = self.new_page(**options), url or worker.url
        self.requests = requests = []
        errors = []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("console", lambda message: errors.append(message.text))

        def check():
            expected = re.compile(f"Failed to load resource.*({failures})")
            self.assertEqual([error for error in errors if not expected.match(error)], [])
            self.assertEqual([each for each in requests if not each.startswith(url) or TOKEN in each], [])

        self.addCleanup(check)
        page.goto(url)
        if unlock:
            if worker.token:
                page.get_by_label("Token").fill(worker.token)
                page.keyboard.press("Enter")
            expect(page.get_by_role("main")).to_be_visible()
        return page

    def assert_no_sideways_scroll(self, page):
        width = page.viewport_size["width"]
        for element in page.locator("html, dialog[open]").all():
            self.assertLessEqual(element.evaluate("element => element.scrollWidth"), width)


def names(page):
    return page.locator("#group-rows a")


def await_updates(page):
    """Waits until two more answers have come for each thing that the page shows, so one has been drawn."""
    for path in ["/v1/processors", "/groups"]:
        for _ in range(2):
            page.wait_for_event("response", lambda response, path=path: response.url.split("?")[0].endswith(path))
