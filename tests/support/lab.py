"""JupyterLab in Chromium, driven as a user drives it. No other host resolves, and asking for one fails the test."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import nbformat
from playwright.sync_api import expect, sync_playwright

from tests.support.system import require_program

PATIENCE_MS = 60_000
_PANEL = "window.jupyterapp.shell.currentWidget"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


@contextmanager
def running_browser(profile):
    """One profile serves every page, so JupyterLab's scripts are fetched and compiled once."""
    # The shell is Chromium without the window, which nobody sees.
    chromium = shutil.which("chromium-headless-shell") or require_program("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    # Blocking by a route would turn the cache off, and would not see web sockets.
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch_persistent_context(
            profile, executable_path=chromium, args=[offline, "--disable-gpu"], viewport={"width": 1300, "height": 1600}
        )
        browser.set_default_timeout(PATIENCE_MS)
        yield browser
        browser.close()


@contextmanager
def guarded_page(browser, origin=None):
    """A page that may ask only for `origin` and local files."""
    own = ("file:", "data:", "blob:", *([f"{origin}/", f"{origin.replace('http', 'ws')}/"] if origin else []))
    asked = []

    def note(request):
        asked.append(request.url)

    browser.on("request", note)
    page = browser.new_page()
    page.on("websocket", note)
    page.on("dialog", lambda dialog: dialog.accept())
    try:
        yield page
    finally:
        page.close()
        browser.remove_listener("request", note)
    strays = [url for url in asked if not url.startswith(own)]
    assert not strays, f"the page asked for {strays}"


class Lab:
    """One tab, with a folder of its own. Cells are counted from 0."""

    def __init__(self, server, page):
        self.page = page
        self.folder = Path(tempfile.mkdtemp(prefix="test", dir=server.root))
        self.path = None
        self._server = server

    def new(self, *cells, theme="light"):
        """Open a notebook of these code cells, with its kernel ready and nothing run."""
        path = self.folder / "notebook.ipynb"
        code = [nbformat.v4.new_code_cell(cell) for cell in cells]
        nbformat.write(nbformat.v4.new_notebook(cells=code, metadata={"kernelspec": _KERNEL}), path)
        self.open(path, theme=theme)

    def open(self, path, theme="light"):
        """Load JupyterLab afresh on a file, which is copied in if it lies elsewhere."""
        self.end_kernels()
        self.path = path if path.parent == self.folder else Path(shutil.copy(path, self.folder))
        self.page.emulate_media(color_scheme=theme)
        place = f"workspaces/{self.folder.name}/tree/{self.folder.name}/{self.path.name}"
        self.page.goto(f"{self._server.origin}/lab/{place}?reset&token={self._server.token}")
        self._wait_for(f"window.jupyterapp && {_PANEL}?.context?.isReady")
        self.set_theme(theme)
        self.page.evaluate("window.jupyterapp.shell.collapseLeft()")
        if self.path.suffix == ".ipynb":
            self._wait_until_idle()

    def set_theme(self, theme):
        self.page.emulate_media(color_scheme=theme)
        self.page.locator(f"body[data-jp-theme-light={str(theme == 'light').lower()}]").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def command(self, name, **arguments):
        script = "async ([name, args]) => { await window.jupyterapp.commands.execute(name, args); }"
        self.page.evaluate(script, [name, arguments])

    def cell(self, index):
        return self.page.locator(f".jp-Notebook .jp-Cell[data-windowed-list-index='{index}']")

    def output(self, index):
        return self.cell(index).locator(".jp-OutputArea").first

    def source(self, index):
        return self.page.evaluate(f"{_PANEL}.model.cells.get({index}).sharedModel.getSource()")

    def set_source(self, index, text):
        self.page.evaluate(f"text => {_PANEL}.model.cells.get({index}).sharedModel.setSource(text)", text)

    def run(self, index):
        """Run one cell to its end, and return its output."""
        self.page.evaluate(f"{_PANEL}.content.activeCellIndex = {index}")
        self.command("notebook:run-cell")
        return self.output(index)

    def run_all(self):
        self.command("notebook:run-all-cells")

    def save(self):
        """Returns the notebook as saved."""
        self.page.evaluate(f"{_PANEL}.context.save()")
        return nbformat.read(self.path, as_version=4)

    def reopen(self, trusted=False, theme="light"):
        """Save, end the kernel, and open the notebook in a new page load with a fresh kernel."""
        notebook = self.save()
        if not trusted:
            # The signature covers the metadata, so this is the notebook as someone else receives it.
            notebook.metadata["received"] = True
            self.path = self.path.with_stem(f"{self.path.stem}-received")
            nbformat.write(notebook, self.path)
        self.open(self.path, theme=theme)
        with_outputs = f"[...{_PANEL}.model.cells].filter(cell => cell.outputs?.length)"
        assert self.page.evaluate(f"{with_outputs}.every(cell => cell.trusted)") == trusted

    def end_kernels(self):
        sessions = f"{self._server.origin}/api/sessions"
        headers = {"Authorization": f"token {self._server.token}"}
        self.page.goto("about:blank")
        for session in self.page.request.get(sessions, headers=headers).json():
            if session["path"].startswith(f"{self.folder.name}/"):
                self.page.request.delete(f"{sessions}/{session['id']}", headers=headers)

    def _wait_for(self, condition):
        # By default it asks at each frame, which keeps the browser drawing.
        self.page.wait_for_function(condition, polling=50)

    def _wait_until_idle(self):
        self._wait_for(f"{_PANEL}.sessionContext.session?.kernel?.connectionStatus === 'connected'")
        self.page.evaluate(f"{_PANEL}.sessionContext.session.kernel.info.then(() => null)")
