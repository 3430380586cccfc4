"""The tables that this package adds to a store."""

from sqlalchemy import BigInteger, Column, Table

from polynb.runtime.schema import Text, metadata

# `thread` and `recipient` hold keyed digests. `since` is the end of the conversation's chain when it got its address.
threads = Table(
    "poly_threads",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("application", Text, nullable=False),
    Column("conversation", Text, nullable=False, unique=True),
    Column("recipient", Text, nullable=False),
    Column("since", BigInteger, nullable=False),
    Column("principal", Text),  # of the first message
)

# A refusal is final, so that a webhook that is played again later takes no step.
refused = Table(
    "poly_refused_messages",
    metadata,
    Column("thread", Text, primary_key=True),
    Column("action_id", Text, primary_key=True),
    Column("reason", Text, nullable=False),
)
