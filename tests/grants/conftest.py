import pytest

from polynb.adapters.standins import OAuth
from polynb.runtime.clock import ManualClock
from tests.grants.office import Office


@pytest.fixture
def oauth():
    clock = ManualClock(1_000_000)
    with OAuth(clock=clock) as server:
        server.clock = clock
        yield server


@pytest.fixture
def office(oauth):
    with Office(oauth) as office:
        yield office
        office.require_sound_journal()
