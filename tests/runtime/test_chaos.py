"""A small chaos run, and for each of its checks the kind of evidence that makes it fail."""

from contextlib import closing

import pytest
from msgspec.structs import replace

from polynb.diagnostics import Verdict
from tests.runtime.chaos import checks
from tests.runtime.chaos.project import PRICE
from tests.runtime.chaos.running import Run, Sizes
from tests.support.postgres import Postgres

SMALL = Sizes(effects=120, workers=4, kills=2, restarts=2, lease=3)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    with closing(Postgres()) as server:
        return Run(tmp_path_factory.mktemp("chaos"), server, SMALL).evidence()


def test_kills_and_restarts_lose_nothing_and_repeat_nothing(seen):
    assert checks.faults_in(seen) == {}
    figures = checks.figures_of(seen)
    assert figures["upsets"].keys() == {"kill", "kill in a call", "fast restart", "immediate restart"}
    assert figures["steps"] == {"host": 144, "outcome": 120, "message": 12, "timer": 12}
    assert figures["outcomes"]["ring exhausted"] > 0
    assert figures["attempts whose lease ran out"] > 0
    # Not a second test, since each process of a parallel pytest would make the run again.
    for check, words, forged in forgeries(seen):
        assert any(words in fault for fault in check(seen._replace(**forged))), (check.__name__, words)


def forgeries(seen):
    def step(via):
        return next(each for each in seen.events if each[1] == "step" and each[2]["via"] == via)

    def without(event):
        return {"events": [each for each in seen.events if each is not event]}

    def with_calls(*more):
        return {"calls": [*seen.calls, *more]}

    ring, pay, judge = (seen.calls_of(kind)[0] for kind in ("ring", "pay", "judge"))
    yield checks.nothing_acknowledged_is_lost, "the journal has None", without(step("host"))
    yield checks.nothing_acknowledged_is_lost, "never acknowledged", {"answers": seen.answers[:10]}
    for via in ("outcome", "message", "timer"):
        yield checks.nothing_acknowledged_is_lost, "never heard", without(step(via))
    for via in ("host", "outcome", "message", "timer"):
        yield checks.no_step_is_taken_twice, "took 2 steps", {"events": [*seen.events, step(via)]}
    yield checks.no_step_is_taken_twice, "is at", {"states": seen.states | {"desk-0": {"n": -1}}}
    yield checks.no_effect_runs_too_often, "ran 2 times", with_calls(ring._replace(attempt=2))
    yield checks.no_effect_runs_too_often, "the attempt", with_calls(pay)
    yield checks.no_effect_runs_too_often, "another key", with_calls(pay._replace(key="other"))
    yield checks.the_journal_agrees_with_the_target, "no start", with_calls(ring._replace(intent="other"))
    yield checks.the_journal_agrees_with_the_target, "ended ok", {"calls": seen.calls_of("ring")}
    yield checks.the_journal_agrees_with_the_target, "was asked", with_calls(*[judge] * SMALL.effects)
    too_many = [judge] * (len(seen.accounts) * seen.cap // PRICE + 1)
    yield checks.no_budget_is_passed, "under a cap", {"calls": too_many}
    yield checks.no_budget_is_passed, "the account has", {"accounts": [(0, 0, 0)]}
    yield checks.no_budget_is_passed, "not put to the test", {"events": []}
    yield checks.each_worker_works_and_stops, "ran no", {"calls": [call for call in seen.calls if call.worker != "3"]}
    yield checks.each_worker_works_and_stops, "ended with 2", {"exits": [0, 0, 2, 0]}
    for at, report in enumerate(seen.audits):
        audits = [*seen.audits[:at], replace(report, verdict=Verdict.INCONCLUSIVE), *seen.audits[at + 1 :]]
        yield checks.the_journal_verifies_and_replays, report.command, {"audits": audits}
