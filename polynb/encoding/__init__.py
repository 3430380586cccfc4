"""Flattens a model into the engine's slots, and builds the systems that the checker searches."""
