"""A large safety search partitioned over Dask workers on 127.0.0.1, beside the same search in this process.

Each is timed from its system to its last state, with compilation. Each partitioned one has a new cluster.
"""

import time
from typing import NamedTuple

import psutil

from polynb.cluster import connect
from polynb.cluster.search import PartitionedSearch
from polynb.engine import jit
from polynb.engine.search import Search
from tests.bench.copies import system_of
from tests.bench.measuring import PROGRAMS
from tests.support.cluster import LocalDask

NAMES = ("commit-9", "copies-7")
WORKERS = (1, 3)


class Run(NamedTuple):
    counts: tuple[int, int, int]
    wall_seconds: float
    cpu_seconds: float
    held_bytes: int  # by the fullest worker, buffers included
    peak_bytes: int | None = None  # resident, of the largest worker
    sent_bytes: int | None = None


def beside_the_local_search():
    for name in NAMES:
        system = system_of((PROGRAMS / f"{name}.poly").read_text(encoding="utf-8"))
        local = _local(system)
        yield name, "none", *_cells(local, local, 1)
        for workers in WORKERS:
            run = _partitioned(system, workers)
            if run.counts != local.counts:
                raise RuntimeError(f"{name} has {local.counts} here, and {run.counts} on {workers} workers")
            yield name, str(workers), *_cells(run, local, workers)


def _cells(run, local, workers):
    states, seconds = run.counts[0], (run.wall_seconds, run.cpu_seconds)
    ratios = run.wall_seconds / local.wall_seconds, run.cpu_seconds / local.cpu_seconds
    yield from (f"{each:.2f}" for each in (*seconds, *ratios))
    yield f"{run.held_bytes / (states / workers):.1f}"
    yield f"{run.peak_bytes / 2**20:,.0f}" if run.peak_bytes else ""
    yield f"{run.sent_bytes / states:.1f}" if run.sent_bytes else ""


def _counts(search):
    assert search.complete
    return search.count, search.transitions, search.depth


def _local(system):
    jit.compile_text.cache_clear()
    began, cpu = time.perf_counter(), time.process_time()
    search = Search(system)
    search.run()
    return Run(_counts(search), time.perf_counter() - began, time.process_time() - cpu, search.store.used_bytes)


def _loopback_bytes():
    """Of every process on the machine."""
    return sum(each.bytes_sent for name, each in psutil.net_io_counters(pernic=True).items() if name.startswith("lo"))


def _partitioned(system, count):
    jit.compile_text.cache_clear()
    with LocalDask(count) as dask, connect(dask.address) as cluster:
        workers = [psutil.Process(each.pid) for each in dask.workers.values()]
        processes, peak = [psutil.Process(), psutil.Process(dask.scheduler.pid), *workers], 0

        def meters():
            return time.perf_counter(), sum(sum(each.cpu_times()[:2]) for each in processes), _loopback_bytes()

        def watch_memory():
            nonlocal peak
            peak = max(peak, *(each.memory_info().rss for each in workers))

        before = meters()
        search = PartitionedSearch(system, cluster)
        search.run(watch_memory)
        wall, cpu, sent = (now - then for now, then in zip(meters(), before, strict=True))
        watch_memory()
        run = Run(_counts(search), wall, cpu, max(search.used_by_each), peak, sent)
        search.close()
    return run
