"""A real Dask scheduler and its workers, each a process on 127.0.0.1."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tests.support.known_answers import ROOT

# Each prints its address once it serves, and ends with its standard input, so that none outlives a killed test run.
_SERVE = """
import asyncio, os, sys, threading
from distributed import Scheduler, Worker

threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
{prelude}

async def serve():
    async with {server} as server:
        print(server.address, flush=True)
        await server.finished()

asyncio.run(serve())
"""
_LOOPBACK = "host='127.0.0.1', protocol='tcp', dashboard=False, dashboard_address='127.0.0.1:0'"
# Dask's profilers and monitors would take more of the tests' time than the tests.
_QUIET = {
    "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
    "DASK_DISTRIBUTED__ADMIN__TICK__INTERVAL": "500ms",
    "DASK_DISTRIBUTED__ADMIN__SYSTEM_MONITOR__INTERVAL": "10s",
    "DASK_DISTRIBUTED__WORKER__MEMORY__MONITOR_INTERVAL": "2s",
    "DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES": "[]",
    "DASK_DISTRIBUTED__WORKER__HTTP__ROUTES": "[]",
    "OPENBLAS_NUM_THREADS": "1",
}


class LocalDask:
    """`workers` maps each worker's address to its process, in the order started."""

    def __init__(self, workers=3):
        self.folder = Path(tempfile.mkdtemp(prefix="polynb-dask-"))
        self._processes, self.workers = [], {}
        self.scheduler = self._start(f"Scheduler(port=0, {_LOOPBACK})")
        self.address = self._address_of(self.scheduler)
        for process in [self._start_worker() for _ in range(workers)]:
            self.workers[self._address_of(process)] = process

    def _start(self, server, prelude=""):
        with (self.folder / "log").open("a") as log:
            process = subprocess.Popen(
                [sys.executable, "-c", _SERVE.format(server=server, prelude=prelude)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                cwd=ROOT,
                env=os.environ | _QUIET | {"DASK_TEMPORARY_DIRECTORY": str(self.folder)},
            )
        self._processes.append(process)
        return process

    def _start_worker(self, prelude="", port=0, memory_limit=0):
        options = f"port={port}, nthreads=1, memory_limit={memory_limit}, {_LOOPBACK}"
        return self._start(f"Worker({self.address!r}, {options})", prelude)

    def _address_of(self, process):
        address = process.stdout.readline().strip()
        assert address.startswith("tcp://127.0.0.1:"), (self.folder / "log").read_text()
        return address

    def add_worker(self, **options):
        """Gives its address. `prelude` is Python for it to run first; also `port` and `memory_limit`."""
        process = self._start_worker(**options)
        self.workers[address := self._address_of(process)] = process
        return address

    def kill_worker(self, number):
        """Gives its address."""
        address = list(self.workers)[number]
        _kill(self.workers.pop(address))
        return address

    def kill_scheduler(self):
        _kill(self.scheduler)

    def close(self):
        for process in self._processes:
            _kill(process)
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def _kill(process):
    process.kill()
    process.wait()
    process.stdin.close()
    process.stdout.close()


@cache
def shared_cluster():
    """Three workers for the whole session. A test that harms a process needs a cluster of its own."""
    atexit.register((dask := LocalDask()).close)
    return dask
