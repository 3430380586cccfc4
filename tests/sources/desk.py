"""A program that uses each kind of source, an adapter of a host's own, and ways to read what happened."""

from polynb.runtime import content
from polynb.runtime.journal import replay, trusting, verify
from tests.support.edits import edited
from tests.support.running import LEDGER, RINGS, Rig

DESK = """
module desk
audience { public < member < staff }
source orders: records { adapter "postgres"  audience member owned  freshness 1h  keys { order }  envelope order }
source notes: memory { audience member owned  keys { topic } }
claims Caller { user: Principal, role: Audience }

service machine Desk {
  state { asked: bool = false }
  action Look(who: Principal)
  action Answer(who: Principal, id: Key)
  action Recall(who: Principal)
  action Keep(who: Principal, text: Content, topic: Key)
  action Render(rows: Items)
  action Quote(text: Content)
  action Show(who: Principal, rows: Items)
  action Peek(rows: Items)
  action Post(text: Content)
  action Pick(rows: Items)
  action Pay(amount: 1..100, currency: Currency)
  action Later(amount: 1..100)
  action Due(amount: 1..100)
  action Tip()
  action Got(rows: Items)
  action Addressed(address: Content)
  action Rendered(text: Content)
  action Paid()

  effect look(who: Principal) { retrieve orders where owner == who limit 2  ok(r) -> Got(r.items) }
  effect address(who: Principal, id: Key) {
    retrieve orders envelope where owner == who and order == id  ok(r) -> Addressed(r.envelope)
  }
  effect recall(who: Principal) { retrieve notes where owner == who limit 2  ok(r) -> Got(r.items) }
  effect keep(who: Principal, text: Content, topic: Key) { remember notes as derived about who }
  effect render(rows: Items) { kind "render"  retry { attempts 1 }  ok(r) -> Rendered(r.text) }
  effect quote(text: Content) { kind "quote"  ok(r) -> Rendered(r.text) }
  effect show(who: Principal, rows: Items) { kind "show"  to who  audience member }
  effect peek(rows: Items) { kind "peek"  audience staff }
  effect post(text: Content) { kind "post" }
  effect pick(rows: Items) { kind "pick"  one rows }
  effect reply(address: Content) { kind "reply"  audience staff  envelope address }
  effect pay(amount: 1..100, currency: Currency) { kind "pay"  class compensable  ok -> Paid() }
  effect thank() { kind "thank" }

  on Look { emit look(who) }
  on Answer { emit address(who, id) }
  on Recall { emit recall(who) }
  on Keep { emit keep(who, text, topic) }
  on Render { emit render(rows) }
  on Quote { emit quote(text) }
  on Show { emit show(who, rows) }
  on Peek by caller: Caller { emit peek(rows) }
  on Post { emit post(text) }
  on Pick { emit pick(rows) }
  on Pay by caller: Caller { emit pay(amount, currency) }
  on Later by caller: Caller { after 1h -> Due(amount) as later }
  on Due { emit pay(amount, Usd) }
  on Tip { emit pay(1, Usd) }
  on Got { asked' = true }
  on Addressed { emit reply(address) }
  on Rendered { asked' = true }
  on Paid { emit thank() }
}
enum Currency { Usd, Eur }

service machine Clerk {
  state { asked: bool = false }
  action LookUp(who: Principal, id: Key)
  action RecallOn(who: Principal, about: Key)
  action Got(rows: Items)
  effect look(who: Principal, id: Key) {
    retrieve orders where owner == who and order == id limit 2  ok(r) -> Got(r.items)
  }
  effect recall(who: Principal, about: Key) {
    retrieve notes where owner == who and topic == about limit 2  ok(r) -> Got(r.items)
  }
  on LookUp { emit look(who, id) }
  on RecallOn { emit recall(who, about) }
  on Got { asked' = true }
}

service machine Auditor {
  state { asked: bool = false }
  action LookAll()
  action Got(rows: Items)
  effect look() { retrieve orders limit 3  ok(r) -> Got(r.items) }
  on LookAll { emit look() }
  on Got { asked' = true }
}
"""
_TAKEN_BY = {"LookUp": "Clerk", "RecallOn": "Clerk", "LookAll": "Auditor"}


class Shelf:
    """A host's own adapter. `rows` are (id, owner, body)."""

    def __init__(self, clock, rows=()):
        self.clock, self.rows, self.asked, self.forgotten = clock, list(rows), [], []

    def retrieve(self, owner, key, limit):
        self.asked.append((owner, key, limit))
        found = [
            (id_, whose) for id_, whose, _ in self.rows if owner in (None, whose) and (not key or key.value == id_)
        ]
        return [
            {"id": id_, "owner": whose, "as_of": self.clock(), "keys": {"order": id_}} for id_, whose in found[:limit]
        ]

    def resolve(self, id_):
        return next(body for each, _, body in self.rows if each == id_)

    def envelope(self, owner, key):
        return next(({"to": body} for id_, whose, body in self.rows if (id_, whose) == (key.value, owner)), None)

    def forget(self, subject):
        self.forgotten.append(subject)
        self.rows = [row for row in self.rows if row[1] != subject]


class Watched(Rig):
    def last(self, kind):
        return self.events(kind)[-1]

    def data(self, action):
        return [step["data"] for step in self.events("step") if step["action"] == action][-1]

    def items(self, rows):
        with self.kernel.store.reading() as connection:
            return content.read_items(connection, rows)

    def body(self, digest):
        with self.kernel.store.reading() as connection:
            return content.read(connection, digest).body

    def do(self, action, credentials=None, **data):
        """The reason that the gate gives for the step's intent, or "allow"."""
        before = len(self.events("verdict"))
        assert (
            self.dispatch(_TAKEN_BY.get(action, "Desk"), action, data, credentials=credentials).step_kind == "accepted"
        )
        self.run_until_idle()
        return next((each["reason"] or each["verdict"] for each in self.events("verdict")[before:]), None)

    def get(self, action, **data):
        assert self.do(action, **data) == "allow"
        assert self.last("outcome")["end"] == "ok", self.last("outcome")
        return self.data("Got")["rows"]

    def audited(self):
        """Replay's report, once the journal has verified."""
        self._seal()
        builds = trusting(self.kernel.build, rings=RINGS, signer=LEDGER)
        reports = [how(self.kernel.store, builds) for how in (verify, replay)]
        assert [str(fault) for report in reports for fault in report.faults] == []
        return reports[1]


def desk(*edits, policy="", rows=(("o1", "ana", "ana's order"), ("o2", "bo", "bo's order")), **options):
    rig = Watched(edited(DESK, *edits) + policy, verifier=lambda given, _: given, **options)
    rig.shelf = Shelf(rig.clock, rows)
    rig.connect_source("orders", rig.shelf)
    rig.bind("render", lambda payload, caps, _: {"text": f"Dear {caps.items.read(payload['rows'])[0]['body']}"})
    rig.bind("quote", lambda payload, caps, _: {"text": f"> {caps.content.read(payload['text'])}"})
    for kind in ("show", "peek", "post", "pick", "reply", "pay", "thank"):
        rig.bind(kind, lambda *_: {})
    for machine in ("Desk", "Clerk", "Auditor"):
        rig.create(machine, id=machine)
    return rig
