"""Changes what the workers of a cluster do, for the length of one test."""

from contextlib import contextmanager

from distributed import Client

_PREPARE = """
import builtins, itertools, os, pkgutil, signal
from unittest import mock
patches = builtins.__dict__.setdefault("poly_patches", [])

def put(target, value):
    patches.append(patch := mock.patch("polynb." + target, value))
    patch.start()

def before(target, act):
    original = pkgutil.resolve_name("polynb." + target)
    put(target, lambda *given, **named: (act(*given), original(*given, **named))[1])

def count(target):
    calls = builtins.__dict__.setdefault("poly_calls", {}).setdefault(target, [])
    before(target, lambda *_: calls.append(None))

def die_at(target, call):
    calls = itertools.count(1)
    before(target, lambda *_: next(calls) == call and os.kill(os.getpid(), signal.SIGKILL))
"""
_UNDO = "while patches: patches.pop().stop()\nbuiltins.poly_calls = {}"

PARTITION_ALL = "for name in 'LARGE_STATES', 'WIDE_STATES': put('checker.clustered.spreading.' + name, 0)\n"
SHARE_ALL = """
put('checker.comparisons.SLOW_TRANSITIONS', 0)
put('checker.parallel.crew.TRANSITIONS_A_HELPER', 1)
put('checker.agreement.TRANSITIONS_A_SHARE', 200)
"""
# Or it might do all of a small comparison before another worker had begun.
HOLD_THE_LEAD_BACK = """
def wait_for_the_helpers(crew):
    while crew._shares and crew.helpers and crew._done.empty():
        __import__("time").sleep(0.01)
before('checker.parallel.crew.Crew.settle', wait_for_the_helpers)
"""
SPREAD, SHARES = "cluster.search.PartitionedSearch.run", "checker.parallel.desk.Desk.perform"


def dials(count, size, claim=""):
    """It has size ** count states."""
    return f"""module dials
service machine Dials {{
  state {{ d : map<0..{count - 1}, 0..{size - 1}> = [{", ".join("0" * count)}] }}
  action Turn(which: 0..{count - 1})
  on Turn(which) {{ d' = d with [which] = (d[which] + 1) % {size} }}
  {claim}
}}
"""


ENDLESS = dials(12, 1000)


def prelude(code):
    """`code` may call put, before, count and die_at, whose targets are names within polynb."""
    return _PREPARE + code


class Workers:
    def __init__(self, address):
        self.address, self.client = address, Client(address, set_as_default=False)

    def run(self, code, workers=None):
        self.client.run(exec, prelude(code), {}, workers=workers)

    def calls(self, target):
        """How often each worker called what was counted, with the lead last."""
        found = self.client.run(eval, f"len(__import__('builtins').poly_calls[{target!r}])", {})
        return [found[address] for address in sorted(found)]

    def held(self):
        """The tasks, results and variables that the scheduler knows."""
        keys = self.client.run_on_scheduler(
            lambda dask_scheduler: [*dask_scheduler.tasks, *dask_scheduler.extensions["variables"].variables]
        )
        running = self.client.run(lambda dask_worker: list(dask_worker.active_keys))
        return [*keys, *(key for each in running.values() for key in each)]


@contextmanager
def workers_of(address):
    workers = Workers(address)
    try:
        yield workers
    finally:
        workers.run(_UNDO)
        workers.client.close()
