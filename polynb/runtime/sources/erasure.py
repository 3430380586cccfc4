"""A signed `forget`: erases a subject's bodies and all that was derived from them. Their digests stay."""

from __future__ import annotations

from typing import NamedTuple

from sqlalchemy import Connection, delete, insert, select, update

from polynb.model.flow import answers_with_a_body
from polynb.runtime import content, pending, schema
from polynb.runtime.arrivals import is_address
from polynb.runtime.crashes import Commit
from polynb.runtime.events import json_text
from polynb.runtime.kernel import Kernel
from polynb.runtime.runs import Work
from polynb.runtime.sources.declared import sources_of
from polynb.runtime.sources.tables import derivations, memories, subjects, untold
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal
from polynb.trust.records import Record, as_record, signatory


class Forgotten(NamedTuple):
    """`untold` are the sources that will hear of it when they are next connected or asked.

    If it is not `scrubbed`, the store's files may hold the bytes: it is on PostgreSQL, or a process was in the way.
    """

    bodies: int
    memories: int
    told: list[str]
    untold: list[str]
    scrubbed: bool


def forget_subject(anchor: str | None, subject: str) -> str:
    """What the record is signed over."""
    return digest({"anchor": anchor, "subject": subject})


def forget(kernel: Kernel, given: object, subject: str | None) -> Forgotten:
    """A record that does not count changes nothing, is audited, and raises Refusal."""
    outside = [name for name, each in sources_of(kernel.build.model).items() if each.kind != "memory"]
    try:
        record = as_record(given)
        person = signatory(record, "forget", kernel.rings)
        with kernel.commit(Commit.APPROVAL) as work:
            kernel.require_newest(work.connection, only_rings=True)
            subject = _named(kernel, work.connection, record, subject)
            work.connection.execute(insert(schema.records), _once(record) | {"record": json_text(record)})
            erased, dropped = _erase(work.connection, subject)
            _drop_leases(kernel, work, subject, erased)
            for name in outside:
                content.add_once(work.connection, untold, source=name, subject=subject)
            detail = f"{person.name} erased {len(erased)} bodies of {record.subject}"
            work.connection.execute(
                insert(schema.audit).values(at=work.now, what="forget", reason="done", detail=detail)
            )
    except Refusal as refusal:
        kernel.audit("forget", "refused", str(refusal))
        raise
    told = [name for name in outside if kernel.sources.tell(name)]
    return Forgotten(len(erased), dropped, told, [name for name in outside if name not in told], kernel.store.scrub())


def _named(kernel: Kernel, connection: Connection, record: Record, given: str | None) -> str:
    if given is not None and not is_address(given):
        raise Refusal("a subject is a principal, as a string")
    _require_unused(connection, record)
    known = [given] if given is not None else connection.scalars(select(subjects.c.subject).distinct()).all()
    if (
        found := next((each for each in known if forget_subject(kernel.anchor, each) == record.subject), None)
    ) is not None:
        return found
    if given is not None:
        raise Refusal("the record was signed for another subject, or under another anchor")
    raise Refusal(
        "the store has nothing of the record's subject; name it with `subject=`, so that the sources are told"
    )


def _once(record: Record) -> dict[str, str]:
    """A subject may come back, so a later record for the same one counts anew."""
    return {"kind": record.kind, "subject": digest([record.subject, record.by, record.at])}


def _require_unused(connection: Connection, record: Record) -> None:
    if connection.execute(select(schema.records).filter_by(**_once(record))).first():
        raise Refusal("this `forget` was carried out before, and a record counts once")


def _erase(connection: Connection, subject: str) -> tuple[set[str], int]:
    """Gives the digests that lost their bodies, and how many memories went with them."""
    own = select(subjects.c.digest).where(subjects.c.subject.in_([subject, content.EVERYONE]))
    reached = own.cte("reached", recursive=True)
    reached = reached.union(select(derivations.c.digest).join(reached, derivations.c.origin == reached.c.digest))
    erased, dropped = set(connection.scalars(select(reached.c.digest))), 0
    for each in erased:
        connection.execute(update(schema.bodies).filter_by(digest=each).values(content=None))
        connection.execute(delete(subjects).filter_by(digest=each))
        connection.execute(delete(derivations).filter_by(origin=each))
        dropped += connection.execute(delete(memories).filter_by(digest=each)).rowcount
    return erased, dropped


def _drop_leases(kernel: Kernel, work: Work, subject: str, erased: set[str]) -> None:
    """An attempt that is under way may have read what is now erased, so its result must not be stored."""
    for intent in pending.all_intents(work.connection):
        if not intent.lease or not (running := kernel.build.of(work.known(intent.run))):
            continue
        effect = running.declared(intent.op, intent.name)
        if asked := effect.retrieves:
            in_memory = any(each.name == asked.source and each.kind == "memory" for each in running.module.sources)
            has_read = in_memory or not asked.owner or intent.data[asked.owner] == subject
        else:
            has_read = not erased.isdisjoint(content.digests(effect.parameters, intent.data))
        if has_read and (effect.asks or answers_with_a_body(running.machine, effect)):
            intent.lease = None
            pending.save_intent(work.connection, intent)
