"""Pages in real browsers. A test that takes `show` runs in Chromium and again in Firefox.

Playwright cannot drive Debian's Firefox, so `Firefox` speaks WebDriver BiDi to it, and has those of
a Playwright page's methods that the tests use.
"""

import base64
import itertools
import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

PROJECTOR, OLD_PROJECTOR, PHONE = (1280, 720), (1024, 768), (390, 844)
KEYS = {
    "Space": " ", "Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "PageUp": "\ue00e",
    "PageDown": "\ue00f", "End": "\ue010", "Home": "\ue011", "ArrowLeft": "\ue012",
    "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015",
}  # fmt: skip


class Firefox:
    """One tab. `heard` collects what it logs and what it requests."""

    def __init__(self, socket):
        self.socket, self.ids, self.heard = socket, itertools.count(), ([], [])
        self.keyboard = SimpleNamespace(press=self.press)
        self.mouse = SimpleNamespace(click=self.click_at)
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded", "network.beforeRequestSent"])

    def send(self, method, **params):
        id = next(self.ids)
        self.socket.send(json.dumps({"id": id, "method": method, "params": params}))
        while (reply := json.loads(self.socket.recv(120))).get("id") != id:
            if reply["method"] == "log.entryAdded":
                self.heard[0].append(reply["params"]["text"])
            else:
                self.heard[1].append(reply["params"]["request"]["url"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def tab(self, command, **params):
        return self.send(f"browsingContext.{command}", context=self.context, **params)

    def open(self, url, size, heard):
        self.context = self.send("browsingContext.create", type="tab")["context"]
        self.heard = heard
        self.set_viewport_size(size)
        self.tab("navigate", url=url, wait="complete")
        return self

    def close(self):
        self.tab("close")

    def reload(self):
        self.tab("reload", wait="complete")

    def set_viewport_size(self, size):
        self.tab("setViewport", viewport=size)

    def evaluate(self, code, argument=None):
        """The value of an expression, or of a function of the argument, as JSON carries it."""
        reply = self.send(
            "script.evaluate",
            expression=f"""(async (x) => JSON.stringify(await (
                typeof x === "function" ? x({json.dumps(argument)}) : x) ?? null))({code})""",
            target={"context": self.context},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return json.loads(reply["result"]["value"])

    def inner_text(self, selector):
        return self.evaluate("(s) => document.querySelector(s).innerText", selector)

    def click(self, selector):
        centre = """(selector) => {
            const element = document.querySelector(selector);
            element.scrollIntoView({ block: "nearest", inline: "nearest", behavior: "instant" });
            const box = element.getBoundingClientRect();
            return [box.x + box.width / 2, box.y + box.height / 2];
        }"""
        self.click_at(*self.evaluate(centre, selector))

    def act(self, kind, *actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])

    def click_at(self, x, y):
        buttons = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        self.act("pointer", {"type": "pointerMove", "x": x, "y": y}, *buttons)

    def press(self, key):
        self.act("key", *({"type": t, "value": KEYS.get(key, key)} for t in ("keyDown", "keyUp")))

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.tab("captureScreenshot")["data"]))

    def pdf(self):
        return base64.b64decode(self.tab("print")["data"])


@contextmanager
def firefox(profile):
    from websockets.sync.client import connect

    settings = {"ui.prefersReducedMotion": "1", "network.dns.disabled": "true"}  # It stays offline.
    Path(profile, "user.js").write_text(
        "".join(f'user_pref("{k}", {v});' for k, v in settings.items())
    )
    program = shutil.which("firefox-esr") or "firefox"
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            address = next(m[0] for line in process.stderr if (m := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", max_size=None, proxy=None) as socket:
                yield Firefox(socket).open
        finally:
            process.terminate()


@contextmanager
def chromium(profile):
    from playwright.sync_api import sync_playwright

    def open(url, size, heard):
        page = browser.new_page(viewport=size, reduced_motion="reduce")
        page.on("console", lambda message: heard[0].append(message.text))
        page.on("pageerror", lambda error: heard[0].append(error))
        page.on("request", lambda request: heard[1].append(request.url))
        page.goto(url)
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield open


@pytest.fixture(scope="module", params=[chromium, firefox])
def browser(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("profile")) as open:
        yield open


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and in the end checks that it logged nothing and asked for nothing else."""

    @contextmanager
    def show(html, screen=PROJECTOR):
        path, (messages, requests) = tmp_path / "page.html", (heard := ([], []))
        path.write_text(html, encoding="utf-8")
        page = browser(path.as_uri(), {"width": screen[0], "height": screen[1]}, heard)
        try:
            yield page
        finally:
            page.close()
        others = {url for url in requests if not url.startswith((path.as_uri(), "data:", "blob:"))}
        assert not messages and not others, (messages, others)

    return show
