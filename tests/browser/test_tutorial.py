"""The first tutorial in a real JupyterLab. Set POLY_SCREENSHOTS to a folder to keep a picture of each test."""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.system import require_program

TUTORIAL = Path(__file__).parents[2] / "notebooks" / "01-a-first-machine.ipynb"
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    chromium = require_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    home = tmp_path_factory.mktemp("lab")
    shutil.copy(TUTORIAL, home)
    token = secrets.token_hex()
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    environment = os.environ | {name: str(home / ".jupyter") for name in folders} | {"JUPYTER_TOKEN": token}
    flags = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"),
        *("--LabApp.news_url=", "--LabApp.extension_manager=readonly"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    with subprocess.Popen([sys.executable, "-m", "jupyterlab", *flags], cwd=home, env=environment) as server:
        try:
            record = home / ".jupyter" / f"jpserver-{server.pid}.json"
            while not (record.exists() and record.read_text().endswith("}")):
                assert server.poll() is None
                time.sleep(0.1)
            yield f"http://127.0.0.1:{json.loads(record.read_text())['port']}/lab/tree/{TUTORIAL.name}?reset&token={token}"
        finally:
            server.terminate()


@pytest.fixture
def page(browser, lab, request):
    # Tall enough for the whole notebook, since JupyterLab draws only the cells in view.
    page = browser.new_page(viewport={"width": 1300, "height": 4200})
    page.set_default_timeout(PATIENCE_MS)
    page.goto(lab)
    page.locator(".polynb").first.wait_for()
    yield page
    if folder := os.environ.get("POLY_SCREENSHOTS"):
        page.locator(".jp-Notebook").screenshot(path=f"{folder}/{request.node.name}.png")
    page.close()


def command(page, name, arguments=None):
    page.evaluate("([name, args]) => window.jupyterapp.commands.execute(name, args)", [name, arguments or {}])


def assert_the_turnstile_is_shown(page):
    deadlock = page.locator(".polynb").first
    expect(deadlock).to_contain_text("PL3201 DEADLOCK", timeout=PATIENCE_MS)
    expect(deadlock.locator("tbody tr")).to_have_count(5)
    expect(deadlock.locator("tbody tr").last).to_be_visible()
    assert deadlock.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
    expect(deadlock.locator("b").first).to_have_css("background-color", "rgb(184, 74, 0)")
    expect(page.locator(".polynb", has_text="✓ CLEAN")).to_contain_text("7 states", timeout=PATIENCE_MS)


def test_saved_outputs_survive_the_sanitiser(page):
    assert_the_turnstile_is_shown(page)


def test_run_all_in_the_dark_theme(page):
    command(page, "apputils:change-theme", {"theme": "JupyterLab Dark"})
    page.locator("body[data-jp-theme-light=false]").wait_for(state="attached")
    page.locator("#jupyterlab-splash").wait_for(state="detached")
    command(page, "notebook:clear-all-cell-outputs")
    expect(page.locator(".polynb")).to_have_count(0)
    page.evaluate("window.jupyterapp.shell.currentWidget.sessionContext.ready")
    command(page, "notebook:run-all-cells")
    assert_the_turnstile_is_shown(page)
    expect(page.locator(".polynb").first.locator("td").first).to_have_css("color", re.compile(r"\(255, 255, 255"))
