"""A `memory` source, which lives in the store."""

from __future__ import annotations

import msgspec
from sqlalchemy import Connection, func, insert, select

from polynb.model.declarations import Source
from polynb.model.types import Items, Opaque
from polynb.runtime import content, locks, schema
from polynb.runtime.endings import Attempt
from polynb.runtime.errors import PermanentError
from polynb.runtime.events import Body, json_text
from polynb.runtime.locks import Of
from polynb.runtime.sources.protocol import Key
from polynb.runtime.sources.tables import memories

_held, _bodies = memories.c, schema.bodies.c


def remember(connection: Connection, name: str, source: Source, attempt: Attempt, now: int) -> None:
    """One memory for each body. A `Key` parameter that is named as one of the source's keys gives that key."""
    effect, payload = attempt.effect, attempt.payload
    assert effect.remembers is not None
    if not content.all_present(connection, effect.parameters, payload):
        raise PermanentError("the body has been erased")
    subject = payload[effect.remembers.about]
    named = (each.name for each in effect.parameters if each.type == Opaque("Key") and each.name in source.keys)
    keys = json_text({key: payload[key] for key in named if payload[key] is not None})
    row = {"source": name, "subject": subject, "provenance": effect.remembers.provenance, "keys": keys, "at": now}
    bodies = (value for type_, value in content.carried(effect.parameters, payload) if not isinstance(type_, Items))
    for position, digest in enumerate(bodies):
        locks.take(connection, Of.BODY, digest)
        id_ = f"{attempt.intent}:{position}"
        if connection.scalar(select(_held.id).where(_held.id == id_)) is None:  # an earlier attempt may have stored it
            connection.execute(insert(memories), row | {"id": id_, "digest": digest})
            content.concern(connection, digest, [subject] if subject is not None else [])


def recall(connection: Connection, name: str, owner: str | None, key: Key | None, limit: int) -> list[Body]:
    """The newest first."""
    query = (
        select(memories, _bodies.content)
        .join(schema.bodies, _bodies.digest == _held.digest)
        .where(_held.source == name, _bodies.content.is_not(None))
        .order_by(_held.position.desc())
    )
    query = query if owner is None else query.where(_held.subject == owner)
    if key is not None:
        # Quotes inside a value are escaped, so only this very entry can hold the text.
        query = query.where(func.replace(_held["keys"], json_text(dict([key]))[1:-1], "") != _held["keys"])
    return [
        {
            "id": row.id,
            "owner": row.subject,
            "as_of": row.at,
            "keys": msgspec.json.decode(row._mapping["keys"]),
            "provenance": row.provenance,
            "source": name,
            "digest": row.digest,
            "body": row.content.decode(errors="replace"),
        }
        for row in connection.execute(query.limit(limit))
    ]
