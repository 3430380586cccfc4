"""The door from IPython: `%%poly` and `%poly`."""

from polynb.notebook.magics import register

__all__ = ["register"]
