"""The tables that this package adds to a store."""

from sqlalchemy import BigInteger, Column, Index, Integer, Table

from polynb.runtime.schema import Text, metadata, unsampled

# Whose `forget` erases a body.
subjects = Table(
    "poly_subjects",
    metadata,
    Column("subject", Text, primary_key=True),
    Column("digest", Text, primary_key=True, index=True),
)
unsampled(subjects, "subject")

# A body that an effect or a decision gave, and one that it was given.
derivations = Table(
    "poly_derivations",
    metadata,
    Column("origin", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
)

# What `remember` stored. `keys` is JSON.
memories = Table(
    "poly_memories",
    metadata,
    Column("position", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("source", Text, nullable=False),
    Column("subject", Text),
    Column("digest", Text, nullable=False, index=True),
    Column("provenance", Text, nullable=False),
    Column("keys", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Index("poly_memories_of", "source", "subject", "position"),
)

# The sources that have yet to hear of a `forget`.
untold = Table(
    "poly_untold",
    metadata,
    Column("source", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
)

revoked_mandates = Table(
    "poly_revoked_mandates",
    metadata,
    Column("id", Text, primary_key=True),
    Column("at", BigInteger, nullable=False),
)
