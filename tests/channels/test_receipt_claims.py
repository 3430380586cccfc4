"""A bound handler gets the sender's claims only where the checked configuration gives them."""

import pytest

from polynb.runtime.cascade import newborn
from polynb.runtime.runs import Ties
from tests.support.known_answers import ROOT
from tests.support.running import build_of


@pytest.mark.parametrize(
    ("action", "relayed"), [("Heard", True), ("Barred", True), ("Delivered", False), ("Lost", False)]
)
def test_a_receipt_that_follows_an_outcome_has_no_claims(action, relayed):
    text = (ROOT / "tests/cases/channels/sms.poly").read_text().replace(f"on {action} ", f"on {action} by who: Who ")
    build = build_of(text + "claims Who { principal: Principal }")
    desk = newborn(build, "desk", "sms.Desk", "sms", Ties())
    conversation = newborn(build, "desk/chat", "sms.chat.Conversation", "sms", Ties())
    lineage = {"run": conversation.id, "claims": {"verified": "Verified", "principal": "p"}}
    assert build.relayed(conversation, desk, action, lineage) == ({"principal": "p"} if relayed else None)
