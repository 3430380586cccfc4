"""How the word at a cursor could go on."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from polynb.editing.declared import Declared, declared_in
from polynb.editing.reading import MODULE, read_loosely
from polynb.editing.suggestions import Suggester, Suggestion
from polynb.syntax.automaton import Stack

_IN_STRING_OR_COMMENT = re.compile(r'(?>(?:[^"/]|/(?!/)|"(?>(?:[^"\\]|\\.)*)")*)(?:"|//)')


def complete_line(
    line: str, modules: Callable[[], Iterable[str]], words: Callable[[str], list[Suggestion]]
) -> tuple[str, list[Suggestion]]:
    """The word begun at the end of `line`, and its endings: `modules` after `use`, and else the `words` for it."""
    prefix = re.split(r"[^\w$]", line)[-1]
    if _IN_STRING_OR_COMMENT.match(line):
        return prefix, []
    if used := re.fullmatch(r"\s*use\s+([\w$.]*)", line):
        return used[1], [(module, "module") for module in modules() if module.startswith(used[1])]
    return prefix, words(prefix)


def words_at(
    text: str,
    start: int,
    prefix: str,
    used: Mapping[str, str],
    roots: Sequence[Stack] = (MODULE,),
    machine: str | None = None,
    around: str = "",
) -> list[Suggestion]:
    """`used` has the text of each used module. `text` is read from the last of `roots`, and may open with any.

    A fragment belongs to `machine`, in the module whose text is `around`.
    """
    # Neither the word being typed, nor a local name that comes after it, is a suggestion.
    names = declared_in([stack for stack in read_loosely(text, roots[-1]) if stack[2].start != start], machine)
    stacks = read_loosely(text[:start], roots[-1])
    names = [each for each in names if each.kind != "local"]
    names += (each for each in declared_in(stacks, machine) if each.kind == "local")
    names += names_of(around)
    suggester = Suggester(stacks, names, {module: names_of(each) for module, each in used.items()}, machine)
    if stacks:
        starts_line = not text[text.rfind("\n", 0, start) + 1 : start].strip()
        return suggester.at(stacks[-1], prefix, starts_line=starts_line)
    return [found for each in roots for found in suggester.at(each, prefix, starts_line=False)]


@lru_cache(maxsize=32)
def names_of(text: str) -> list[Declared]:
    text = text.replace("\r", "\n")
    return [each for each in declared_in(read_loosely(text, MODULE)) if each.opened_at is None]
