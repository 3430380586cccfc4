"""Reads the address of a PostgreSQL store, and connects to it. No message holds its password."""

from __future__ import annotations

import os
import re
from contextlib import ExitStack
from typing import Any
from urllib.parse import unquote

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.sql import SQL, Identifier

from polynb.runtime.errors import StoreError
from polynb.runtime.schema import settings as settings_table

# Parts as libpq does. Stray marks are refused, since a piece of a password would be taken for a host and be shown.
_HOST = r"(\[[^\]@/?]*\]|[^\[\]@/?:,]*)(:[0-9]*)?"
_ADDRESS = re.compile(
    rf"(?P<scheme>postgres(ql)?://)((?P<user>[^:@/?]*)(:[^@/?]*)?@)?(?P<place>{_HOST}(,{_HOST})*(/[^@?]*)?)"
    r"(\?(?P<options>[^@]*))?"
)
_FORM = (
    "the address of a PostgreSQL store is `postgresql://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE`, with the "
    "options of libpq. Any part may be left out. Within a part, write @ / ? & = % as %40 %2F %3F %26 %3D %25"
)
# Habits from other tools. The advice quotes nothing of the address, as any part may be a piece of its password.
_SLIPS = {
    r"^\w+\+": "name no driver, such as `+psycopg`, before `://`",
    r"[?&](\w*schema|search_path|options=[^&]*search_path)=": "name a schema with `?options=-csearch_path%3DNAME`",
}
_FIRST_STORE = (
    "SELECT nspname FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace ON pg_namespace.oid = relnamespace "
    "WHERE pg_class.oid = to_regclass(%s) AND strpos(current_setting('search_path'), '$user') > 0"
)
_SECRET = re.compile("password|secret|^scram_")
# Without them, a server that has vanished would be waited for until the system gives up, which takes hours.
_DEFAULTS = {
    "fallback_application_name": "polynb",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "4",
    "tcp_user_timeout": "30000",
}
_CONNECT_SECONDS = 5


class Server:
    def __init__(self, given: str, *, read_only: bool) -> None:
        try:
            parts = None if "\0" in given else _ADDRESS.fullmatch(given)
            self._options: dict[str, Any] = conninfo_to_dict(given) if parts else {}
        except (psycopg.Error, UnicodeError):  # libpq's words quote the address
            parts = None
        if parts is None:
            advice = (each for slip, each in _SLIPS.items() if re.search(slip, given, re.IGNORECASE))
            raise StoreError("; ".join([*advice, _FORM]))
        user = f"{parts['user']}@" if parts["user"] else ""
        options = (each for each in (parts["options"] or "").split("&") if each)
        shown = "&".join(each for each in options if not _SECRET.search(unquote(each.partition("=")[0])))
        self.address = f"{parts['scheme']}{user}{parts['place']}{'?' * bool(shown)}{shown}"
        self.schema: str | None = None  # the current one of the first connection
        self._read_only = read_only

    def connect(self) -> psycopg.Connection[Any]:
        patience = {} if "PGCONNECT_TIMEOUT" in os.environ else {"connect_timeout": _CONNECT_SECONDS}
        options: dict[str, Any] = _DEFAULTS | patience | self._options | {"client_encoding": "UTF8"}
        try:
            with ExitStack() as undo:
                driver = psycopg.connect(autocommit=True, **options)
                undo.callback(driver.close)
                self._set_up(driver)
                undo.pop_all()
        except (psycopg.Error, UnicodeError) as error:
            cause = " ".join(str(error).partition("\n")[0].removeprefix("connection failed: ").split())
            raise StoreError(f"the store {self.address} cannot be reached: {cause}; nothing was committed") from None
        return driver

    def _set_up(self, driver: psycopg.Connection[Any]) -> None:
        asked = "SELECT current_schema(), current_setting('server_encoding'), current_setting('synchronous_commit')"
        [(schema, encoding, syncing)] = driver.execute(asked).fetchall()
        if encoding not in ("UTF8", "SQL_ASCII"):  # the second keeps bytes as they come
            raise StoreError(f"the store {self.address} needs a database whose encoding is UTF8, not {encoding}")
        if self.schema is None and schema is not None:
            self._require_no_hidden_store(driver, schema)
        self.schema = self.schema or schema
        if self.schema is None:
            fault = "its `search_path` names no schema that this user may use; make one with CREATE SCHEMA"
            raise StoreError(f"the store {self.address} cannot be opened, as {fault}")
        settings = [
            # With one schema, no table of another store can stand in for a missing one.
            SQL("SET search_path = {}").format(Identifier(self.schema)),
            SQL("SET jit = off"),
            # Any other value has a commit on disk before it is acknowledged.
            *[SQL("SET synchronous_commit = on")] * (syncing == "off"),
            *[SQL("SET default_transaction_read_only = on")] * self._read_only,
        ]
        driver.execute(SQL("; ").join(settings))

    def _require_no_hidden_store(self, driver: psycopg.Connection[Any], schema: str) -> None:
        """By default a schema named as the user comes before `public`, so making one would start an empty store."""
        found = driver.execute(_FIRST_STORE, [settings_table.name]).fetchone()
        if found and found[0] != schema:
            fault = f"its current schema {schema!r} has no store, and hides the one in {found[0]!r}"
            remedy = "name the one that you mean with `?options=-csearch_path%3DNAME`"
            raise StoreError(f"the store {self.address} cannot be opened, as {fault}; {remedy}")
