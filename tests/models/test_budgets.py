"""A reservation commits with its allow and ends exactly once, and spending stays within the cap."""

import json
import threading
from datetime import UTC, datetime
from itertools import count

import pytest

from polynb.adapters.providers.recorded import Recorded
from polynb.cli import main
from polynb.runtime import outbox, upgrade
from polynb.runtime.clock import ManualClock
from polynb.runtime.journal import trusting
from polynb.runtime.models.budgets import day_of
from tests.journal.conftest import Copy
from tests.models.desk import ANSWERED, COST, FAILED, RESERVATION, Desk, files_of, policy, reply, text_of
from tests.support.admitted import admitted
from tests.support.running import LEDGER, RINGS
from tests.support.stores import on_both
from tests.support.waiting import until

pytestmark = on_both

WHOLE = reply(usage={"input": 1000, "output": 100})
ONE_CALL = "cap USD 0.003"
DAY = 86_400_000


def paying(caps, answer=WHOLE, more="", **options):
    desk = Desk(text_of(caps, more=more), **options)
    desk.provide("small", Recorded(otherwise=answer))
    return desk


def last_moment(day):
    return ManualClock(int(datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()) * 1000 + DAY - 1)


@pytest.mark.parametrize(
    ("usage", "spent", "overrun"),
    [
        ({"input": 100, "output": 10, "cacheRead": 11}, 202, 0),
        ({"input": 0, "output": 0, "audio": 7}, 70, 0),
        ({"input": 0, "output": 0}, 0, 0),
        ({"input": 1500, "output": 100}, 2500, 500),
        *(
            (bad, RESERVATION, 0)
            for bad in (None, {"input": 1}, {"input": -1, "output": 1}, {"input": 1.5, "output": 1})
        ),
    ],
)
def test_what_an_answer_is_charged(usage, spent, overrun):
    desk = paying("cap USD 1 per day", reply(usage=usage))
    assert (desk.ask(), desk.money()) == (ANSWERED, [(spent, 0, overrun)])
    assert [each["overrun"] for each in desk.events("observation") if each["what"] == "charged"] == [overrun]
    desk.assert_sound()


def test_twenty_decisions_at_once_stay_within_the_cap(address):
    """Two runtimes share the store, and no call ends until the gate has heard all twenty."""
    text = text_of("cap USD 0.015 per month")
    go, inside = threading.Event(), []

    def provider(question):
        inside.append(threading.get_ident())
        go.wait(60)
        return WHOLE

    with Desk(text, store=address) as desk, Desk(text, store=address) as other:
        for each in (desk, other):
            each.provide("small", provider)
            each.start_workers(20)
        threads = [threading.Thread(target=(desk, other)[n % 2].open, args=[f"t{n}"]) for n in range(20)]
        for thread in threads:
            thread.start()
        until(lambda: len(desk.events("verdict")) == 20 and len(inside) == 7)
        assert (len(set(inside)), desk.money()) == (7, [(0, 14_000, 0)])
        go.set()
        until(lambda: len(desk.reasons()) == 20)
        assert (desk.reasons().count("budget"), len(inside), desk.money()) == (13, 7, [(14_000, 0, 0)])
        other.close()
        desk.assert_sound()


class Crash(BaseException):
    pass


def test_a_crash_at_any_point_leaks_no_reservation(stores):
    text, spent = text_of(when="conf < 0.8 or failed"), set()
    for fatal in count():
        stores.recycle()
        address, clock, points = stores.fresh(), ManualClock(0), []
        small, large = Recorded(otherwise=reply(sure=0.5)), Recorded(otherwise=reply())

        def at_point(point, points=points, fatal=fatal):
            points.append(point)
            if len(points) == fatal + 1:
                raise Crash

        for life in range(2):
            with Desk(text, store=address, clock=clock) as desk:
                desk.provide("small", small)
                desk.provide("large", large)
                if life == 0:
                    desk.open()
                    desk.kernel.at_point = at_point
                    try:
                        desk.run_until_idle()
                    except Crash:
                        clock.advance(10_001)
                    continue
                assert desk.run_until_idle() == []
                assert (desk.ledger(), desk.money()[0][1:]) == (["reserved", "charged"] * 2, (0, 0))
                assert max(len(small.questions), len(large.questions)) == 1
                spent.add(desk.money()[0][0])
                desk.assert_sound()
        if len(points) <= fatal:
            break
    assert spent == {11 * COST, RESERVATION + 10 * COST, COST + 10 * RESERVATION}


