"""Decides whether a program may run, and certifies it."""
