"""Reads a message as Gmail's `full` format has it: its text, and the envelope of a reply."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from email.headerregistry import HeaderRegistry
from email.message import Message

import msgspec

_SHOWN = ("From", "To", "Cc", "Date", "Subject")
_PLAIN_HEADERS = HeaderRegistry(use_default_map=False)


class _Header(msgspec.Struct):
    name: str
    value: str = ""


class _Body(msgspec.Struct):
    data: str = ""


class _Part(msgspec.Struct, rename="camel"):
    mime_type: str = ""
    filename: str = ""
    headers: list[_Header] = []
    body: _Body = msgspec.field(default_factory=_Body)
    parts: list[_Part] = []

    def header(self, name: str) -> str:
        """On one line, so that it cannot add a header to a reply."""
        return " ".join(next((each.value for each in self.headers if each.name.lower() == name.lower()), "").split())

    def readable(self, name: str) -> str:
        return " ".join(str(_PLAIN_HEADERS(name, self.header(name))).encode(errors="replace").decode().split())

    def texts(self) -> Iterator[str]:
        if self.filename:
            yield f"[attachment: {self.filename}]"
        elif self.mime_type == "multipart/alternative":
            plain_first = sorted(self.parts, key=lambda part: part.mime_type != "text/plain")
            yield from next(filter(None, (list(part.texts()) for part in plain_first)), [])
        elif self.mime_type.startswith("text/") and self.body.data:
            yield self._decoded()
        else:
            yield from (text for part in self.parts for text in part.texts())

    def _decoded(self) -> str:
        data, described = base64.urlsafe_b64decode(self.body.data + "=="), Message()
        described["Content-Type"] = self.header("Content-Type")
        try:
            text = data.decode(described.get_content_charset("utf-8"), errors="replace")
        except (LookupError, ValueError):  # anyone can send mail, and name a charset that does not exist
            text = data.decode(errors="replace")
        return text.encode(errors="replace").decode()  # UTF-7 can spell half of a surrogate pair


class Mail(msgspec.Struct, rename="camel"):
    id: str
    thread_id: str
    internal_date: str = "0"
    label_ids: list[str] = []
    payload: _Part = msgspec.field(default_factory=_Part)

    @property
    def text(self) -> str:
        headers = (f"{name}: {value}" for name in _SHOWN if (value := self.payload.readable(name)))
        return "\n\n".join(["\n".join(headers), *self.payload.texts()])


def envelope_of(thread: Sequence[Mail]) -> dict[str, str]:
    """Of a reply to the last message. After one that the account sent, it goes to the same people."""
    last, header = thread[-1], thread[-1].payload.header
    subject, earlier = last.payload.readable("Subject"), header("References") or header("In-Reply-To")
    return {
        "threadId": last.thread_id,
        "to": header("To") if "SENT" in last.label_ids else header("Reply-To") or header("From"),
        "subject": subject if subject.lower().startswith("re:") else f"Re: {subject}".strip(),
        "inReplyTo": header("Message-ID"),
        "references": f"{earlier} {header('Message-ID')}".strip(),
    }
