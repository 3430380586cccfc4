"""Mining finds the rules that were planted in real runs."""

import random

from polynb import learn
from polynb.learning.traces import read_traces
from tests.learning.made_up import assert_counted_directly, supports
from tests.support.compiling import model_of
from tests.support.learning import SHOP, run_orders, shop

# An order can be charged again, or shipped unpaid, and few are.
LAX = SHOP.replace('require stage is Open else reject "charged"', 'require !(stage is Shipped) else reject "late"')


def test_planted_rules_are_found_through_noise(tmp_path):
    orders = [["Charge", "Ship"]] * 20 + [["Note", "Charge", "Note", "Ship", "Charge"]] * 6
    orders += [["Ship"]] * 2 + [["Charge", "Charge", "Ship"]] * 3 + [["Charge"], ["Note"]]
    random.Random(1).shuffle(orders)
    site = run_orders(shop(tmp_path, LAX), orders)
    learn.export_traces(traces := tmp_path / "traces.jsonl", project=site.root)
    found = learn.mine(traces)

    assert supports(found) == {
        ("at-most-one-X", "charge", None): (27, 30),
        ("at-most-one-X", "ship", None): (31, 31),
        ("no-X-without-prior-Y", "ship", "charge"): (29, 31),
        ("no-X-unless-state", "charge", ("stage", "Charged")): (33, 33),
        ("no-X-unless-state", "ship", ("stage", "Shipped")): (31, 31),
        ("exactly-one-Y-per-X", "charge", "ship"): (26, 30),
        ("exactly-one-Y-per-X", "ship", "charge"): (26, 31),
    }
    header, episodes = read_traces(traces)
    assert_counted_directly(found, list(episodes), header.machines["shop.Order"].fields)

    properties, rules = ("\n".join(c.source for c in found if c.form == form) for form in ("property", "obligation"))
    [module] = model_of(f'{LAX.rstrip()[:-1]}{properties}\n}}\npolicy mined {{ scope "shop"\n{rules}\n}}').modules
    assert (len(module.machines[0].properties), len(module.bundles[0].policies[0].obligations)) == (3, 2)
