"""The flow rules, as watchers on one machine's accepted steps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from polynb.encoding.flow.taints import Scale
from polynb.encoding.intents import Receiver
from polynb.encoding.steps import CLAIMS, Site, Taken
from polynb.encoding.symbolic import TAINT, bodies_in, part, scalar, taints_in
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model.declarations import Source
from polynb.model.flow import source_of
from polynb.model.machines import Effect, Machine
from polynb.model.types import Constructor, Opaque, Type, Union

if TYPE_CHECKING:
    from polynb.encoding.flow.tracker import Flowing

Rule = Literal["recipient", "model", "remember", "unfollowed", "fourth"]


class Breach(NamedTuple):
    """One place where a rule can fail. Its note holds the taint, and the reader's principal and rank."""

    rule: Rule
    scale: Scale
    machine: Machine
    name: str  # the effect, the decision, or the receiver of a message
    node: str
    effect: Effect | None = None
    parameter: str = ""
    by_claims: bool = False  # the step's claims may give the recipient's class


def _claimed(taken: Taken, type_: Type) -> Expr | None:
    """The value of the claims' field of this type, if they have just one."""
    claims = taken.action.handler.claims if taken.action.handler and CLAIMS in taken.arguments else None
    names = [each.name for each in claims.parts if each.type == type_] if claims else []
    return scalar(part(taken.arguments[CLAIMS], names[0])) if len(names) == 1 else None


def is_claimant(taken: Taken, principal: Expr) -> Expr:
    claimant = _claimed(taken, Opaque("Principal"))
    return ir.FALSE if claimant is None else ir.equal(principal, claimant)


class Rules:
    def __init__(self, flowing: Flowing, scale: Scale, machine: Machine) -> None:
        self._flowing, self._scale, self._machine = flowing, scale, machine

    def _watch(self, block: Block, broken: Expr, rule: Rule, effect: Effect, parameter: str, *facts: Expr) -> None:
        breach = Breach(rule, self._scale, self._machine, effect.name, effect.node, effect, parameter)
        self._flowing.watch(block, broken, breach, *facts)

    def effect(self, taken: Taken, site: Site, effect: Effect, thread: Expr) -> None:
        source = source_of(self._flowing.model, self._machine, effect)
        if effect.answer is not None:
            self._model(taken.block, site, effect)
        elif source is None:
            self._recipient(taken, site, effect, thread)
        elif effect.remembers:
            self._remember(taken.block, site, effect, source, scalar(site.arguments[effect.remembers.about]))

    def fourth(self, block: Block, is_full: Expr, effect: Effect) -> None:
        self._watch(block, is_full, "fourth", effect, "", ir.FALSE, ir.FALSE, ir.FALSE)

    def message(self, block: Block, site: Site, receiver: Receiver) -> None:
        """For one that no configuration follows."""
        for name, value in site.arguments.items():
            breach = Breach("unfollowed", self._scale, self._machine, receiver.name, site.intent.node, None, name)
            for taint in taints_in(value):
                self._flowing.watch(block, ir.less(0, taint), breach, taint, ir.FALSE, ir.FALSE)

    def _model(self, block: Block, site: Site, decision: Effect) -> None:
        if decision.audience:
            most = ir.lift(self._scale.rank_named(decision.audience))
            for name, value in site.arguments.items():
                for taint in taints_in(value):
                    above = ir.less(most, self._scale.rank(taint))
                    self._watch(block, above, "model", decision, name, taint, ir.FALSE, most)

    def _recipient(self, taken: Taken, site: Site, effect: Effect, thread: Expr) -> None:
        block = taken.block
        principal = scalar(site.arguments[effect.to]) if effect.to else thread
        rank = block.let(self._recipient_rank(taken, effect, principal))
        shows_items = bool(effect.to or effect.audience or "egress:public" in effect.labels)
        items = [scalar(body[TAINT]) for body in bodies_in(site.arguments) if "count" in body]
        if items and not shows_items:
            self._flowing.watch_level(block, self._scale, items, "left", self._machine.qualified, effect.node)
        for name, value in site.arguments.items():
            for body in (body for body in bodies_in(value) if shows_items or "count" not in body):
                taint = scalar(body[TAINT])
                hidden = ~self._scale.may_read(principal, rank, taint)
                breach = Breach(
                    "recipient", self._scale, self._machine, effect.name, effect.node, effect, name, not rank.fixed
                )
                self._flowing.watch(block, hidden, breach, taint, principal, rank)

    def _recipient_rank(self, taken: Taken, effect: Effect, principal: Expr) -> Expr:
        scale, channel = self._scale, self._flowing.model.module(self._machine.module).expands
        declared = ir.lift(scale.rank_named(channel.audience if channel else effect.audience))
        if (
            claimed := _claimed(taken, Union("Audience", tuple(Constructor(each or "") for each in scale.classes)))
        ) is None:
            return declared
        return ir.select(is_claimant(taken, principal) if effect.to else ir.TRUE, claimed, declared)

    def _remember(self, block: Block, site: Site, effect: Effect, source: Source, subject: Expr) -> None:
        """Reading only gets easier with a higher class, so the weakest readers of the memory stand for all."""
        scale, nobody = self._scale, ir.FALSE
        rank = scale.rank_named(source.audience)
        owned = ir.less(0, subject) & ir.lift(source.owned)
        readers = [(~owned, nobody, rank), (owned & ir.lift(rank + 1 < len(scale.classes)), nobody, rank + 1)]
        for name, value in site.arguments.items():
            for taint in (scalar(body[TAINT]) for body in bodies_in(value) if "count" not in body):
                for reads, principal, level in (*readers, (owned, subject, 0)):
                    hidden = reads & ~scale.may_read(principal, ir.lift(level), taint)
                    self._watch(block, hidden, "remember", effect, name, taint, principal, ir.lift(level))
