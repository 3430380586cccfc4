"""The probability of each answer, from the log-probabilities of the tokens that a model wrote."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import msgspec

from polynb.adapters.providers.form import Field


class Token(msgspec.Struct, frozen=True):
    token: str
    logprob: float | None  # llama.cpp writes minus infinity as null
    top_logprobs: list[Token] | None = None

    @property
    def share(self) -> float:
        return 0.0 if self.logprob is None else math.exp(min(self.logprob, 0))

    @property
    def choices(self) -> list[Token]:
        """Itself, and the other tokens that were likeliest in its place."""
        return [self, *(each for each in self.top_logprobs or () if each.token != self.token)]


def distribution(field: Field, answer: Any, tokens: Sequence[Token]) -> dict[Any, float] | None:
    """None if the tokens do not spell this answer, or it is text."""
    if field.answers is None:
        return None
    code = str(field.codes[field.answers.index(answer)])
    written = "".join(each.token for each in tokens)
    # The last, since a model's reasoning may come first. No other value of the object is free text.
    places = list(re.finditer(rf'"{re.escape(field.key)}"\s*:\s*"?(-?\w+)', written))
    if not places or places[-1][1] != code:
        return None
    start, end = places[-1].span(1)
    spans, offset = [], 0  # each token from the code's first to the one after its last, with where it begins
    for token in tokens:
        if offset + len(token.token) > start and offset <= end:
            spans.append((offset, token))
        offset += len(token.token)
    if all(len(str(each)) == 1 for each in (field.codes[0], field.codes[-1])):
        offset, token = spans[0]
        return _by_first_token(field, answer, token, written[offset:start])
    return {answer: math.prod(token.share if offset < end else _ends_a_number(token) for offset, token in spans)}


def _by_first_token(field: Field, answer: Any, token: Token, lead: str) -> dict[Any, float] | None:
    """`lead` is what the token holds before the code, such as a quotation mark."""
    answers = dict(zip(map(str, field.codes), field.answers or (), strict=True))
    shares = defaultdict[Any, float](float)
    for choice in token.choices:
        found = re.match(rf"{re.escape(lead.strip())}(\w+)", choice.token.strip())
        if found and found[1] in answers:
            shares[answers[found[1]]] += choice.share
    total = sum(shares.values())
    if shares.keys() == {answer} and len(answers) > 1:
        # No rival is listed, so normalising would make any answer certain. One may be as likely as the last listed.
        listed = [choice.share for choice in token.choices]
        total += max(min(1 - sum(listed), min(listed)), 0)
    return {each: share / total for each, share in shares.items()} if total else None


def _ends_a_number(token: Token) -> float:
    """The chance of 4 leaves out that of 40."""
    return max(1 - sum(choice.share for choice in token.choices if choice.token[:1].isdigit()), 0)
