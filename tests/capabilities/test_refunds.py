"""An admitted project, against the stand-in for Stripe."""

import logging

import pytest

import polynb
from polynb.adapters.standins import OAuth, Stripe, transport
from polynb.adapters.vault import DevelopmentVault
from polynb.runtime import schema
from tests.support.admitted import admitted

EFFECT = """
  action Ask{name}(note: Content)
  effect {name}(note: Content) {{
    labels {{ egress:external, read:private }}
    class irreversible
    targets {{ egress: "https://api.stripe.com/v1/refunds", secrets: "STRIPE_KEY" }}
    {more}
    ok -> Ok()  failed -> Failed()  exhausted -> Exhausted()
  }}
  on Ask{name}(note) {{ require stage is Idle else reject "busy"  stage' = Asked  emit {name}(note) }}
"""
KEY = 'idempotent header "Idempotency-Key" window 24h  retry { attempts 3 }'
KINDS = {"keyed": KEY, "once": "retry { attempts 1 }", "granted": f"{KEY}  uses payments {{ read_write }}"}
SHOP = f"""module shop
credential payments: oauth2 {{ provider "stripe-connect"  grant authorization_code  scopes {{ read_write }} }}
enum Stage {{ Idle, Asked, Paid, Refused, Unknown }}
machine Order {{
  state {{ stage: Stage = Idle }}
  terminal stage is Paid | Refused | Unknown
  action Ok()  action Failed()  action Exhausted()
  {"".join(EFFECT.format(name=name, more=more) for name, more in KINDS.items())}
  on Ok {{ stage' = Paid }}
  on Failed {{ stage' = Refused }}
  on Exhausted {{ stage' = Unknown }}
}}
"""
HANDLERS = """from polynb.handler import CapabilityRefused, PermanentError

REFUNDS = "https://api.stripe.com/v1/refunds"


def post(web, note, headers):
    url = note if note.startswith("https:") else REFUNDS
    answer = web.post(url, data={"charge": "ch_1", "amount": 4000, "metadata[note]": note}, headers=headers)
    if answer.status in (400, 401, 402, 404):
        raise PermanentError(answer.text)
    if not answer.ok or answer.json()["status"] != "succeeded":
        raise RuntimeError(note, headers, answer.text)


def with_key(payload, caps, ctx):
    headers = {"Authorization": "Bearer " + caps.secrets.get("STRIPE_KEY"), "idempotency-KEY": str(ctx.attempt)}
    post(caps.egress, caps.content.read(payload["note"]), headers)


def with_grant(payload, caps, ctx):
    post(caps.api, caps.content.read(payload["note"]), {})


def sly(payload, caps, ctx):
    for web, headers in ((caps.egress, {}), (caps.api, {"authoriZation": "Bearer mine"})):
        try:
            web.post(REFUNDS, headers=headers)
        except CapabilityRefused as refusal:
            print(refusal)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return admitted(tmp_path_factory.mktemp("shop"), {"shop.poly": SHOP, "handlers/pay.py": HANDLERS})


class Shop:
    def __init__(self, rt, clock, stripe):
        self.rt, self.clock, self.stripe = rt, clock, stripe

    def refund(self, kind, note="MARKER-body"):
        order = self.rt.create("shop.Order").id
        self.rt.dispatch(order, f"Ask{kind}", {"note": self.rt.put_content(note)})
        for _ in range(3):
            self.rt.run_until_idle()
            self.clock.advance(5000)
        return self.rt.state(order)["stage"]

    def stored(self):
        with self.rt._kernel.store.reading() as connection:
            tables = (table for table in schema.metadata.sorted_tables if table is not schema.bodies)
            return repr([connection.execute(table.select()).all() for table in tables])


@pytest.fixture
def shop(site, clock, caplog, monkeypatch, address):
    """Whatever a test does, no key, token or body may be left in the store or the log."""
    monkeypatch.setenv("STRIPE_KEY", "MARKER-key")
    caplog.set_level(logging.DEBUG)
    handlers = {kind: f"handlers/pay.py:with_{'grant' if kind == 'granted' else 'key'}" for kind in KINDS}
    with OAuth() as oauth, Stripe(key="MARKER-key", oauth=oauth) as stripe:
        transports = {"http": transport({"https://api.stripe.com": stripe})}
        with site.load(store=address, clock=clock, handlers=handlers, transports=transports) as rt:
            stripe.add_charge(10_000)
            rt.connect_vault(DevelopmentVault({"payments": oauth.client()}))
            rt.complete_grant(oauth.consent(rt.request_grant("payments"), "ana"))
            yield (shop := Shop(rt, clock, stripe))
            written = shop.stored() + "".join(each.getMessage() for each in caplog.get_records("call"))
    assert "outcome" in written
    assert [each for each in ["MARKER", *(sent.bearer for sent in stripe.requests)] if each in written] == []


@pytest.mark.parametrize(
    ("kind", "stage", "sent"), [("keyed", "Paid", 2), ("granted", "Paid", 2), ("once", "Unknown", 1)]
)
def test_a_lost_answer_gives_one_refund(shop, kind, stage, sent):
    shop.stripe.lose_answer()
    assert (shop.refund(kind), len(shop.stripe.requests)) == (stage, sent)
    assert [each["amount"] for each in shop.stripe.refunds] == [4000]


@pytest.mark.parametrize("kind", ["keyed", "granted"])
def test_a_refusal_is_failed_at_first_and_exhausted_after_an_unclear_attempt(shop, kind):
    shop.stripe.answer_with(402, b"MARKER-answer", {"Set-Cookie": "MARKER-cookie"})
    assert (shop.refund(kind), shop.stripe.refunds) == ("Refused", [])
    shop.stripe.lose_answer()
    shop.stripe.answer_with(401)
    assert (shop.refund(kind), len(shop.stripe.refunds), len(shop.stripe.requests)) == ("Unknown", 1, 3)


def test_the_journal_verifies_and_replays_with_no_request(shop, site, address):
    shop.stripe.lose_answer()
    assert [shop.refund(kind) for kind in KINDS] == ["Paid", "Paid", "Refused"]  # too little is left for the third
    shop.rt._seal()
    for test in (polynb.verify_journal, polynb.replay):
        assert test(address, project=site.root).verdict == "CLEAN"
    assert len(shop.stripe.requests) == 4


def test_a_500_that_acted_is_never_sent_under_a_new_key(shop):
    shop.stripe.fail_inside()
    assert (shop.refund("keyed"), len(shop.stripe.refunds), len(shop.stripe.requests)) == ("Unknown", 1, 3)


@pytest.mark.parametrize("kind", ["once", "granted"])
def test_nothing_leaves_the_targets(shop, kind):
    for url in (".evil.example/v1/refunds", "/v1/refunds/../charges", "/v1/refunds/..%2Fcharges", "@evil.example/"):
        assert shop.refund(kind, f"https://api.stripe.com{url}?MARKER") == "Unknown"
    assert shop.stripe.requests == []
    for _ in range(3):
        shop.stripe.answer_with(307, headers={"Location": "/v1/charges?MARKER"})
    assert shop.refund(kind) == "Unknown"
    assert {request.path for request in shop.stripe.requests} == {"/v1/refunds"}


def test_api_follows_no_redirect_and_keeps_its_own_token(shop, capsys):
    shop.stripe.answer_with(307, headers={"Location": "/v1/refunds/elsewhere"})
    assert shop.refund("granted") == "Paid"
    shop.rt.handle("granted", "handlers/pay.py:sly")
    shop.refund("granted")
    assert [request.path for request in shop.stripe.requests] == ["/v1/refunds"] * 2
    assert capsys.readouterr().out.splitlines() == [
        "PL6406 CAPABILITY_REFUSED: egress.post: `granted` uses a credential, so it cannot have `egress`; "
        "`caps.api` takes its place",
        "PL6406 CAPABILITY_REFUSED: api.post: a handler may not set the header `authorization`",
    ]
