"""The refund demo against the Stripe stand-in."""

import difflib
import os
import shutil
import subprocess
import sys

import pytest

import polynb
from examples.refunds import plain_agent
from examples.refunds.host import HANDLERS, HERE, STRIPE_KEY, open_shop, statement
from examples.scratch import scratch_project
from polynb.adapters.standins import Stripe
from tests.support.known_answers import ROOT

FAULTS = {
    "no-class": ["- class irreversible"],
    "no-key": ['- idempotent header "Idempotency-Key" window 24h'],
    "short-window": [
        '- idempotent header "Idempotency-Key" window 24h',
        '+ idempotent header "Idempotency-Key" window 30s',
    ],
    "unknown-is-idle": ["- stage' = Review", "+ stage' = Idle"],
}


@pytest.fixture(scope="module")
def project():
    with scratch_project(HERE, HANDLERS) as project:
        project.admit("refunds")
        yield project


@pytest.fixture
def stripe():
    with Stripe(key=STRIPE_KEY) as stripe:
        stripe.add_charge(12_000, id="ch_1")
        yield stripe


@pytest.fixture
def order(request):
    return request.node.name


@pytest.fixture
def shop(project, stripe, order):
    with open_shop(project, stripe) as shop:
        shop.open(order, "ch_1")
        yield shop
    project.audit()


def lose_answers(stripe, count):
    for _ in range(count):
        stripe.lose_answer()


def test_the_plain_agent_pays_twice_only_when_an_answer_is_lost(stripe):
    plain_agent.refund(stripe.url, STRIPE_KEY, other := stripe.add_charge(12_000, id="ch_other"), 4_000)
    stripe.lose_answer()
    plain_agent.refund(stripe.url, STRIPE_KEY, "ch_1", 4_000)
    assert [(each["charge"], each["amount"]) for each in stripe.refunds] == [(other, 4_000), *[("ch_1", 4_000)] * 2]


def test_a_lost_answer_gives_two_requests_with_one_key_and_one_refund(shop, stripe, order):
    stripe.lose_answer()
    assert shop.refund(order, 0, 4_000) == "Idle"
    first, second = stripe.requests
    assert first.headers["idempotency-key"] == second.headers["idempotency-key"]
    assert [each["amount"] for each in stripe.refunds] == [4_000]


def test_each_line_is_refunded_once_under_its_own_key(shop, stripe, order):
    assert [shop.refund(order, line, 4_000) for line in (0, 1, 0)] == ["Idle", "Idle", "rejected: already-refunded"]
    assert statement(stripe, "ch_1") == "requests: 2, keys: 2, refunded: 80.00"


def test_more_than_was_paid_is_declined_and_the_line_may_be_asked_for_again(shop, stripe, order):
    assert shop.refund(order, 0, 12_001) == "Idle"
    assert stripe.refunds == []
    assert shop.refund(order, 0, 12_000) == "Idle"
    assert [each["amount"] for each in stripe.refunds] == [12_000]


def test_an_amount_out_of_range_does_not_strand_the_order(shop, stripe, order):
    with pytest.raises(polynb.RefusedDispatch, match="from 1 to 100000"):
        shop.refund(order, 0, 0)
    assert shop.refund(order, 1, 4_000) == "Idle"
    assert list(shop.rt.state(order)["refunded"]) == [False, True, False, False]


def test_an_unknown_outcome_waits_for_a_signed_word(shop, stripe, order):
    lose_answers(stripe, 3)
    assert shop.refund(order, 0, 4_000) == "Review"
    assert shop.refund(order, 0, 4_000) == "rejected: not-idle"
    assert shop.rt.dispatch(order, "Settle", {"repaid": False}).reject_reason == "claims-unverified"
    assert shop.settle(order, "ticket", repaid=True) == "Idle"
    assert shop.refund(order, 0, 4_000) == "rejected: already-refunded"
    assert statement(stripe, "ch_1") == "requests: 3, keys: 1, refunded: 40.00"


def test_a_refund_that_never_landed_is_paid_once_it_is_settled(shop, stripe, order):
    for _ in range(3):
        stripe.answer_with(503, {}, {})
    assert shop.refund(order, 0, 4_000) == "Review"
    assert shop.settle(order, "ticket", repaid=False) == "Idle"
    assert shop.refund(order, 0, 4_000) == "Idle"
    assert statement(stripe, "ch_1") == "requests: 4, keys: 2, refunded: 40.00"


@pytest.mark.parametrize(("variant", "lost", "asked"), [("no-key", 1, 1), ("unknown-is-idle", 3, 2)])
def test_a_faulty_variant_is_not_admitted_and_pays_twice_if_its_finding_is_accepted(variant, lost, asked, stripe):
    with scratch_project(HERE, HANDLERS, variant=variant) as project:
        [finding] = project.program.report.findings
        with pytest.raises(SystemExit, match=f"(?s)NOT ADMITTED.*{finding.code}"):
            project.admit("refunds")
        project.program.accept(finding)
        project.admit()
        with open_shop(project, stripe) as shop:
            shop.open("order", "ch_1")
            lose_answers(stripe, lost)
            for _ in range(asked):
                shop.refund("order", 0, 4_000)
    assert [each["amount"] for each in stripe.refunds] == [4_000, 4_000]


def code_of(path):
    lines = (line.strip() for line in path.read_text(encoding="utf-8").splitlines())
    return [line for line in lines if not line.startswith("//")]


def test_each_variant_differs_only_by_its_fault():
    real = code_of(HERE / "refunds.poly")
    changes = {
        path.stem: [line for line in difflib.ndiff(real, code_of(path)) if line[0] in "+-"]
        for path in (HERE / "variants").glob("*.poly")
    }
    assert changes == FAULTS


def test_the_command_prints_what_its_readme_shows_and_leaves_nothing(tmp_path):
    places = dict.fromkeys(("HOME", "POLY_HOME", "TMPDIR"), str(tmp_path))
    command = [sys.executable, "-m", "examples.refunds"]
    run = subprocess.run(command, cwd=ROOT, env=os.environ | places, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")
    assert f"$ python -m examples.refunds\n{run.stdout}```" in (HERE / "README.md").read_text(encoding="utf-8")
    assert list(tmp_path.iterdir()) == []


def test_a_renamed_copy_runs_its_own_files(tmp_path):
    copy = shutil.copytree(HERE, tmp_path / "my shop" / "examples" / "shop")
    shutil.copy(HERE.parent / "scratch.py", copy.parent)
    source = copy / "refunds.poly"
    source.write_text(source.read_text().replace("already-refunded", "paid-before"))
    ran = subprocess.run([sys.executable, "-m", "examples.shop"], cwd=copy.parents[1], capture_output=True, text=True)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "rejected: paid-before" in ran.stdout
