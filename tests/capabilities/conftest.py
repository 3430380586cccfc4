import pytest

from polynb.adapters.standins import Stripe
from polynb.runtime.clock import ManualClock


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("POLY_HOME", str(tmp_path / "home"))


@pytest.fixture
def clock():
    return ManualClock(1_000_000)


@pytest.fixture
def stripe(clock):
    with Stripe(key="MARKER-key", clock=clock) as stripe:
        stripe.add_charge(10_000)
        yield stripe
