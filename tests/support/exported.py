"""Runs a test that `poly witness --test` wrote, in this process."""

import tempfile
from pathlib import Path


def run_exported(text, folder="."):
    """As if it were saved in `folder`."""
    names = {"__file__": str(Path(folder, "test_it.py").absolute())}
    exec(text, names)
    next(test for name, test in names.items() if name.startswith("test_"))(Path(tempfile.mkdtemp(dir=folder)))
