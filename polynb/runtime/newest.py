"""The newest policies and rings that a store has been loaded with. A process that has older ones must not use them."""

from __future__ import annotations

import msgspec
from sqlalchemy import Connection, bindparam, delete, insert, select

from polynb.runtime import schema
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.prepared import Prepared
from polynb.runtime.runs import read_run

RESTART = "restart this process under the newest admission"
_NAME = "newest"
_settings = schema.settings.c
_READ = Prepared(select(_settings.value).where(_settings.name == bindparam("which")))


class Signed(msgspec.Struct, frozen=True):
    """How far people's signatures have come: the changes to the rings, and each scope's policy number."""

    ring_changes: int = 0
    sequences: dict[str, int] = {}


class Admitted(msgspec.Struct, frozen=True):
    """What one runtime was loaded with. `modules` are digests."""

    anchor: str | None = None
    signed: Signed = Signed()
    modules: tuple[str, ...] = ()


class _Newest(msgspec.Struct, frozen=True):
    """Numbers of two anchors cannot be compared, so each keeps its own, and that of the latest load is in force."""

    anchor: str | None = None
    signed: dict[str, Signed] = {}
    modules: tuple[str, ...] = ()

    def other_rings(self, own: Admitted) -> str | None:
        if self.anchor is None:
            return None
        if own.anchor != self.anchor:
            return "another anchor"
        return "newer rings" if own.signed.ring_changes < self.signed[self.anchor].ring_changes else None

    def newer_policy(self, own: Admitted) -> str | None:
        sequences = self.signed[self.anchor].sequences if self.anchor else {}
        newer = (scope for scope, number in sequences.items() if own.signed.sequences.get(scope, 0) < number)
        return next((f"a newer policy of the scope {scope!r}" for scope in newer), None)


_decode = msgspec.json.Decoder(_Newest).decode


def _read(connection: Connection) -> _Newest:
    row = _READ.first(connection, {"which": _NAME})
    try:
        if (newest := _decode(row[0]) if row else _Newest()).anchor in (None, *newest.signed):
            return newest
    except msgspec.DecodeError:
        pass
    raise StoreDamaged(f"the row {_NAME!r} of poly_settings is damaged, so the policies in force are not known")


def is_news(connection: Connection, own: Admitted) -> bool:
    before = _read(connection)
    return _joined(before, own) != before


def record(connection: Connection, own: Admitted) -> None:
    before = _read(connection)
    if (after := _joined(before, own)) != before:
        connection.execute(delete(schema.settings).where(_settings.name == _NAME))
        connection.execute(insert(schema.settings), {"name": _NAME, "value": msgspec.json.encode(after).decode()})


def _joined(before: _Newest, own: Admitted) -> _Newest:
    """No number ever falls."""
    signed = dict(before.signed)
    if own.anchor:
        seen = signed.get(own.anchor, Signed())
        higher = {scope: max(number, seen.sequences.get(scope, 0)) for scope, number in own.signed.sequences.items()}
        signed[own.anchor] = Signed(max(own.signed.ring_changes, seen.ring_changes), seen.sequences | higher)
    after = _Newest(own.anchor or before.anchor, signed, own.modules)
    if after.other_rings(own) or after.newer_policy(own):
        return _Newest(before.anchor or after.anchor, signed, before.modules)
    return after


def why_behind(connection: Connection, own: Admitted, *, only_rings: bool = False) -> str | None:
    newest = _read(connection)
    what = newest.other_rings(own) or (None if only_rings else newest.newer_policy(own))
    return what and f"the store has been loaded with {what} than this process has; {RESTART}"


def why_other_build(connection: Connection, instance: str) -> str:
    """For an instance of another digest than this process runs. Either of the two may be the older."""
    run = read_run(connection, instance)
    if run and run.module in _read(connection).modules:
        return f"{instance!r} is under a newer version of its module than this process has; {RESTART}"
    return f"{instance!r} was made under another version of its module; `poly upgrade` moves those that still fit"
