"""A stand-in for Gmail: mailboxes that can be read, followed by history, and given drafts."""

from __future__ import annotations

import base64
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from email import message_from_bytes, policy
from email.message import EmailMessage, Message
from itertools import count
from typing import Any, NamedTuple, Protocol

from polynb.adapters.standins.server import Answer, Request, StandIn
from polynb.runtime.clock import Clock, system_clock

_BASE = "/gmail/v1/users/me/"
_FORMATS = ("full", "metadata", "minimal", "raw")


class _Tokens(Protocol):
    def scopes_of(self, token: str | None) -> frozenset[str] | None: ...

    def holder_of(self, token: str | None) -> str | None: ...


class Mail(NamedTuple):
    """`at` is in milliseconds since 1970."""

    id: str
    thread: str
    labels: tuple[str, ...]
    at: int
    history: int
    raw: bytes

    @property
    def parsed(self) -> Message:
        return message_from_bytes(self.raw, policy=policy.default)

    def __repr__(self) -> str:
        return f"<Mail {self.id} in thread {self.thread}>"


class Gmail(StandIn):
    """A token of the `oauth` stand-in opens its holder's mailbox. No page is longer than `page_size`.

    `q` matches words anywhere in a message, and knows none of Gmail's operators.
    """

    def __init__(self, *, oauth: _Tokens, clock: Clock = system_clock, page_size: int = 500) -> None:
        self._oauth, self._clock, self._page_size = oauth, clock, page_size
        self._boxes = defaultdict[str, list[Mail]](list)
        self._ids, self._history, self._oldest_history = count(0x18C0_0000_0000_0001), 1000, 0
        super().__init__()

    def receive(
        self,
        account: str,
        body: str | bytes | Message,
        *,
        sender: str = "sender@example.com",
        subject: str = "Hello",
        thread: str | None = None,
        labels: Iterable[str] = ("INBOX",),
    ) -> Mail:
        """Puts a message in a mailbox: one with this text, or a whole one as bytes or a `Message`."""
        with self._lock:
            if isinstance(body, str):
                text, body = body, EmailMessage()
                earlier = " ".join(each.parsed["Message-ID"] or "" for each in self._thread(account, thread))
                body["From"], body["To"], body["Subject"] = sender, account, subject
                body["Message-ID"] = f"<{next(self._ids):x}@example.com>"
                if earlier.strip():
                    body["In-Reply-To"], body["References"] = earlier.split()[-1], earlier
                body.set_content(text)
            return self._add(account, bytes(body), thread, tuple(labels))

    def drafts(self, account: str) -> list[Mail]:
        return [each for each in self._boxes[account] if "DRAFT" in each.labels]

    def sent(self, account: str) -> list[Mail]:
        return [each for each in self._boxes[account] if "SENT" in each.labels]

    def expire_history(self) -> None:
        """Each history id that was given so far now gets a 404."""
        with self._lock:
            self._oldest_history = self._history = self._history + 1

    def limit_rate(self, status: int = 429) -> None:
        """The next request meets a rate limit, which Gmail gives as 429 or as 403."""
        self.answer_with(status, _error(status, "userRateLimitExceeded").body)

    def _add(self, account: str, raw: bytes, thread: str | None, labels: tuple[str, ...]) -> Mail:
        id_ = f"{next(self._ids):x}"
        self._history += 7  # real ids have gaps
        self._boxes[account].append(mail := Mail(id_, thread or id_, labels, self._clock(), self._history, raw))
        return mail

    def _thread(self, account: str, id_: str | None) -> list[Mail]:
        return [each for each in self._boxes[account] if each.thread == id_]

    def _respond(self, request: Request) -> Answer:
        if (scopes := self._oauth.scopes_of(request.bearer)) is None:
            return _error(401, "authError")
        account, path = self._oauth.holder_of(request.bearer) or "", request.path.removeprefix(_BASE)
        if request.method == "GET":
            enough = {"gmail.readonly", *["gmail.compose"] * (path in ("drafts", "profile"))}
        else:
            enough = {"gmail.compose", *["gmail.send"] * (path == "messages/send")}
        if scopes.isdisjoint(enough):
            return _error(403, "insufficientPermissions")
        try:
            return (
                self._read(account, path, request) if request.method == "GET" else self._write(account, path, request)
            )
        except (ValueError, KeyError, TypeError):
            return _error(400, "invalidArgument")

    def _read(self, account: str, path: str, request: Request) -> Answer:
        box, query = self._boxes[account], dict(request.query)
        form = query.get("format", "full")
        match path.split("/"):
            case ["profile"]:
                return Answer(
                    200, {"emailAddress": account, "messagesTotal": len(box), "historyId": str(self._history)}
                )
            case ["messages"]:
                return self._page("messages", list(map(_listed, _searched(box, request))), query)
            case ["threads"]:
                ids = dict.fromkeys(each.thread for each in _searched(box, request))
                return self._page("threads", [{"id": each} for each in ids], query)
            case ["drafts"]:
                return self._page("drafts", list(map(_draft, reversed(self.drafts(account)))), query)
            case ["messages", id_] if found := [each for each in box if each.id == id_]:
                return Answer(200, _shown(found[0], form, _FORMATS))
            case ["threads", id_] if found := self._thread(account, id_):
                messages = [_shown(each, form, _FORMATS[:-1]) for each in found]
                return Answer(200, {"id": id_, "historyId": str(found[-1].history), "messages": messages})
            case ["history"] if (start := int(query["startHistoryId"])) >= self._oldest_history:
                later = (each for each in box if each.history > start and query.get("labelId") in (None, *each.labels))
                changes = [{"id": str(each.history), "messagesAdded": [{"message": _labelled(each)}]} for each in later]
                return self._page("history", changes, query, historyId=str(self._history))
        return _error(404, "notFound")

    def _page(self, name: str, entries: Sequence[Any], query: Mapping[str, str], **more: str) -> Answer:
        start, size = int(query.get("pageToken", 0)), min(int(query.get("maxResults", 100)), 500, self._page_size)
        if start < 0 or size < 1:
            raise ValueError
        page = {name: entries[start : start + size]} if entries[start:] else {}
        following = {"nextPageToken": str(start + size)} if entries[start + size :] else {}
        return Answer(200, {**page, **following, **more})

    def _write(self, account: str, path: str, request: Request) -> Answer:
        given = request.json()
        if path == "drafts/send":
            draft = next((each for each in self.drafts(account) if _draft(each)["id"] == given["id"]), None)
            if draft is None:
                return _error(404, "notFound")
            self._boxes[account].remove(draft)
            return Answer(200, _labelled(self._add(account, draft.raw, draft.thread, ("SENT",))))
        if path not in ("drafts", "messages/send"):
            return _error(404, "notFound")
        message = given["message"] if path == "drafts" else given
        if not re.fullmatch(r"[A-Za-z0-9_-]+=*", message["raw"]):
            raise ValueError
        raw, thread = base64.urlsafe_b64decode(message["raw"] + "=="), self._thread(account, message.get("threadId"))
        if message.get("threadId") and not thread:
            return _error(404, "notFound")
        joined = thread[0].thread if _is_reply(message_from_bytes(raw, policy=policy.default), thread) else None
        mail = self._add(account, raw, joined, ("DRAFT" if path == "drafts" else "SENT",))
        return Answer(200, _draft(mail) if path == "drafts" else _labelled(mail))


