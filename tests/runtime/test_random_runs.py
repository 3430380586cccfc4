"""The running machines are the checked machines, on generated programs."""

from collections import Counter
from functools import cache
from random import Random

import pytest

from polynb.runtime import cascade, pending
from polynb.runtime.build import Build, Running
from tests.generated.programs import program_from_seed
from tests.generated.talking import talking_program
from tests.runtime.lockstep import walks
from tests.support.stores import on_both

pytestmark = on_both

FAMILY, TIMERS, CHANNEL = ((talking_program, seed) for seed in (1, 2, 17))
ESCAPING = program_from_seed, 17
PROGRAMS = [FAMILY, TIMERS, CHANNEL, ESCAPING, *((program_from_seed, seed) for seed in (0, 1, 2, 3, 8, 20))]
MET = {"machine", "family", "configuration", "PL3102", "via host with claims", "via message with claims"}
MET |= {"via timer", "via message", "via child", "via outcome"}


@cache
def prepared(make, seed):
    return list(walks(make(seed)))


def walked(program, stores, times=3):
    dice, met = Random(0), Counter()
    for walk in prepared(*program):
        for _ in range(times):
            met += walk.run(dice)
            stores.recycle()
    return met


def test_random_runs_reach_only_states_that_the_checker_found(stores):
    times = stores.pick(sqlite=3, postgres=1)
    assert MET - sum((walked(each, stores, times) for each in PROGRAMS), Counter()).keys() == set()


@pytest.mark.parametrize(
    ("program", "owner", "name", "faulty"),
    [
        (ESCAPING, Running, "escaped", lambda *_: None),
        (FAMILY, cascade.Cascade, "_within", lambda *_: ()),
        (TIMERS, pending, "arm", lambda *_: None),
        (TIMERS, pending, "drop_intent", lambda *_: None),
        (CHANNEL, Build, "relayed", lambda *_: None),
    ],
)
def test_a_faulty_runtime_is_caught(monkeypatch, stores, program, owner, name, faulty):
    prepared(*program)
    monkeypatch.setattr(owner, name, faulty)
    with pytest.raises(AssertionError):
        walked(program, stores)
