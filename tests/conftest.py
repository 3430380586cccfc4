import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.postgres", "tests.support.stores"]

# A shell starts a background job with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A test that moves HOME would otherwise compile Graphviz again, since wasmtime keeps its cache there.
os.environ.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))

# The tests already fill the cores, and a fault that one seeds by patching reaches no other process.
os.environ["POLY_JOBS"] = "1"

# Importing and compiling make many objects and little garbage, so Python's 700 is far too often.
gc.set_threshold(20_000)

# The same examples on every run, and no test that depends on the machine's speed.
settings.register_profile(
    "repeatable", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")


def pytest_collection_finish():
    # The modules and the tests live to the end, so no later collection need walk them.
    gc.freeze()