def test_a_late_answer_is_dropped_and_charged_whole():
    desk = Desk()
    desk.provide("small", lambda question: desk.clock.advance(10_001) or reply())
    assert (desk.ask(), desk.reasons(), desk.money()) == (FAILED, ["timeout"], [(RESERVATION, 0, 0)])
    desk.assert_sound()


@pytest.mark.parametrize(
    ("period", "day", "renewed"),
    [("month", "2026-12-31", True), ("month", "2028-02-28", False), ("day", "2028-02-28", True)],
)
def test_the_end_of_a_period_starts_a_new_account(period, day, renewed):
    desk = paying(f"{ONE_CALL} per {period}", clock=last_moment(day))
    assert [desk.ask("a"), desk.ask("b")] == [ANSWERED, FAILED]
    desk.clock.advance(1)
    assert (desk.ask("c"), len(desk.money())) == ((ANSWERED, 2) if renewed else (FAILED, 1))
    desk.assert_sound()


def test_a_call_across_midnight_is_charged_where_it_was_reserved():
    desk = Desk(clock=last_moment("2026-01-31"))
    desk.provide("small", lambda question: desk.clock.advance(5) or reply())
    desk.ask()
    assert [desk.cost(period=month).spent for month in ("2026-01", "2026-02")] == [{"USD": COST}, {}]
    assert (day_of(0), day_of(2**53 - 1)) == ("1970-01-01", "287396-10-12")


def test_accounts_by_run_and_by_scope(caplog):
    scopes = 'configuration two { a: Ticket scope "north"  b: Ticket scope "south"'
    scopes += "  inputs { a.Close }  bounds { transit 1 } }"
    desk = paying(f"{ONE_CALL} per run  cap USD 0.005 per day per scope", more=scopes)
    assert desk.cost(scope="south").spent == desk.cost(run="d").spent == {}
    assert "the store has no instance 'd'" in caplog.text
    with pytest.raises(ValueError, match=r"'north', 'south', not 'nroth'"):
        desk.cost(scope="nroth")
    asked = [("a", "north"), ("a", "north"), ("b", "north"), ("c", "north"), ("d", "south")]
    assert [desk.ask(id, scope=scope) for id, scope in asked] == [ANSWERED, FAILED, ANSWERED, FAILED, ANSWERED]
    assert [desk.cost(**which).spent["USD"] for which in ({}, {"scope": "north"}, {"run": "d"})] == [6000, 4000, 2000]
    desk.assert_sound()


@pytest.mark.parametrize(("waited", "end"), [(0, FAILED), (1, ANSWERED)])
def test_an_approval_never_raises_a_cap(waited, end):
    desk = paying(f"{ONE_CALL} per day  on exhausted escalate", clock=last_moment("2026-01-01"))
    desk.ask("a")
    desk.ask("b")
    assert ([each.reason for each in desk.escalations()], desk.money()) == (["budget"], [(RESERVATION, 0, 0)])
    desk.clock.advance(waited)
    desk.approve(desk.approval())
    desk.run_until_idle()
    assert (desk.state("b")["end"], desk.money()) == (end, [(RESERVATION, 0, 0)] * (1 + waited))
    desk.assert_sound()


@pytest.mark.parametrize("otherwise", ["deny", "escalate"])
def test_only_an_allow_reserves(otherwise):
    desk = paying(f"{ONE_CALL} per day", more=policy('effect.kind == "decision.sort"', otherwise=otherwise))
    desk.ask()
    desk.clock.advance(DAY)
    assert (desk.run_until_idle(), desk.state("t")["end"], desk.ledger()) == ([], FAILED, [])
    desk.assert_sound()


