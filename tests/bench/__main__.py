"""Times `poly check` beside Spin, pictures, and the runtime beside DBOS, and prints Markdown tables."""

import argparse
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil

from tests.bench.applications import applications
from tests.bench.copies import copies, engine_alone
from tests.bench.cores import one_job_against_all
from tests.bench.learning import exports
from tests.bench.measuring import POLY, PROGRAMS, measure, rerun_cell, run_poly, run_spin
from tests.bench.pictures import first_output, pictured_programs
from tests.bench.tables import tables
from tests.support.known_answers import ROOT, read_header

LARGE = ("commit-9", "exchange", "railway", "copies-7")
SMALL = ("expense", "turnstile", "cell")
OTHERS = ("copies", "scaling", "pictures", "tables", "steps", "journal", "learning", "editing", "applications")
NAMES = (*LARGE, *SMALL, "cores", *OTHERS, "postgres", "cluster")
TURNSTILE = ROOT / "examples" / "hello.poly"
REPEATS = 5
PICTURE_REPEATS = 3


def row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def heading(*names):
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def describe_machine(with_spin):
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    parts = [
        model[1] if model else platform.machine(),
        f"{os.cpu_count()} cores",
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        platform.system(),
        f"Python {platform.python_version()}",
    ]
    if with_spin:
        parts.append(subprocess.check_output(["spin", "-V"], text=True).partition(" --")[0])
        parts.append(f"gcc {subprocess.check_output(['gcc', '-dumpversion'], text=True).strip()}")
    print(f"{', '.join(parts)}.")


def cells_of(search):
    cpu_seconds, _, peak_bytes = search.cost
    return f"{cpu_seconds:.2f}", f"{peak_bytes / 2**20:,.0f}", f"{peak_bytes / search.states:.1f}"


def compare_with_spin(names, with_spin):
    columns = [f"{tool} {what}" for tool in ["poly", "Spin"] for what in ["CPU s", "peak MiB", "bytes a state"]]
    heading("Program", "States", *([*columns, "Spin CPU / poly CPU"] if with_spin else columns[:3]))
    for name in names:
        *_, stated = read_header(PROGRAMS / f"{name}.poly").states.values()
        searches = [run_poly(PROGRAMS / f"{name}.poly"), *([run_spin(PROGRAMS / f"{name}.pml")] if with_spin else [])]
        if any(search.states != stated for search in searches):
            sys.exit(f"{name} should have {stated} states, and the searches found {[s.states for s in searches]}")
        ratio = [f"{spin.cost.cpu_seconds / searches[0].cost.cpu_seconds:.1f}" for spin in searches[1:]]
        row(name, f"{stated:,}", *(cell for search in searches for cell in cells_of(search)), *ratio)


def time_small_programs(names):
    heading(f"Median of {REPEATS} runs", "States", "Wall s", "CPU s")
    for name, path, exit_code in [("expense", PROGRAMS / "expense.poly", 0), ("turnstile", TURNSTILE, 1)]:
        if name in names:
            searches = [run_poly(path, exit_code) for _ in range(REPEATS)]
            wall = median(search.cost.wall_seconds for search in searches)
            cpu = median(search.cost.cpu_seconds for search in searches)
            row(f"{name}, a new process", f"{searches[0].states:,}", f"{wall:.2f}", f"{cpu:.2f}")
    if "cell" in names:
        seconds = rerun_cell(TURNSTILE.read_text(encoding="utf-8"), REPEATS)
        row("turnstile, its cell run again", "", f"{median(seconds):.3f}", "")


def time_copies():
    heading("Copies of one machine", "States", "Wall s", "CPU s", "Peak MiB")
    with tempfile.TemporaryDirectory() as folder:
        six = Path(folder) / "copies-6.poly"
        six.write_text(copies(6), encoding="utf-8")
        for name, path, options in [
            ("16, with --symmetry", PROGRAMS / "copies-16.poly", ["--symmetry"]),
            ("6, with a liveness property", six, []),
        ]:
            states, (cpu, wall, peak) = run_poly(path, options=options)
            row(name, f"{states:,}", f"{wall:.2f}", f"{cpu:.2f}", f"{peak / 2**20:,.0f}")


def time_scaling():
    heading("The engine alone, by copies", "States", "Steps a state", "ns a state", "ns a step", "Bytes a state")
    for orders in (5, 6, 7):
        states, steps, seconds, size = engine_alone(orders)
        costs = (steps / states, seconds / states * 1e9, seconds / steps * 1e9, size / states)
        row(str(orders), f"{states:,}", *(f"{cost:.1f}" for cost in costs))


