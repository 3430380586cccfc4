"""What every part of a saved view has in common."""

from msgspec import Struct


class Part(Struct, frozen=True, omit_defaults=True, rename="camel"):
    pass
