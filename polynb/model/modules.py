"""Modules and their configurations."""

from __future__ import annotations

from typing import Literal

from polynb.model.declarations import Budget, Credential, Route, Source
from polynb.model.machines import Liveness, Machine, Offer, Safety
from polynb.model.policies import Bundle
from polynb.model.types import Data, Value


class Group(Data, frozen=True):
    """`x: M` has no size. An override that names an instance holds its address: "x" or "g[1]"."""

    name: str
    machine: str  # qualified
    scope: str
    node: str
    size: int | None = None
    overrides: tuple[tuple[str, Value], ...] = ()


class Configuration(Data, frozen=True):
    name: str
    groups: tuple[Group, ...]
    inputs: tuple[Offer, ...]
    transit: int
    node: str
    instances: int | None = None
    properties: tuple[Safety | Liveness, ...] = ()


class Declaration(Data, frozen=True):
    """A top-level declaration that is neither a type, a machine nor a configuration."""

    kind: Literal["policy", "source", "credential", "channel", "route", "budget"]
    name: str
    node: str
    machine: str | None = None  # qualified: the application that a channel is bound to


class Channel(Data, frozen=True):
    """An expanded channel. Its conversation is a machine of the module `<m>.<name>`, spawned under the key `name`."""

    name: str
    node: str
    application: str  # qualified
    conversation: str  # qualified
    starts: str
    message: str  # the action bound to `Message`
    receipts: tuple[str, ...]  # those bound to `Delivered`, `Rejected` and `Failed`
    fixes_principal: bool = False  # `principal from`
    kind: str = ""
    adapter: str | None = None
    thread: str = ""
    audience: str | None = None
    on_inbound: bool = False


class Module(Data, frozen=True):
    name: str
    digest: str
    machines: tuple[Machine, ...] = ()
    configurations: tuple[Configuration, ...] = ()
    declarations: tuple[Declaration, ...] = ()
    item_limit: int = 1  # the largest limit of any retrieval
    owned_source: bool = False
    channels: tuple[Channel, ...] = ()
    expands: Channel | None = None  # set on the module of a conversation, whose nodes are its channel's
    audience: tuple[str, ...] = ()  # the classes, lowest first
    sources: tuple[Source, ...] = ()
    credentials: tuple[Credential, ...] = ()
    routes: tuple[Route, ...] = ()
    budgets: tuple[Budget, ...] = ()
    bundles: tuple[Bundle, ...] = ()  # one for each scope that its policies govern
    library: tuple[Machine, ...] = ()  # `x.Route`, `x.Budget` or `x.Grant` for each such declaration `x`


class Model(Data, frozen=True):
    modules: tuple[Module, ...]

    def module(self, name: str) -> Module:
        return next(module for module in self.modules if module.name == name)

    @property
    def machines(self) -> dict[str, Machine]:
        return {machine.qualified: machine for each in self.modules for machine in (*each.machines, *each.library)}
