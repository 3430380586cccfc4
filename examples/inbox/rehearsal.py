"""The inbox's real runtime, adapters and handler, against stand-ins for Gmail and Google's OAuth on 127.0.0.1."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import polynb
from examples.scratch import Project
from polynb.adapters import DevelopmentVault, GmailSource
from polynb.adapters.standins import Gmail, OAuth, transport

from .host import CREDENTIALS, Inbox, verify
from .letters import ANA, WORK, Letter, ScriptedModel


@dataclass(frozen=True)
class Rehearsal:
    project: Project
    rt: polynb.Runtime
    inbox: Inbox
    gmail: Gmail
    oauth: OAuth
    clock: polynb.ManualClock
    small: Any
    large: Any

    def receive(self, account: str, letter: Letter, thread: str | None = None) -> tuple[str, str]:
        """Delivers a letter and has it filed. Gives the ids of the message and of its thread's to-do."""
        mail = self.gmail.receive(account, letter.text, sender=letter.sender, subject=letter.subject, thread=thread)
        return self.inbox.sync(account)[-1], self.inbox.todo(account, mail.thread)

    def approve(self) -> None:
        """Signs each draft that waits, with the owner's key."""
        for escalation in self.rt.escalations():
            self.rt.approve(self.project.program.sign_approval(escalation))
        self.rt.run_until_idle()

    def wait(self, seconds: int) -> None:
        self.clock.advance(seconds * 1000)
        self.rt.run_until_idle()


@contextmanager
def rehearsal(
    project: Project, accounts: Iterable[str] = (ANA, WORK), *, small: Any = None, large: Any = None, **options: Any
) -> Iterator[Rehearsal]:
    """`small` and `large` replace the scripted models, and `options` go to `polynb.load`."""
    clock = polynb.ManualClock()
    small, large = small or ScriptedModel("small"), large or ScriptedModel("large")
    with OAuth(clock=clock) as oauth, Gmail(oauth=oauth, clock=clock) as gmail:
        http = transport({"https://gmail.googleapis.com": gmail})
        with project.load(clock=clock, verifier=verify, transports={"http": http}, **options) as rt:
            rt.provide("small", small)
            rt.provide("large", large)
            rt.connect_vault(DevelopmentVault(dict.fromkeys(CREDENTIALS, oauth.client())))
            for account in accounts:
                for credential in CREDENTIALS:
                    rt.complete_grant(oauth.consent(str(rt.request_grant(credential, account)), account))
            yield Rehearsal(project, rt, Inbox(rt, GmailSource(base_url=gmail.url)), gmail, oauth, clock, small, large)
