"""A table or view of PostgreSQL as a source: each row is an item."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Literal

from polynb.adapters.extras import require
from polynb.adapters.settings import require_timeout
from polynb.diagnostics import Code
from polynb.runtime.clock import system_clock
from polynb.runtime.errors import PermanentError
from polynb.runtime.sources.protocol import Access, Key, SourceUnavailable
from polynb.trust.errors import Refusal

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# No such column, no such table, no privilege. The server's text for these has names, and no value.
_OF_NAMES = ("42703", "42P01", "42501")
_log = logging.getLogger("polynb")


class PostgresSource:
    """`table` is a name, or (schema, name). The options from `id` to `envelope` name columns.

    With no `body`, an item's body is its whole row as JSON. With no `as_of`, an item is as of its reading.
    `keys` gives the column of each key that is named otherwise. `on_forget` says what becomes of a subject's rows.
    """

    kind = "postgres"

    def __init__(
        self,
        dsn: str,
        table: str | tuple[str, str],
        *,
        id: str = "id",
        owner: str | None = None,
        body: str | None = None,
        as_of: str | None = None,
        envelope: str | None = None,
        keys: Mapping[str, str] | None = None,
        on_forget: Literal["delete", "keep"] | None = None,
        timeout: float = 20.0,
    ) -> None:
        self._psycopg, self._sql = require("psycopg", "postgres"), require("psycopg.sql", "postgres")
        require_timeout(timeout)
        if not self._is_dsn(dsn):
            raise ValueError("dsn must be a postgresql:// address, or key=value pairs such as dbname=shop")
        table_parts = [table] if isinstance(table, str) else list(table)
        optional = (each for each in (owner, body, as_of, envelope) if each is not None)
        for name in (*table_parts, id, *optional, *(keys or {}).values()):
            if not isinstance(name, str) or not name or "\0" in name:
                raise ValueError(f"a table or a column is named by a string that is not empty, not {name!r:.80}")
        if on_forget not in (("delete", "keep") if owner else (None, "keep")):
            raise ValueError(
                '`owner` goes with `on_forget`: "delete" removes a forgotten subject\'s rows, "keep" does not'
            )
        self._dsn, self._timeout, self._deletes = dsn, timeout, on_forget == "delete"
        self._table = self._sql.Identifier(*table_parts)
        self._id, self._owner, self._body, self._as_of, self._envelope = id, owner, body, as_of, envelope
        self._keys = dict(keys or {})
        self._now: Callable[[], int] = system_clock

    def attach(self, access: Access) -> None:
        source = access.source
        for needed, option in (
            (source.owned and not self._owner, "owner"),
            (source.envelope and not self._envelope, "envelope"),
        ):
            if needed:
                message = f"the source `{source.name}` needs its adapter to name a column with `{option}=`"
                raise Refusal(message, Code.ADAPTER_NOT_CERTIFIED)
        if strays := [key for key in self._keys if key not in source.keys]:
            has = ", ".join(source.keys) or "none"
            _log.warning(
                "%r has a column for the key %r, and the keys of `%s` are %s", self, strays[0], source.name, has
            )
        self._keys, self._now = {key: self._keys.get(key, key) for key in source.keys}, access.now

    def retrieve(self, owner: str | None, key: Key | None, limit: int) -> list[dict[str, Any]]:
        """The newest rows that match, newest first; then by id."""
        as_of = self._column(self._as_of) if self._as_of else self._sql.NULL
        texts = map(self._text, (self._id, self._owner, *self._keys.values()))
        return [
            {
                "id": id_,
                "owner": whose,
                "as_of": _milliseconds(at) if self._as_of else self._now(),
                "keys": dict(zip(self._keys, keys, strict=True)),
                "body": body or "",
            }
            for at, body, id_, whose, *keys in self._select(
                [as_of, self._body_text, *texts], self._tests(owner, key), limit
            )
        ]

    def resolve(self, id: str) -> str:
        if not (rows := self._select([self._body_text], [(self._id, id)], 1)):
            raise PermanentError("the table has no row of that id")
        return rows[0][0] or ""

    def envelope(self, owner: str | None, key: Key) -> str | None:
        """Of the newest row that matches."""
        rows = self._select([self._text(self._envelope)], self._tests(owner, key), 1)
        return rows[0][0] if rows else None

    def forget(self, subject: str) -> None:
        if self._deletes:
            query = self._sql.SQL("DELETE FROM {} AS found WHERE {} = $1").format(self._table, self._text(self._owner))
            self._run(query, [subject], writes=True)

    def __repr__(self) -> str:
        return f"<PostgresSource of {self._table.as_string()}>"

    def _is_dsn(self, dsn: object) -> bool:
        try:
            return isinstance(dsn, str) and self._psycopg.conninfo.conninfo_to_dict(dsn) is not None
        except self._psycopg.Error:  # its text may quote the password
            return False

    @property
    def _body_text(self) -> Any:
        return self._text(self._body) if self._body else self._sql.SQL("row_to_json(found.*)::text")

    def _column(self, name: str) -> Any:
        return self._sql.Identifier("found", name)

    def _text(self, name: str | None) -> Any:
        return self._sql.SQL("{}::text").format(self._column(name) if name else self._sql.NULL)

    def _tests(self, owner: str | None, key: Key | None) -> list[tuple[str | None, str]]:
        by_key = [(self._keys.get(key.name, key.name), key.value)] if key else []
        return [*([(self._owner, owner)] if owner is not None else []), *by_key]

    def _select(self, columns: list[Any], tests: list[tuple[str | None, str]], limit: int) -> list[Any]:
        sql = self._sql.SQL
        where = [sql("{} = ${}").format(self._text(name), sql(str(place))) for place, (name, _) in enumerate(tests, 2)]
        newest = [sql("{} DESC NULLS LAST").format(self._column(self._as_of))] if self._as_of else []
        query = sql("SELECT {} FROM {} AS found WHERE {} ORDER BY {} LIMIT $1").format(
            sql(", ").join(columns),
            self._table,
            sql(" AND ").join(where or [sql("true")]),
            sql(", ").join([*newest, self._column(self._id)]),
        )
        return self._run(query, [limit, *(value for _, value in tests)])

    def _run(self, query: Any, values: list[Any], *, writes: bool = False) -> list[Any]:
        """Each call has its own connection, so threads share nothing and a restart of the server breaks nothing."""
        psycopg, patience = self._psycopg, max(round(self._timeout), 1)
        try:
            # A raw cursor leaves the query as it is, while another would read a `%` in a name as a placeholder.
            with psycopg.connect(self._dsn, connect_timeout=patience, cursor_factory=psycopg.RawCursor) as connection:
                connection.read_only = not writes
                connection.execute("SELECT set_config('statement_timeout', $1, true)", [f"{patience}s"])
                cursor = connection.execute(query, values)
                return [] if writes else list(cursor.fetchall())
        except psycopg.Error as error:
            kind = SourceUnavailable if isinstance(error, psycopg.OperationalError) else PermanentError
            cause = type(error).__name__
            if error.sqlstate in _OF_NAMES:
                cause += f": {error.diag.message_primary}"
            if error.sqlstate == "42P01":
                cause += "; a table in a schema is named as (schema, name)"
            elif error.sqlstate is None and kind is SourceUnavailable:
                cause += ": no connection was made or kept; check the server, and the dsn's database and password"
        _log.warning("%r: PostgreSQL gave %s", self, cause)
        # Raised out here, so that it does not carry the library's error, which may quote a value or the password.
        raise kind(f"PostgreSQL gave {cause}")


def _milliseconds(at: object) -> object:
    """A time with no zone is in UTC, and a number is milliseconds already. The runtime refuses the rest."""
    if at is None:
        return 0  # a row of unknown age must not pass as fresh
    if isinstance(at, Decimal | float) and Decimal(at).is_finite():
        return int(at)
    if not isinstance(at, date):
        return at
    moment = at if isinstance(at, datetime) else datetime.combine(at, time())
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)
