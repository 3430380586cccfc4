"""System programs that some tests need."""

import os
import shutil

import pytest


def require_program(name):
    """The program's path. Without it the test is skipped, or fails when `CI` is set."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"this test needs `{name}` on the PATH")
    return path
