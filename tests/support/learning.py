"""A small project that is admitted and run with the real runtime, for the tests of the learning loop."""

from tests.support.admitted import admitted

# Nothing stops a `Ship` before a `Charge`, so the program does not keep every rule that its runs may keep.
SHOP = """\
module shop
enum Stage { Open, Charged, Shipped }
machine Order {
  state { stage : Stage = Open  note : Content = none }
  terminal stage is Shipped
  action Note(note: Content)
  action Charge()
  action Ship()
  effect charge() { class compensable  labels { write:store } }
  effect ship() { class compensable  labels { write:store } }
  on Note(note) { note' = note }
  on Charge { require stage is Open else reject "charged"  stage' = Charged  emit charge() }
  on Ship { stage' = Shipped  emit ship() }
}
"""
HANDLERS = "def perform(payload, caps, ctx):\n    return None\n"
USUAL = ("Charge", "Ship")


def shop(folder, text=SHOP):
    """An admitted `Site`, whose person is `ada`."""
    return admitted(folder, {"shop.poly": text, "handlers/shop.py": HANDLERS})


def run_orders(site, orders, prefix="order"):
    """Each order is a sequence of actions. The journal is signed when this returns."""
    with site.load() as rt:
        for kind in ("charge", "ship"):
            rt.handle(kind, "handlers/shop.py:perform")
        for number, actions in enumerate(orders):
            id_ = rt.create("Order", id=f"{prefix}-{number}").id
            for action in actions:
                rt.dispatch(id_, action, {"note": rt.put_content(f"note of {id_}")} if action == "Note" else {})
        rt.run_until_idle()
    return site
