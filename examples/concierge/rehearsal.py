"""The concierge against local stand-ins for WhatsApp, Slack and Stripe, with each party's part to play."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import polynb
from examples.scratch import Project
from polynb.adapters.standins import Slack, Stripe, WhatsApp, transport

from . import host
from .handlers.slack import ROOM
from .script import CHARGES, PHONES, Models, Orders

GUESTS = {phone: guest for guest, phone in PHONES.items()}


@dataclass
class Rehearsal:
    """Each move prints what was said, and gives the replies that reached guests."""

    project: Project
    rt: polynb.Runtime
    clock: polynb.ManualClock
    whatsapp: WhatsApp
    slack: Slack
    stripe: Stripe
    models: Models
    answers_to_lose: int = field(default=0, init=False)

    def guest_says(self, guest: str, *texts: str) -> list[str]:
        for text in texts:
            print(f"  {guest:>9} > {text}")
        self.whatsapp.say(PHONES[guest], *texts)
        return self.work()

    def staff_say(self, text: str) -> list[str]:
        print(f"  {'staff':>9} > {text}")
        self.slack.say(ROOM, text)
        return self.work()

    def approve(self) -> list[str]:
        [held] = self.rt.escalations()
        print(f"  Ada signs the approval of {held.payload['amount']}.00 for {held.payload['who']}.")
        self.rt.approve(self.project.program.sign_approval(held))
        return self.work()

    def settle(self, guest: str, ticket: str, *, paid: bool) -> str | None:
        print(f"  Ada signs that the refund to {guest} was {'paid' if paid else 'not paid'}.")
        return host.settle(self.rt, self.project.program, guest, ticket, paid=paid)

    def ledger(self, guest: str) -> str:
        return str(self.rt.state(host.desk_of(self.rt, guest))["ledger"])

    def show_books(self, guest: str) -> None:
        cents = self.stripe.charges[f"ch_{guest}"]["amount_refunded"]
        print(f"  Stripe has refunded {cents / 100:.2f} to {guest}; the ledger is {self.ledger(guest)}.")

    def work(self) -> list[str]:
        """A server would call `rt.start_workers()`. Here the clock is moved by hand, so nobody waits for a retry."""
        posts, replies = len(self.slack.sent), len(self.whatsapp.sent)
        self.clock.advance(1_000)  # Slack takes one post a second.
        while any(waiting.why == "retry" for waiting in self.rt.run_until_idle()):
            self.clock.advance(1_000)
        for post in self.slack.sent[posts:]:
            print(f"  {'staff':>9} < {post.text}")
        for sent in self.whatsapp.sent[replies:]:
            print(f"  {GUESTS[sent.to]:>9} < {sent.text}")
        return [sent.text for sent in self.whatsapp.sent[replies:]]


@contextmanager
def rehearsal(project: Project, **load_options: Any) -> Iterator[Rehearsal]:
    clock = polynb.ManualClock(1_800_000_000_000)
    with WhatsApp(clock=clock) as whatsapp, Slack(clock=clock) as slack, Stripe(clock=clock) as stripe:
        slack.add_channel(ROOM)
        for charge, cents in CHARGES.items():
            stripe.add_charge(cents, id=charge)
        to_stand_ins = transport({"https://api.stripe.com": stripe, "https://slack.com": slack})

        def send(request: Any) -> Any:
            if request.url.endswith("/refunds") and play.answers_to_lose:
                play.answers_to_lose -= 1
                stripe.lose_answer()
            return to_stand_ins(request)

        secrets = {"STRIPE_KEY": stripe.key, "SLACK_TOKEN": slack.bot_token}
        with project.load(clock=clock, transports={"http": send, "secrets": secrets.get}, **load_options) as rt:
            play = Rehearsal(project, rt, clock, whatsapp, slack, stripe, models := Models())
            host.connect(
                rt,
                whatsapp=whatsapp.adapter(),
                slack=slack.adapter(),
                guests=GUESTS,
                orders=Orders(),
                small=models.small,
                large=models.large,
            )
            whatsapp.subscribe(rt, "chat")
            slack.subscribe(rt, "team")
            yield play
