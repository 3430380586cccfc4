"""Adapters for the sources that a program can name."""