def _error(status: int, reason: str) -> Answer:
    domain = "usageLimits" if reason.endswith("Exceeded") else "global"
    return Answer(
        status, {"error": {"code": status, "message": reason, "errors": [{"domain": domain, "reason": reason}]}}
    )


def _searched(box: list[Mail], request: Request) -> list[Mail]:
    """Newest first."""
    labels = {value for name, value in request.query if name == "labelIds"}
    words = dict(request.query).get("q", "").lower().encode().split()
    return [
        each for each in box[::-1] if labels <= set(each.labels) and all(word in each.raw.lower() for word in words)
    ]


def _is_reply(reply: Message, thread: list[Mail]) -> bool:
    def topic(message: Message) -> str:
        return re.sub(r"(?i)^(re:\s*)+", "", " ".join(message.get("Subject", "").split()))

    answered = reply.get("In-Reply-To", "").strip()
    parents = [each.parsed for each in thread if answered and each.parsed.get("Message-ID", "").strip() == answered]
    return bool(parents) and answered in reply.get("References", "").split() and topic(reply) == topic(parents[0])


def _listed(mail: Mail) -> dict[str, Any]:
    return {"id": mail.id, "threadId": mail.thread}


def _labelled(mail: Mail) -> dict[str, Any]:
    return _listed(mail) | {"labelIds": mail.labels}


def _draft(mail: Mail) -> dict[str, Any]:
    return {"id": f"r-{mail.id}", "message": _labelled(mail)}


def _shown(mail: Mail, form: str, allowed: Sequence[str]) -> dict[str, Any]:
    if form not in allowed:
        raise ValueError
    shown = _labelled(mail) | {"historyId": str(mail.history), "internalDate": str(mail.at)}
    if form == "raw":
        return shown | {"raw": base64.urlsafe_b64encode(mail.raw).decode()}
    payload = _part(mail.parsed)
    payload = payload if form == "full" else {name: payload[name] for name in ("mimeType", "headers")}
    return shown if form == "minimal" else shown | {"payload": payload}


def _part(part: Any) -> dict[str, Any]:
    headers = [{"name": name, "value": str(value)} for name, value in part.items()]
    shown = {"mimeType": part.get_content_type(), "filename": part.get_filename(""), "headers": headers}
    if part.is_multipart():
        return shown | {"body": {"size": 0}, "parts": list(map(_part, part.get_payload()))}
    data = part.get_payload(decode=True)
    held = {"attachmentId": "attachment"} if shown["filename"] else {"data": base64.urlsafe_b64encode(data).decode()}
    return shown | {"body": {"size": len(data), **held}}
