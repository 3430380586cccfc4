"""A handler reads the bodies and items of its own payload, while its attempt lasts."""

import pytest

from polynb.handler import CapabilityRefused
from polynb.runtime import content
from tests.support.running import Rig
from tests.support.stores import on_both

FILING = """module filing
machine Clerk {
  state { busy: bool = false }
  action File(note: Content, rows: Items)
  effect keep(note: Content, rows: Items) { labels { write:store }  retry { attempts 1, timeout 5s } }
  on File(note, rows) { busy' = true  emit keep(note, rows) }
}
"""


@pytest.mark.parametrize("body", ["naïve", b"\xff\x00"])
@on_both
def test_it_reads_its_own_payload_and_nothing_else(body):
    rig, seen = Rig(FILING), []
    with rig.kernel.store.transaction() as connection:
        rows, other_rows = (content.put_items(connection, [{"id": name}]) for name in "ab")
    other = rig.put_content("another's")

    def attempt(read, value):
        try:
            seen.append(read(value))
        except CapabilityRefused as refusal:
            seen.append(refusal.code)

    def keep(payload, caps, ctx):
        attempt(caps.content.read, payload["note"])
        attempt(caps.items.read, payload["rows"])
        attempt(caps.content.read, other)
        attempt(caps.content.read, rows["name"])
        payload["rows"] = other_rows
        attempt(caps.items.read, other_rows)
        rig.clock.advance(5001)
        attempt(caps.content.read, payload["note"])

    rig.bind("keep", keep)
    rig.dispatch(rig.create("Clerk").id, "File", {"note": rig.put_content(body), "rows": rows})
    rig.run_until_idle()
    assert seen == [body, [{"id": "a"}], *["PL6406"] * 4]
    assert [row.reason for row in rig.rows("audit")] == [*["not-in-payload"] * 3, "timed-out"]
