"""Drive JupyterLab, or the web edition, on loopback with Playwright, as a reader would."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from typing import Any, override

import nbformat
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},  # keep every cell in the page
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}
# A page lives too briefly to repay the optimizing of its scripts.
LIGHT_CHROMIUM = ["--js-flags=--no-opt --no-maglev", "--disable-gpu", "--num-raster-threads=1"]
KERNEL = "jupyterapp.shell.currentWidget?.sessionContext?.session?.kernel"


class Reader:
    """One notebook that has been run from top to bottom, scrolled to its panel."""

    def __init__(self, page: Any) -> None:
        self.page = page
        self.errors: list[str] = []
        page.on("websocket", lambda socket: socket.on("framereceived", self._watch))
        self.use(0)

    def use(self, position: int) -> None:
        """Turn to one of the notebook's panels."""
        self.panel = self.page.locator(".widget-vbox").nth(position)
        self.image = self.panel.locator("img.widget-image")
        self.readout = self.panel.locator(".widget-html-content").last

    def _watch(self, frame: str | bytes) -> None:
        """Errors in a slider's callback reach only the log console, so listen on the wire."""
        text = frame.decode("latin-1") if isinstance(frame, bytes) else frame
        if "No such comm" in text:  # JupyterLab looks for widgets before any cell has run
            return
        if '"traceback"' in text or '"name": "stderr"' in text:
            self.errors.append(text[text.rfind("}{") :][-1000:])

    def command(self, name: str, **arguments: Any) -> None:
        self.page.evaluate(
            "async ([n, a]) => { await jupyterapp.commands.execute(n, a) }", [name, arguments]
        )

    def wait_for_kernel(self) -> None:
        self.page.wait_for_function(f"window.jupyterapp && {KERNEL}?.status === 'idle'")

    def run_cells(self) -> None:
        self.wait_for_kernel()
        self.settle()
        self.command("notebook:run-all-cells")

    def run_all(self) -> None:
        self.run_cells()
        self.panel.wait_for()
        self.settle()
        self.show_panel()

    def show_panel(self) -> None:
        self.panel.evaluate("panel => panel.scrollIntoView({block: 'start'})")
        self.page.wait_for_timeout(300)

    def settle(self) -> None:
        """Wait until the kernel is idle and the numbers have stopped changing."""
        last, steady = None, 0
        while steady < 4:
            self.page.wait_for_timeout(100)
            text = self.readout.inner_text() if self.panel.count() else ""
            idle = self.page.evaluate(f"{KERNEL}.status") == "idle" and "recomputing" not in text
            steady = steady + 1 if idle and text == last else 0
            last = text

    def slider(self, label: str) -> Any:
        return self.panel.locator(".widget-slider").filter(
            has=self.page.get_by_text(label, exact=True)
        )

    def grab(self, label: str) -> None:
        handle = self.slider(label).locator(".noUi-handle").bounding_box()
        self.y = handle["y"] + handle["height"] / 2
        self.page.mouse.move(handle["x"] + handle["width"] / 2, self.y)
        self.page.mouse.down()

    def move(self, label: str, fraction: float, steps: int = 1) -> None:
        track = self.slider(label).locator(".noUi-base").bounding_box()
        self.page.mouse.move(track["x"] + fraction * track["width"], self.y, steps=steps)

    def drag(self, label: str, fraction: float) -> None:
        self.grab(label)
        self.move(label, fraction, steps=8)
        self.page.mouse.up()
        self.settle()

    def box(self, label: str) -> Any:
        return self.slider(label).locator("xpath=..").locator("input")

    def type(self, label: str, text: str) -> None:
        self.box(label).fill(text)
        self.box(label).press("Enter")
        self.settle()

    def restart(self) -> None:
        self.page.evaluate(f"async () => {{ await {KERNEL}.restart() }}")
        self.wait_for_kernel()

    def save_and_reload(self) -> None:
        self.command("docmanager:save")
        # JupyterLab stores its layout a moment after a change, and reopens what that names.
        self.page.wait_for_timeout(1500)
        self.page.reload()
        self.wait_for_kernel()

    def click(self, label: str) -> None:
        self.panel.get_by_role("button", name=label).click()
        self.settle()


@contextmanager
def read(name: str, height: int = 800, notebook: Any = None) -> Iterator[Reader]:
    """Open a copy of a notebook, or this version of it, in a 1280-pixel window, and run it."""
    notebook = notebook or nbformat.read(ROOT / "notebooks" / name, 4)
    with tempfile.TemporaryDirectory() as folder:
        nbformat.write(notebook, Path(folder, name))
        with opened(Path(folder, name), height) as reader:
            reader.run_all()
            reader.page.set_default_timeout(30_000)
            yield reader


class _QuietHandler(SimpleHTTPRequestHandler):
    @override
    def log_message(self, format: str, *arguments: Any) -> None:
        pass


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """The address of a folder on loopback, under a sub-path as on GitHub Pages."""
    handler = partial(_QuietHandler, directory=str(folder.parent))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{folder.name}/"
        finally:
            server.shutdown()


def find_chromium() -> str:
    for name in ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"):
        if path := shutil.which(name):
            return path
    raise RuntimeError("Put Chromium on PATH, as by `apt-get install chromium-headless-shell`.")


@contextmanager
def opened(notebook: Path, height: int = 800, python: str = sys.executable) -> Iterator[Reader]:
    """Open a copy of any notebook in the JupyterLab of `python`, beside a copy of the manual."""
    with (
        tempfile.TemporaryDirectory() as folder,
        _server(Path(folder), notebook, python) as url,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=LIGHT_CHROMIUM)
        page = browser.new_page(viewport={"width": 1280, "height": height}, reduced_motion="reduce")
        page.set_default_timeout(300_000)
        reader = Reader(page)
        page.goto(url)
        yield reader


@contextmanager
def _server(home: Path, notebook: Path, python: str) -> Iterator[str]:
    for folder in ("work/notebooks", "runtime"):
        (home / folder).mkdir(parents=True)
    shutil.copy(notebook, home / "work" / "notebooks")
    shutil.copytree(ROOT / "docs", home / "work" / "docs")
    for plugin, values in SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    token = secrets.token_hex()
    environment = os.environ | {
        # A starting kernel's debugger warns about frozen modules. Whether that reaches the page,
        # where it would pass for an error of ours, depends on which of the two is ready first.
        "PYDEVD_DISABLE_FILE_VALIDATION": "1",
        "JUPYTER_TOKEN": token,
        "JUPYTER_RUNTIME_DIR": str(home / "runtime"),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
    }
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--expose-app-in-browser"]
    options += ["--port=0"]  # any free one, as two servers may start at once
    options += ["--LabApp.extension_manager=readonly", "--log-level=ERROR"]
    options += ["--LanguageServerManager.autodetect=False"]  # the search for them takes seconds
    server = subprocess.Popen(
        [python, "-m", "jupyterlab", *options], cwd=home / "work", env=environment
    )
    try:
        deadline = time.monotonic() + 60
        while not list(home.glob("runtime/jpserver-*-open.html")):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError("JupyterLab did not start.")
            time.sleep(0.2)
        time.sleep(1)
        port = json.loads(next(home.glob("runtime/jpserver-*.json")).read_text())["port"]
        yield f"http://127.0.0.1:{port}/lab/tree/notebooks/{notebook.name}?token={token}"
    finally:
        server.terminate()
        server.wait()
