"""Checks the statements of handlers and lowers them."""

from polynb.compiler.handlers.blocks import lower_handler

__all__ = ["lower_handler"]
