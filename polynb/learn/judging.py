"""Lists the answers that models gave, and signs which were right."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from polynb.admission.auditing import store_of, verify_journal
from polynb.learning.answers import Answer, answer_at, answers_to, read_answers
from polynb.learning.verdicts import Verdict, Word, read_verdicts, write_verdict
from polynb.runtime.errors import StoreError
from polynb.trust.errors import Refusal
from polynb.trust.home import Folder
from polynb.trust.keyrings import anchored, require_anchor
from polynb.trust.manifest import Manifest, find_manifest
from polynb.trust.people import person_signer
from polynb.views.words import clip, counted, visible

_MOST_SHOWN = 20


class Answers(Sequence[Answer]):
    """Recorded answers, oldest first. `notes` names each verdict that does not count, and any doubt of the journal."""

    def __init__(self, found: Sequence[Answer], notes: Sequence[str]) -> None:
        self._found, self.notes = tuple(found), tuple(notes)

    def __len__(self) -> int:
        return len(self._found)

    def __getitem__(self, index: Any) -> Any:
        return self._found[index]

    def __str__(self) -> str:
        return "\n".join(self._lines(len(self)))

    def __repr__(self) -> str:
        return "\n".join(self._lines(_MOST_SHOWN))

    def _lines(self, most: int) -> Iterator[str]:
        yield from (f"{each.verdict or '-':<5}  {described(each)}" for each in self._found[:most])
        yield from [f"and {len(self) - most:,} more"] * (len(self) > most)
        yield f"{counted(len(self), 'answer')}, {sum(bool(each.verdict) for each in self):,} with a verdict"
        yield from map(visible, self.notes)


def described(answer: Answer) -> str:
    return visible(
        f"{answer.event.removeprefix('sha256:')[:12]}  {answer.instance}  {answer.decision} by {answer.model}: "
        f"{clip(json.dumps(answer.answer, ensure_ascii=False), 40)}, raw {answer.raw / 1000:.3f}"
    )


def answers(
    store: Folder | None = None,
    *,
    decision: str | None = None,
    model: str | None = None,
    project: Folder | None = None,
    anchor: Folder | None = None,
) -> Answers:
    """The answers in a store's journal, each with its latest verdict. The store is by default the project's."""
    manifest = find_manifest(project, anchor)
    kept = read_verdicts(manifest, anchor_id(manifest))
    words = {event: each.word for event, each in kept.latest().items()}
    found, doubts = recorded(manifest, store)
    judged = [replace(each, verdict=words.get(each.event)) for each in answers_to(found, decision, model)]
    return Answers(judged, [*doubts, *(f"Not counted: {each}" for each in kept.ignored)])


def verdict(
    event: Answer | str,
    word: Word,
    *,
    store: Folder | None = None,
    by: str | None = None,
    key: Folder | None = None,
    project: Folder | None = None,
    anchor: Folder | None = None,
) -> None:
    """Signs that an answer was right or wrong. `event` is one of `answers()`, or the start of its event's id."""
    if not isinstance(event, Answer | str):
        raise TypeError(f"`event` is one of `learn.answers()`, or its event's id, not {type(event).__name__}")
    if word not in ("right", "wrong"):
        raise ValueError(f'a verdict is "right" or "wrong", not {word!r:.80}')
    judge(find_manifest(project, anchor), event, word, store, by, key)


def judge(
    manifest: Manifest, event: Answer | str, word: Word, store: Folder | None, by: str | None, key: Folder | None
) -> tuple[Answer, Path, Verdict]:
    anchor, signer = anchor_id(manifest), person_signer(manifest, by, key)
    answer = answer_at(recorded(manifest, store)[0], event) if isinstance(event, str) else event
    return replace(answer, verdict=word), *write_verdict(manifest, anchor, answer.event, word, signer)


def anchor_id(manifest: Manifest) -> str:
    return (require_anchor(manifest) or anchored(manifest)).id


def recorded(manifest: Manifest, store: Folder | None) -> tuple[list[Answer], tuple[str, ...]]:
    """The answers of a journal that verifies, and what is in doubt about it."""
    address = store or store_of(manifest)
    try:
        report = verify_journal(address, trust=manifest.run.trust)
        if report.faults:
            fault = " ".join(str(report.faults[0]).split())
            raise Refusal(f"the journal does not verify ({fault}); `poly journal verify` lists its faults")
        return list(read_answers(address)), tuple(f"Only signed answers are read; {each}" for each in report.doubts)
    except StoreError as failure:
        raise Refusal(str(failure)) from failure
