"""Runs whole commands, `poly check` and Spin, and measures what they cost."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).parent / "programs"
POLY = Path(sys.executable).with_name("poly")
RSS_UNIT_BYTES = 1 if sys.platform == "darwin" else 1024


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


class Search(NamedTuple):
    states: int
    cost: Cost


def measure(command, cwd, exit_code=0):
    """The command's output, and the cost of its process and all that it started."""
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != exit_code:
        raise RuntimeError(f"{' '.join(map(str, command))} ended with {process.returncode}:\n{output[-2000:]}")
    wall_seconds = time.perf_counter() - started
    return output, Cost(usage.ru_utime + usage.ru_stime, wall_seconds, usage.ru_maxrss * RSS_UNIT_BYTES)


def run_poly(path, exit_code=0, options=()):
    """The states are those of the last search, which is the configuration if there is one."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(path, folder)
        output, cost = measure([POLY, "check", path.name, "--json", *options], folder, exit_code)
    report = json.loads(output)["report"]
    return Search(int([*report["machines"], *report.get("configurations", [])][-1]["instance"]["states"]), cost)


def run_spin(path, table_bits=25):
    """Generates, compiles and runs the verifier. It searches breadth first, as polynb does."""
    commands = [
        ["spin", "-a", path.name],
        ["gcc", "-w", "-O2", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR", "-DBFS", "-o", "pan", "pan.c"],
        ["./pan", f"-w{table_bits}"],
    ]
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(path, folder)
        outputs, costs = zip(*[measure(command, folder) for command in commands], strict=True)
    if "errors: 0" not in outputs[-1] or "Search not completed" in outputs[-1]:
        raise RuntimeError(f"Spin did not finish {path.name} cleanly:\n{outputs[-1]}")
    cpu_seconds, wall_seconds, peak_bytes = zip(*costs, strict=True)
    states = int(re.search(r"(\d+) states, stored", outputs[-1])[1])
    return Search(states, Cost(sum(cpu_seconds), sum(wall_seconds), max(peak_bytes)))


def rerun_cell(source, times):
    """Wall seconds from sending a `%%poly` cell to a kernel until it is idle again, after one first run."""
    with tempfile.TemporaryDirectory() as folder:
        return run_cells([f"%%poly\n{source}"] * (times + 1), folder)[1:]


def run_cells(cells, folder):
    """The wall seconds of each, in one new kernel."""
    # Imported late: a child's peak memory is never less than that of the process that started it.
    from jupyter_client.manager import start_new_kernel

    def run(code):
        started = time.perf_counter()
        reply = client.execute_interactive(code, timeout=120, output_hook=lambda message: None)
        if reply["content"]["status"] != "ok":
            raise RuntimeError(f"the cell failed: {reply['content']}")
        return time.perf_counter() - started

    manager, client = start_new_kernel(cwd=str(folder))
    try:
        run("%load_ext polynb")
        return [run(cell) for cell in cells]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
