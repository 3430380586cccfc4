"""Checks and lowers what a policy's conditions speak of: facts, constants and arithmetic."""

from __future__ import annotations

from abc import ABC, abstractmethod

from msgspec import Struct

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.facts import (
    DISPUTED,
    EITHER,
    LABEL_SET,
    Program,
    decision_facts,
    is_group,
    state_facts,
)
from polynb.compiler.definitions import resolve_type
from polynb.compiler.expressions import constant
from polynb.compiler.expressions.arithmetic import interval
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.types import BOOL, BUILT_IN, INVALID, constructor_of, fits, holds, is_integer, misuse_code
from polynb.diagnostics import Code
from polynb.model import expressions
from polynb.model.gate import value_of
from polynb.model.policies import Fact, Fixed, Operation, Operator, Term
from polynb.model.types import LARGEST_INTEGER, Conf, Int, Items, Map, Range, Record, String, Type, Union
from polynb.model.walk import parts_of
from polynb.syntax import tree

_FUNCTIONS = ("machine", "decision", "unknown", "age", "statusAge")
_CLAIMS = (("step", "claims"), ("lineage", "origin"))
_MOST_CHANGES_OF_OPERATOR = 100


class Operand(Struct, frozen=True):
    """`path` is that of a fact or a group of them as written, such as ("decision", "sort", "conf")."""

    type: Type
    term: Term
    path: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        return self.term.key if isinstance(self.term, Fact) else ""


WRONG = Operand(INVALID, Fact(""))


def operation(operator: Operator, *operands: Term) -> Term:
    """Worked out now if it reads no fact."""
    whole = Operation(operator, operands)
    return Fixed(value_of(whole, {})) if all(isinstance(each, Fixed) for each in operands) else whole


