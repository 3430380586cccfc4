"""What `poly export traces` and `poly mine` cost, on journals that the real runtime wrote."""

import json
import sys
import tempfile
from itertools import islice
from pathlib import Path

from tests.bench.measuring import POLY, measure
from tests.support.known_answers import ROOT

# Steps to an order, and steps in all. The last rows are the extremes: one chain, and an effect at every step.
JOURNALS = ((50, 100_000), (50, 300_000), (50, 1_000_000), (1_000_000, 1_000_000), (2, 20_000))
STEPS_A_COMMIT = 5000


def fill(folder, length, steps):
    """Each order takes notes, and then is charged and shipped, through the gate and a handler."""
    # Imported late: a child's peak memory is never less than that of the process that started it.
    from polynb.runtime import hosting
    from polynb.runtime.claims import Request
    from polynb.runtime.crashes import Commit
    from tests.support.learning import USUAL, shop

    def requests(notes):
        for order in range(steps // length):
            id_ = f"order-{order}"
            for step in range(length - len(USUAL)):
                yield Request(id_, "Note", {"note": notes[(order + step) % len(notes)]}, f"{order}/{step}")
            for action in USUAL:
                yield Request(id_, action, {}, f"{order}/{action}")

    with shop(folder).load() as rt:
        kernel = rt._kernel
        kernel.store._driver.execute("PRAGMA synchronous=OFF")  # filling is not what is timed
        for kind in ("charge", "ship"):
            rt.handle(kind, "handlers/shop.py:perform")
        for order in range(steps // length):
            rt.create("Order", id=f"order-{order}")
        waiting = requests([rt.put_content(f"note {each}") for each in range(min(steps // 10, 10_000))])
        while batch := list(islice(waiting, STEPS_A_COMMIT)):
            with kernel.commit(Commit.STEP) as work:
                for request in batch:
                    hosting._step(kernel, work, request, None, {})
            assert not rt.run_until_idle()


def costs(project, length, steps):
    output, export = measure([POLY, "export", "traces", "--out", "traces.jsonl", "--json"], project)
    assert json.loads(output)["steps"] == steps
    _, mine = measure([POLY, "mine", "--traces", "traces.jsonl", "--out", "candidates.json"], project)
    assert json.loads((project / "candidates.json").read_text())["candidates"] or steps == length
    cpu = export.cpu_seconds + mine.cpu_seconds
    seconds = (export.cpu_seconds, mine.cpu_seconds, export.wall_seconds + mine.wall_seconds)
    peak = max(export.peak_bytes, mine.peak_bytes)
    figures = *(f"{each:.1f}" for each in seconds), f"{cpu / steps * 1e6:.0f}", f"{peak / 2**20:.0f}"
    return f"{steps:,}", f"{length:,}", *figures


def exports():
    for length, steps in JOURNALS:
        with tempfile.TemporaryDirectory() as folder:
            measure([sys.executable, "-m", "tests.bench.learning", folder, str(length), str(steps)], ROOT)
            yield costs(Path(folder, "project"), length, steps)


if __name__ == "__main__":
    fill(Path(sys.argv[1]), *map(int, sys.argv[2:]))
