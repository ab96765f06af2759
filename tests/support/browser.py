"""Using a page in Chromium, under the page's own policy, with real keys and a real pointer."""

import base64
import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

HELPERS = """
const all = selector => [...document.querySelectorAll(selector)];
const width = element => element.getBoundingClientRect().width;
"""
SUMMARY = """return {
  text: document.body.innerText, elements: all("*").length, scripts: all("script").length,
  policy: all("meta[http-equiv]")[0].content,
  fetched: performance.getEntriesByType("resource").length
    + all("[src], [href]:not([href^='#'])").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth}"""
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE = ["--disable-background-networking", "--disable-component-update"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}


class Tab:
    """Speaks the DevTools protocol over the browser's pipes."""

    def __init__(self, process):
        self.process, self.unread, self.events, self.session = process, b"", [], {}
        target = self.ask("Target.createTarget", url="about:blank")
        self.session = self.ask("Target.attachToTarget", flatten=True, **target)
        self.ask("Page.enable")
        self.ask("Runtime.enable")
        self.ask("Emulation.setFocusEmulationEnabled", enabled=True)

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has gone"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        assert "error" not in message, message
        assert message.get("method") != "Runtime.exceptionThrown", message
        self.events.append(message.get("method"))
        return message

    def ask(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def resize(self, width, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.ask("Emulation.setDeviceMetricsOverride", **size)

    def open(self, page, own_script=True):
        self.resize(1280)
        self.ask("Emulation.setScriptExecutionDisabled", value=not own_script)
        self.events.clear()
        self.ask("Page.navigate", url=Path(page).resolve().as_uri())
        while "Page.loadEventFired" not in self.events:
            self.receive()

    def look(self, script):
        """What the body of a function returns."""
        expression = f"(() => {{{HELPERS}{script}}})()"
        answer = self.ask("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def summary(self):
        """The page's text and size, once it is shown to fit and to fetch nothing."""
        seen = self.look(SUMMARY)
        assert seen["policy"].startswith("default-src 'none'; style-src 'unsafe-inline'")
        assert (seen["scripts"], seen["fetched"]) == (int("script-src" in seen["policy"]), 0)
        assert seen["overflow"] <= 0
        return seen

    def press(self, *keys):
        for key in keys:
            code = KEY_CODES.get(key, 0)
            for kind in ("keyDown", "keyUp"):
                self.ask("Input.dispatchKeyEvent", type=kind, key=key, windowsVirtualKeyCode=code)

    def point_at(self, x, y):
        self.ask("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.ask("Page.captureScreenshot")["data"]))


@contextmanager
def browser_tab(profile_folder):
    flags = [*QUIET, *OFFLINE, *(["--no-sandbox"] if os.geteuid() == 0 else [])]
    flags += [f"--user-data-dir={profile_folder}", "--remote-debugging-pipe"]
    # Chromium reads descriptor 3 and writes 4. Its socket's path would be too long in our TMPDIR.
    script = 'unset TMPDIR; exec chromium "$@" 3<&0 4>&1 </dev/null >&2'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["sh", "-c", script, "sh", *flags], **pipes) as process:
        try:
            yield Tab(process)
        finally:
            process.terminate()


def seen_in_tab(tab, page, look="return {}", own_script=True):
    """What the script `look` returns in the page, with its text and its size."""
    tab.open(page, own_script)
    return {**tab.look(look), **tab.summary()}


def seen_in_browser(page, look="return {}"):
    with browser_tab("profile") as tab:
        return seen_in_tab(tab, page, look)
