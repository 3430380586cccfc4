"""Real HTTP servers on 127.0.0.1 that stand in for outside services, for tutorials and tests."""

from polynb.adapters.standins.gmail import Gmail
from polynb.adapters.standins.oauth import OAuth
from polynb.adapters.standins.routing import transport
from polynb.adapters.standins.slack import Slack
from polynb.adapters.standins.stripe import Stripe
from polynb.adapters.standins.whatsapp import WhatsApp

__all__ = ["Gmail", "OAuth", "Slack", "Stripe", "WhatsApp", "transport"]
