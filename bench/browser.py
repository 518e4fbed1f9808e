"""Drives the headless Firefox of `scripts/setup.py --slow`, over the W3C WebDriver protocol."""

from __future__ import annotations

import http.client
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).resolve().parent.parent / ".deps" / "browser"
ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
# Only there to end a hang.
TIMEOUT_SECONDS = 300
# With no names to look up, Firefox calls none of its services.
PREFERENCES = {"network.dns.disabled": True, "network.proxy.type": 0}


class BrowserError(Exception):
    """The browser is missing, or refused a command."""


class Browser:
    """One window. Elements are named by CSS selectors."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._path = "/session"
        options = {
            "binary": str(FOLDER / "bin" / "FirefoxApp" / "firefox"),
            "args": ["-headless"],
            "prefs": PREFERENCES,
        }
        wanted = {"capabilities": {"alwaysMatch": {"moz:firefoxOptions": options}}}
        session = self.command("POST", "", wanted)
        self._path += "/" + session["sessionId"]
        self.version: str = session["capabilities"]["browserVersion"]
        self.resize(1366, 900)

    def command(self, method: str, path: str, body: object = None) -> Any:
        connection = http.client.HTTPConnection("127.0.0.1", self._port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(
                method, self._path + path, None if body is None else json.dumps(body)
            )
            response = connection.getresponse()
            value = json.load(response)["value"]
        finally:
            connection.close()
        if response.status != http.client.OK:
            raise BrowserError(f"{method} {path}: {value['message']}")
        return value

    def resize(self, width: int, height: int) -> None:
        self.command("POST", "/window/rect", {"width": width, "height": height})

    def open(self, page: Path, fragment: str = "") -> None:
        for url in ("about:blank", page.resolve().as_uri() + fragment):
            self.command("POST", "/url", {"url": url})

    def evaluate(self, body: str, *arguments: object) -> Any:
        """Run the body of a function in the page, and wait for any promise that it returns."""
        return self.command("POST", "/execute/sync", {"script": body, "args": arguments})

    def texts(self, selector: str) -> list[str]:
        body = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return list(self.evaluate(body, selector))

    def _element(self, selector: str) -> str:
        found = self.command("POST", "/element", {"using": "css selector", "value": selector})
        return str(found[ELEMENT])

    def click(self, selector: str) -> None:
        self.command("POST", f"/element/{self._element(selector)}/click", {})

    def click_at(self, x: float, y: float) -> None:
        steps = [
            {"type": "pointerMove", "x": round(x), "y": round(y)},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
        ]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self.command("POST", "/actions", {"actions": [mouse]})

    def type(self, selector: str, keys: str) -> None:
        self.command("POST", f"/element/{self._element(selector)}/value", {"text": keys})


def _await_port(driver: subprocess.Popen[bytes], log: Path) -> int:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while driver.poll() is None and time.monotonic() < deadline:
        if found := re.search(r"Listening on [\d.]+:(\d+)\n", log.read_text(errors="replace")):
            return int(found[1])
        time.sleep(0.05)
    raise BrowserError(f"geckodriver did not start: {log.read_text(errors='replace')}")


@contextmanager
def firefox() -> Iterator[Browser]:
    """Start a browser that leaves nothing behind."""
    program = FOLDER / "bin" / "geckodriver"
    if not program.exists():
        raise BrowserError(f"{program} is missing. `python3 scripts/setup.py --slow` installs it")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        log = Path(home, "log")
        env = {**os.environ, "HOME": home, "TMPDIR": home, "LD_LIBRARY_PATH": str(FOLDER / "lib")}
        with log.open("wb") as output:
            driver = subprocess.Popen(
                [program, "--port=0", "--websocket-port=0"],
                env=env,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            browser = Browser(_await_port(driver, log))
            try:
                yield browser
            finally:
                browser.command("DELETE", "")
        finally:
            if driver.poll() is None:
                os.killpg(driver.pid, signal.SIGKILL)
            driver.wait()
