import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from polynb.adapters.standins import OAuth
from polynb.runtime.grants.refreshing import LEASE_MS
from polynb.runtime.grants.tokens import CredentialUnavailable
from tests.grants.office import HOUR_MS, Office
from tests.support.stores import on_both

pytestmark = on_both


class Crash(BaseException):
    pass


@pytest.fixture
def lapsed(office):
    office.grant()
    office.clock.advance(HOUR_MS)
    return office


def unavailable(office):
    with pytest.raises(CredentialUnavailable) as raised:
        office.send()
    return raised.value


def test_many_threads_share_one_refresh(lapsed, oauth):
    oauth.delay_answer(0.2)
    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(lambda _: lapsed.send().status, range(20))) == [200] * 20
    assert (len(lapsed.refreshes()), lapsed.moves()) == (1, ["Consent", "Refresh", "Refreshed"])


@pytest.mark.parametrize(("rotate", "distinct"), [(False, 1), (True, 3)])
def test_the_refresh_token_is_kept_until_another_comes(oauth, rotate, distinct):
    with OAuth(clock=oauth.clock, rotate=rotate) as server:
        server.clock = oauth.clock
        office = Office(server)
        office.grant()
        for _ in range(3):
            office.clock.advance(HOUR_MS)
            assert office.send().status == 200
        assert len({each.form["refresh_token"] for each in office.refreshes()}) == distinct


@pytest.mark.parametrize(("failures", "phase", "end"), [(2, "Granted", "ok"), (3, "Expired", "failed")])
def test_intents_wait_for_a_refresh_and_the_third_failure_expires_it(lapsed, oauth, failures, phase, end):
    oauth.lose_answer()
    for _ in range(failures - 1):
        oauth.answer_with(503, {"error": "invalid_grant"})
    assert not unavailable(lapsed).final
    assert not unavailable(lapsed).final
    assert len(lapsed.refreshes()) == 1
    assert "is being refreshed" in str(lapsed.write())
    assert lapsed.verdicts() == []
    for wait_ms in (5_000, 60_000):
        lapsed.clock.advance(wait_ms)
        lapsed.run_until_idle()
    assert (lapsed.status().phase, lapsed.ends(), len(lapsed.refreshes())) == (phase, [end], 3)


@pytest.mark.parametrize("cause", ["withdrawn", "narrowed"])
def test_an_invalid_token_expires_the_grant_until_a_new_consent(lapsed, oauth, cause):
    if cause == "withdrawn":
        oauth.withdraw("ana")
    else:
        oauth.answer_with(200, {"access_token": "narrow", "scope": "gmail.readonly"})
    lapsed.write()
    assert (lapsed.moves()[1:], lapsed.ends(), lapsed.heard) == (["Refresh", "TokenInvalid"], ["failed"], [])
    lapsed.grant()
    assert lapsed.send().status == 200


def test_a_request_is_not_sent_after_a_refresh_has_used_up_its_time(lapsed, oauth):
    oauth.delay_answer(0.1)
    with pytest.raises(CredentialUnavailable, match="all of its time"):
        lapsed.send(timeout=0.05)
    assert (lapsed.heard, lapsed.status().phase) == ([], "Granted")


def test_routine_refreshes_leave_an_allow_standing(oauth):
    with Office(oauth, bound=False) as office:
        office.grant()
        office.write()
        for _ in range(4):
            office.clock.advance(HOUR_MS)
            office.send()
        office.bind_draft()
        office.run_until_idle()
        assert (office.verdicts(), office.ends()) == ([("allow", None)], ["ok"])


@pytest.mark.parametrize("point", ["after-recovery", "before-recovery"], ids=["before the call", "after the call"])
def test_a_crash_in_mid_refresh_recovers(oauth, address, point):
    def crash(reached):
        if reached == point and (point == "after-recovery" or office.refreshes()):
            raise Crash

    with Office(oauth, store=address) as office:
        office.grant()
        office.clock.advance(HOUR_MS)
        office.kernel.at_point = crash
        with pytest.raises(Crash):
            office.send()
    with Office(oauth, office.kernel.custody.vault, store=address) as office:
        office.write()
        assert (office.status().phase, office.ends()) == ("Refreshing", [])
        office.clock.advance(LEASE_MS)
        office.start_workers()
        give_up = time.monotonic() + 30
        while not office.ends() and time.monotonic() < give_up:
            time.sleep(0.02)
        assert (office.moves()[1:], office.ends()) == (["Refresh", "RefreshFailed", "Refreshed"], ["ok"])
        office.require_sound_journal()


def test_an_allowed_intent_waits_for_a_vault(office):
    office.grant()
    vault, office.kernel.custody.vault = office.kernel.custody.vault, None
    assert "needs a vault" in str(office.write())
    office.connect_vault(vault)
    office.run_until_idle()
    assert (office.ends(), len(office.heard)) == (["ok"], 1)
