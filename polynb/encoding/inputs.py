"""Computes an input from its position, so that no input is ever listed."""

from __future__ import annotations

from itertools import accumulate

from polynb.encoding.codec import Codec
from polynb.encoding.steps import CLAIMS, Arguments
from polynb.encoding.symbolic import Symbolic, choose, transform
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block
from polynb.model.domains import Domain, Listed, Offering, Product, Sum, size
from polynb.model.types import Range


def arguments_at(codec: Codec, block: Block, offering: Offering, position: Expr) -> Arguments:
    names = [*(parameter.name for parameter in offering.action.parameters), CLAIMS]
    values = values_at(codec, block, offering.domains, position)
    return {name: transform(value, block.let) for name, value in zip(names, values, strict=False)}


def values_at(codec: Codec, block: Block, domains: tuple[Domain, ...], position: Expr) -> list[Symbolic]:
    values = []
    for domain in reversed(domains):
        values.append(_value_at(codec, block, domain, block.let(ir.remainder(position, size(domain)))))
        position = block.let(ir.quotient(position, size(domain)))
    return values[::-1]


def _value_at(codec: Codec, block: Block, domain: Domain, position: Expr) -> Symbolic:
    match domain:
        case Range():
            return position + domain.low
        case Listed():
            return choose(position, [codec.constant(domain.type, value) for value in domain.values])
        case Product():
            return codec.compose(domain.type, values_at(codec, block, domain.parts, position), domain.constructor)
        case Sum():
            starts = [0, *accumulate(map(size, domain.options))]
            which = block.let(ir.total(ir.at_most(start, position) for start in starts[1:-1]))
            options = [
                _value_at(codec, block, option, ir.clamp(position - start, 0, size(option) - 1))
                for option, start in zip(domain.options, starts, strict=False)
            ]
            return choose(which, options)
