"""The tables that this package adds to a store."""

from sqlalchemy import BigInteger, Column, Integer, Table

from polynb.runtime.schema import Text, metadata

# What is under way for each grant. Its state is that of its chain, and its tokens are in the vault.
# `consent` digests the `state` of the consent URL that is out. `due_at` is when the provider is next called, to refresh
# or to revoke; while `lease` is set, that call has begun.
grants = Table(
    "poly_grants",
    metadata,
    Column("name", Text, primary_key=True),
    Column("consent", Text, index=True),
    Column("consent_until", BigInteger),
    Column("lease", Text),
    Column("due_at", BigInteger, index=True),
    Column("tries", Integer, nullable=False, default=0),
)
