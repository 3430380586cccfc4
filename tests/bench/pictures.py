"""How long a kernel's first picture takes once the verdict is known, and how large the output is."""

import json
import tempfile
import time
from typing import NamedTuple

from tests.bench.measuring import PROGRAMS
from tests.support.turnstile import TURNSTILE, counters

# The verdict is known when this function returns. All that follows it is the picture's cost.
NOTE_THE_VERDICT = """
import time
import polynb.program.program as watched

def noting(*arguments, check=watched.check_project):
    global verdict_at, cpu_at
    result = check(*arguments)
    verdict_at, cpu_at = time.time(), time.process_time()
    return result

watched.check_project = noting
"""


class Output(NamedTuple):
    states: int
    seconds: float
    cpu_seconds: float
    bytes: int


def pictured_programs():
    """Each one's name and text."""
    yield "turnstile", TURNSTILE
    yield "expense", (PROGRAMS / "expense.poly").read_text(encoding="utf-8")
    yield "three counters, with a finding", counters(58, "abc", "invariant apart: a + b + c < 30")
    yield "a witness of 1,000 steps", counters(1000, "a", "invariant short: a < 1000")
    yield "commit-9", (PROGRAMS / "commit-9.poly").read_text(encoding="utf-8")


def first_output(source):
    """Timed until the cell has ended and the client holds every form of its output."""
    # Imported late: a child's peak memory is never less than that of the process that started it.
    from tests.support.kernel import running_kernel

    with tempfile.TemporaryDirectory() as folder, running_kernel(folder) as kernel:
        kernel.run(f"%load_ext polynb\n{NOTE_THE_VERDICT}")
        cell = kernel.run(f"%%poly --as measured\n{source}")
        shown_at = time.time()
        cpu_seconds = float(kernel.value("time.process_time() - cpu_at"))
        if not cell.ok or "<img" not in cell.html:
            raise RuntimeError(f"the cell showed no picture:\n{cell.text}")
        saved = json.dumps([output["data"] for output in cell.outputs], ensure_ascii=False)
        seconds = shown_at - float(kernel.value("verdict_at"))
        return Output(int(kernel.value("measured.report.state_count")), seconds, cpu_seconds, len(saved.encode()))
