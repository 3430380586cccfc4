"""Numbers the taints that can arise among some machines, and reckons with those numbers.

A taint is `class * width + owners`, so the lowest is 0. Owners are a bit for each principal, or `every`.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model.declarations import Source
from polynb.model.domains import Environment
from polynb.model.flow import Classes, classes_of, source_of
from polynb.model.machines import Machine
from polynb.model.modules import Model
from polynb.model.types import Opaque

EVERY_PRINCIPAL = "*"


class Taints:
    """Class 0 is the lowest of every list. The others are numbered list by list, upwards."""

    def __init__(self, model: Model, environments: list[Environment]) -> None:
        self.model = model
        retrieved = [
            (source, effect.retrieves.owner)
            for each in environments
            for effect in each.machine.effects
            if effect.retrieves and (source := source_of(model, each.machine, effect))
        ]
        lists = dict.fromkeys(classes_of(model, each.machine) for each in environments if retrieved)
        self.classes: list[tuple[Classes, int]] = [((), 0), *((each, n) for each in lists for n in range(1, len(each)))]
        principals = max(each.representatives.get(Opaque("Principal"), 0) for each in environments)
        self.principals = principals if any(owner for _, owner in retrieved) else 0
        self.every = 1 << self.principals
        self.width = self.every + 1 if any(source.owned for source, _ in retrieved) else 1
        self.top = len(self.classes) * self.width - 1

    def class_of(self, taint: Expr) -> Expr:
        return ir.quotient(taint, self.width)

    def owners_of(self, taint: Expr) -> Expr:
        return ir.remainder(taint, self.width)

    def only(self, principal: Expr) -> Expr:
        """The owners that are just this principal, or nobody for `none`."""
        return ir.pick(principal, [1 << n - 1 if 0 < n <= self.principals else 0 for n in range(principal.high + 1)])

    def has(self, owners: Expr, number: int) -> Expr:
        """Whether they name principal `number + 1`. `every` names none."""
        return ir.remainder(ir.quotient(owners, 1 << number), 2)

    def join(self, block: Block, given: Iterable[Expr]) -> Expr:
        parts = [block.let(taint) for taint in given if taint.high]
        if len(parts) < 2:
            return parts[0] if parts else ir.FALSE
        highest = reduce(lambda a, b: block.let(ir.most(a, b)), parts)
        owners = [block.let(self.owners_of(taint)) for taint in parts]
        named = ir.total(ir.any_of(self.has(each, n) for each in owners) * (1 << n) for n in range(self.principals))
        joined = ir.select(ir.any_of(ir.equal(each, self.every) for each in owners), self.every, named)
        return block.let(self.class_of(highest) * self.width + joined)

    def order(self, block: Block, taint: Expr) -> Expr:
        """Sorts by class, then by owners as a sorted tuple, with `every` last."""
        owners = block.let(self.owners_of(taint))
        # Each owner passes the tuple that ends before it, and each principal that is skipped passes all that hold it.
        place = ir.total(
            ir.select(self.has(owners, n), 1, ir.less(1 << n, owners) * (1 << self.principals - n - 1))
            for n in range(self.principals)
        )
        return block.let(self.class_of(taint) * self.width + ir.select(ir.equal(owners, self.every), self.every, place))

    def owner_names(self, taint: int) -> tuple[str, ...]:
        owners = taint % self.width
        if owners == self.every:
            return (EVERY_PRINCIPAL,)
        return tuple(f"p{number + 1}" for number in range(self.principals) if owners >> number & 1)


class Scale:
    """Taints as one machine holds them: each has a class of its own module's list."""

    def __init__(self, taints: Taints, machine: Machine) -> None:
        self.taints, self.classes = taints, classes_of(taints.model, machine)

    def rank_named(self, name: str | None) -> int:
        return self.classes.index(name) if name else 0

    def _number(self, rank: int) -> int:
        return self.taints.classes.index((self.classes, rank)) if rank else 0

    def rank(self, taint: Expr) -> Expr:
        ranks = [rank if classes == self.classes else 0 for classes, rank in self.taints.classes]
        return ir.pick(self.taints.class_of(taint), ranks)

    def adopted(self, taint: Expr) -> Expr:
        """A taint of any module, in this one. It keeps its class by name, or else has the highest."""
        taints, highest = self.taints, len(self.classes) - 1
        names = (classes[rank] for classes, rank in taints.classes[1:])
        numbers = [0, *(self._number(self.rank_named(n) if n and n in self.classes else highest) for n in names)]
        if numbers == list(range(len(numbers))):
            return taint
        return ir.pick(taints.class_of(taint), numbers) * taints.width + taints.owners_of(taint)

    def retrieved(self, source: Source, owner: Expr | None) -> Expr:
        taints = self.taints
        owners = taints.only(owner) if owner is not None else ir.lift(taints.every * source.owned)
        return owners + self._number(self.rank_named(source.audience)) * taints.width

    def may_read(self, principal: Expr, rank: Expr, taint: Expr) -> Expr:
        owners, level = self.taints.owners_of(taint), self.rank(taint)
        unowned = ir.equal(owners, 0)
        is_owner = ~unowned & ir.equal(owners, self.taints.only(principal))
        return ir.less(level, rank) | (ir.equal(level, rank) & unowned) | is_owner
