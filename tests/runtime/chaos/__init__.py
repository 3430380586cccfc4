"""Workers on one PostgreSQL store, killed and cut off from it as they work: `python -m tests.runtime.chaos`."""
