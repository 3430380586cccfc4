"""The saved form of the simulator's view, which widgets/src/views/simulator/schema.ts reads."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Literal

from polynb.checker.report import Json
from polynb.views.explorer.part import Part

Kind = Literal["flag", "number", "text", "body", "items", "choice", "group", "list", "union", "json"]


class Control(Part, frozen=True):
    """An input that fits one type. A group, a list and a union hold others; each part of a union is a constructor."""

    name: str
    kind: Kind
    value: Json = None
    low: int | None = None
    high: int | None = None
    options: tuple[str, ...] = ()
    optional: bool = False  # left empty, it is `none`
    parts: tuple[Control, ...] = ()


class Button(Part, frozen=True):
    """It calls `method(*args, **options)`, with one more option for each control."""

    label: str
    method: str
    args: tuple[str, ...] = ()
    options: Mapping[str, Json] = {}
    controls: tuple[Control, ...] = ()
    refusal: str = ""  # why the step would not be accepted


class Actor(Part, frozen=True):
    """`state` and `status` are as before the first row. It has no state if a row creates it."""

    id: str
    name: str
    machine: str
    state: Json = None
    status: str = ""
    actions: tuple[Button, ...] = ()
    unasked: tuple[Button, ...] = ()


class Work(Part, frozen=True):
    sort: str
    text: str
    gate: str = ""
    detail: str = ""
    key: str = ""
    buttons: tuple[Button, ...] = ()


class Row(Part, frozen=True):
    """One event. `actor` is a place among the actors; `state` and `status` are what the event changes them to."""

    number: int
    time: str
    actor: int
    kind: str
    text: str
    remarks: tuple[str, ...] = ()
    tone: str = ""  # "refused" or "fault"
    injected: bool = False
    witness_step: int = 0
    state: Json = None
    status: str = ""


class Simulator(Part, frozen=True):
    title: str
    standing: str
    why: str
    total: int  # events
    rows: tuple[Row, ...] = ()
    actors: tuple[Actor, ...] = ()
    notes: tuple[str, ...] = ()
    read_only: bool = False
    clock: str = ""
    work: tuple[Work, ...] = ()
    more_work: int = 0
    others: tuple[str, ...] = ()  # the instances that have no buttons here
    tools: tuple[Button, ...] = ()
    branches: tuple[str, ...] = ()
    branch: int = 0
    moment: str = ""  # changes with the run, so that a button of an old view is known
