"""Runs an admitted build durably: the kernel, the store, the outbox, the gate and the journal."""
