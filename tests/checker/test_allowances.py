"""Whatever a check leaves unsearched, it names."""

import signal

import pytest

from polynb.checker import check
from polynb.checker.options import Options
from polynb.checker.retry import horizon_ms
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Code, Verdict
from polynb.model.machines import Retry

COUNTER = """
module counting
service machine Counter {
  state { n: 0..%d = 0 }
  action Up()
  on Up { require n < %d else reject "top"  n' = n + 1  emit tick() }
  effect tick() { labels { write:store } }
  %s
}
service machine Lamp { state { lit: bool = false }  action Flip()  on Flip { lit' = !lit } }
"""


def checked(top, properties="", **options):
    [file] = check(
        compile_sources([Source("c.poly", COUNTER % (top, top, properties))]), Options(**options)
    ).report.files
    return file


def test_a_limit_that_is_just_enough_is_not_hit():
    assert checked(9, max_states=10).verdict == Verdict.CLEAN
    assert checked(9, max_states=9).verdict == Verdict.INCONCLUSIVE


def test_the_last_state_found_is_still_judged():
    file = checked(99, "invariant low: n < 4", max_states=5)
    assert [entry.code for entry in file.in_order()] == [Code.INVARIANT_REACHABLE, Code.BOUND_HIT]


def test_an_unfinished_search_claims_neither_liveness_nor_vacuity():
    file = checked(
        99, "liveness up: eventually n == 99 under fair { Up }  invariant i: n > 50 implies true", max_states=5
    )
    assert not file.vacuous
    assert "liveness `up`" in file.not_run[0].reason


def test_a_side_search_that_runs_out_is_named():
    text = COUNTER.replace("n' = n + 1", "n' = 1 - n") % (2, 2, 'path property few: count("tick") <= 50')
    [file] = check(compile_sources([Source("c.poly", text)]), Options(max_states=20)).report.files
    assert file.verdict == Verdict.INCONCLUSIVE and file.searches[0].instance.complete
    assert "path property `few`" in file.not_run[0].reason


@pytest.mark.parametrize("how", ["interrupt", "time limit"])
def test_the_machines_after_a_stop_are_listed_as_not_run(how):
    raised = []

    def interrupt(progress):
        if not raised:
            raised.append(signal.raise_signal(signal.SIGINT))

    file = checked(10**12, **{"progress": interrupt} if how == "interrupt" else {"timeout_seconds": 0.3})
    assert file.verdict == Verdict.INCONCLUSIVE
    assert how in next(file.in_order()).message
    assert "Lamp" in [each.subject for each in file.not_run]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_random_walks_find_real_witnesses_and_are_never_clean():
    assert checked(9, sample=3).verdict == Verdict.UNDERPOWERED
    [finding] = checked(9, "invariant low: n < 4", sample=3).in_order()
    assert finding.witness.length == 4


@pytest.mark.parametrize("retry", [Retry(), Retry(1), Retry(40, 1, 7), Retry(30, 0, 5), Retry(3, 10**8, 1)])
def test_the_retry_horizon_is_the_sum_of_attempts_and_waits(retry):
    waits = sum(min(retry.base_ms * 2 ** (i - 1), 3_600_000) for i in range(1, retry.attempts))
    assert horizon_ms(retry) == retry.attempts * retry.timeout_ms + waits
