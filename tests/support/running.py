"""A runtime over a program's text, with no admission, for tests of the kernel."""

from functools import cache

from sqlalchemy import select

from polynb.checker.outboxes import runnable
from polynb.runtime import schema
from polynb.runtime.build import Build
from polynb.runtime.clock import ManualClock
from polynb.runtime.events import Event
from polynb.runtime.handlers import performer_of
from polynb.runtime.kernel import Kernel
from polynb.runtime.runtime import Runtime
from polynb.runtime.store import Store
from polynb.trust import records
from polynb.trust.digests import digest
from polynb.trust.keys import Signer
from tests.support.compiling import compiled, model_of
from tests.support.stores import scratch

PERSON, AGENT, LEDGER = map(Signer.fresh, ("person-1", "agent-1", "ledger-1"))
RINGS = records.Rings(
    [records.Member("ada", PERSON.key_id, PERSON.key.public_key(), {"role": "Staff"})],
    [records.Member("bot", AGENT.key_id, AGENT.key.public_key())],
)


@cache
def build_of(*texts):
    model_of(*texts)
    return Build(runnable(compiled(*texts)), digest(list(texts)))


class Rig(Runtime):
    def __init__(self, *texts, store=None, clock=None, **options):
        self.clock = clock or ManualClock(1_000_000)
        store = store if isinstance(store, Store) else Store(store or scratch())
        build = texts[0] if isinstance(texts[0], Build) else build_of(*texts)
        self.kernel = Kernel(build, store, clock=self.clock, rings=RINGS)
        super().__init__(self.kernel, **{"signer": LEDGER} | options)

    def bind(self, kind, function):
        self.kernel.performers[kind] = performer_of(self.kernel, function)

    def rows(self, table):
        with self.kernel.store.reading() as connection:
            return connection.execute(select(getattr(schema, table))).all()

    def events(self, kind=None, run=None):
        found = (Event(*row[1:-2]) for row in sorted(self.rows("events")))
        return [each.read() for each in found if kind in (None, each.kind) and run in (None, each.run)]

    def approval(self, signer=PERSON):
        [escalation] = self.escalations()
        return records.sign("approval", escalation.subject, signer, "today").to_dict()
