"""A project with rules mined from real runs, and what its board shows."""

import json

from polynb import learn
from polynb.views.explorer.saved import MIME
from tests.support.learning import USUAL, run_orders, shop

ONE_CHARGE = 'A run of shop.Order emits "charge" at most once.'
CHARGE_FIRST = 'A run of shop.Order emits "ship" only after "charge".'


def mined_shop(folder):
    """Eleven orders are charged before they ship, and one is not. The traces are `traces.jsonl` in `folder`."""
    site = run_orders(shop(folder), [USUAL] * 10 + [("Note", "Charge", "Charge", "Note", "Ship"), ("Ship",)])
    traces = learn.export_traces(folder / "traces.jsonl", project=site.root)
    return site, learn.mine(traces, folder / "candidates.json")


def id_of(candidates, sentence):
    return next(each.id for each in candidates if each.sentence == sentence)


def view_in(forms):
    return json.loads(forms[MIME]["view"])
