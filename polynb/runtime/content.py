"""The content store: bodies and item sets by digest, each with the join of the taints that it was stored under."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

import msgspec
from sqlalchemy import Connection, Table, bindparam, insert, select, update

from polynb.model.machines import Parameter, Retrieval
from polynb.model.modules import Module
from polynb.model.types import Items, Map, Opaque, State, Type, Value
from polynb.runtime import locks, schema
from polynb.runtime.events import json_text
from polynb.runtime.locks import Of
from polynb.runtime.sources import tables
from polynb.trust.digests import digest_of_bytes

MOST_BYTES = 64 * 2**20
EVERYONE = "*"

Form = Literal["text", "bytes", "items", "envelope", "address"]


class Taint(msgspec.Struct, frozen=True):
    """`rank` is the place of `audience` among its module's classes; the lowest class needs no name.

    `below` are the other classes that were joined in, since another module may rank them higher.
    """

    rank: int = 0
    audience: str | None = None
    owners: tuple[str, ...] = ()
    below: tuple[str, ...] = ()

    def rank_among(self, classes: Sequence[str | None]) -> int:
        """In another module's list a class keeps its name, and is the highest if the name is not there."""
        names = filter(None, (self.audience, *self.below))
        return max((classes.index(name) if name in classes else len(classes) - 1 for name in names), default=0)


def join(taints: Iterable[Taint]) -> Taint:
    highest, owners, names = Taint(), set[str](), set[str]()
    for taint in taints:
        highest = taint if taint.rank > highest.rank else highest
        owners.update(taint.owners)
        names.update(filter(None, (taint.audience, *taint.below)))
    return Taint(highest.rank, highest.audience, tuple(sorted(owners)), tuple(sorted(names - {highest.audience})))


def taint_of_retrieval(module: Module, retrieval: Retrieval, data: State) -> Taint:
    source = next(each for each in module.sources if each.name == retrieval.source)
    owner = data[retrieval.owner] if retrieval.owner else EVERYONE
    rank = module.audience.index(source.audience)
    return Taint(rank, source.audience if rank else None, (owner,) if source.owned and owner is not None else ())


class Stored(NamedTuple):
    form: Form
    content: bytes | None  # None once it is erased
    taint: Taint

    @property
    def body(self) -> str | bytes | None:
        """As text, unless it was stored as bytes."""
        return self.content if self.content is None or self.form == "bytes" else self.content.decode(errors="replace")


_bodies = schema.bodies.c
_THIS = _bodies.digest == bindparam("which")
_READ = select(_bodies.form, _bodies.content, _bodies.taint).where(_THIS)
_TAINT = select(_bodies.taint).where(_THIS)
_FORM = select(_bodies.form).where(_THIS, _bodies.content.is_not(None))
_LOWEST = Taint()
_KEYS_OF_AN_ITEM = ("owner", "digest")


def put(connection: Connection, content: bytes, form: Form, taint: Taint = _LOWEST, about: Iterable[str] = ()) -> str:
    """A `forget` of one of its owners, or of a subject that it is `about`, erases it."""
    if len(content) > MOST_BYTES:
        raise ValueError(f"a body has at most {MOST_BYTES >> 20} MB, and this has {len(content):,} bytes")
    # An item set or an envelope is named apart, so that no body of the host's can pass for one.
    # A set's name covers its taint too, or all who retrieve nothing would own one set, which none of them may read.
    label = form + (json_text(taint) if form == "items" and taint != _LOWEST else "")
    digest = digest_of_bytes(content if form in ("text", "bytes") else b"\xff" + label.encode() + b"\n" + content)
    # Nothing says whose an envelope is if it was retrieved for everyone, so it goes with any subject.
    owners = (owner for owner in taint.owners if owner != EVERYONE or form == "envelope")
    _keep(connection, digest, Stored(form, content, taint), [*owners, *about])
    return digest


