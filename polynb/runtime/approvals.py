"""A person's approval of an escalated intent."""

from __future__ import annotations

import codecs
import logging
from pathlib import Path

from sqlalchemy import Connection, insert, select

from polynb.runtime import newest, pending, schema, vouching
from polynb.runtime.arrivals import is_address
from polynb.runtime.crashes import Commit
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.events import json_text
from polynb.runtime.kernel import Kernel
from polynb.runtime.lifecycle import move
from polynb.runtime.runs import Work
from polynb.trust.errors import Refusal
from polynb.trust.records import Record, as_record, signatory

_LARGEST_RECORD = 65_536
_log = logging.getLogger("polynb")


def approve(kernel: Kernel, given: object) -> str:
    """Gives the intent's id. A record that does not count changes nothing, is audited, and raises Refusal."""
    try:
        return _apply(kernel, as_record(given))
    except Refusal as refusal:
        kernel.audit("approval", "refused", str(refusal))
        raise


def _apply(kernel: Kernel, record: Record) -> str:
    def approving(work: Work) -> str:
        kernel.require_newest(work.connection)
        person = signatory(record, "approval", kernel.rings)
        intent = pending.find_escalated(work.connection, record.subject) if is_address(record.subject) else None
        if _used(work.connection, record):
            raise Refusal(f"the escalation {record.subject} was approved before, and an approval counts once")
        if intent is None:
            raise Refusal(f"no escalation that waits has the hash {record.subject!r:.80}; it may have timed out")
        if kernel.build.of(work.known(intent.run)) is None:
            raise Refusal(newest.why_other_build(work.connection, intent.run))
        try:
            vouching.require_intent(kernel.build, work, intent)
        except StoreDamaged as damage:
            raise Refusal(str(damage)) from None
        if intent.escalation != record.subject:
            raise Refusal(f"the row {intent.id!r:.80} in poly_intents is damaged: its `escalation` is not its own")
        move(kernel.build, intent, "Approve")
        intent.escalation, intent.deadline, intent.due_at = None, None, work.now
        pending.save_intent(work.connection, intent)
        row = {"kind": record.kind, "subject": record.subject, "record": json_text(record)}
        work.connection.execute(insert(schema.records), row)
        body = {"what": "approval", "intent": intent.id, "person": person.name, "record": record}
        work.append(work.known(intent.run), "observation", body | {"certificate": kernel.build.certificate})
        return intent.id

    return kernel.transact(Commit.APPROVAL, approving)


def _used(connection: Connection, record: Record) -> str | None:
    held = schema.records.c
    query = select(held.record).where(held.kind == record.kind, held.subject == record.subject)
    text: str | None = connection.scalar(query) if is_address(record.subject) else None
    return text


class Folder:
    """Takes the records that people drop in a folder. It leaves the files there, and reads each version once."""

    def __init__(self, kernel: Kernel, path: Path) -> None:
        if path.exists() and not path.is_dir():
            raise Refusal(f"approvals are taken from a folder, and {path} is a file; `approve` takes one record")
        self._kernel, self._path = kernel, path
        self._seen: dict[Path, tuple[int, int]] = {}

    def collect(self) -> None:
        for file in sorted(self._path.glob("*.[jJ][sS][oO][nN]")):
            try:
                status = file.stat()
                if self._seen.get(file) != (version := (status.st_mtime_ns, status.st_size)) and file.is_file():
                    self._take(file, status.st_size)
                    self._seen[file] = version
            except OSError as error:
                _log.debug("%s was not read: %s", file, error.strerror)

    def _take(self, file: Path, size: int) -> None:
        try:
            if size > _LARGEST_RECORD:
                raise Refusal("it is too large to be a signed record")
            if (saved := file.read_bytes()).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                raise Refusal("it is saved as UTF-16; save it as UTF-8")
            record = as_record(saved.decode("utf-8-sig", errors="replace"))
            self._apply_unless_taken(record)
        except Refusal as refusal:
            self._kernel.audit("approval", "refused", f"{file.name}: {refusal}")
            _log.warning("%s approves nothing: %s", file, refusal)

    def _apply_unless_taken(self, record: Record) -> None:
        try:
            if not self._is_taken(record):
                _apply(self._kernel, record)
        except Refusal:
            if not self._is_taken(record):  # every process watches the folder, and another may just have been first
                raise

    def _is_taken(self, record: Record) -> bool:
        with self._kernel.store.reading() as connection:
            return _used(connection, record) == json_text(record)
