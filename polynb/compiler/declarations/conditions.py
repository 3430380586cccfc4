"""Checks and lowers the conditions of a policy."""

from __future__ import annotations

from collections.abc import Sequence

from polynb.compiler.declarations.facts import EITHER, LABEL_SET, is_group
from polynb.compiler.declarations.operands import WRONG, Operand, Operands, operation
from polynb.compiler.types import BOOL, INVALID, TRI, fits, is_integer, misuse_code
from polynb.diagnostics import Code
from polynb.model.expressions import Comparison
from polynb.model.policies import Fixed, Term
from polynb.model.types import CERTAIN, Conf, Int, Range, String, Type, Union
from polynb.syntax import tree

_MIRRORED: dict[Comparison, Comparison] = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Conditions(Operands):
    def condition(self, expression: tree.Expr) -> Term:
        found = self.operand(expression, BOOL)
        if found.type == TRI:
            self.report.error(Code.TRI_WHERE_BOOL_EXPECTED, expression, "a `Tri` is no condition", "test it with `is`")
        elif not fits(found.type, BOOL):
            self.report.mismatch(expression, f"a condition is `bool`, but this is {self.spell(found.type)}")
        return found.term

    def test(self, expression: tree.Expr) -> Operand:
        term = self._test(expression)
        return WRONG if term is None else Operand(BOOL, term)

    def _test(self, expression: tree.Expr) -> Term | None:
        match expression:
            case tree.Not(operand):
                return operation("!", self.condition(operand))
            case tree.And(operands) | tree.Or(operands):
                return operation("&&" if isinstance(expression, tree.And) else "||", *map(self.condition, operands))
            case tree.Implies():
                denied = []
                while isinstance(expression, tree.Implies):
                    denied.append(operation("!", self.condition(expression.premise)))
                    expression = expression.conclusion
                return operation("||", *denied, self.condition(expression))
            case tree.Compare(left, operator, right) if self.needs_context(left) and not self.needs_context(right):
                return operation(operator, *reversed(self._compared(right, _MIRRORED[operator], [left])))
            case tree.Compare(left, operator, right):
                return operation(operator, *self._compared(left, operator, [right]))
            case tree.In(value, options):
                return operation("in", *self._compared(value, "==", options))
            case tree.Is(value, constructors):
                subject = self.operand(value)
                if not isinstance(union := subject.type, Union) or union is LABEL_SET:
                    self.report.mismatch(value, f"`is` tests an enum or a union, but this is {self.spell(union)}")
                elif union is not INVALID:
                    names = [self.constructor(name, name.text, union).term for name in constructors]
                    return operation("is", subject.term, *names)
            case tree.Has(value, label):
                labels = self.operand(value)
                if labels.type is LABEL_SET:
                    self.check_word(labels.key, label.value, label)
                    return operation("has", labels.term, Fixed(label.value))
                if labels.type is not INVALID:
                    self.report.mismatch(value, f"`has` tests `effect.labels`, but this is {self.spell(labels.type)}")
            case tree.Primed():
                self.report.error(Code.READ_OF_PRIMED_FIELD, expression, "a policy cannot read a primed field")
            case _:
                self.report.mismatch(expression, "a policy has no binders and no children")
        return None

    def _compared(self, subject: tree.Expr, operator: Comparison, others: Sequence[tree.Expr]) -> list[Term]:
        """The subject and the others, each as the comparison takes it."""
        left = self.operand(subject)
        if left.type is LABEL_SET or is_group(left.type):
            hint = 'test a label with `has "…"`' if left.type is LABEL_SET else "compare one of its fields"
            self.report.mismatch(subject, f"{self.spell(left.type)} cannot be compared", hint)
            return [WRONG.term]
        terms = [left.term]
        for other in others:
            right = self.operand(other, left.type)
            terms.append(right.term)
            if left.type is INVALID or right.type is INVALID:
                terms[-1] = WRONG.term
            elif isinstance(left.type, Conf) and not isinstance(left.term, Fixed):
                terms[-1] = self._threshold(left, operator, right, other)
            elif isinstance(right.type, Conf) and not isinstance(right.term, Fixed):
                terms[0] = self._threshold(right, _MIRRORED[operator], left, subject)
            elif not _comparable(left.type, right.type):
                self.report.mismatch(other, f"{self.spell(left.type)} cannot be compared with {self.spell(right.type)}")
                terms[-1] = WRONG.term
            elif operator not in ("==", "!=") and not is_integer(left.type):
                message = f"`{operator}` needs integers, but this is {self.spell(left.type)}"
                self.report.error(misuse_code(left.type), subject, message)
                terms[-1] = WRONG.term
            elif isinstance(left.type, String):
                for fact, word, at in ((left, right.term, other), (right, left.term, subject)):
                    if isinstance(word, Fixed):
                        self.check_word(fact.key, word.value, at)
        return terms

    def _threshold(self, certainty: Operand, operator: Comparison, bound: Operand, at: tree.Expr) -> Term:
        if not isinstance(bound.term, Fixed) or not isinstance(bound.type, Conf | Range | Int):
            message = "a confidence or margin can only be compared with a constant number"
            self.report.error(Code.CONFIDENCE_NOT_COMPARED, at, message)
        elif not 0 <= (value := bound.term.value * (1 if isinstance(bound.type, Conf) else CERTAIN)) <= CERTAIN:
            self.report.mismatch(at, "a confidence or margin lies between 0 and 1")
        else:
            if certainty.path[:1] == ("decision",):
                self.thresholds.append((certainty.path, operator, value))
            return Fixed(value)
        return WRONG.term


def _comparable(first: Type, second: Type) -> bool:
    if isinstance(first, Union) and isinstance(second, Union):
        return not set(first.name.split(EITHER)).isdisjoint(second.name.split(EITHER))
    return fits(first, second)
