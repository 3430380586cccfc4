"""Gmail as a source: each owner is the holder of a grant, and each message is an item."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import msgspec

from polynb.adapters.settings import require_base_url, require_timeout
from polynb.adapters.sources.mail import Mail, envelope_of
from polynb.diagnostics import Code
from polynb.runtime.capabilities import http
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.errors import PermanentError
from polynb.runtime.grants.tokens import CredentialUnavailable
from polynb.runtime.sources.protocol import Access, Key, SourceUnavailable
from polynb.trust.errors import Refusal

ADDRESS = "https://gmail.googleapis.com"
MOST_PAGES = 2000
_LARGEST_PAGE = 500
_MEANINGS = ("message", "thread", "label", "query")
_RATE_LIMITS = (b"rateLimitExceeded", b"userRateLimitExceeded", b"dailyLimitExceeded")
_ID = re.compile(r"[A-Za-z0-9_-]{1,200}")
_log = logging.getLogger("polynb")


class _Listed(msgspec.Struct, rename="camel"):
    id: str
    thread_id: str


class _Added(msgspec.Struct):
    message: _Listed


class _Change(msgspec.Struct, rename="camel"):
    messages_added: list[_Added] = []


class _Page(msgspec.Struct, rename="camel"):
    messages: list[_Listed] = []
    history: list[_Change] = []
    history_id: str = ""
    next_page_token: str | None = None


class _Thread(msgspec.Struct):
    messages: list[Mail] = []


_Shape = TypeVar("_Shape")


class _NotFound(PermanentError):
    pass


class Arrival(NamedTuple):
    message: str
    thread: str


class Synced(NamedTuple):
    """`arrivals` are oldest first. If it is `full`, they are all the mail there is, and some were given before."""

    arrivals: list[Arrival]
    cursor: str
    full: bool


class GmailSource:
    """`keys` says which of `message`, `thread`, `label` and `query` each of the source's keys is, if not its name."""

    kind = "gmail"

    def __init__(
        self, *, base_url: str = ADDRESS, keys: Mapping[str, str] | None = None, timeout: float = 20.0
    ) -> None:
        require_base_url(base_url)
        require_timeout(timeout)
        self._base_url, self._timeout = base_url.rstrip("/"), timeout
        self._meanings = dict(zip(_MEANINGS, _MEANINGS, strict=True)) | dict(keys or {})
        self._access: Access | None = None

    def attach(self, access: Access) -> None:
        source = access.source
        if source.credential is None:
            raise Refusal(f"the source `{source.name}` needs a `credential` to read Gmail", Code.ADAPTER_NOT_CERTIFIED)
        if unknown := [key for key in source.keys if self._meanings.get(key) not in _MEANINGS]:
            advice = f"say which of {', '.join(_MEANINGS)} it is with `keys=`"
            raise Refusal(f"Gmail has no key `{unknown[0]}`; {advice}", Code.ADAPTER_NOT_CERTIFIED)
        self._access = access

    def retrieve(self, owner: str | None, key: Key | None, limit: int) -> list[dict[str, Any]]:
        """The newest messages that match, oldest first."""
        return [self._item(owner, mail, key) for mail in self._matching(owner, key, limit)]

    def resolve(self, id: str) -> str:
        """An item's id is `<owner>/<message>`."""
        owner, _, message = id.rpartition("/")
        return self._by_id(owner or None, "messages", message, Mail).text

    def envelope(self, owner: str | None, key: Key) -> dict[str, str] | None:
        found = self._matching(owner, key, 1)
        return envelope_of(found) if found else None

    def forget(self, subject: str) -> None:
        """It keeps no copy of anything, and the mailbox is its owner's to empty."""

    def sync(self, owner: str | None, cursor: str | None = None, *, label: str | None = "INBOX") -> Synced:
        """What has arrived since the `cursor` of an earlier call. Keep the new one once the arrivals are dispatched."""
        if cursor is not None and not str(cursor).strip().isdecimal():
            raise PermanentError(f"cursor must be None, or the `.cursor` of an earlier sync, not {cursor!r:.40}")
        try:
            return self._sync(owner, cursor, label)
        except CredentialUnavailable as error:
            raise (PermanentError if error.final else SourceUnavailable)(str(error)) from None

    def _sync(self, owner: str | None, cursor: str | None, label: str | None) -> Synced:
        if cursor is not None:
            with suppress(_NotFound):  # Gmail no longer has history that old
                query = {"startHistoryId": cursor, "historyTypes": "messageAdded", "labelId": label}
                pages = list(self._pages(owner, "history", query, _LARGEST_PAGE))
                added = (each.message for page in pages for change in page.history for each in change.messages_added)
                return Synced(_arrivals(added), pages[-1].history_id or cursor, False)
        # The cursor comes first, so that mail which arrives during the listing is in the next sync.
        cursor = self._get(owner, "profile", _Page).history_id
        listed = list(self._listed(owner, {"labelIds": label}, _LARGEST_PAGE))
        return Synced(_arrivals(reversed(listed)), cursor, True)

    def _item(self, owner: str | None, mail: Mail, key: Key | None) -> dict[str, Any]:
        assert self._access is not None
        own = {"message": mail.id, "thread": mail.thread_id}
        keys = {name: own[self._meanings[name]] for name in self._access.source.keys if self._meanings[name] in own}
        keys |= {key.name: key.value} if key else {}
        id_ = f"{owner or ''}/{mail.id}"
        return {"id": id_, "owner": owner, "as_of": int(mail.internal_date), "keys": keys, "body": mail.text}

    def _matching(self, owner: str | None, key: Key | None, limit: int) -> list[Mail]:
        """Drafts are left out, or a reply would answer an earlier draft of itself."""
        meaning, value = (self._meanings[key.name], key.value) if key else (None, "")
        if meaning == "thread":
            try:
                thread = self._by_id(owner, "threads", value, _Thread)
            except _NotFound:
                return []
            return [mail for mail in thread.messages if "DRAFT" not in mail.label_ids][-limit:]
        query = {"labelIds" if meaning == "label" else "q": value if key else None}
        ids = [value] if meaning == "message" else (each.id for each in self._listed(owner, query, limit))
        found = (mail for id_ in ids if (mail := self._message(owner, id_)) and "DRAFT" not in mail.label_ids)
        return list(islice(found, limit))[::-1]

    def _message(self, owner: str | None, id_: str) -> Mail | None:
        try:
            return self._by_id(owner, "messages", id_, Mail)
        except _NotFound:  # it may have been deleted since it was listed
            return None

    def _by_id(self, owner: str | None, collection: str, id_: str, shape: type[_Shape]) -> _Shape:
        if not _ID.fullmatch(id_):  # it goes into a path
            raise _NotFound("Gmail has no id of that form")
        return self._get(owner, f"{collection}/{id_}", shape, {"format": "full"})

    def _listed(self, owner: str | None, query: Mapping[str, str | None], size: int) -> Iterator[_Listed]:
        return (each for page in self._pages(owner, "messages", query, size) for each in page.messages)

    def _pages(self, owner: str | None, path: str, query: Mapping[str, str | None], size: int) -> Iterator[_Page]:
        token = None
        for _ in range(MOST_PAGES):
            paging = {"maxResults": str(min(size, _LARGEST_PAGE)), "pageToken": token}
            yield (page := self._get(owner, path, _Page, {**query, **paging}))
            if not (token := page.next_page_token):
                return
        raise _logged(PermanentError(f"Gmail's list has more than {MOST_PAGES:,} pages"))

    def _get(self, owner: str | None, path: str, shape: type[_Shape], query: Mapping[str, str | None] = {}) -> _Shape:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        request = http.Request("GET", f"{ADDRESS}/gmail/v1/users/me/{path}?{given}".rstrip("?"), timeout=self._timeout)
        answer = self._send(owner, request)
        if answer.status == 401:  # the token is refreshed before its next use
            answer = self._send(owner, request)
        if answer.status == 429 or (answer.status == 403 and any(each in answer.body for each in _RATE_LIMITS)):
            raise _logged(SourceUnavailable("Gmail's rate limit was reached"))
        if answer.status == 404:
            raise _NotFound("Gmail refused with 404")
        if 400 <= answer.status < 500 and answer.status != 408:
            raise _logged(PermanentError(f"Gmail refused with {answer.status}"))
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if answer.ok:
                return msgspec.json.decode(answer.body, type=shape)
        raise _logged(SourceUnavailable(f"Gmail answered {answer.status} with nothing usable"))

    def _send(self, owner: str | None, request: http.Request) -> http.Response:
        if self._access is None:
            raise RuntimeError("this adapter is not connected; pass it to `connect_source` first")
        if owner is None and self._access.source.owned:
            advice = "a retrieval needs `where owner == …`, and a sync an owner"
            raise _logged(PermanentError(f"Gmail is read one account at a time, so {advice}"))

        def transport(ready: http.Request) -> http.Response:
            return http.send(ready._replace(url=self._base_url + ready.url.removeprefix(ADDRESS)))

        try:
            return self._access.send(owner, ["gmail.readonly"], request, transport)
        except TransportError as error:
            raise _logged(SourceUnavailable(f"Gmail was not reached: {error}")) from None


def _logged(error: Exception) -> Exception:
    """The runtime logs only an error's class. These texts quote nothing of Gmail's."""
    _log.warning("%s", error)
    return error


def _arrivals(listed: Iterator[_Listed]) -> list[Arrival]:
    return list(dict.fromkeys(Arrival(each.id, each.thread_id) for each in listed))
