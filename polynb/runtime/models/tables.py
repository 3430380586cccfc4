"""The tables that this package adds to a store."""

from sqlalchemy import BigInteger, Column, Table

from polynb.runtime.schema import Text, metadata

# Money is in millionths of the currency. `period`, `scope` and `run` are empty where the cap is not counted by them.
# `cap` is as it was at the latest reservation.
accounts = Table(
    "poly_accounts",
    metadata,
    *(Column(name, Text, primary_key=True) for name in ("budget", "currency", "period", "scope", "run")),
    *(Column(name, BigInteger, nullable=False) for name in ("cap", "spent", "reserved", "overrun")),
)
