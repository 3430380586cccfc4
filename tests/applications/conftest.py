"""Admitted applications that several test files share, since admission is slow."""

import pytest

from examples.inbox.host import HANDLERS
from examples.scratch import scratch_project
from tests.support.known_answers import ROOT


@pytest.fixture(scope="session")
def inbox_project():
    with scratch_project(ROOT / "examples" / "inbox", HANDLERS) as project:
        project.admit("inbox")
        yield project
