"""Slips that a few neighbouring tokens give away, with what to write instead."""

from collections.abc import Set

from polynb.syntax.tokens import MS_PER_UNIT, Token

_MEMBERS = frozenset({"action", "on", "terminal", "guard", "effect", "decision", "invariant", "never", "liveness"})
_DECLARATIONS = frozenset({
    "use", "enum", "type", "claims", "machine", "service", "configuration", "policy", "audience", "source",
    "credential", "channel", "route", "budget",
})  # fmt: skip
_LONGEST_DURATION = 20
NO_CONDITIONAL = "there is no conditional expression; write `if c { x' = a } else { x' = b }`"


def advice(before: Token, token: Token, after: Token, fitting: Set[str]) -> str | None:
    """`token` is the one that does not fit, and `fitting` has the kinds that would."""
    for look in (_in_a_statement, _in_an_expression, _in_a_declaration):
        if found := look(before, token, after, fitting):
            return found
    return None


def misplaced(token: Token, fitting: Set[str]) -> str | None:
    """Advice for a declaration on the wrong side of a machine's braces, which a lost brace would also explain."""
    if token.text in _DECLARATIONS and "terminal" in fitting:
        return f"`{token.text}` belongs outside the machine"
    if token.text in _MEMBERS and "enum" in fitting:
        return f"`{token.text}` belongs inside a machine"
    if token.text in _MEMBERS and "state" in fitting:
        return "a machine starts with its `state { … }` block"
    return None


def _in_a_statement(before: Token, token: Token, after: Token, fitting: Set[str]) -> str | None:
    text = token.text
    if "PRIMED" in fitting and token.kind == "NAME":
        if text in ("self", "this") and after.kind == ".":
            return f"a field is written by its name alone, with a prime: `x' = …`, with no `{text}.`"
        if after.kind in ("+", "-"):
            return f"a write needs a prime and gives the whole value: `{text}' = {text} {after.kind} 1`"
        if text == "return":
            return 'there is no `return`; a handler runs to its end, or stops with `reject "reason"`'
    if text == ":" and after.kind == "=" and "=" in fitting:
        return "write `=` in place of `:=`"
    if "else" in fitting and "&&" in fitting and (token.kind in ("PRIMED", "}") or text in ("require", "emit", "if")):
        return 'each `require` ends with `else reject "reason"`'
    if fitting == {"STRING"} and token.kind == "NAME":
        return f'put it in double quotes: `"{text}"`'
    return None


def _in_an_expression(before: Token, token: Token, after: Token, fitting: Set[str]) -> str | None:
    if before.text == "if" and before.kind == "NAME":
        return NO_CONDITIONAL
    if token.kind == "DURATION" and "INT" in fitting and "!" in fitting and len(token.text) < _LONGEST_DURATION:
        digits = token.text.rstrip("".join(MS_PER_UNIT))
        milliseconds = int(digits) * MS_PER_UNIT[token.text[len(digits) :]]
        return f"an expression has no durations, and an age is in milliseconds: write `{milliseconds}`"
    if token.kind == ":" and after.kind == ":":
        return "write `.` in place of `::`"
    if before.kind == "in" and after.kind == ".." and "{" in fitting:
        return "`in` takes a list, as in `x in { 1, 2 }`; for a range, write `x >= 1 && x <= 2`"
    if before.kind == "is" and token.kind in ("INT", "STRING"):
        return "`is` tests a constructor; write `==`"
    if before.text == "always" and "leads" in fitting:
        return "what must always hold is an `invariant`; a `liveness` says `eventually …` or `… leads to …`"
    return None


def _in_a_declaration(before: Token, token: Token, after: Token, fitting: Set[str]) -> str | None:
    text = token.text
    if text == "import" and "use" in fitting:
        return "write `use` in place of `import`"
    if text == "property" and "invariant" in fitting:
        return "write `invariant` for what holds in each state, or `step property` for what holds of each step"
    if fitting == {"("} and before.kind == "NAME":
        return f"the parentheses are needed even when empty: `{before.text}()`"
    if fitting == {":"} and before.kind == "DASHED":
        return "a property starts with its name and a colon, as in `invariant never-negative: …`"
    if fitting == {":"} and token.kind in (")", ","):
        return f"`{before.text}` needs a type, as in `{before.text}: 0..3`"
    if text == ":" and fitting == {")", ","}:
        return "a handler lists only the names of its parameters; their types belong to the `action`"
    return None
