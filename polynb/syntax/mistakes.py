"""Puts a syntax error into words, and names its cause where it is a common one."""

import unicodedata

from polynb.diagnostics import Code, did_you_mean
from polynb.syntax.automaton import EXPRESSION_KEYWORDS, KEYWORDS, Stack, expected
from polynb.syntax.habits import NO_CONDITIONAL, advice, misplaced
from polynb.syntax.source import Source, Unreadable
from polynb.syntax.tokens import BAD, END, MS_PER_UNIT, Token, braces, scan

_NOUNS = {
    "NAME": "a name",
    "DASHED": "a name",
    "PRIMED": "a write such as `x' = …`",
    "INT": "a whole number",
    "DECIMAL": "a decimal such as `0.5`",
    "DURATION": "a duration such as `30s`",
    "STRING": "a string",
    "_SKIPPED": "`{`",
    END: "the end of the file",
}
_COMPARISONS = {"==", "!=", "<", "<=", ">", ">=", "in", "is", "has"}
_OPERATORS = _COMPARISONS | {"+", "-", "*", "/", "%", "&&", "||", "implies", "spawned", ".", "[", "(", "_PAYLOAD"}
_OPERANDS = {"NAME", "PRIMED", "INT", "DECIMAL", "STRING", "(", "[", "{", "!", "-", *EXPRESSION_KEYWORDS}
_SET_ASIDE = {"workflow", "world"}
# What people type or paste, and how poly spells it.
_SPELLINGS = {
    "and": "&&", "or": "||", "&": "&&", "|": "||", "=": "==", "==": "=", "=>": "->", "->": "=>",
    "\u2264": "<=", "\u2265": ">=", "\u2260": "!=", "\u2192": "->", "\u2190": "<-", "\u21d2": "=>", "\u2227": "&&",
    "\u2228": "||", "\u00ac": "!", "\u00d7": "*", "\u2026": "..", "\u2212": "-", "\u2013": "-", "\u2014": "-",
}  # fmt: skip
_CURLY_QUOTES = "\u201c\u201d\u201e\u201f\u00ab\u00bb"
_CURLY_APOSTROPHES = "\u2018\u2019\u2032\u00b4"
_COMMENT_ADVICE = "a comment starts with `//` and runs to the end of the line"
_STRAY = {
    ";": ("poly has no semicolons", "remove the `;`"),
    "#": ("`#` does not start a comment", _COMMENT_ADVICE),
    "/*": ("poly has no `/* … */` comments", _COMMENT_ADVICE),
    '"': ("this string is not closed before the end of its line", 'end it with `"`; write a line break as `\\n`'),
    "'": ("a single quote can only be a prime, directly after a field's name", "a string takes double quotes"),
    "?": ("`?` has no meaning in poly", NO_CONDITIONAL),
    "`": ("a backtick cannot stand here", "if this was pasted from Markdown, remove the fence around it"),
    "\0": ("the text holds a NUL character, so it may be UTF-16 or not text at all", "save it with the UTF-8 encoding"),
}


