"""Candidate rules and their recorded episodes, as the board shows them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from polynb.learning.candidates import Candidate, Example
from polynb.learning.episodes import TOKEN, Episode, Step
from polynb.views.explorer import board as parts
from polynb.views.explorer.saved import encoded
from polynb.views.words import clip, input_text, value_text, visible

# In characters: what the episodes' steps may take of a saved output.
_ROOM = 30_000
_MOST_ROWS = 40
_LONGEST_CELL = 200


class Placed(NamedTuple):
    number: int  # among the episodes of the traces, from 1
    episode: Episode


def counts_of(candidate: Candidate) -> str:
    """What its support is counted in."""
    kind = visible(candidate.bindings["x"])
    by_episode = candidate.family in ("at-most-one-X", "exactly-one-Y-per-X")
    return f"episodes with `{kind}`" if by_episode else f"emissions of `{kind}`"


class Stories:
    """The steps of as many examples as an output has room for, in the order in which they are asked for."""

    def __init__(self, episodes: Mapping[str, Placed]) -> None:
        self._episodes = episodes
        self._numbers: dict[parts.Story, int] = {}
        self._told: dict[Example, int] = {}
        self._spent = 0

    def tell(self, example: Example) -> None:
        if example in self._told or example.episode not in self._episodes:
            return
        story = _story(self._episodes[example.episode].episode, example.steps)
        if story not in self._numbers:
            if self._spent > _ROOM:
                return
            self._spent += len(encoded(story))
        self._told[example] = self._numbers.setdefault(story, len(self._numbers))

    def all(self) -> tuple[parts.Story, ...]:
        return tuple(self._numbers)

    def side(self, examples: Sequence[Example], total: int) -> parts.Side:
        return parts.Side(tuple(map(self._example, examples)), max(0, total - len(examples)))

    def _example(self, example: Example) -> parts.Example:
        placed = self._episodes.get(example.episode)
        name = f"#{placed.number}" if placed else visible(clip(example.episode, 13))
        return parts.Example(name, example.steps[:_MOST_ROWS], self._told.get(example))


def _story(episode: Episode, counted: Sequence[int]) -> parts.Story:
    """A long episode keeps the steps that count, and those nearest to them."""
    steps, tokens, wanted = episode.steps, _Tokens(), set(counted[:_MOST_ROWS])
    # A long episode is packed, and slow to index, so it is only walked.
    marked = list(islice((at for at, step in enumerate(steps) if step.number in wanted), len(wanted))) or [0]
    near = {at for mark in marked for at in range(max(0, mark - _MOST_ROWS), min(len(steps), mark + _MOST_ROWS))}
    kept = set(sorted(near, key=lambda at: (min(abs(at - mark) for mark in marked), at))[:_MOST_ROWS])
    initial, rows, last = {}, [], -1
    for at, step in enumerate(islice(steps, max(kept, default=-1) + 1)):
        if at == 0:
            initial = tokens.named(step.pre)
        if at in kept:
            rows.append(_row(step, at - last - 1, tokens))
            last = at
    start = _cell(", ".join(f"{field} = {value_text(value)}" for field, value in initial.items()))
    return parts.Story(start, tuple(rows), len(steps) - 1 - last)


def _row(step: Step, skipped: int, tokens: _Tokens) -> parts.Row:
    call = input_text(step.action, tokens.named(step.data))
    changed = {field: value for field, value in step.post.items() if step.pre.get(field) != value}
    remarks = [f"emits {each.kind}" + (f" ({each.verdict})" if each.verdict else "") for each in step.effects]
    if step.kind != "accepted":
        remarks.append(f"{step.kind}: {step.reject_reason}" if step.reject_reason else step.kind)
    remarks += (f"{name} is outside the checked domain" for name in step.outside_check_domain)
    changes = tuple((_cell(field), _cell(value_text(value))) for field, value in tokens.named(changed).items())
    return parts.Row(step.number, _cell(call), changes, tuple(map(_cell, remarks)), skipped)


def _cell(text: str) -> str:
    return visible(clip(text, _LONGEST_CELL))


class _Tokens:
    """A token tells only which values are equal, so a short name in order of appearance tells as much."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}

    def named(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.named(key): self.named(part) for key, part in value.items()}
        if isinstance(value, list):
            return list(map(self.named, value))
        if isinstance(value, str) and TOKEN.fullmatch(value):
            return self._names.setdefault(value, f"token#{len(self._names) + 1}")
        return value
