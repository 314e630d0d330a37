"""Headless Chromium, driven with real mouse and key events over its DevTools pipe."""
import base64
import contextlib
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import TIMEOUT, Skip

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe",
         "--window-size=1280,1000"]


class Browser:
    def __init__(self, process):
        self.process, self.unread, self.serial, self.session = process, b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium ended"
            self.unread += more
        text, _, self.unread = self.unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        self.process.stdin.write(json.dumps(
            {"id": self.serial, "method": method, "params": params, **self.session}
        ).encode() + b"\0")
        while (reply := self.receive()).get("id") != self.serial:
            pass
        assert "result" in reply, reply
        return reply["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def open(self, path):
        """Load a page, and check that it needs nothing but itself."""
        self.assert_no_errors()
        self.events.clear()
        url = Path(path).resolve().as_uri()
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()
        assert [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")] == [url]
        self.assert_no_errors()

    def assert_no_errors(self):
        errors = self.seen("Runtime.exceptionThrown") + [
            added for added in self.seen("Log.entryAdded") if added["entry"]["level"] == "error"]
        assert not errors, errors

    def each(self, selector, expression):
        """The value of a JavaScript expression for each element e that matches."""
        reply = self.call("Runtime.evaluate", returnByValue=True, expression=(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})"))
        assert "exceptionDetails" not in reply, reply
        return reply["result"]["value"]

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def rows(self, table):
        return self.each(f"{table} tbody tr", "[...e.cells].map(cell => cell.textContent)")

    def hover(self, selector, text=None):
        """Move the mouse to the first match, or the first with that text."""
        index = 0 if text is None else self.texts(selector).index(text)
        box = self.each(selector, f"e === document.querySelectorAll({json.dumps(selector)})"
                        f"[{index}] && (e.scrollIntoView({{block: 'nearest'}}), "
                        "e.getBoundingClientRect().toJSON())")[index]
        point = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, selector, text=None):
        point = self.hover(selector, text)
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def type(self, selector, text):
        """Replace what a field holds."""
        self.each(selector, "(e.focus(), e.select())")
        self.call("Input.insertText", text=text)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def screenshot(self, path):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True,
                            clip={**size, "scale": 1})
        Path(path).write_bytes(base64.b64decode(picture["data"]))


@contextlib.contextmanager
def browser():
    """Fails at the end if a page's script did. $CHROMIUM names the program if PATH has none."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if not program:
        raise Skip("chromium is not installed")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        flags = FLAGS + [f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium reads descriptor 3 and writes descriptor 4.
        with subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh",
                               program, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              bufsize=0, start_new_session=True,
                              env={**os.environ, "HOME": profile, "TMPDIR": profile}) as process:
            try:
                page = Browser(process)
                yield page
                page.assert_no_errors()
            finally:
                os.killpg(process.pid, signal.SIGKILL)
