"""The format of exported traces: JSON Lines, a header and then one episode a line."""

from __future__ import annotations

import re
from typing import Any, Literal

from msgspec import Struct

TOKEN = re.compile(r"t:[0-9a-f]{32}")


class Effect(Struct, frozen=True, gc=False, rename="camel"):
    kind: str
    labels: tuple[str, ...]
    effect_class: str
    verdict: str | None  # the gate's last word, if it had one


class Step(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    number: int
    action: str
    kind: str
    data: dict[str, Any]
    pre: dict[str, Any]
    post: dict[str, Any]
    reject_reason: str | None = None
    effects: tuple[Effect, ...] = ()
    outside_check_domain: tuple[str, ...] = ()


class Episode(Struct, frozen=True, rename="camel"):
    instance: str  # a token
    machine: str  # qualified
    gapped: bool
    steps: tuple[Step, ...]


class Machine(Struct, frozen=True, rename="camel"):
    """What mining needs of a machine, so that it needs no build."""

    fields: dict[str, tuple[str | bool, ...]]  # each enum or bool field, with its values in declared order


class Header(Struct, frozen=True, rename="camel"):
    format: Literal["polynb.traces"]
    v: Literal[1]
    machines: dict[str, Machine]
    episodes: int
    steps: int
    omitted: dict[str, int]
