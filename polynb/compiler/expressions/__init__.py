"""Checks the types of expressions and lowers them."""

from polynb.compiler.expressions.constants import constant

__all__ = ["constant"]
