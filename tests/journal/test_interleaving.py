"""On PostgreSQL the events of unrelated transactions lie between each other."""

from tests.runtime.programs import assert_sound
from tests.support.databases import sql
from tests.support.running import Rig

FAMILY = """
module family
service machine Parent {
  state { begun : bool = false }
  action Begin()
  action Hand(body: Content)
  on Begin { require !begun else reject "begun"  begun' = true  spawn Child as a }
  on Hand(body) { require begun else reject "early"  signal a -> Keep(body) }
}
service machine Child {
  state { kept : Content = none }
  action Keep(body: Content)
  on Keep(body) { kept' = body }
}
"""


def test_a_cascade_over_an_erased_body_replays_with_another_step_in_its_midst(address):
    rig = Rig(FAMILY, store=address)
    for id_ in "pq":
        rig.create("Parent", id=id_)
    rig.dispatch("p", "Begin")
    rig.dispatch("p", "Hand", {"body": rig.put_content("a body")})
    rig.dispatch("q", "Hand", {"body": None})
    sql(address, "update poly_bodies set content = null")
    sql(address, "update poly_events set position = position + 10 where run = 'p/a' and seq = 1")
    assert_sound(rig)