class Mistake:
    """The first token that does not fit, with the one before it and the brackets that are still open."""

    def __init__(
        self, source: Source, stack: Stack, token: Token, previous: tuple[Stack, Token] | None, opened: list[Token]
    ) -> None:
        self.source, self.token, self.opened = source, token, opened
        self.expected = expected(stack)
        self.before = previous[1] if previous else Token("", "", 0, 0)
        self.expected_before = expected(previous[0]) if previous else set()
        self.after = scan(source.text, token.end)

    def explain(self) -> Unreadable:
        token = self.token
        if token.kind == END:
            return self._ends_early()
        if token.kind == BAD:
            return self._error(*_stray(token.text))
        if self.after.kind == BAD and self.after.start == token.end and _splits_word(self.after.text):
            return self._error(*_stray(self.after.text), self.after)
        if "module" in self.expected:
            message = f"the `module` line is missing: expected `module`, found {_shown(token)}"
            return self._error(
                message, did_you_mean(token.text, ["module"]) or "start with a line such as `module shop`"
            )
        message = f"expected {_summary(self.expected)}, found {_shown(token)}"
        hint = advice(self.before, token, self.after, self.expected) or self._habit() or self._misread_word()
        return self._error(message, hint or self._typo() or self._unbalanced() or misplaced(token, self.expected))

    def _error(self, message: str, hint: str | None, at: Token | None = None) -> Unreadable:
        at = at or self.token
        return Unreadable(Code.SYNTAX, message, self.source.span(at.start, at.end), hint)

    def _ends_early(self) -> Unreadable:
        if "module" in self.expected:
            message = "the source is empty" + (" apart from comments" if self.source.text.strip() else "")
            return self._error(message, "start with a line such as `module shop`", self.before)
        message = f"expected {_summary(self.expected)}, found the end of the file"
        return self._error(message, self._never_closed() if self.opened else None, self.before)

    def _habit(self) -> str | None:
        """Advice for something that another language would accept."""
        text, before, fitting = self.token.text, self.before, self.expected
        touching = before.end == self.token.start
        if "PRIMED" in fitting and self.token.kind == "NAME" and self.after.kind in ("=", "[", ".", ":"):
            if self.after.kind == "[":
                return f"write one entry of a map as `{text}' = {text} with [key] = value`"
            return f"a write needs a prime and gives the whole value: `{text}' = …`"
        if "PRIMED" in fitting and self.after.text == "'":
            return f"the prime goes directly after the name: `{text}'`"
        if before.kind == "PRIMED" and text in ("+", "-", "*", "["):
            field = before.text[:-1]
            rest = "with [key] = value" if text == "[" else f"{text} …"
            return f"a write gives the whole value: `{field}' = {field} {rest}`"
        if text in _COMPARISONS and "&&" in fitting:
            return "comparisons do not chain; join them with `&&`, as in `a < b && b < c`"
        if text == "<-" and "<" in fitting:
            return "`<-` is one token; to compare with a negative number, write `< -` with a space"
        if text == "=" and touching and before.kind in ("==", "!="):
            return f"write `{before.kind}`"
        if text in ("=>", "->") and "implies" in fitting and self.after.kind != "{" and _SPELLINGS[text] not in fitting:
            return "an implication is written `implies`"
        if _SPELLINGS.get(text) in fitting:
            return f"write `{_SPELLINGS[text]}` in place of `{text}`"
        if text in ("forall", "exists") and "!" in fitting:
            return f"`{text}` is a keyword here; after an operator, put the whole `{text} …` in parentheses"
        if "DURATION" in fitting and self.token.kind in ("INT", "DECIMAL"):
            return f"a duration is a whole number directly followed by its unit: {', '.join(MS_PER_UNIT)}"
        if text == "," and "derived" in fitting:
            return "the fields of `state` have no commas between them"
        if text == ":" and "derived" in fitting:
            return f"`{before.text}:` starts the next field, so the one before it lacks its initial value"
        if "check" in fitting and "=" in fitting:
            return "each field needs an initial value, as in `count: 0..3 = 0`"
        if text in ("elif", "elsif", "elseif") and before.kind == "}":
            return "write `else if`"
        return None

    def _misread_word(self) -> str | None:
        """Advice when the word before was taken for a name, so that the error shows one token late."""
        word = self.before.text
        if self.before.kind in ("forall", "exists"):
            return f"`{word}` is a keyword in an expression, and starts `{word} i in group: …`"
        if self.token.kind == "=" and "PRIMED" in self.expected_before and word.isidentifier():
            return f"a write needs a prime: `{word}' = …`"
        if self.before.kind != "NAME":
            return None
        if word == "not":
            return "write `!` in place of `not`, as in `!(x is A)`"
        if self.token.kind == "-" and self.before.end == self.token.start:
            return "only properties, configurations and policies may have hyphens in their names; use `_`"
        if "!" in self.expected_before and "eventually" not in self.expected_before:
            return None
        return did_you_mean(word, (self.expected_before & KEYWORDS) - {word})

    def _typo(self) -> str | None:
        if self.token.kind != "NAME" or (self.token.text in KEYWORDS and self._unbalanced()):
            return None
        return did_you_mean(self.token.text, self.expected & KEYWORDS)

    def _unbalanced(self) -> str | None:
        surplus = sum(1 if brace.kind == "{" else -1 for brace in braces(self.source.text))
        if surplus > 0 and self.opened:
            return self._never_closed()
        return "the file has more `}` than `{`, so a block may have been closed too early" if surplus < 0 else None

    def _never_closed(self) -> str:
        bracket = self.opened[-1]
        return f"the `{bracket.text}` on line {self.source.span(bracket.start, bracket.end).line} is not closed"


def _splits_word(character: str) -> bool:
    """Whether a stray character is the likely reason that the word just before it does not fit."""
    return character in _CURLY_APOSTROPHES or not character.isprintable()


def _stray(text: str) -> tuple[str, str | None]:
    """The message and hint for text that is no token."""
    if text in _STRAY:
        return _STRAY[text]
    if len(text) > 1:
        return "a decimal has at most three digits after its point", None
    name = f"U+{ord(text):04X} {unicodedata.name(text, '').lower()}".strip()
    if text in _CURLY_QUOTES:
        return f"{text} is a curly quote, as word processors write them", 'use the straight quote `"`'
    if text in _CURLY_APOSTROPHES:
        return f"{text} is a curly quote, as word processors write them", "use `'` for a prime and `\"` for a string"
    if text.isspace():
        return f"this is a non-breaking or other special space ({name})", "replace it with an ordinary space"
    if not text.isprintable():
        return f"there is an invisible character here ({name})", "delete it"
    hint = f"write `{_SPELLINGS[text]}` in place of `{text}`" if text in _SPELLINGS else None
    return f"`{text}` has no meaning in poly" + ("" if text.isascii() else f" ({name})"), hint


def _summary(kinds: set[str]) -> str:
    """The words that could stand here, with the many starts and continuations of an expression folded up."""
    phrases = []
    if "!" in kinds:
        kinds, phrases = kinds - _OPERANDS, ["an expression"]
    elif "&&" in kinds:
        kinds, phrases = kinds - _OPERATORS, ["an operator"]
    if "enum" in kinds:
        kinds -= _SET_ASIDE
    words = [f"`{kind}`" for kind in sorted(kinds - _NOUNS.keys(), key=lambda kind: (kind not in KEYWORDS, kind))]
    *most, last = words + phrases + [noun for kind, noun in _NOUNS.items() if kind in kinds]
    return f"{', '.join(most)} or {last}" if most else last


def _shown(token: Token) -> str:
    text = token.text if len(token.text) <= 40 else token.text[:39] + "…"
    return f"`{text}`" if text.isprintable() else "a string"
