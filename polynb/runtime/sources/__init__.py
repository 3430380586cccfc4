"""Retrievals, memories and erasure."""
