"""Runs retrievals and `remember`, and holds each adapter to what it was asked."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping
from itertools import islice
from operator import methodcaller
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from sqlalchemy import delete, select

from polynb.diagnostics import Code
from polynb.model.declarations import Source
from polynb.model.flow import source_of
from polynb.model.types import LARGEST_INTEGER
from polynb.runtime import content
from polynb.runtime.endings import Attempt, Declined, Ending, Returned, Unclear
from polynb.runtime.errors import PermanentError
from polynb.runtime.events import Body, json_text
from polynb.runtime.sources import memory
from polynb.runtime.sources.declared import source_named, sources_of
from polynb.runtime.sources.protocol import METHODS, Access, Adapter, Key
from polynb.runtime.sources.tables import untold
from polynb.trust.errors import Refusal

if TYPE_CHECKING:
    from polynb.runtime.capabilities.http import Request, Response, Send
    from polynb.runtime.kernel import Kernel

_log = logging.getLogger("polynb")


class _Item(msgspec.Struct):
    id: str
    as_of: int
    owner: str | None = None
    keys: dict[str, str | None] = {}
    provenance: Literal["observed", "derived", "verified"] = "observed"
    body: str | None = None  # an adapter that has it at hand saves the call of `resolve`


class _Breach(Exception):
    """An adapter gave what it must not. The message is the reason that is journaled."""


class Retrieving:
    """The adapters that are connected, by their source's qualified name."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._adapters: dict[str, Adapter] = {}
        for source in sources_of(kernel.build.model).values():
            if source.kind == "memory":
                self._answer_for(source)

    def connect(self, given: object, adapter: Any) -> None:
        name, source = source_named(self._kernel.build.model, given)
        if fault := _misfit(source, adapter):
            raise Refusal(f"the source `{source.name}` {fault}", Code.ADAPTER_NOT_CERTIFIED)

        def send(holder: str | None, scopes: Iterable[str], request: Request, transport: Send) -> Response:
            from polynb.runtime.grants.tokens import send_as

            if source.credential is None:
                raise PermanentError(f"the source `{source.name}` has no `credential`")
            credential = name.removesuffix(source.name) + source.credential  # of the same module
            return send_as(self._kernel, credential, holder, scopes, request, transport)

        if attach := getattr(adapter, "attach", None):
            attach(Access(source, self._kernel.now, send))
        self._adapters[name] = adapter
        self.tell(name)
        self._answer_for(source)
        self._kernel.changed.set()

    def serves(self, name: str, source: Source) -> bool:
        return source.kind == "memory" or name in self._adapters

    def tell(self, name: str) -> bool:
        """Passes on each `forget` that the source has not heard. False if one is left."""
        with self._kernel.store.reading() as connection:
            subjects = connection.scalars(select(untold.c.subject).where(untold.c.source == name)).all()
        for subject in subjects:
            if name not in self._adapters:
                return False
            try:
                self._adapters[name].forget(subject)
            except Exception as error:
                _log.warning("the source %s did not forget a subject, as it raised %s", name, type(error).__name__)
                return False
            self._kernel.store.beside(methodcaller("execute", delete(untold).filter_by(source=name, subject=subject)))
        return True

    def _answer_for(self, source: Source) -> None:
        for verb in ("retrieve", "envelope", "remember"):
            self._kernel.performers[f"source.{source.name}.{verb}"] = self._perform

    def _perform(self, attempt: Attempt) -> Ending:
        model = self._kernel.build.model
        machine = model.machines[attempt.machine]
        source = source_of(model, machine, attempt.effect)
        assert source is not None
        name = f"{machine.module}.{source.name}"
        try:
            if attempt.effect.remembers:
                now = self._kernel.now
                self._kernel.store.beside(lambda connection: memory.remember(connection, name, source, attempt, now()))
                return Returned({})
            if not self.serves(name, source):  # another module's has the same kinds
                return Unclear("not-connected")
            return Returned(self._retrieve(name, source, attempt)) if self.tell(name) else Unclear("forget-pending")
        except _Breach as breach:
            return Declined(str(breach))
        except Exception as error:
            return _ending_of(error, name)

    def _retrieve(self, name: str, source: Source, attempt: Attempt) -> Body:
        asked, payload = attempt.effect.retrieves, attempt.payload
        assert asked is not None
        owner = payload[asked.owner] if asked.owner else None
        key = Key(asked.key[0], payload[asked.key[1]]) if asked.key else None
        # To an adapter None means that there is no test, while `none` equals nothing.
        if (asked.owner and owner is None) or (asked.key and payload[asked.key[1]] is None):
            items = []
        elif source.kind == "memory":
            with self._kernel.store.reading() as connection:
                items = memory.recall(connection, name, owner, key, asked.limit or 1)
        elif asked.limit is None:
            assert key is not None
            return _enveloped(self._adapters[name].envelope(owner, key))
        else:
            items = _items(self._adapters[name], name, source, owner, key, asked.limit)
        if asked.limit is None:
            return _enveloped(items[0]["body"] if items else None)
        if not content.are_items(items):
            raise _Breach("unstorable-items")
        return {"items": items}


def _misfit(source: Source, adapter: object) -> str | None:
    if source.kind == "memory":
        return "is a memory, which lives in the store and takes no adapter"
    if isinstance(adapter, type):
        return f"takes an adapter, and not its class; call {adapter.__name__}(…)"
    if lacking := [name for name in METHODS if not callable(getattr(adapter, name, None))]:
        return f"takes a source's adapter, and this {type(adapter).__name__} has no `{lacking[0]}`"
    if (kind := getattr(adapter, "kind", source.adapter)) != source.adapter and source.adapter is not None:
        return f"was certified with the adapter {source.adapter!r}, and this one is {kind!r:.40}"
    return None


def _ending_of(error: Exception, source: str) -> Ending:
    from polynb.runtime.grants.tokens import CredentialUnavailable

    if isinstance(error, CredentialUnavailable):
        _log.warning("the source %s has no token to send: %s", source, error.reason)
        return Declined(error.reason) if error.final else Unclear(error.reason)
    # An exception's text may quote a body, so only its class is told.
    _log.warning("the source %s raised %s", source, type(error).__name__)
    return Declined() if isinstance(error, PermanentError) else Unclear(type(error).__name__)


def _items(adapter: Adapter, name: str, source: Source, owner: str | None, key: Key | None, limit: int) -> list[Body]:
    given = list(islice(adapter.retrieve(owner, key, limit), limit + 1))
    if len(given) > limit:
        raise _Breach("too-many-items")
    try:
        items = msgspec.convert(given, list[_Item], from_attributes=True)
    except msgspec.ValidationError:
        raise _Breach("ill-typed: items") from None
    if any(abs(item.as_of) > LARGEST_INTEGER or (source.owned and item.owner is None) for item in items):
        raise _Breach("ill-typed: items")
    if owner is not None and any(item.owner != owner for item in items):
        raise _Breach("another-owner")
    for item in items:
        item.body = adapter.resolve(item.id) if item.body is None else item.body
        if not isinstance(item.body, str):
            raise _Breach("ill-typed: body")
    return [msgspec.structs.asdict(item) | {"source": name} for item in items]


def _enveloped(given: object) -> Body:
    if given is None:
        raise _Breach("no-envelope")
    text = json_text(dict(given)) if isinstance(given, Mapping) and content.are_items([dict(given)]) else given
    if not isinstance(text, str) or not content.is_body(text):
        raise _Breach("ill-typed: envelope")
    return {"envelope": text}
