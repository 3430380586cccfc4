"""Checks the names and types in a policy's expressions."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.facts import LABEL_SET, Program, decision_facts, is_group, state_facts
from polynb.compiler.definitions import resolve_type
from polynb.compiler.expressions import constant
from polynb.compiler.scopes import ModuleScope
from polynb.compiler.types import BOOL, BUILT_IN, INVALID, TRI, fits, is_integer, misuse_code
from polynb.diagnostics import Code
from polynb.model.expressions import Comparison
from polynb.model.types import CERTAIN, Conf, Int, Items, Map, Range, Record, String, Type, Union, Value
from polynb.syntax import tree

_FUNCTIONS = ("machine", "decision", "unknown", "age", "statusAge")
_MIRRORED: dict[Comparison, Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Operand(Struct, frozen=True):
    """`fact` is the path of a fact, such as ("decision", "sort", "conf"); `value` is that of a constant."""

    type: Type
    fact: tuple[str, ...] = ()
    value: Value = None


_WRONG = Operand(INVALID)


class Conditions:
    """Checks the expressions of one policy, and notes what they read."""

    def __init__(self, program: Program, module: ModuleScope, policy: tree.Policy) -> None:
        self.program, self.module, self.report = program, module, module.report
        self.scope = policy.scope.value
        self.facts = program.facts(self.scope)
        self.reads: set[tuple[str, ...]] = set()
        self.thresholds: list[tuple[tuple[str, ...], Comparison, int]] = []
        written = (entry for entry in policy.entries if isinstance(entry, tree.Var))
        declared = self.report.unique("the var", written, lambda var: var.name)
        self.vars = {name: Operand(resolve_type(module, var.type, self.report)) for name, var in declared.items()}
        for name, var in declared.items():
            self.vars[name] = self._var(var, self.vars[name].type)

    def condition(self, expression: tree.Expr) -> None:
        type_ = self._operand(expression, BOOL).type
        if type_ == TRI:
            self.report.error(Code.TRI_WHERE_BOOL_EXPECTED, expression, "a `Tri` is no condition", "test it with `is`")
        elif not fits(type_, BOOL):
            self.report.mismatch(expression, f"a condition is `bool`, but this is {self._spell(type_)}")

    def _var(self, var: tree.Var, type_: Type) -> Operand:
        names = {node.text for node in tree.walk(var.value) if isinstance(node, tree.Name)}
        if type_ is INVALID or names.isdisjoint(self.vars):
            found = constant(self.module, var.value, type_, self.report)
            return _WRONG if found.type is INVALID else Operand(type_, value=found.value)
        self.reads.clear()
        operand = self._operand(var.value, type_)
        if self.reads or var.name.text in names:
            self.report.mismatch(var.value, f"`{var.name.text}` must be a constant")
        elif not fits(operand.type, type_):
            self.report.mismatch(var.value, f"expected {self._spell(type_)}, but this is {self._spell(operand.type)}")
        return Operand(type_, value=operand.value)

    def _operand(self, expression: tree.Expr, expected: Type | None = None) -> Operand:
        match expression:
            case tree.Int(value):
                return Operand(Range(value, value), value=value)
            case tree.String(text):
                return Operand(String(), value=text)
            case tree.Decimal():
                return Operand(Conf(), value=expression.thousandths)
            case tree.Name(name) if name in self.vars:
                return self.vars[name]
            case _ if self._needs_context(expression):
                return self._literal(expression, expected)
            case tree.Name(name):
                return Operand(self.facts[name], (name,))
            case tree.Attribute(base, name):
                return self._attribute(self._operand(base), name)
            case tree.Index():
                return self._entry(expression)
            case tree.Call():
                return self._call(expression)
            case tree.Negate(operand):
                self._integer(operand)
                return Operand(Int())
            case tree.Arithmetic():
                return self._arithmetic(expression)
        return self._test(expression)

    def _test(self, expression: tree.Expr) -> Operand:
        match expression:
            case tree.Not() | tree.And() | tree.Or() | tree.Implies():
                for operand in tree.children(expression):
                    self.condition(operand)  # type: ignore[arg-type]
            case tree.Compare(left, operator, right) if self._needs_context(left) and not self._needs_context(right):
                self._compare(right, _MIRRORED[operator], [left])
            case tree.Compare(left, operator, right):
                self._compare(left, operator, [right])
            case tree.In(value, options):
                self._compare(value, "==", options)
            case tree.Is(value, constructors):
                type_ = self._operand(value).type
                if not isinstance(type_, Union) or type_ is LABEL_SET:
                    self.report.mismatch(value, f"`is` tests an enum or a union, but this is {self._spell(type_)}")
                elif type_ is not INVALID:
                    for name in constructors:
                        self._constructor(name, name.text, type_)
            case tree.Has(value, label):
                labels = self._operand(value)
                if labels.type is LABEL_SET:
                    self._check_word(labels, label.value, label)
                elif labels.type is not INVALID:
                    self.report.mismatch(value, f"`has` tests `effect.labels`, but this is {self._spell(labels.type)}")
            case tree.Primed():
                self.report.error(Code.READ_OF_PRIMED_FIELD, expression, "a policy cannot read a primed field")
                return _WRONG
            case tree.Quantified() | tree.Spawned():
                self.report.mismatch(expression, "a policy has no binders and no children")
        return Operand(BOOL)

    def _needs_context(self, expression: tree.Expr) -> bool:
        """Whether this is a constant that takes its type from where it stands."""
        while isinstance(expression, tree.Attribute):
            expression = expression.base
        if isinstance(expression, tree.Name):
            return expression.text not in self.vars and expression.text not in self.facts
        return isinstance(expression, tree.Construct | tree.ListLiteral | tree.BraceLiteral)

    def _literal(self, expression: tree.Expr, expected: Type | None) -> Operand:
        if expected is INVALID:
            return _WRONG
        names = [node for node in tree.walk(expression) if isinstance(node, tree.Name)]
        is_path = isinstance(expression, tree.Name | tree.Attribute)
        if is_path and isinstance(expected, Union):
            return self._constructor(expression, ".".join(name.text for name in names), expected)
        if (
            is_path
            and isinstance(expected, String)
            and len(names) == 1
            and not self.report.guess(names[0].text, self.vars)
        ):
            self.report.unknown(
                names[0], f"there is no var `{names[0].text}`", (), f'a string is written "{names[0].text}"'
            )
        elif is_path and (expected is None or names[0].text != "none"):
            hint = f"a fact starts with {', '.join(self.facts)}, machine(…) or decision(…)"
            self.report.unknown(names[0], f"there is no fact or var `{names[0].text}`", [*self.facts, *self.vars], hint)
        elif expected is None:
            self.report.error(Code.AMBIGUOUS_CONSTRUCTOR, expression, "nothing here says which type this has")
        else:
            return Operand(constant(self.module, expression, expected, self.report).type)
        return _WRONG

    def _constructor(self, at: tree.Node, text: str, union: Union) -> Operand:
        # Policies name machines by string, so they name those machines' enums without a `use`.
        qualifier, _, name = text.rpartition(".")
        if name in union.names and (not qualifier or f".{union.name}".endswith(f".{qualifier}")):
            return Operand(union)
        elsewhere = any(module.types_with(name) for module in self.program.modules)
        hint = self.report.guess(name, [*union.names, *self.vars]) or f"it has {listed(union.names)}"
        message = f"{self._spell(union)} has no constructor `{text}`"
        self.report.error(Code.TYPE_MISMATCH if elsewhere else Code.UNKNOWN_NAME, at, message, hint, text)
        return _WRONG

    def _attribute(self, base: Operand, name: tree.Name) -> Operand:
        fact = (*base.fact, name.text) if base.fact else ()
        self.reads |= {fact} if fact else set()
        if base.type is INVALID:
            return Operand(INVALID, fact)
        if isinstance(base.type, Items) and name.text == "count":
            return Operand(Int())
        if not isinstance(base.type, Record):
            self.report.error(misuse_code(base.type), name, f"{self._spell(base.type)} has no fields")
            return _WRONG
        parts = {part.name: part.type for part in base.type.parts}
        if name.text not in parts:
            hint = f"there {'is' if len(parts) == 1 else 'are'} {listed(list(parts))}" if parts else None
            self.report.unknown(name, f"there is no field `{name.text}` here", parts, hint)
            return _WRONG
        if parts[name.text] == BUILT_IN["Principal"] and base.fact in (("step", "claims"), ("lineage", "origin")):
            self.report.error(Code.PRINCIPAL_NOT_OPAQUE, name, f"a policy cannot read the `Principal` `{name.text}`")
            return _WRONG
        return Operand(parts[name.text], fact)

    def _entry(self, expression: tree.Index) -> Operand:
        base = self._operand(expression.base).type
        if base is INVALID:
            return _WRONG
        if not isinstance(base, Map) or isinstance(expression.index, tree.Star):
            self.report.mismatch(expression, "only a map can be indexed, and only by one key")
            return _WRONG
        key = self._operand(expression.index, base.key).type
        outside = isinstance(key, Range) and isinstance(base.key, Range) and (key.low < 0 or key.high > base.key.high)
        if outside or not fits(key, base.key):
            self.report.mismatch(expression.index, f"the keys of this map are {self._spell(base.key)}")
        return Operand(base.entry)

    def _call(self, call: tree.Call) -> Operand:
        function = call.function.text
        if function not in _FUNCTIONS:
            hint = f"a policy can call {listed(_FUNCTIONS)}"
            self.report.unknown(call.function, f"there is no function `{function}`", _FUNCTIONS, hint)
            return _WRONG
        if len(call.args) != 1 or call.args[0].name:
            self.report.mismatch(call, f"`{function}` takes one argument, without a name")
            return _WRONG
        argument = call.args[0].value
        operand = self._operand(argument)
        self.reads.add((function,))
        if function == "unknown":
            return Operand(BOOL)
        if function in ("age", "statusAge"):
            if operand.fact != ("step", "claims") and operand is not _WRONG:
                self.report.mismatch(argument, f"`{function}` applies only to `step.claims`")
            return Operand(Int())
        if isinstance(operand.type, String) and operand.value is not None:
            return Operand(self._looked_up(function, operand.value, argument), (function, operand.value))
        if operand is not _WRONG:
            self.report.mismatch(argument, f"`{function}` takes a name in quotes")
        return _WRONG

    def _looked_up(self, function: str, name: str, at: tree.Node) -> Type:
        program = self.program
        if function == "machine":
            if machine := program.machines.get(name) or program.conversations.get(name):
                return state_facts(machine)
            self._check_word(Operand(String(), ("effect", "machine")), name, at)
        elif deciders := program.deciders(self.scope, name):
            return decision_facts(machine.lowered_decisions[name].answer or INVALID for machine in deciders)
        elif program.known:
            hint = self.report.guess(
                name, (each for machine in program.machines.values() for each in machine.decisions)
            )
            self.report.error(Code.UNKNOWN_NAME, at, "the program has no such decision", hint, name)
        return INVALID

    def _integer(self, expression: tree.Expr) -> Type:
        type_ = self._operand(expression).type
        if type_ is not INVALID and not is_integer(type_):
            self.report.error(misuse_code(type_), expression, f"expected an integer, but this is {self._spell(type_)}")
        return type_

    def _arithmetic(self, chain: tree.Arithmetic) -> Operand:
        for operator, operand in zip(("+", *chain.operators), chain.operands, strict=True):
            type_ = self._integer(operand)
            if operator in "/%" and isinstance(type_, Range) and type_.low <= 0 <= type_.high:
                self.report.error(Code.DIVISION_BY_ZERO, operand, "this divisor may be 0")
        return Operand(Int())

    def _compare(self, subject: tree.Expr, operator: Comparison, others: Sequence[tree.Expr]) -> None:
        left = self._operand(subject)
        if left.type is LABEL_SET or is_group(left.type):
            hint = 'test a label with `has "…"`' if left.type is LABEL_SET else "compare one of its fields"
            self.report.mismatch(subject, f"{self._spell(left.type)} cannot be compared", hint)
            return
        for other in others:
            right = self._operand(other, left.type)
            if left.type is INVALID or right.type is INVALID:
                continue
            if isinstance(left.type, Conf) and left.fact:
                self._threshold(left, operator, right, other)
            elif isinstance(right.type, Conf) and right.fact:
                self._threshold(right, _MIRRORED[operator], left, subject)
            elif not fits(left.type, right.type):
                self.report.mismatch(
                    other, f"{self._spell(left.type)} cannot be compared with {self._spell(right.type)}"
                )
            elif operator not in ("==", "!=") and not is_integer(left.type):
                message = f"`{operator}` needs integers, but this is {self._spell(left.type)}"
                self.report.error(misuse_code(left.type), subject, message)
            elif isinstance(left.type, String):
                self._check_word(left, right.value, other)
                self._check_word(right, left.value, subject)

    def _threshold(self, certainty: Operand, operator: Comparison, bound: Operand, at: tree.Expr) -> None:
        if bound.value is None or not isinstance(bound.type, Conf | Range | Int):
            message = "a confidence or margin can only be compared with a constant number"
            self.report.error(Code.CONFIDENCE_NOT_COMPARED, at, message)
        elif not 0 <= (value := bound.value * (1 if isinstance(bound.type, Conf) else CERTAIN)) <= CERTAIN:
            self.report.mismatch(at, "a confidence or margin lies between 0 and 1")
        else:
            self.thresholds.append((certainty.fact, operator, value))

    def _check_word(self, fact: Operand, word: str | None, at: tree.Node) -> None:
        """A comparison with a string that the fact never holds would switch its rule off in silence."""
        vocabulary = self.program.vocabulary(fact.fact)
        if word is not None and vocabulary and word not in vocabulary[1]:
            noun, words = vocabulary
            qualified = next((f"did you mean `{each}`?" for each in sorted(words) if each.endswith(f".{word}")), None)
            hint = qualified or self.report.guess(word, words) or (f"it has {listed(sorted(words))}" if words else None)
            self.report.error(Code.UNKNOWN_NAME, at, f"the program has no such {noun}", hint, word)

    def _spell(self, type_: Type) -> str:
        text = self.module.spell(type_)
        return text if type_ is LABEL_SET or is_group(type_) else f"`{text}`"
