"""The runtime's tables: its steps beside those of DBOS, and what a long journal costs."""

import shutil
import tempfile
import time
import tracemalloc
from pathlib import Path
from statistics import median

from polynb.runtime import hosting
from polynb.runtime.claims import Request
from polynb.runtime.crashes import Commit
from polynb.runtime.journal import replay, trusting
from polynb.runtime.store import Store
from tests.bench.stepping import COUNTER, SIDES, steps_a_second, syncs_a_step
from tests.support.running import Rig

ROUNDS = 5
STEPS = 1200
INSTANCES = 100


def beside_dbos(callers):
    """The sides take turns, so that a change in the machine's load falls on all of them."""
    rounds = [{side: steps_a_second(side, callers, STEPS) for side in SIDES} for _ in range(ROUNDS)]
    for side in SIDES:
        rate, cpu_ms = (median(each[side][figure] for each in rounds) for figure in ("rate", "cpu_ms"))
        ratios = sorted(each["polynb"]["rate"] / each[side]["rate"] for each in rounds)
        ratio = "" if side == "polynb" else f"{median(ratios):.1f} ({ratios[0]:.1f} to {ratios[-1]:.1f})"
        syncs = f"{syncs_a_step(side, callers, 400):.2f}" if shutil.which("strace") else ""
        name = "polynb" if side == "polynb" else f"DBOS, {side}"
        yield name, str(callers), f"{rate:,.0f}", f"{cpu_ms:.2f}", syncs, ratio


def filled(path, events):
    """Real steps, many to a transaction, spread over the instances."""
    rig = Rig(COUNTER, store=f"sqlite:{path}", signer=None)
    for each in range(INSTANCES):
        rig.create("Counter", id=str(each))
    for start in range(INSTANCES, events, 10_000):
        with rig.kernel.commit(Commit.STEP) as work:
            for each in range(start, min(start + 10_000, events)):
                hosting._step(rig.kernel, work, Request(str(each % INSTANCES), "Add", {}, str(each)), None, {})
    return rig


def dispatch_ms(rig, round_):
    started, cpu = time.perf_counter(), time.process_time()
    for each in range(200):
        rig.dispatch(str(each % INSTANCES), "Add", action_id=f"{each}/{round_}")
    return (time.perf_counter() - started) * 5, (time.process_time() - cpu) * 5


def with_long_journals(sizes):
    with tempfile.TemporaryDirectory() as folder:
        rigs = [filled(Path(folder, str(size)), size) for size in sizes]
        rounds = [[dispatch_ms(rig, round_) for rig in rigs] for round_ in range(5 * ROUNDS)]
        for size, timings in zip(sizes, zip(*rounds, strict=True), strict=True):
            yield f"{size:,}", *(f"{median(each):.2f}" for each in zip(*timings, strict=True))


def replays(sizes):
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            rig = filled(Path(folder, "store"), size)
            given = Store(rig.kernel.store.address, read_only=True), trusting(rig.kernel.build)
            started = time.perf_counter()
            report = replay(*given)
            seconds = time.perf_counter() - started
            assert (report.faults, report.events) == ((), size)
            tracemalloc.start()
            replay(*given)
            _, peak = tracemalloc.get_traced_memory()
            tracemalloc.stop()
            yield f"{size:,}", f"{report.steps / seconds:,.0f}", f"{peak / 2**20:.2f}"
