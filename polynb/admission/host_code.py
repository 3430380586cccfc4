"""Checks a host's Python files against the types that the program generates, with mypy."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from polynb.admission.obstacles import Obstacle
from polynb.diagnostics import Code
from polynb.model.host_types import host_types
from polynb.model.modules import Model
from polynb.trust.errors import Refusal

# With no configuration file it loads no plugin, so none of the project's code runs.
_OPTIONS = (
    "--config-file=", "--output=json", "--check-untyped-defs", "--ignore-missing-imports", "--follow-imports=skip",
    "--scripts-are-modules",
)  # fmt: skip


def host_faults(model: Model, files: Sequence[Path]) -> list[Obstacle]:
    """Only what mypy finds with the generated types and not without them, since the rest is not poly's business."""
    for file in files:
        if not file.exists():
            raise Refusal(f"there is no host file {file}")
    if find_spec("mypy") is None:
        raise Refusal("host code is checked with mypy; run `pip install mypy`")
    with TemporaryDirectory() as folder:
        types = {Path(folder, Path(path).name): text for path, text in host_types(model).items()}
        for path, text in types.items():
            path.write_text(text, encoding="utf-8")
        anyway = _errors(files, folder)
        found = _errors([*files, *types], folder)
    return [Obstacle(each, Code.HOST_TYPE_ERROR) for each in found if each not in anyway]


def _errors(files: Sequence[Path], folder: str) -> list[str]:
    cache, paths = f"--cache-dir={Path(folder, 'cache')}", map(os.path.abspath, files)
    done = subprocess.run(
        [sys.executable, "-P", "-m", "mypy", *_OPTIONS, cache, *paths], capture_output=True, text=True
    )
    notes = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    errors = [
        f"{os.path.relpath(each['file'])}:{each['line']} {' '.join(filter(None, [each['message'], each['hint']]))}"
        for each in notes
        if each["severity"] == "error"
    ]
    if done.returncode not in (0, 1) or (done.returncode and not errors):
        raise Refusal(f"the host code could not be checked: {'; '.join(errors) or (done.stderr + done.stdout).strip()}")
    return errors
