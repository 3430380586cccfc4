"""The content store: bodies and item sets by digest, each with the join of the taints that it was stored under."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, bindparam, insert, select, update

from polynb.model.machines import Parameter, Retrieval
from polynb.model.modules import Module
from polynb.model.types import Items, Map, Opaque, State, Type, Value
from polynb.runtime import schema
from polynb.runtime.events import json_text
from polynb.trust.digests import digest_of_bytes

MOST_BYTES = 64 * 2**20
EVERYONE = "*"

Form = Literal["text", "bytes", "items", "envelope"]


class Taint(msgspec.Struct, frozen=True):
    """`rank` is the place of `audience` among its module's classes; the lowest class needs no name."""

    rank: int = 0
    audience: str | None = None
    owners: tuple[str, ...] = ()

    def rank_among(self, classes: Sequence[str | None]) -> int:
        """In another module's list a class keeps its name, and is the highest if the name is not there."""
        if self.audience is None:
            return 0
        return classes.index(self.audience) if self.audience in classes else len(classes) - 1


def join(taints: Iterable[Taint]) -> Taint:
    highest, owners = Taint(), set[str]()
    for taint in taints:
        highest = taint if taint.rank > highest.rank else highest
        owners.update(taint.owners)
    return Taint(highest.rank, highest.audience, tuple(sorted(owners)))


def taint_of_retrieval(module: Module, retrieval: Retrieval, data: State) -> Taint:
    source = next(each for each in module.sources if each.name == retrieval.source)
    owner = data[retrieval.owner] if retrieval.owner else EVERYONE
    rank = module.audience.index(source.audience)
    return Taint(rank, source.audience if rank else None, (owner,) if source.owned and owner is not None else ())


class Stored(NamedTuple):
    form: Form
    content: bytes | None  # None once it is erased
    taint: Taint


_bodies = schema.bodies.c
_THIS = _bodies.digest == bindparam("which")
_READ = select(_bodies.form, _bodies.content, _bodies.taint).where(_THIS)
_TAINT = select(_bodies.taint).where(_THIS)
_FORM = select(_bodies.form).where(_THIS, _bodies.content.is_not(None))
_LOWEST = Taint()


def put(connection: Connection, content: bytes, form: Form, taint: Taint = _LOWEST) -> str:
    if len(content) > MOST_BYTES:
        raise ValueError(f"a body has at most {MOST_BYTES >> 20} MB, and this has {len(content):,} bytes")
    # An item set or an envelope is named apart, so that no body of the host's can pass for one.
    digest = digest_of_bytes(content if form in ("text", "bytes") else b"\xff" + form.encode() + b"\n" + content)
    before = taint_of(connection, digest)
    row = {"content": content, "taint": json_text(join([taint, before or taint]))}
    if before is None:
        connection.execute(insert(schema.bodies), row | {"digest": digest, "form": form})
    else:
        connection.execute(update(schema.bodies).where(_THIS), row | {"which": digest})
    return digest


def put_body(connection: Connection, body: str | bytes, taint: Taint = _LOWEST) -> str:
    if isinstance(body, str):
        return put(connection, body.encode(), "text", taint)
    return put(connection, body, "bytes", taint)


def put_envelope(connection: Connection, body: str | bytes, taint: Taint) -> str:
    return put(connection, body.encode() if isinstance(body, str) else body, "envelope", taint)


def is_body(given: object) -> bool:
    try:
        body = given.encode() if isinstance(given, str) else given
    except UnicodeEncodeError:
        return False
    return isinstance(body, bytes) and len(body) <= MOST_BYTES


def are_items(given: object) -> bool:
    try:
        return isinstance(given, list) and len(json_text(given).encode()) <= MOST_BYTES
    except (TypeError, ValueError, OverflowError, RecursionError):
        return False


def id_of(item: Value) -> Value:
    return item.get("id") if isinstance(item, dict) else item


def read_items(connection: Connection, items: Value) -> list[Value]:
    """Empty for `none`, and for a set that is erased."""
    stored = read(connection, items["name"]) if items else None
    return msgspec.json.decode(stored.content, type=list) if stored and stored.content else []


def put_items(connection: Connection, items: Sequence[Value], taint: Taint = _LOWEST) -> Value:
    """Gives the `Items` value that names them."""
    return {"name": put(connection, json_text(items).encode(), "items", taint), "count": len(items)}


def read(connection: Connection, digest: str) -> Stored | None:
    row = connection.execute(_READ, {"which": digest}).first()
    return Stored(row.form, row.content, msgspec.json.decode(row.taint, type=Taint)) if row else None


def taint_of(connection: Connection, digest: str) -> Taint | None:
    text = connection.scalar(_TAINT, {"which": digest})
    return msgspec.json.decode(text, type=Taint) if text else None


def carried(parameters: Iterable[Parameter], data: State) -> Iterator[tuple[Type, Value]]:
    """Each `Content` and `Items` in the data that is not `none`, with its type."""
    for parameter in parameters:
        yield from _carried(parameter.type, data[parameter.name])


def _carried(type_: Type, value: Value) -> Iterator[tuple[Type, Value]]:
    if isinstance(type_, Map):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _carried(type_.entry, entry)
    elif value is not None and (isinstance(type_, Items) or (isinstance(type_, Opaque) and type_.sort == "Content")):
        yield type_, value


def digests(parameters: Iterable[Parameter], data: State) -> list[str]:
    return [value["name"] if isinstance(type_, Items) else value for type_, value in carried(parameters, data)]


def all_present(connection: Connection, parameters: Iterable[Parameter], data: State) -> bool:
    return all(_present(connection, type_, value) for type_, value in carried(parameters, data))


def _present(connection: Connection, type_: Type, value: Value) -> bool:
    if not isinstance(type_, Items):
        return connection.scalar(_FORM, {"which": value}) not in (None, "items")
    stored = read(connection, value["name"])
    if stored is None or stored.form != "items" or stored.content is None:
        return False
    return bool(len(msgspec.json.decode(stored.content)) == value["count"])
