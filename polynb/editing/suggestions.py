"""The words that could stand at a place in a text: keywords from the grammar, and names of the kind that fits."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from polynb.compiler.declarations.labels import LABELS
from polynb.compiler.types import BUILT_IN
from polynb.editing.declared import PROPERTIES, Declared, named_after
from polynb.editing.facts import FACT_STARTS, facts_after
from polynb.editing.reading import resting_places, starts, token_of, trail
from polynb.syntax.automaton import EXPRESSION_KEYWORDS, KEYWORDS, Stack, advance, fits
from polynb.syntax.tokens import Token

Suggestion = tuple[str, str]  # a word and its kind

# The kinds of name that follow a keyword.
_AFTER = {
    **{word: (word,) for word in ("route", "budget", "credential", "audience")},
    **dict.fromkeys(("decide", "adjudicate"), ("decision",)),
    **dict.fromkeys(("retrieve", "remember"), ("source",)),
    "on": ("action",),
    "emit": ("effect", "channel"),
    "uses": ("credential",),
    "cancel": ("timer",),
    "signal": ("child",),
    "starts": ("machine",),
}
# The names that the language itself gives to the expressions of a form.
_GIVEN = {
    "guard": ("action",),
    "step": ("pre", "post", "action", "emits"),
    "reject": ("action", "rejected"),
    "path": ("count", "before"),
    "compose": ("parent", "children", "count", "sum", "all", "any"),
    "configuration": ("count", "sum", "all", "any", "init"),
    "on": ("self",),
    "policy": FACT_STARTS,
}
_REPLY = ("answer", "conf", "margin")


class Suggester:
    def __init__(
        self,
        stacks: Sequence[Stack],
        names: Sequence[Declared],
        modules: Mapping[str, Sequence[Declared]],
        machine: str | None,
    ) -> None:
        """`stacks` is the reading of the text before the word, and `modules` has the names of the used modules."""
        self._tokens: list[Token] = [stack[2] for stack in stacks]
        self._names, self._modules, self._outer_machine = names, modules, machine
        self._trail = trail(stacks[-1]) if stacks else []

    def at(self, stack: Stack, prefix: str, *, starts_line: bool) -> list[Suggestion]:
        places = [stack]
        if starts_line:
            # The line above may be unfinished, so look outwards, but only as far as the block.
            for place in resting_places(stack):
                places += [] if fits(place, "!") else [place]
                if (token := token_of(place)) and (token.kind == "{" or advance(place, "action")):
                    break
        for place in places:
            if found := {word: kind for word, kind in self._all(place) if word.startswith(prefix)}:
                return sorted(found.items())
        return []

    @cached_property
    def _machine(self) -> str | None:
        return named_after(self._trail, "machine") or self._outer_machine

    def _all(self, stack: Stack) -> Iterator[Suggestion]:
        yield from ((word, "keyword") for word in KEYWORDS - EXPRESSION_KEYWORDS if fits(stack, word))
        if fits(stack, "PRIMED") and not fits(stack, "!"):
            yield from ((f"{name}'", kind) for name, kind in self._own("field"))
        if named := advance(stack, "NAME"):
            yield from self._names_at(named)

    def _names_at(self, named: Stack) -> Iterable[Suggestion]:
        before = trail(named)
        kinds = [token.kind for token in before]
        previous = kinds[0] if token_of(named[1]) else ""
        if previous == ".":
            return self._members(named)
        if "labels" in kinds and "}" not in kinds[: kinds.index("labels")]:
            begun = f"{before[1].text}:" if previous == ":" else ""
            return [(each.removeprefix(begun), "label") for each in LABELS if each.startswith(begun)]
        if starts(named, "field", "param", "slot", "variant"):
            return ()
        if starts(named, "type"):
            return [*((name, "type") for name in BUILT_IN), *self._own("type"), *self._module_names()]
        if starts(named, "invocation") or (previous == "->" and "spawn" in kinds):
            elsewhere = starts(named, "invocation") and not {"send", "spawn", "signal"}.isdisjoint(kinds)
            target = self._type_of(_name_before(self._tokens[:-1])) if previous == "<-" else None
            if its := self._of_machine(target, "action"):
                return its
            return self._anywhere("action") if elsewhere else self._own("action")
        if starts(named, "fair_one", "input"):
            return self._own("instance") if "configuration" in kinds else self._own("action")
        if starts(named, "case") or previous == "is" or (previous == "|" and "is" in kinds):
            return self._constructors("match" if starts(named, "case") else "is")
        if starts(named, "expr", "chain"):
            return self._values(named[1], before)
        if previous in _AFTER and (previous == "on" or "{" in kinds):
            return self._own(*_AFTER[previous])
        if kinds[:1] in (["("], [","]) and "on" in kinds:
            return self._owned_by(named_after(before, "on"), "parameter")
        if starts(named, "named", "part"):
            owner = self._word_before(next(token for token in before if token.text == "{"))
            return [*self._owned_by(owner, "slot"), *self._of_machine(owner, "field")]
        if starts(named, "dotted") and previous not in ("module", "use"):
            if starts(named, "constant"):
                return [*self._own("constructor"), ("true", "keyword"), ("false", "keyword")]
            wanted = ("type", "instance") if previous == "in" else ("machine",)
            return [*self._own(*wanted), *self._module_names()]
        if previous == ":" and "by" in kinds:
            return self._own("type")
        if previous in ("to", "one", "about", "for", "cites", "=="):
            return self._owned_by(named_after(before, "effect", "decision"), "parameter")
        return ()

    def _word_before(self, sign: Token) -> str | None:
        return _name_before([token for token in self._tokens if token.start < sign.start])

    def _values(self, stack: Stack, before: Sequence[Token]) -> Iterator[Suggestion]:
        kinds = [token.kind for token in before]
        last = [token.text for token in self._tokens[-2:]]
        if last in (["action", "=="], ["action", "!="]):
            yield from self._own("action")
            return
        if last == ["emits", "("]:
            yield from self._own("effect", "decision")
            return
        is_initial_value = "state" in kinds and "}" not in kinds
        if not is_initial_value:
            yield from self._own("field", "local", "instance")
        yield from self._constructors(last[-1] if last[-1] in ("=", "==", "!=") else None)
        yield from [("none", "constructor"), *self._module_names()]
        yield from ((word, "keyword") for word in EXPRESSION_KEYWORDS if fits(stack, word))
        forms = set(kinds) - (set() if "property" in kinds else {"reject"})
        yield from ((name, "keyword") for form, given in _GIVEN.items() if form in forms for name in given)
        if kinds[0] in ("(", ",") and "(" in kinds:
            yield from self._owned_by(self._word_before(before[kinds.index("(")]), "parameter")
        if form := next((token for token in before if token.kind in PROPERTIES), None):
            said = [token.text for token in self._tokens if token.start > form.start]
            for test in zip(said, said[1:], said[2:], strict=False):
                if test[:2] == ("action", "=="):
                    yield from self._owned_by(test[2], "parameter")

    def _constructors(self, keyword: str | None) -> list[Suggestion]:
        """Those of the type of the value that `keyword` is about, if that is known, and else all."""
        subject = self._subject(keyword) if keyword else None
        if subject == "action":
            return self._own("action")
        type_ = self._type_of(subject)
        if type_ == "Tri":
            return [(name, "constructor") for name in ("True", "False", "Unknown")]
        return self._owned_by(type_, "constructor") or self._own("constructor")

    def _subject(self, keyword: str) -> str | None:
        opener = next((token for token in self._trail if token.kind == keyword), None)
        if opener is None:
            return None
        if [token.kind for token in self._trail[:3]] == ["=", ":", "NAME"]:
            return self._trail[2].text
        if keyword == "match":
            opener = next(token for token in reversed(self._trail) if token.start > opener.start and token.kind == "{")
        return self._word_before(opener)

    def _members(self, named: Stack) -> list[Suggestion]:
        base = _name_before(self._tokens[:-1])
        forms = [token.kind for token in self._trail]
        if "policy" in forms and (facts := facts_after([token.text for token in self._tokens], self._fields_of)):
            return [(name, "field") for name in facts]
        if "decision" in forms and any(name == base for name, _ in self._own("local")):
            return [(name, "field") for name in _REPLY]
        if base in ("pre", "post", "parent"):
            return self._own("field")
        if base == "children":
            return self._own("child")
        for module, names in self._modules.items():
            if module.rpartition(".")[2] == base:
                return _listed(each for each in names if each.kind in ("type", "machine", "constructor"))
        type_ = self._type_of(base)
        if type_ == "Items":
            return [("count", "field")]
        of_instance = "field" if fits(named, "==") else "action"
        return [
            *self._owned_by(base, "constructor"),
            *self._owned_by(type_, "slot"),
            *self._of_machine(type_, of_instance),
        ]

    def _fields_of(self, machine: str) -> list[str]:
        return [name for name, _ in self._of_machine(machine, "field")]

    def _type_of(self, name: str | None) -> str | None:
        typed = [each for each in self._everything() if each.name == name and each.type]
        typed.sort(key=lambda each: each.machine != self._machine)
        return typed[0].type if typed else None

    def _own(self, *kinds: str) -> list[Suggestion]:
        open_forms = {token.start for token in self._trail}
        return _listed(
            each
            for each in self._names
            if each.kind in kinds and each.machine in (None, self._machine) and each.opened_at in (None, *open_forms)
        )

    def _owned_by(self, owner: str | None, kind: str) -> list[Suggestion]:
        return _listed(each for each in self._everything() if owner and (each.owner, each.kind) == (owner, kind))

    def _of_machine(self, machine: str | None, kind: str) -> list[Suggestion]:
        return _listed(each for each in self._everything() if machine and (each.machine, each.kind) == (machine, kind))

    def _anywhere(self, kind: str) -> list[Suggestion]:
        return _listed(each for each in self._everything() if each.kind == kind)

    def _module_names(self) -> list[Suggestion]:
        return [(module, "module") for module in self._modules]

    def _everything(self) -> list[Declared]:
        return [*self._names, *(each for names in self._modules.values() for each in names)]


def _listed(names: Iterable[Declared]) -> list[Suggestion]:
    return [(each.name, each.kind) for each in names]


def _name_before(tokens: Sequence[Token]) -> str | None:
    """The name that `tokens` end with, passing over any `[…]`."""
    depth = 0
    for token in reversed(tokens):
        depth += (token.kind == "]") - (token.kind == "[")
        if depth == 0 and token.kind != "[":
            return token.text.removesuffix("'") if token.kind in ("NAME", "PRIMED") else None
    return None
