"""The inbox and the concierge: the provisional verdict in a terminal, the whole check, and a kernel's second check."""

import json
import os
import pty
import subprocess
import time
from contextlib import suppress

from tests.bench.measuring import POLY, measure, run_cells
from tests.support.known_answers import ROOT

APPLICATIONS = ("inbox", "concierge")


def _until_a_verdict(command):
    """Wall seconds until a terminal shows a provisional verdict, or the report if that comes first."""
    ours, theirs = pty.openpty()
    began, shown, seconds = time.perf_counter(), b"", None
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):  # which is how Linux says that the command has ended
            while more := os.read(ours, 4096):
                shown += more
                if seconds is None and b"provisionally" in shown:
                    seconds = time.perf_counter() - began
    os.close(ours)
    return seconds or time.perf_counter() - began


def _compared(report):
    searches = [each for file in report["files"] for each in (*file["machines"], *file.get("configurations", []))]
    return sum(int(each["instance"]["compared"]) for each in searches)


def applications():
    for name in APPLICATIONS:
        arguments = ["check", f"examples/{name}", "--reference", "full"]
        fast = _until_a_verdict([POLY, *arguments])
        output, cost = measure([POLY, *arguments, "--json"], ROOT)
        first, second = run_cells([f"%poly {' '.join(arguments)}"] * 2, ROOT)
        seconds = (f"{each:.2f}" for each in (fast, cost.wall_seconds, cost.cpu_seconds, first, second))
        yield name, f"{_compared(json.loads(output)['report']):,}", *seconds
