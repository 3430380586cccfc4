"""Where a product lets the flow search in. These classes track nothing; those of `encoding.flow` do."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Result, Slots, System
from polynb.model.domains import Environment
from polynb.model.machines import Action, Machine

if TYPE_CHECKING:
    from polynb.encoding.codec import Codec
    from polynb.encoding.steps import Arguments, Taken

# A product's own notes have lower tags.
FIRST_TRACKING_NOTE = 2**20


class Received(NamedTuple):
    """One branch of an input. It is `bare` if it is the one that is taken when no taint is pending."""

    arguments: Arguments
    uses_up: Expr = ir.FALSE  # it takes something pending, so even a rejection changes the state
    bare: Expr = ir.TRUE

    @property
    def present(self) -> Expr:
        return self.uses_up | self.bare

    def result(self, plain: Expr) -> Expr:
        return ir.select(self.uses_up & ir.equal(plain, Result.REJECTED), Result.CONSUMED, plain)


class Tracker:
    """For the instances of one machine. Each of its `slots` has the same number of places for each instance."""

    slots: Sequence[Slots] = ()
    awaited: Sequence[str] = ()  # the outcomes that can have a pending taint

    def branches(self, action: Action, kind: str | None = None) -> int:
        """`kind` is that of the intent which the input is known to answer."""
        return 1

    def receive(
        self, block: Block, instance: Expr, action: Action, arguments: Arguments, branch: Expr, kind: str | None = None
    ) -> Received:
        return Received(arguments)

    def adopt(self, arguments: Arguments) -> Arguments:
        """Another machine's data, as this one holds it."""
        return arguments

    def follow(self, taken: Taken, thread: Expr = ir.FALSE) -> Expr:
        """Judges an accepted step, and gives whether to cut it. `thread` is a conversation's principal."""
        return ir.FALSE


class Tracking:
    """`follows_taints` says that the product serves only the flow search, and need judge no property."""

    follows_taints = False

    def begin(self, system: System, environments: list[Environment]) -> int | None:
        """Gives the number of the greatest taint, if values are to carry one."""
        return None

    def tracker(self, codec: Codec, machine: Machine, instances: int, *, holds_timers: bool = False) -> Tracker:
        """`holds_timers` says that the product's own state has the armed timers."""
        return Tracker()


UNTRACKED = Tracking()