def time_pictures():
    heading(
        f"From verdict to picture in a new kernel, median of {PICTURE_REPEATS}",
        "States",
        "Wall s",
        "CPU s",
        "Output kB",
    )
    for name, source in pictured_programs():
        states, wall, cpu, size = map(median, zip(*(first_output(source) for _ in range(PICTURE_REPEATS)), strict=True))
        row(name, f"{states:,}", f"{wall:.2f}", f"{cpu:.2f}", f"{size / 1000:.0f}")


def time_tables():
    heading("Decision table", "Rows", "Compared with the reference", "Wall s", "CPU s", "Peak MiB")
    with tempfile.TemporaryDirectory() as folder:
        for name, source in tables():
            Path(folder, "big.poly").write_text(source, encoding="utf-8")
            output, (cpu, wall, peak) = measure([POLY, "check", "big.poly", "--json"], folder)
            [table] = json.loads(output)["report"]["policies"]
            counts = (f"{table['rows']:,}", f"{table['compared']:,}")
            row(name, *counts, f"{wall:.2f}", f"{cpu:.2f}", f"{peak / 2**20:,.0f}")


def time_steps():
    from tests.bench.durability import beside_dbos  # late, as a child's peak memory is at least this process's

    heading("Durable steps", "Callers", "Steps a second", "CPU ms a step", "Syncs a step", "polynb / DBOS")
    for cells in (*beside_dbos(1), *beside_dbos(8)):
        row(*cells)


def time_journal():
    from tests.bench.durability import replays, with_long_journals

    heading("Events in the journal", "Wall ms a dispatch", "CPU ms a dispatch")
    for cells in with_long_journals([1000, 1_000_000]):
        row(*cells)
    heading("Events replayed", "Steps a second", "Peak MiB of Python objects")
    for cells in replays([10_000, 100_000]):
        row(*cells)


def time_learning():
    heading("Steps", "Steps an episode", "Export CPU s", "Mine CPU s", "Wall s", "CPU µs a step", "Peak MiB")
    for cells in exports():
        row(*cells)


def time_editing():
    from tests.bench.editing import EDITS, edits

    heading(f"From an edit to its diagnostics, median of {EDITS}", "Lines", "Wall ms", "Slowest ms", "Server CPU ms")
    for cells in edits():
        row(*cells)


def time_applications():
    times = "Fast verdict s", "Whole check s", "CPU s", "In a kernel s", "Again s"
    heading("Application", "Transitions compared", *times)
    for cells in applications():
        row(*cells)


def time_cores():
    heading("Program", "Cores", "One job, wall s", "All, wall s", "One job, CPU s", "All, CPU s", "Times as fast")
    for cells in one_job_against_all():
        row(*cells)


def time_cluster():
    from tests.bench.partitioned import beside_the_local_search

    sizes = "Bytes a state, fullest worker", "Its peak MiB", "Bytes sent a state"
    heading("Program", "Workers", "Wall s", "CPU s", "Wall / local", "CPU / local", *sizes)
    for cells in beside_the_local_search():
        row(*cells)


def time_postgres():
    from tests.bench.sharing import on_one_server

    heading("Durable steps", "Processes", "Steps a second", "Callers' CPU ms a step", "polynb on PostgreSQL / this")
    for cells in on_one_server():
        row(*cells)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}; all by default")
    parser.add_argument("--no-spin", action="store_true", help="time polynb alone")
    arguments = parser.parse_args()
    names = arguments.names or NAMES
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(NAMES)}")
    large = [name for name in names if name in LARGE]
    with_spin = bool(large) and not arguments.no_spin
    if with_spin and not (shutil.which("spin") and shutil.which("gcc")):
        parser.error("the comparison needs spin and gcc on the PATH (apt install spin gcc), or use --no-spin")

    describe_machine(with_spin)
    if large:
        compare_with_spin(large, with_spin)
    if any(name in SMALL for name in names):
        time_small_programs(names)
    if "cores" in names:
        time_cores()
    if "copies" in names:
        time_copies()
    if "pictures" in names:
        time_pictures()
    if "tables" in names:
        time_tables()
    if "steps" in names:
        time_steps()
    if "postgres" in names:
        time_postgres()
    if "journal" in names:
        time_journal()
    if "learning" in names:
        time_learning()
    if "editing" in names:
        time_editing()
    if "applications" in names:
        time_applications()
    # These search in this process, and a later child's peak memory would be at least this one's.
    if "scaling" in names:
        time_scaling()
    if "cluster" in names:
        time_cluster()


if __name__ == "__main__":
    main()
