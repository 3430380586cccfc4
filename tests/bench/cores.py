"""A whole `poly check` with one job and with all the cores, taking turns. Both must print the same report."""

import tempfile
from pathlib import Path
from statistics import median

from tests.bench.measuring import POLY, PROGRAMS, measure
from tests.support.known_answers import ROOT

ROUNDS = 3
LARGE_MACHINES = 4


def _large_machines():
    """Copies of commit-9's machine. Each has one more invariant of its own, so that none can reuse another's code."""
    head, _, body = (PROGRAMS / "commit-9.poly").read_text(encoding="utf-8").partition("machine Transaction")
    body = body.rstrip().removesuffix("}")
    machines = (
        f"machine Transaction{n}{body}  invariant voted-first: voted[{n}] || !heard[{n}]\n}}\n"
        for n in range(LARGE_MACHINES)
    )
    return head + "".join(machines)


def _one_and_all(arguments, folder, rounds):
    from polynb.checker.parallel.cores import usable_cores

    jobs, reports, costs = usable_cores(), set(), []
    for _ in range(rounds):
        runs = [measure([POLY, "check", *arguments, "--json", "--jobs", str(each)], folder) for each in (1, jobs)]
        reports |= {output for output, _ in runs}
        costs.append([cost for _, cost in runs])
    if len(reports) > 1:
        raise RuntimeError(f"the report of {arguments[0]} depends on the number of jobs")
    ratios = [one.wall_seconds / every.wall_seconds for one, every in costs]
    sides = list(zip(*costs, strict=True))
    walls = (f"{median(cost.wall_seconds for cost in side):.2f}" for side in sides)
    cpus = (f"{median(cost.cpu_seconds for cost in side):.2f}" for side in sides)
    return str(jobs), *walls, *cpus, f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def one_job_against_all():
    for name in ("inbox", "concierge"):
        yield name, *_one_and_all([f"examples/{name}", "--reference", "full"], ROOT, ROUNDS)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "large.poly").write_text(_large_machines(), encoding="utf-8")
        yield f"{LARGE_MACHINES} machines like commit-9", *_one_and_all(["large.poly"], folder, ROUNDS - 1)