def _keep(connection: Connection, digest: str, new: Stored, about: Iterable[str]) -> None:
    locks.take(connection, Of.BODY, digest)
    before = taint_of(connection, digest)
    row = {"content": new.content, "taint": json_text(join([new.taint, before or new.taint]))}
    if before is None:
        connection.execute(insert(schema.bodies), row | {"digest": digest, "form": new.form})
    else:
        connection.execute(update(schema.bodies).where(_THIS), row | {"which": digest})
    concern(connection, digest, about)


def add_once(connection: Connection, table: Table, **row: str) -> None:
    if connection.execute(select(table).filter_by(**row)).first() is None:
        connection.execute(insert(table), row)


def concern(connection: Connection, digest: str, subjects: Iterable[str]) -> None:
    for subject in set(subjects):
        locks.take(connection, Of.BODY, digest)
        add_once(connection, tables.subjects, subject=subject, digest=digest)


def derive(connection: Connection, origins: Sequence[str], results: Iterable[str]) -> None:
    """Erasing one of the `origins` will erase the `results`."""
    for digest in set(results):
        for origin in set(origins) - {digest}:
            locks.take(connection, Of.BODY, digest)
            add_once(connection, tables.derivations, origin=origin, digest=digest)


def put_body(connection: Connection, body: str | bytes, taint: Taint = _LOWEST, about: Iterable[str] = ()) -> str:
    if isinstance(body, str):
        return put(connection, body.encode(), "text", taint, about)
    return put(connection, body, "bytes", taint, about)


def put_envelope(connection: Connection, body: str | bytes, taint: Taint) -> str:
    return put(connection, body.encode() if isinstance(body, str) else body, "envelope", taint)


def put_address(connection: Connection, name: str, address: str, about: Iterable[str] = ()) -> None:
    """`name` is its keyed digest, since a plain digest of a telephone number is easily guessed."""
    _keep(connection, f"address:{name}", Stored("address", address.encode(), _LOWEST), about)


def read_address(connection: Connection, name: str) -> str | None:
    stored = read(connection, f"address:{name}")
    return stored.content.decode() if stored and stored.content is not None else None


def is_body(given: object) -> bool:
    try:
        body = given.encode() if isinstance(given, str) else given
    except UnicodeEncodeError:
        return False
    return isinstance(body, bytes) and len(body) <= MOST_BYTES


def are_items(given: object) -> bool:
    try:
        if not isinstance(given, list) or len(json_text(given).encode()) > MOST_BYTES:
            return False
    except (TypeError, ValueError, OverflowError, RecursionError):
        return False
    # These two become keys in the store.
    return not any(
        isinstance(it := part_of(item, key), str) and "\0" in it for item in given for key in _KEYS_OF_AN_ITEM
    )


def part_of(item: Value, key: str) -> Value:
    return item.get(key) if isinstance(item, dict) else None


def id_of(item: Value) -> Value:
    return item.get("id") if isinstance(item, dict) else item


def read_items(connection: Connection, items: Value) -> list[Value]:
    """Empty for `none`, and for a set that is erased. An item that a source gave has its `body` in it."""
    stored = read(connection, items["name"]) if items else None
    return msgspec.json.decode(stored.content, type=list) if stored and stored.content else []


def put_items(connection: Connection, items: Sequence[Value], taint: Taint = _LOWEST) -> Value:
    """Gives the `Items` value that names them."""
    owners, copied = ([it for item in items if isinstance(it := part_of(item, key), str)] for key in _KEYS_OF_AN_ITEM)
    name = put(connection, json_text(items).encode(), "items", taint, owners)
    derive(connection, copied, [name])  # a memory's item holds a copy of a stored body
    return {"name": name, "count": len(items)}


def read(connection: Connection, digest: str) -> Stored | None:
    row = connection.execute(_READ, {"which": digest}).first()
    return Stored(row.form, row.content, msgspec.json.decode(row.taint, type=Taint)) if row else None


def taint_of(connection: Connection, digest: str) -> Taint | None:
    locks.take(connection, Of.BODY, digest, reading=True)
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
        return connection.scalar(_FORM, {"which": value}) not in (None, "items", "address")
    stored = read(connection, value["name"])
    if stored is None or stored.form != "items" or stored.content is None:
        return False
    return bool(len(msgspec.json.decode(stored.content)) == value["count"])
