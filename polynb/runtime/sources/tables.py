"""The tables that this package adds to a store."""
