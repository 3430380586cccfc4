"""Writes an expression back as source, on one line and without comments, for messages and reports."""

import json
from collections.abc import Sequence
from typing import assert_never

from polynb.syntax import tree

_BINDER, _IMPLIES, _OR, _AND, _EQUALITY, _RELATION, _SUM, _PRODUCT, _UNARY, _ATOM = range(10)
_LONGEST_QUOTE = 60


def quote(node: tree.Expr) -> str:
    """In backticks, and cut short if it is long."""
    text = spell(node)
    return f"`{text}`" if len(text) <= _LONGEST_QUOTE else f"`{text[: _LONGEST_QUOTE - 1]}…`"


def spell_conjunction(nodes: Sequence[tree.Expr]) -> str:
    return spell(nodes[0]) if len(nodes) == 1 else " && ".join(spell(node, _AND) for node in nodes)


def spell(node: tree.Expr, at_least: int = _BINDER) -> str:
    """In parentheses if it binds less tightly than `at_least`."""
    binding, text = _spell(node)
    return text if binding >= at_least else f"({text})"


def _spell(node: tree.Expr) -> tuple[int, str]:
    match node:
        case tree.Quantified(binder, body):
            return _BINDER, f"{binder.quantifier} {binder.name.text} in {binder.domain.text}: {spell(body)}"
        case tree.Implies(premise, conclusion):
            return _IMPLIES, f"{spell(premise, _OR)} implies {spell(conclusion)}"
        case tree.Or(operands):
            return _OR, " || ".join(spell(operand, _AND) for operand in operands)
        case tree.And(operands):
            return _AND, " && ".join(spell(operand, _EQUALITY) for operand in operands)
        case tree.Compare(left, operator, right):
            binding = _EQUALITY if operator in ("==", "!=") else _RELATION
            return binding, f"{spell(left, binding + 1)} {operator} {spell(right, binding + 1)}"
        case tree.In(value, options):
            return _RELATION, f"{spell(value, _SUM)} in {{{', '.join(spell(option) for option in options)}}}"
        case tree.Is(value, constructors):
            return _RELATION, f"{spell(value, _SUM)} is {' | '.join(path.text for path in constructors)}"
        case tree.Has(value, label):
            return _RELATION, f"{spell(value, _SUM)} has {spell(label)}"
        case tree.Arithmetic(operands, operators):
            binding = _SUM if operators[0] in "+-" else _PRODUCT
            rest = (f" {sign} {spell(each, binding + 1)}" for sign, each in zip(operators, operands[1:], strict=True))
            return binding, spell(operands[0], binding) + "".join(rest)
        case tree.Not(operand):
            return _UNARY, f"!{spell(operand, _UNARY)}"
        case tree.Negate(operand):
            return _UNARY, f"-{spell(operand, _UNARY)}"
        case tree.Spawned(child):
            return _UNARY, f"{spell(child, _ATOM)} spawned"
        case tree.Attribute(base, name):
            return _ATOM, f"{spell(base, _ATOM)}.{name.text}"
        case tree.Index(base, index):
            return _ATOM, f"{spell(base, _ATOM)}[{'*' if isinstance(index, tree.Star) else spell(index)}]"
        case tree.Call(function, args):
            written = (f"{arg.name.text}: {spell(arg.value)}" if arg.name else spell(arg.value) for arg in args)
            return _ATOM, f"{function.text}({', '.join(written)})"
        case tree.Construct(constructor, fields):
            return (
                _ATOM,
                f"{constructor.text} {{ {', '.join(f'{each.name.text}: {spell(each.value)}' for each in fields)} }}",
            )
        case tree.BraceLiteral(pairs):
            return _ATOM, f"{{ {', '.join(f'{spell(pair.key)}: {spell(pair.value)}' for pair in pairs)} }}"
        case tree.ListLiteral(items):
            return _ATOM, f"[{', '.join(spell(item) for item in items)}]"
        case tree.Name(text):
            return _ATOM, text
        case tree.Primed(text):
            return _ATOM, f"{text}'"
        case tree.Int(number):
            return _ATOM, str(number)
        case tree.Decimal(thousandths):
            return _ATOM, f"{thousandths // 1000}.{f'{thousandths % 1000:03}'.rstrip('0') or '0'}"
        case tree.String() | tree.Bool():
            return _ATOM, json.dumps(node.value, ensure_ascii=False)
        case _:
            assert_never(node)
