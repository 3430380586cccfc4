"""A crash at each named point, and another while recovering from it."""

from functools import cache

import pytest

from polynb.runtime.clock import ManualClock
from polynb.runtime.crashes import CRASH_POINTS
from tests.runtime.programs import WORKS, actions, assert_sound, drain
from tests.support.running import Rig
from tests.support.stores import on_both

pytestmark = on_both

# The machine, its one dispatch, and the steps that must follow in each instance.
STORIES = {
    "keyed": ("Desk", ["Pay"], {"d": ["Pay", "Done"]}),
    "one attempt": ("Desk", ["Ring"], {"d": ["Ring", "Done"]}),
    "approval": ("Desk", ["Wire"], {"d": ["Wire", "Done"]}),
    "timer": ("Desk", ["Later"], {"d": ["Later", "Count"]}),
    "message": ("Desk", ["Tell", {"to": "d"}], {"d": ["Tell", "Count"]}),
    "cascade": ("Parent", ["Begin"], {"d": ["Begin", "Finished"], "d/a": ["Quit"]}),
}
INSIDE_AN_ATTEMPT = {"after-start", "after-handler", "before-end"}


class Crash(BaseException):
    pass


class World:
    """A host that starts again after each crash, and repeats its calls. `crashes` count the points of each life."""

    def __init__(self, story, address, crashes=()):
        self.calls, self.lives, self.crashed = [], [], []
        self._story, self._address, self._clock = story, address, ManualClock(1_000_000)
        for fatal in [*crashes, None]:
            try:
                self._live(fatal)
                return
            except Crash:
                self.rig.kernel.store.close()

    def _live(self, fatal):
        self.rig = rig = Rig(WORKS, store=self._address, clock=self._clock)
        self.lives.append(points := [])

        def at_point(point):
            points.append(point)
            if len(points) - 1 == fatal:
                self.crashed.append(point)
                raise Crash

        rig.kernel.at_point = at_point
        for kind in ("pay", "ring", "wire"):
            rig.bind(kind, lambda payload, caps, ctx: self.calls.append(ctx))
        machine, dispatch, _ = STORIES[self._story]
        rig.create(machine, id="d")
        assert rig.dispatch("d", *dispatch, action_id="first").seq == 1
        drain(rig)
        if rig.escalations():
            rig.approve(rig.approval())
            drain(rig)


@cache
def plans(story, thorough):
    """A crash at each point. After one that leaves an attempt open, a second at each point of the next life.

    Unless `thorough`, it leaves out the points that the story meets again, and all but one story's second crashes.
    """
    found, points = [], World(story, "memory").lives[0]
    for first, point in enumerate(points):
        if thorough or point not in points[:first]:
            found.append((first,))
        if point == "after-handler" and (thorough or story == "keyed"):
            found += [(first, second) for second in range(4, 11 if story == "keyed" else 6)]
    return found


def check(story, world):
    rig, expected = world.rig, STORIES[story][2]
    interrupted = [point for point in world.crashed if point in INSIDE_AN_ATTEMPT]
    if story in ("one attempt", "approval"):
        assert len(world.calls) == (interrupted != ["after-start"])
        expected = {"d": [expected["d"][0], "Lost"]} if interrupted else expected
    if story == "keyed":
        assert len(world.calls) == 1 + sum(point != "after-start" for point in interrupted)
        assert len({each.intent_id for each in world.calls}) == 1
        assert len(rig.events("verdict")) == 1
    assert {each.id: actions(rig, each.id) for each in rig.instances()} == expected
    assert rig.run_until_idle() == []
    assert_sound(rig)


def test_a_crash_at_any_point_loses_nothing_and_repeats_nothing(stores):
    reached = set()
    for story in STORIES:
        for plan in plans(story, thorough=stores.kind == "sqlite"):
            world = World(story, stores.fresh(), plan)
            assert len(world.crashed) == len(plan), (story, plan)
            try:
                check(story, world)
            except AssertionError as error:
                error.add_note(f"{story}, with crashes at {world.crashed}")
                raise
            finally:
                world.rig.close()
                stores.recycle()
            reached.update(world.crashed)
    assert reached == set(CRASH_POINTS)


@pytest.mark.parametrize("story", ["keyed", "timer", "message", "cascade"])
def test_a_step_commits_with_all_that_it_causes_or_not_at_all(story, address):
    machine, dispatch, _ = STORIES[story]
    rig = Rig(WORKS, store=address)
    rig.create(machine, id="d")

    def tables():
        return [rig.rows(name) for name in ("runs", "events", "intents", "timers")]

    def crash(point):
        raise Crash

    before, rig.kernel.at_point = tables(), crash
    with pytest.raises(Crash):
        rig.dispatch("d", *dispatch, action_id="first")
    assert tables() == before
    rig.kernel.at_point = lambda point: point == "after-step" and crash(point)
    with pytest.raises(Crash):
        rig.dispatch("d", *dispatch, action_id="first")
    assert actions(rig)[0] == dispatch[0]
    assert len(rig.rows("intents") + rig.rows("timers") + rig.rows("runs")) == 2
