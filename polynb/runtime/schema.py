"""The tables of a store. JSON is kept as text, so that the bytes that were hashed are the bytes that are read."""

from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
    event,
    types,
)

FORMAT = 1

metadata = MetaData()
# SQLite numbers rows by itself only in a column whose type is exactly INTEGER.
_Serial = BigInteger().with_variant(Integer, "sqlite")


class _Bytewise(types.UserDefinedType[str]):
    """It sorts as in SQLite, whatever the language of the database. Ranges of keys rely on that.

    `Text(collation=…)` would put the collation on each parameter too, which BETWEEN does not parse.
    """

    cache_ok = True

    def get_col_spec(self, **_: object) -> str:
        return 'TEXT COLLATE "C"'


Text = types.Text().with_variant(_Bytewise(), "postgresql")


def unsampled(table: Table, column: str) -> None:
    """PostgreSQL would copy some of its values into the planner's statistics, where no `forget` reaches them."""

    @event.listens_for(table, "after_create")
    def leave_out(_: Table, connection: Connection, **__: object) -> None:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"ALTER TABLE {table.name} ALTER {column} SET STATISTICS 0")


settings = Table(
    "poly_settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

# The certificate and the artefacts of each build that ran here, so that its steps replay after an upgrade.
builds = Table(
    "poly_builds",
    metadata,
    Column("certificate", Text, primary_key=True),
    Column("path", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

# One row for each instance: its state, and the end of its chain. The runtime's own chains have no machine.
runs = Table(
    "poly_runs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("machine", Text, index=True),
    Column("module", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("ties", Text, nullable=False),
    Column("steps", BigInteger, nullable=False),
    Column("accepted", BigInteger, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("head", Text, nullable=False),
)

# `step` and `once` repeat parts of a step's body, to find it by its number and by its action id.
# For an event about an intent, `once` has the intent's id and the event's `seq`.
events = Table(
    "poly_events",
    metadata,
    Column("position", _Serial, primary_key=True),
    Column("v", Integer, nullable=False),
    Column("run", Text, nullable=False),
    Column("seq", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Column("prev", Text),
    Column("hash", Text, nullable=False),
    Column("step", BigInteger),
    Column("once", Text),
    UniqueConstraint("run", "seq"),
    UniqueConstraint("run", "once"),
)

heads = Table(
    "poly_heads",
    metadata,
    Column("run", Text, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Column("hash", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("sig", Text, nullable=False),
)

# Only the latest is kept.
checkpoints = Table(
    "poly_checkpoints",
    metadata,
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    Column("chains", BigInteger, nullable=False),
    Column("root", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("sig", Text, nullable=False),
)

# The outbox. An intent leaves it when it ends; the journal keeps its story.
# `needs` is the kind whose handler must be bound before it can move. `waits` says why it was put off.
intents = Table(
    "poly_intents",
    metadata,
    Column("position", _Serial, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("run", Text, nullable=False, index=True),
    Column("needs", Text),
    Column("escalation", Text, index=True),
    Column("due_at", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Column("waits", Text),
    Index("poly_intents_due", "needs", "due_at", "position"),
)

timers = Table(
    "poly_timers",
    metadata,
    Column("run", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("due_at", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Column("waits", Text),
    Index("poly_timers_due", "due_at", "run", "key"),
)

gates = Table(
    "poly_gates",
    metadata,
    Column("scope", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    Column("trackers", Text, nullable=False),
)

# Erasing a body leaves its row, with no content.
bodies = Table(
    "poly_bodies",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("form", Text, nullable=False),
    Column("content", LargeBinary),
    Column("taint", Text, nullable=False),
)
unsampled(bodies, "content")

# The signed records that count only once.
records = Table(
    "poly_records",
    metadata,
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("record", Text, nullable=False),
)

audit = Table(
    "poly_audit",
    metadata,
    Column("position", _Serial, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("what", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("detail", Text, nullable=False),
)
