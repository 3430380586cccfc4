"""A store in memory that can be copied, and put back as it was."""

from __future__ import annotations

from sqlalchemy import func, select, update

from polynb.runtime import schema
from polynb.runtime.store import Store

_ID = "simulation"


class Scratch(Store):
    """Its id is fixed, so that the same moves give the same intents the same ids."""

    def __init__(self) -> None:
        super().__init__()
        with self.transaction() as connection:
            connection.execute(update(schema.settings).where(schema.settings.c.name == "id").values(value=_ID))
        self.id = self.settings["id"] = _ID

    def image(self) -> bytes:
        """The bytes of a SQLite file that holds all of it."""
        return bytes(self._driver.serialize())

    def restore(self, image: bytes) -> None:
        self._driver.deserialize(image)


def length(store: Store) -> int:
    """The number of the journal's last event."""
    with store.reading() as connection:
        return connection.scalar(select(func.max(schema.events.c.position))) or 0
