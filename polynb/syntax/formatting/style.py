"""The layout of each form of the language: what stands between its tokens, and which of them go together."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec.structs import replace

from polynb.syntax.formatting.concrete import BLOCKS, LISTS, Branch, Part, gap_between
from polynb.syntax.formatting.printing import Group, Item, Joint
from polynb.syntax.tokens import Token

_TIGHT, _SPACE = Joint(""), Joint(" ")
_CLAUSE = Joint(ends="with-group", indent=2)
_OPERATOR = Joint(ends="with-group")
_IF_FULL = Joint(ends="if-full")
_LINE = Joint(ends="always", indent=2, blanks="keep")
_OPENING = Joint(ends="with-group", indent=2, edge="opening")
_CLOSING = Joint(ends="with-group", indent=0, edge="closing")

_LISTS, _BLOCKS = ({f":{rule}" for rule in rules} for rules in (LISTS, BLOCKS))
_BRACKETS = {"(": "", "[": "", "{": " ", "_PAYLOAD": " "}  # with what pads their contents
_CHAINS = {":either", ":both", ":total", ":product", ":implies", ":leads_to"}
_PROPERTIES = {
    *(":invariant", ":step_property", ":reject_property", ":path_property", ":compose_invariant"),
    *(":never", ":never_allow", ":liveness"),
}
_SET_APART = {":machine", ":configuration", ":policy"}
_NEVER_ON_ONE_LINE = {*_SET_APART, ":tracker", ":match"}
_BRANCHING = {":if", ":match", ":for"}
_LONGEST_ALIGNED = 24

_NO_SPACE_BEFORE = {",", ")", "]", ".", "..", ":", "(", ":args", ":params"}
_NO_SPACE_AFTER = {"(", "[", ".", ".."}
_NO_SPACES = {":label", ":not", ":negate", ":negative", ":index", ":tag", ":input", ":ref_type", ":map_type"}

# What comes before a part of a form, by the kinds of the two.
_BEFORE: dict[str, dict[str, Joint]] = {
    ":require": {"else": _CLAUSE},
    ":guard": {"reject": _CLAUSE},
    ":if": {"else": Joint(indent=0)},
    ":write_entry": {"with": _IF_FULL},
    ":spawn": {"on": _CLAUSE},
    ":never": {"while": _CLAUSE},
    ":liveness": {":fairness": _CLAUSE},
    ":either": {"||": _OPERATOR},
    ":both": {"&&": _OPERATOR},
    ":implies": {"implies": _OPERATOR},
    ":leads_to": {"leads": _OPERATOR},
    ":total": dict.fromkeys(["+", "-"], _OPERATOR),
    ":product": dict.fromkeys(["*", "/", "%"], _OPERATOR),
    ":compare": dict.fromkeys(["==", "!=", "<", "<=", ">", ">="], _IF_FULL),
    ":separated": dict.fromkeys(["|", "or", "<"], _IF_FULL),
    ":tier_line": dict.fromkeys(["prices", "calibration", "max"], _CLAUSE),
    ":instance": {"[": _TIGHT},
    ":machine": {"state": _LINE, ":version": _LINE},
    ":policy": {"scope": _LINE},
    ":obligation": dict.fromkeys([":mitigates", ":implements", ":rule", ":tracker", ":always"], _CLAUSE),
    ":recalled": dict.fromkeys([":mitigates", ":implements"], _CLAUSE),
    ":never_allow": dict.fromkeys([":mitigates", ":implements"], _CLAUSE),
    ":rule": dict.fromkeys([":require", "on"], _CLAUSE),
    ":tracker": dict.fromkeys(["states", "initial", "end"], _LINE),
    ":move": dict.fromkeys(["when", "->"], _CLAUSE),
    ":block": dict.fromkeys(["when", "reason"], _CLAUSE),
}


def items_of(whole: Part, text: str) -> list[Item]:
    """The tokens of `whole`, with a joint between each two. It does not recurse, as a tree may be very deep."""
    items: list[Item] = []
    pending = [iter([whole]) if isinstance(whole, Token) else _outermost(whole)]
    while pending:
        for each in pending[-1]:
            if isinstance(each, Branch):
                pending.append(_form(each, text))
                break
            items.append(each)
        else:
            pending.pop()
    return items


def _outermost(whole: Branch) -> Iterator[Item | Part]:
    parts = whole.parts
    if whole.kind == ":module":
        parts = [Branch(":module", parts[:2]), *(_parts_of(parts[2]) if parts[2:] else ())]
    yield parts[0]
    for before, part in pairwise(parts):
        apart = before.kind == ":module" or before.kind in _SET_APART or part.kind in _SET_APART
        yield from (Joint(ends="always", indent=0, blanks="add" if apart else "keep"), part)


def _form(form: Branch, text: str) -> Iterator[Item | Part]:
    yield Group.CHAIN if form.kind in _CHAINS else Group.PLAIN
    if form.kind == ":union_def":
        yield from _union(form)
    elif form.kind == ":chain":
        opening, inner, closing = form.parts
        ends = _is_long(inner)
        yield from (opening, replace(_OPENING, flat="") if ends else _TIGHT, inner)
        yield from (replace(_CLOSING, flat="") if ends else _TIGHT, closing)
    elif form.kind == ":obligation" and len(form.parts) == 4:
        yield from (*_separated(form.parts[:3], _SPACE), replace(_IF_FULL, indent=2), form.parts[3])
    elif form.kind in _LISTS:
        yield from _separated(_elements(form), replace(_IF_FULL, flat=", ", before=","))
    else:
        yield from _sequence(form.kind, _flattened(form), text)
    yield Group.END


def _flattened(form: Branch) -> list[Part]:
    """A body's lines end with those of its owner, so all branches of an `if` are laid out alike."""
    parts, pending = [], form.parts[::-1]
    while pending:
        part = pending.pop()
        if part.kind == ":body" or part.kind == form.kind == ":if":
            pending += reversed(_parts_of(part))
        else:
            parts.append(part)
    kinds = [part.kind for part in parts]
    if form.kind == ":machine":
        start, end = kinds.index("state"), kinds.index("}") + 1
        parts[start:end] = [Branch("state", parts[start:end])]
    elif form.kind == ":rule":
        start = kinds.index("require")
        parts[start : start + 4] = [Branch(":require", parts[start : start + 4])]
    return parts


