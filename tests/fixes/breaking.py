"""Makes, in any program, the mistakes that the typed fixes are for."""

from itertools import pairwise

from polynb.diagnostics import Span, TextEdit
from polynb.fixes import edited
from polynb.syntax import parse, tree


def _each(root, kind):
    return [each for each in tree.walk(root) if isinstance(each, kind)]


def _after(node, text):
    return TextEdit(Span(node.span.end_line, node.span.end_col, node.span.end_line, node.span.end_col), text)


def _before(node, text):
    return TextEdit(Span(node.span.line, node.span.col, node.span.line, node.span.col), text)


def _primed_read(root):
    for machine in _each(root, tree.Machine):
        fields = {field.name.text for field in machine.fields}
        for test in _each(machine, tree.Compare):
            yield from ([_after(side, "'")] for side in tree.children(test) if getattr(side, "text", "") in fields)


def _missing_case(root):
    for handler in _each(root, tree.Handler):
        writes = [each.span for each in _each(handler, tree.Write | tree.WriteEntry)]
        for match in _each(handler, tree.Match):
            # After a write, a case may not reject.
            if len(match.cases) > 1 and all(write > match.span for write in writes):
                yield [TextEdit(match.cases[-1].span, "")]


def _unread_binder(root):
    return ([TextEdit(part.value.span, "unread")] for part in _each(root, tree.Part))


def _late_require(root):
    for body in _each(root, tree.Body):
        for first, second in pairwise(body.statements):
            if isinstance(first, tree.Write) and not isinstance(second, tree.Reject):
                yield [_after(second, ' require 1 < 2 else reject "late" ')]


def _no_class(root):
    return ([TextEdit(line.span, "")] for line in _each(root, tree.ClassLine))


def _twin_constructor(root):
    for enum in _each(root, tree.EnumDef):
        member = enum.members[0].text
        for body in (handler.body for handler in _each(root, tree.Handler) if handler.body.statements):
            yield [_after(enum, f" enum Twin {{ {member} }} "), _before(body.statements[0], f"let twin = {member} ")]


MISTAKES = {
    "PL1005": _twin_constructor,
    "PL1202": _primed_read,
    "PL1501": _missing_case,
    "PL1504": _unread_binder,
    "PL2101": _late_require,
    "PL6304": _no_class,
}


def broken(text, dice):
    """One text for each kind of mistake that the program has room for."""
    root = parse(text)
    for mistakes in MISTAKES.values():
        if places := list(mistakes(root)):
            yield edited(text, dice.choice(places))
