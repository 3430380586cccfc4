"""Waits for what another thread or process brings about."""

import time


def until(condition, *, every=0.005, seconds=60):
    """Gives the first true value of `condition`, and fails if there is none in time."""
    give_up = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < give_up
        time.sleep(every)
    return found