def _sequence(kind: str, parts: list[Part], text: str) -> Iterator[Item | Part]:
    index, tall = 0, _is_tall(kind, parts)
    while index < len(parts):
        part = parts[index]
        if index:
            yield _joint(kind, parts[index - 1], part, tall=tall)
        if part.kind in _BRACKETS and parts[index + 1].kind in _LISTS:
            yield from _bracketed(*parts[index : index + 3], text=text)
            index += 2
        elif part.kind in _BLOCKS:
            yield from _block(_parts_of(part), text)
        else:
            yield part
        index += 1


def _is_tall(kind: str, parts: list[Part]) -> bool:
    """Whether a form takes several lines however short it is."""
    lines = (line for part in parts if part.kind in _BLOCKS for line in _parts_of(part))
    else_if = kind == ":if" and any(part.kind == "if" for part in parts[1:])
    guarded = kind == ":rule" and parts[2].kind == "when"
    return kind in _NEVER_ON_ONE_LINE or else_if or guarded or any(line.kind in _BRANCHING for line in lines)


def _joint(kind: str, left: Part, right: Part, *, tall: bool) -> Joint:
    if kind not in (":retry_line", ":bounds", ":audiences"):
        if left.kind == "{" and right.kind == "}":
            return Joint(indent=0, edge="closing")
        if left.kind == "{" or right.kind == "}":
            joint = _OPENING if left.kind == "{" else _CLOSING
            return replace(joint, ends="always") if tall else joint
    if right.kind in _BLOCKS:
        return _LINE
    if (listed := _BEFORE.get(kind, {}).get(right.kind)) is not None:
        return listed
    if (left.kind == ":" and kind in _PROPERTIES) or kind == ":quantified":
        return _CLAUSE
    if left.kind == "," or (left.kind == "<" and _first(right).kind == "-"):  # `<-` is one token
        return _SPACE
    tight = kind in _NO_SPACES or left.kind in _NO_SPACE_AFTER or right.kind in _NO_SPACE_BEFORE
    return _TIGHT if tight else _SPACE


def _block(lines: list[Part], text: str) -> Iterator[Item | Part]:
    """Where there are several fields or instances, their colons line up."""
    named = [line for line in lines if line.kind in (":field", ":instance")]
    widths = [_name_width(line) for line in named]
    column = max((width for width in widths if width <= _LONGEST_ALIGNED), default=0)
    for index, line in enumerate(lines):
        if index:
            yield _LINE
        if len(named) > 1 and line.kind in (":field", ":instance"):
            parts = _parts_of(line)
            colon = [part.kind for part in parts].index(":")
            yield Group.PLAIN
            yield from _sequence(line.kind, parts[:colon], text)
            yield Joint(" " * (1 + max(0, column - _name_width(line))))
            yield from _sequence(line.kind, parts[colon:], text)
            yield Group.END
        else:
            yield line


def _name_width(line: Part) -> int:
    parts = _parts_of(line)
    return sum(len(_first(part).text) for part in parts[: [part.kind for part in parts].index(":")])


def _bracketed(*parts: Part, text: str) -> Iterator[Item | Part]:
    """On one line, or else one element a line with a comma after each. Plain words fill their lines."""
    opening, listed, closing = parts
    elements, pad = _elements(listed), _BRACKETS[opening.kind]
    words = [each for each in elements if isinstance(each, Token)]
    are_words = len(words) == len(elements) and not any(
        gap_between(text, left.end, right.start).has_comments
        for left, right in pairwise([_first(opening), *words, _first(closing)])
    )
    if are_words and len(words) == 1:
        yield from (opening, Joint(pad), words[0], Joint(pad), closing)
        return
    yield from (Group.PLAIN, opening, replace(_OPENING, flat=pad))
    yield from _separated(elements, Joint(", ", "if-full" if are_words else "with-group", 2, before=","))
    yield from (replace(_CLOSING, flat=pad, before=","), closing, Group.END)


def _union(form: Branch) -> Iterator[Item | Part]:
    last = form.parts[-1]
    variants = [part for part in _parts_of(last) if part.kind != "|"] if last.kind == ":separated" else [last]
    yield from _separated(form.parts[:3], _SPACE)
    yield replace(_CLAUSE, after="| ")
    yield from _separated(variants, replace(_CLAUSE, flat=" | ", after="| "))


def _separated(parts: list[Part], joint: Joint) -> Iterator[Item | Part]:
    yield parts[0]
    for part in parts[1:]:
        yield from (joint, part)


def _is_long(part: Part) -> bool:
    return part.kind in _CHAINS or part.kind == ":quantified"


def _elements(listed: Part) -> list[Part]:
    return [part for part in _parts_of(listed) if part.kind != ","]


def _parts_of(part: Part) -> list[Part]:
    assert isinstance(part, Branch)
    return part.parts


def _first(part: Part) -> Token:
    while isinstance(part, Branch):
        part = part.parts[0]
    return part
