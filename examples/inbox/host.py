"""The inbox's host: it tells the machines of new mail, and passes on what the owner does."""

import json
from dataclasses import dataclass
from typing import Any

import polynb
from polynb.adapters import GmailSource

HANDLERS = {"gmail.createDraft": "handlers/gmail.py:create_draft"}
CREDENTIALS = ("reading", "drafting")


@dataclass(frozen=True)
class SignedIn:
    """Whoever runs this host owns all its accounts. One with several users would check a session here."""

    account: str


def verify(credentials: object, request: object) -> dict[str, str] | None:
    return {"principal": credentials.account} if isinstance(credentials, SignedIn) else None


class Rejected(Exception):
    """The machine took no notice of what the owner did, for the reason given."""


class Inbox:
    """`rt` must have been loaded with `verifier=verify`."""

    def __init__(self, rt: polynb.Runtime, source: GmailSource) -> None:
        self.rt, self._source = rt, source
        self._cursors: dict[str, str] = {}
        rt.connect_source("mail", source)

    def sync(self, account: str, label: str = "INBOX") -> list[str]:
        """Files the account's new mail, and gives the id of each message. One that was seen before takes no step."""
        synced = self._source.sync(account, self._cursors.get(account), label=label)
        messages = []
        for message, thread in synced.arrivals:
            todo = self.rt.create("inbox.Todo", id=self.todo(account, thread)).id
            messages.append(self.rt.create("inbox.Message", id=f"message:{account}:{message}").id)
            arrival = {"account": account, "message": message, "inThread": thread, "threadTodo": todo}
            self.rt.dispatch(messages[-1], "Arrive", arrival, action_id="arrive")
            self.rt.run_until_idle()
        self._cursors[account] = synced.cursor
        return messages

    def todo(self, account: str, thread: str) -> str:
        return f"todo:{account}:{thread}"

    def tell(self, id: str, action: str, **data: Any) -> str:
        """Does something as the owner of a message or a to-do, and gives the stage that it comes to rest in."""
        _, account, _ = id.split(":")
        step = self.rt.dispatch(id, action, data, credentials=SignedIn(account))
        if step.step_kind != "accepted":
            raise Rejected(step.reject_reason or step.step_kind)
        self.rt.run_until_idle()
        return self.stage(id)

    def stage(self, id: str) -> str:
        return str(self.rt.state(id)["stage"])

    def read(self, id: str) -> str:
        """The text of a message, or of the first one in a to-do's thread, whose id in Gmail is the thread's."""
        _, account, message = id.split(":")
        return self._source.resolve(f"{account}/{message}")

    def preview(self, payload: dict[str, Any]) -> str:
        """The draft that an escalation would make: what the owner reads before signing."""
        envelope = json.loads(self.rt.get_content(payload["envelope"]))
        headers = f"From: {payload['account']}\nTo: {envelope['to']}\nSubject: {envelope['subject']}"
        return f"{headers}\n\n{self.rt.get_content(payload['text'])!s}"
