from contextlib import closing

import pytest

from polynb.runtime.events import hash_of
from polynb.runtime.journal import replay, trusting, verify
from polynb.runtime.store import Store
from tests.journal import depot
from tests.support.databases import sql
from tests.support.running import LEDGER, PERSON, RINGS, Rig, build_of

TEXT = depot.DEPOT + depot.POLICY


class Copy:
    """A store of the depot's history, which a test may damage."""

    def __init__(self, address):
        self.address = address

    def sql(self, statement, *values):
        return sql(self.address, statement, *values)

    def _read(self, how, builds):
        with closing(Store(self.address, read_only=True)) as store:
            return how(store, builds or trusting(build_of(TEXT), rings=RINGS, signer=LEDGER))

    def verify(self, builds=None):
        return self._read(verify, builds)

    def replay(self, builds=None):
        return self._read(replay, builds)

    def open(self, text=TEXT, **options):
        return Rig(text, store=self.address, **options)

    def rewrite(self, run, holding, old, new):
        """Edits the chain's first event that holds some text, and mends the links, as a faulty writer would."""
        events = self.sql("select v, run, seq, kind, at, body from poly_events where run = ? order by seq", run)
        seq = next(event[2] for event in events if holding in event[5] and old in event[5])
        prev = None
        for *fields, body in events:
            edited = body.replace(old, new, 1) if fields[2] == seq else body
            hash_ = hash_of(*fields, edited, prev)
            change = "update poly_events set body = ?, prev = ?, hash = ? where run = ? and seq = ?"
            self.sql(change, edited, prev, hash_, run, fields[2])
            prev = hash_
        self.sql("update poly_runs set head = ? where id = ?", prev, run)
        return seq

    def unsign(self):
        self.sql("delete from poly_heads")
        self.sql("delete from poly_checkpoints")


def lived(address):
    with Rig(TEXT, store=address) as rig:
        rig.bind("pay", depot.pay)
        depot.live(rig, rig.clock, PERSON)
    return address


@pytest.fixture(scope="session")
def originals():
    return {}


@pytest.fixture
def original(originals, stores):
    if stores.kind not in originals:
        originals[stores.kind] = lived(stores.unmade())
    return originals[stores.kind]


@pytest.fixture
def store(original, stores):
    return Copy(stores.copy(original))