class Operands(ABC):
    """Serves one policy. It notes the `types` of the facts read, and the `thresholds` of decisions."""

    def __init__(self, program: Program, module: ModuleScope, policy: tree.Policy) -> None:
        self.program, self.module, self.report = program, module, module.report
        self.scope = policy.scope.value
        self.facts = program.facts(self.scope)
        self.types: dict[str, Type] = {}
        self.thresholds: list[tuple[tuple[str, ...], expressions.Comparison, int]] = []
        written = (entry for entry in policy.entries if isinstance(entry, tree.Var))
        self._vars = self.report.unique("the var", written, lambda var: var.name)
        self._values: dict[str, Operand | None] = {}
        for name, var in self._vars.items():
            if name in self.facts:
                self.report.error(Code.RESERVED_NAME, var.name, f"a var would hide the facts of `{name}`", subject=name)
            self._var(var)

    @abstractmethod
    def test(self, expression: tree.Expr) -> Operand:
        """Any expression that is no operand."""

    def _var(self, var: tree.Var) -> Operand:
        name = var.name.text
        if name not in self._values:
            self._values[name] = None
            self._values[name] = self._constant(var, resolve_type(self.module, var.type, self.report))
        if self._values[name] is None:
            self.report.mismatch(var.value, f"`{name}` must be a constant, but it depends on itself")
        return self._values[name] or WRONG

    def _constant(self, var: tree.Var, type_: Type) -> Operand:
        names = {node.text for node in tree.walk(var.value) if isinstance(node, tree.Name)}
        if type_ is INVALID or names.isdisjoint(self._vars):
            return self._written_out(var.value, type_)
        found = self.operand(var.value, type_)
        if found.type is INVALID:
            return WRONG
        if not isinstance(found.term, Fixed):
            self.report.mismatch(var.value, f"`{var.name.text}` must be a constant")
        elif not (fits(found.type, type_) and holds(type_, found.term.value)):
            self.report.mismatch(var.value, f"expected {self.spell(type_)}, but this is {self.spell(found.type)}")
        else:
            return _fixed(type_, found.term)
        return WRONG

    def _written_out(self, expression: tree.Expr, type_: Type) -> Operand:
        found = constant(self.module, expression, type_, self.report)
        return WRONG if found.type is INVALID else _fixed(type_, Fixed(found.value))

    def operand(self, expression: tree.Expr, expected: Type | None = None) -> Operand:
        match expression:
            case tree.Int(value):
                return _fixed(Int(), Fixed(value))
            case tree.Bool(truth):
                return Operand(BOOL, Fixed(truth))
            case tree.String(text):
                return Operand(String(), Fixed(text))
            case tree.Decimal():
                return Operand(Conf(), Fixed(expression.thousandths))
            case tree.Name(name) if name in self._vars:
                return self._var(self._vars[name])
            case _ if self.needs_context(expression):
                return self._literal(expression, expected)
            case tree.Name(name):
                return Operand(self.facts[name], Fact(name), (name,))
            case tree.Attribute(base, name):
                return self._attribute(self.operand(base), name)
            case tree.Index():
                return self._entry(expression)
            case tree.Call():
                return self._call(expression)
            case tree.Negate(operand):
                return self._arithmetic(_fixed(Int(), Fixed(0)), [("-", operand)])
            case tree.Arithmetic(operands, operators):
                return self._arithmetic(self._integer(operands[0]), list(zip(operators, operands[1:], strict=True)))
        return self.test(expression)

    def needs_context(self, expression: tree.Expr) -> bool:
        """Whether this is a constant that takes its type from where it stands."""
        while isinstance(expression, tree.Attribute):
            expression = expression.base
        if isinstance(expression, tree.Name):
            return expression.text not in self._vars and expression.text not in self.facts
        return isinstance(expression, tree.Construct | tree.ListLiteral | tree.BraceLiteral)

    def _literal(self, expression: tree.Expr, expected: Type | None) -> Operand:
        if expected is INVALID:
            return WRONG
        names = [node for node in tree.walk(expression) if isinstance(node, tree.Name)]
        is_path = isinstance(expression, tree.Name | tree.Attribute)
        if is_path and isinstance(expected, Union):
            if (bare := constructor_of(expected, names[-1].text)) and bare.payload:
                self.report.mismatch(expression, f"`{bare.name}` has a payload", "test for it with `is`")
            return self.constructor(expression, ".".join(name.text for name in names), expected)
        is_word = is_path and isinstance(expected, String) and len(names) == 1
        if is_word and not self.report.guess(names[0].text, self._vars):
            word = names[0].text
            self.report.unknown(names[0], f"there is no var `{word}`", (), f'a string is written "{word}"')
        elif is_path and (expected is None or names[0].text != "none"):
            hint = f"a fact starts with {', '.join(self.facts)}, machine(…) or decision(…)"
            message = f"there is no fact or var `{names[0].text}`"
            self.report.unknown(names[0], message, [*self.facts, *self._vars], hint)
        elif expected is None:
            self.report.error(Code.AMBIGUOUS_CONSTRUCTOR, expression, "nothing here says which type this has")
        else:
            return self._written_out(expression, expected)
        return WRONG

    def constructor(self, at: tree.Node, text: str, union: Union) -> Operand:
        # Policies name machines by string, so they name those machines' enums without a `use`.
        qualifier, _, name = text.rpartition(".")
        owned = not qualifier or any(f".{each}".endswith(f".{qualifier}") for each in union.name.split(EITHER))
        if name in union.names and owned:
            return Operand(union, Fixed(name))
        elsewhere = any(module.types_with(name) for module in self.program.modules)
        hint = self.report.guess(name, [*union.names, *self._vars]) or f"it has {listed(union.names)}"
        message = f"{self.spell(union)} has no constructor `{text}`"
        self.report.error(Code.TYPE_MISMATCH if elsewhere else Code.UNKNOWN_NAME, at, message, hint, text)
        return WRONG

    def _attribute(self, base: Operand, name: tree.Name) -> Operand:
        if base.type is INVALID:
            return WRONG
        if isinstance(base.type, Items) and name.text == "count":
            return Operand(Int(), operation("count", base.term))
        if not isinstance(base.type, Record):
            self.report.error(misuse_code(base.type), name, f"{self.spell(base.type)} has no fields")
            return WRONG
        parts = parts_of(base.type)
        type_, path = parts.get(name.text), (*base.path, name.text)
        if type_ is None:
            hint = f"there {'is' if len(parts) == 1 else 'are'} {listed(list(parts))}" if parts else None
            if base.path in (("effect",), ("send",), ("proposal",)):
                hint = f"no fact gives a payload, so keep a flag in the machine's state and read that; here {hint}"
            self.report.unknown(name, f"there is no field `{name.text}` here", parts, hint)
        elif type_ is DISPUTED:
            message = f"`{name.text}` has different types in different places, so a policy cannot read it"
            self.report.mismatch(name, message, "give them one type, or different names")
        elif type_ == BUILT_IN["Principal"] and base.path in _CLAIMS:
            self.report.error(Code.PRINCIPAL_NOT_OPAQUE, name, f"a policy cannot read the `Principal` `{name.text}`")
        elif not is_group(base.type) or base.key in self.types or not base.key:
            return Operand(type_, operation("at", base.term, Fixed(name.text)), path)
        else:
            key = f"{base.key}.{name.text}"
            is_certainty = base.path[0] == "decision" and name.text in ("conf", "margin")
            if is_certainty or not (is_group(type_) or type_ is LABEL_SET):
                self.types[key] = type_
            return Operand(type_, Fact(key), path)
        return WRONG

    def _entry(self, expression: tree.Index) -> Operand:
        base = self.operand(expression.base)
        if base.type is INVALID:
            return WRONG
        if not isinstance(base.type, Map) or isinstance(expression.index, tree.Star):
            self.report.mismatch(expression, "only a map can be indexed, and only by one key")
            return WRONG
        keys = base.type.key
        key = self.operand(expression.index, keys)
        if isinstance(keys, Range) and is_integer(key.type):
            within = isinstance(key.type, Range) and holds(keys, key.type.low) and holds(keys, key.type.high)
        else:
            within = fits(key.type, keys)
        if not within:
            self.report.mismatch(expression.index, f"the keys of this map are {self.spell(keys)}")
            return WRONG
        return Operand(base.type.entry, operation("at", base.term, key.term))

    def _call(self, call: tree.Call) -> Operand:
        function = call.function.text
        if function not in _FUNCTIONS:
            hint = f"a policy can call {listed(_FUNCTIONS)}"
            self.report.unknown(call.function, f"there is no function `{function}`", _FUNCTIONS, hint)
            return WRONG
        if len(call.args) != 1 or call.args[0].name:
            self.report.mismatch(call, f"`{function}` takes one argument, without a name")
            return WRONG
        argument = call.args[0].value
        operand = self.operand(argument)
        if function == "unknown":
            if is_group(operand.type) and operand.path not in _CLAIMS and operand.key not in self.types:
                self.report.mismatch(argument, "this is a group of facts", "ask about one of its fields")
            return Operand(BOOL, operation("unknown", operand.term))
        if function in ("age", "statusAge"):
            if operand.path != ("step", "claims") and operand is not WRONG:
                self.report.mismatch(argument, f"`{function}` applies only to `step.claims`")
            self.types[f"{function}(step.claims)"] = Int()
            return Operand(Int(), Fact(f"{function}(step.claims)"))
        if isinstance(operand.type, String) and isinstance(operand.term, Fixed):
            name = operand.term.value
            return Operand(self._looked_up(function, name, argument), Fact(f'{function}("{name}")'), (function, name))
        if operand is not WRONG:
            self.report.mismatch(argument, f"`{function}` takes a name in quotes")
        return WRONG

    def _looked_up(self, function: str, name: str, at: tree.Node) -> Type:
        program = self.program
        if function == "machine":
            if machine := program.machines.get(name) or program.conversations.get(name):
                return state_facts(machine)
            if self.check_word("effect.machine", name, at) and program.known:
                advice = "the gate has `effect.route`, `effect.budget` and `effect.credential` in its place"
                self.report.error(Code.UNKNOWN_NAME, at, "this machine is only checked, and never runs", advice, name)
        elif deciders := program.deciders(self.scope, name):
            return decision_facts([machine.lowered_decisions[name].answer or INVALID for machine in deciders])
        elif program.known:
            hint = self.report.guess(name, (each for its in program.machines.values() for each in its.decisions))
            self.report.error(Code.UNKNOWN_NAME, at, "the program has no such decision", hint, name)
        return INVALID

    def _integer(self, expression: tree.Expr) -> Operand:
        found = self.operand(expression)
        if found.type is INVALID or is_integer(found.type):
            return found
        message = f"expected an integer, but this is {self.spell(found.type)}"
        self.report.error(misuse_code(found.type), expression, message)
        return WRONG

    def _arithmetic(self, total: Operand, rest: list[tuple[expressions.Operator, tree.Expr]]) -> Operand:
        changes = 0
        for operator, written in rest:
            left, right = total, self._integer(written)
            nonzero = right.type is INVALID or (isinstance(right.type, Range) and not holds(right.type, 0))
            if operator in "/%" and not nonzero:
                self.report.error(Code.DIVISION_BY_ZERO, written, "this divisor may be 0")
            type_: Type = INVALID if INVALID in (left.type, right.type) else Int()
            if isinstance(left.type, Range) and isinstance(right.type, Range):
                type_ = interval(operator, left.type, right.type)
            goes_on = isinstance(left.term, Operation) and left.term.operator == operator
            earlier = left.term.operands if goes_on and isinstance(left.term, Operation) else (left.term,)
            total, changes = Operand(type_, operation(operator, *earlier, right.term)), changes + (not goes_on)
            too_large = isinstance(type_, Range) and max(-type_.low, type_.high) > LARGEST_INTEGER
            if too_large or (changes > _MOST_CHANGES_OF_OPERATOR and not isinstance(total.term, Fixed)):
                fault = f"can pass {LARGEST_INTEGER:,}" if too_large else "is too long"
                self.report.error(Code.LIMIT_EXCEEDED, written, f"this arithmetic {fault}")
                return WRONG
        return total

    def check_word(self, key: str, word: str, at: tree.Node) -> bool:
        """A comparison with a string that the fact never holds would switch its rule off in silence."""
        vocabulary = self.program.vocabulary(key)
        if vocabulary is None or word in vocabulary[1]:
            return True
        noun, words = vocabulary
        qualified = next((f"did you mean `{each}`?" for each in sorted(words) if each.endswith(f".{word}")), None)
        hint = qualified or self.report.guess(word, words) or (f"it has {listed(sorted(words))}" if words else None)
        self.report.error(Code.UNKNOWN_NAME, at, f"the program has no such {noun}", hint, word)
        return False

    def spell(self, type_: Type) -> str:
        text = self.module.spell(type_)
        return text if type_ is LABEL_SET or is_group(type_) else f"`{text}`"


def _fixed(type_: Type, term: Fixed) -> Operand:
    return Operand(Range(term.value, term.value) if is_integer(type_) else type_, term)
