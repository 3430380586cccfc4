"""Policies, lowered."""

from polynb.model.types import Data


class Bundle(Data, frozen=True):
    """All the policies of one scope."""

    scope: str