@pytest.mark.parametrize(("flips", "end", "last"), [(1, ANSWERED, "charged"), (3, FAILED, "released")])
def test_a_stale_allow_gives_its_reservation_back(flips, end, last):
    switch = "service machine Switch { state { up: bool = true }  action Touch()  on Touch { up' = true } }\n"
    rule = policy('effect.kind == "decision.sort"', 'machine("desk.Switch").up')
    desk = Desk(text_of(f"{ONE_CALL} per day", more=switch + rule))
    desk.create("Switch", id="s")
    desk.open()
    [intent] = desk.run_until_idle()
    for _ in range(flips):
        desk.dispatch("s", "Touch")
        outbox.advance(desk.kernel, intent.id, may_start=lambda kind: False)
    desk.provide("small", Recorded([reply()]))
    desk.run_until_idle()
    assert (desk.state("t")["end"], desk.ledger()) == (
        end,
        ["reserved", "released"] * min(flips, 2) + ["reserved", last],
    )
    desk.assert_sound()


def test_new_prices_make_a_new_reservation(address):
    with Desk(store=address) as old:
        old.ask()
    with paying("cap USD 20 per month", dearer=3, store=address) as new:
        new.run_until_idle()
        assert (new.ledger(), new.money()) == (["reserved", "released", "reserved", "charged"], [(6000, 0, 0)])
        new.assert_sound(old.kernel.build)


@pytest.mark.parametrize("moves", [True, False])
@pytest.mark.parametrize("started", [True, False])
def test_an_upgrade_leaves_nothing_reserved(address, moves, started):
    with Desk(store=address) as old:
        old.open()
        [intent] = old.run_until_idle()
        outbox.advance(old.kernel, intent.id, may_start=lambda kind: started)
    with paying("cap USD 30 per month", reply(), store=address, clock=ManualClock(2_000_000)) as new:
        builds = trusting(old.kernel.build, new.kernel.build, rings=RINGS, signer=LEDGER)
        for _ in range(2):
            upgrade.upgrade(new.kernel, builds, lambda *state: moves)
        new.run_until_idle()
        assert new.money() == [(RESERVATION if started else COST * moves, 0, 0)]
        assert new.state("t")["end"] == moves * (FAILED if started else ANSWERED)
        new.assert_sound(old.kernel.build)


def test_replay_finds_an_account_that_was_edited(address):
    copy = Copy(address)
    with paying("cap USD 1 per run", store=copy.address) as desk:
        desk.ask()
    copy.sql("update poly_accounts set spent = 0")
    assert "spent: the store has 0, and replay gives 2000" in str(copy.replay(trusting(desk.kernel.build)))


def test_poly_cost(tmp_path, stores, capsys):
    site = admitted(tmp_path, files_of() | {"desk.poly": text_of(when="conf < 0.8 or failed")})
    stores.set_in(site.root)
    with site.load(clock=last_moment("2026-01-31")) as rt:
        rt.provide("small", Recorded([reply(), OSError()]))
        for id in "ab":
            rt.create("Ticket", id=id)
            rt.dispatch(id, "Open", {"text": rt.put_content("a ticket")})
        rt.run_until_idle()

    def poly(*arguments):
        return main([*arguments, "--project", str(site.root)]), "".join(capsys.readouterr())

    assert poly("cost")[1].splitlines() == [
        "desk.models  sort  large-1  0 calls  USD 0.00, 0.02 reserved",
        "desk.models  sort  small-1  2 calls (1 charged the whole reservation)  USD 0.0022",
        "account: desk.models  2026-01  USD 0.0022 of 20.00, 0.02 reserved",
        "spent: USD 0.0022",
    ]
    assert json.loads(poly("cost", "--run", "a", "--period", "2026", "--json")[1])["spent"] == {"USD": COST}
    assert poly("cost", "--scope", "desk", "--period", "2025") == (0, "spent: nothing; no priced call was found\n")
    assert "has the scope 'other'; its scopes are 'desk'" in poly("cost", "--scope", "other")[1]
    assert "the store has no instance 'c'" in poly("cost", "--run", "c")[1]
    assert [poly("cost", *flags)[0] for flags in (["--period", "2026-13"], ["--db", str(tmp_path / "no")])] == [64, 2]
    assert [poly("replay")[0], poly("journal", "verify")[0]] == [0, 0]
