"""Runs `poly` as a user does, in a process of its own."""

import json
import os
import subprocess

from tests.support.known_answers import POLY


def poly(*arguments, environment=None, cwd=None, prefix=()):
    return subprocess.run(
        [*prefix, *POLY, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (environment or {}),
        cwd=cwd,
        timeout=300,
        check=False,
    )


def json_report(run):
    assert "Traceback" not in run.stderr, run.stderr
    assert run.stdout, run.stderr
    return json.loads(run.stdout)
