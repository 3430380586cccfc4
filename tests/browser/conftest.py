"""Set POLY_SCREENSHOTS to a folder to keep a picture of each test's last page."""

import os

import pytest

from tests.support.lab import Lab, guarded_page, running_browser
from tests.support.lab_server import shared_server


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    with running_browser(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture(scope="session")
def lab_server(browser, tmp_path_factory):
    base = tmp_path_factory.getbasetemp()
    with shared_server((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "lab") as server:
        yield server


@pytest.fixture
def lab(browser, lab_server, request):
    with guarded_page(browser, lab_server.origin) as page:
        lab = Lab(lab_server, page)
        yield lab
        _keep_picture(page, request)
        lab.end_kernels()


@pytest.fixture
def offline_page(browser, request):
    """A page for files, with no server behind it."""
    with guarded_page(browser) as page:
        yield page
        _keep_picture(page, request)


def _keep_picture(page, request):
    if folder := os.environ.get("POLY_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{request.node.name}.png")
