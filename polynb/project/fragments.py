"""Cells that hold a machine's members and no machine."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from polynb import syntax
from polynb.diagnostics import Code, Diagnostic, Span
from polynb.project.document import Document, Place, error, split_lines
from polynb.syntax import tree

_BUILT_IN = frozenset({"none", "self", "pre", "post", "action", "True", "False", "Unknown"})
# The attributes under which a bare name is a value, and not the name of something declared.
_EXPRESSION_ROLES = (
    *("condition", "value", "base", "key", "index", "left", "right", "operand", "operands", "options", "items"),
    *("premise", "conclusion", "body", "trigger", "goal", "receiver", "last"),
)
_Line = tuple[str, Place]


def members_of(text: str) -> tuple[tree.Member, ...]:
    """The members that `text` consists of; none if it is anything else."""
    return tuple(member for member in syntax.parse_members(text) if not isinstance(member, Diagnostic))


def outside_a_machine(members: Sequence[tree.Member], machines: Sequence[str]) -> Diagnostic:
    """The answer to a fragment: where it belongs, a skeleton, and the names that it lacks."""
    lacking = _lacking(members)
    into = f"`%%poly --into {machines[-1] if machines else 'module.Machine'}`"
    skeleton = [
        *([f"enum Mode {{ {', '.join(lacking['constructors'])} }}"] if lacking["constructors"] else []),
        "machine Example {",
        "  state {",
        *(f"    {field} : <type> = <initial value>" for field in lacking["fields"] or ["<field>"]),
        "  }",
        *(f"  action {action}(<parameters>)" for action in lacking["actions"]),
        *(f"  effect {effect}(<parameters>) {{ ... }}" for effect in lacking["effects"]),
        "  // the lines of this cell",
        "}",
    ]
    names = "; ".join(
        f"{kind if len(found) > 1 else kind.removesuffix('s')} {', '.join(f'`{name}`' for name in found)}"
        for kind, found in lacking.items()
        if found
    )
    message = "this belongs inside a machine" + (f", and it lacks the {names}" if names else "")
    hint = "\n".join([f"add it to a machine with {into}, or start from this skeleton:", *skeleton])
    return error(Code.SYNTAX, message, members[0].span, hint)


def _lacking(members: Sequence[tree.Member]) -> dict[str, list[str]]:
    nodes = [node for member in members for node in tree.walk(member)]
    actions = {member.name.text for member in members if isinstance(member, tree.Action)}
    effects = {member.name.text for member in members if isinstance(member, tree.Effect | tree.Decision)}
    wanted_actions = [name for node in nodes for name in _actions_named(node)]
    wanted_effects = [name for node in nodes for name in _effects_named(node)]
    local = {name for node in nodes for name in _names_bound(node)}
    known = local | _BUILT_IN | {*actions, *effects, *wanted_actions, *wanted_effects}
    values = [
        name for name in dict.fromkeys(name for node in nodes for name in _values_named(node)) if name not in known
    ]
    # Case has no meaning in the language, but it is the only clue here.
    return {
        "fields": [name for name in values if not name[0].isupper()],
        "constructors": [name for name in values if name[0].isupper()],
        "actions": [name for name in dict.fromkeys(wanted_actions) if name not in actions],
        "effects": [name for name in dict.fromkeys(wanted_effects) if name not in effects],
    }


def _actions_named(node: tree.Node) -> Iterator[str]:
    match node:
        case tree.Handler(action=name) | tree.FairOne(target=tree.Name() as name):
            yield name.text
        case tree.OutcomeLine(invocation=invocation) | tree.After(invocation=invocation):
            yield invocation.action.text
        case tree.Compare(left=tree.Name(text="action"), right=tree.Name() as name):
            yield name.text


def _effects_named(node: tree.Node) -> Iterator[str]:
    match node:
        case tree.Emit(effect=effect) | tree.Never(effect=effect) if len(effect.parts) == 1:
            yield effect.text
        case tree.Call(function=tree.Name(text="emits"), args=[tree.Argument(value=tree.Name() as name), *_]):
            yield name.text


def _names_bound(node: tree.Node) -> Iterator[str]:
    match node:
        case tree.Let() | tree.For() | tree.Binder() | tree.Param() | tree.Caller():
            yield node.name.text
        case tree.Handler(params=params):
            yield from (name.text for name in params or ())
        case tree.OutcomeLine(reply=tree.Name() as name) | tree.Part(value=tree.Dotted(parts=[name])):
            yield name.text


def _values_named(node: tree.Node) -> Iterator[str]:
    """The fields and constructors that `node` itself reads or writes."""
    if isinstance(node, tree.Write | tree.WriteEntry):
        yield node.field.text
    if isinstance(node, tree.Attribute) and isinstance(node.base, tree.Name) and node.base.text in ("pre", "post"):
        yield node.name.text
    for role in _EXPRESSION_ROLES:
        held = getattr(node, role, ())
        yield from (each.text for each in (held if isinstance(held, tuple) else [held]) if isinstance(each, tree.Name))
    if isinstance(node, tree.Is):
        yield from (constructor.text for constructor in node.constructors if len(constructor.parts) == 1)


def merge(host: Document, machine: tree.Machine, fragment: Document, members: Sequence[tree.Member]) -> Document:
    """`host` with the members added to `machine`. One that replaces another takes its place, so input order is kept."""
    old = {_key(member): member.span for member in machine.members}
    new_lines = _placed(fragment)
    closing = Span(machine.span.end_line, machine.span.end_col - 1, machine.span.end_line, machine.span.end_col - 1)
    edits: dict[Span, list[_Line]] = {}
    for member in members:
        lines = _cut(new_lines, member.span)
        edits.setdefault(old.pop(_key(member), closing), []).extend(lines)
    lines = _placed(host)
    for span in sorted(edits, reverse=True):
        (first, first_place), (last, last_place) = lines[span.line - 1], lines[span.end_line - 1]
        before = (first[: span.col - 1].rstrip(), first_place)
        after = (_blank(last[: span.end_col - 1]) + last[span.end_col - 1 :], last_place)
        kept = [[line] if line[0].strip() else [] for line in (before, after)]
        lines[span.line - 1 : span.end_line] = [*kept[0], *edits[span], *kept[1]]
    return replace(host, text="\n".join(text for text, _ in lines), places=tuple(place for _, place in lines))


def _key(member: tree.Member) -> tuple[str, str]:
    """Members with one key may not share a machine. A guard has no name, and goes by its reason."""
    match member:
        case tree.Terminal():
            return "terminal", ""
        case tree.Guard():
            return "guard", member.reason.value
        case tree.Handler():
            return "handler", member.action.text
        case tree.Action() | tree.Effect() | tree.Decision():
            return type(member).__name__, member.name.text
        case _:
            return "property", member.name.text


def _placed(document: Document) -> list[_Line]:
    return [(text, document.place(number)) for number, text in enumerate(split_lines(document.text), 1)]


def _cut(lines: list[_Line], span: Span) -> list[_Line]:
    """The lines of `span` with the comments above and after it, each character in the column that it had."""
    start = span.line - 1
    cut = lines[start : span.end_line]
    text, place = cut[-1]
    if not text[span.end_col - 1 :].lstrip().startswith("//"):
        cut[-1] = (text[: span.end_col - 1], place)
    text, place = cut[0]
    cut[0] = (_blank(text[: span.col - 1]) + text[span.col - 1 :], place)
    while start > 0 and not text[: span.col - 1].strip() and lines[start - 1][0].lstrip().startswith("//"):
        start -= 1
    return [*lines[start : span.line - 1], *cut]


def _blank(text: str) -> str:
    return re.sub(r"[^\t]", " ", text)
