"""The notebook's board of candidate rules, and the answers to its buttons. Each answer is the whole board again."""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from itertools import islice, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import msgspec

from polynb.learn.mining import Candidates, adjudicate
from polynb.learning import adjudications, promotions
from polynb.learning.candidates import Candidate, Example, Word, find_candidate
from polynb.learning.traces import read_traces
from polynb.program.display import Forms, Output, in_a_kernel
from polynb.trust.anchor import Anchor
from polynb.trust.errors import Refusal
from polynb.trust.home import Folder
from polynb.trust.keyrings import require_anchor
from polynb.trust.manifest import Manifest, project_root, read_manifest
from polynb.views import board_forms
from polynb.views.board_data import Placed, Stories, counts_of
from polynb.views.explorer import board as parts
from polynb.views.explorer.saved import MIME, View, encoded, payload
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.learn.outcome import Shown

_MOST_CARDS = 60
_MOST_OUTCOMES = 3
_NO_PROJECT = "A word is signed in a project. Name one with `candidates.board(project=…)`."
_NO_PEOPLE = "The `people` ring is empty, so nobody can sign; `poly keygen` makes a key to put in it."
_NO_TRACES = "To open an episode, give its traces: `candidates.board(traces=…)`."


class _Request(msgspec.Struct, frozen=True):
    candidate: str
    method: Literal["adjudicate", "promote", "open"]
    word: Word = "defer"
    by: str | None = None
    scope: str | None = None
    side: Literal["supporting", "opposing"] = "supporting"
    index: int = 0


class _Reply(msgspec.Struct):
    forms: Forms
    message: str
    failed: bool


class _Project(NamedTuple):
    manifest: Manifest | None = None
    anchor: Anchor | None = None
    promoted: tuple[str, ...] = ()
    cannot_sign: str = ""


class Board:
    """Mined rules, with their evidence and how each stands in a project. `str(board)` is its text."""

    def __init__(
        self,
        candidates: Candidates,
        traces: Path | None,
        project: Folder | None = None,
        by: str | None = None,
        key: Folder | None = None,
        anchor: Folder | None = None,
    ) -> None:
        self._candidates, self._traces, self._root = candidates, traces, project_root(project)
        self._by, self._key, self._anchor = by, key, anchor
        self._shown = candidates[:_MOST_CARDS]
        self._outcomes: dict[str, Shown] = {}
        self._opened: Example | None = None

    def __repr__(self) -> str:
        return str(self._forms()["text/plain"])

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        metadata = {}
        if in_a_kernel():
            from polynb.program.live import offer

            metadata[MIME] = offer(self._respond)
        return Output(self._forms(), metadata).for_ipython()

    def _respond(self, question: dict[str, Any]) -> str:
        request = msgspec.convert(question, _Request)
        try:
            message, failed = self._do(request, find_candidate(self._shown, request.candidate)), False
        except (Refusal, ValueError, OSError) as misuse:
            message, failed = str(misuse), True
        return msgspec.json.encode(_Reply(self._forms(), message, failed)).decode()

    def _do(self, request: _Request, candidate: Candidate) -> str:
        if request.method == "open":
            self._opened = dict(enumerate(getattr(candidate, request.side))).get(request.index)
            return ""
        if self._root is None:
            raise Refusal(_NO_PROJECT)
        if request.method == "adjudicate":
            by, key = self._by or request.by, self._key
            signed = adjudicate(
                candidate.id, self._candidates, request.word, by=by, key=key, project=self._root, anchor=self._anchor
            )
            return f"{signed.by} signed `{signed.verdict}`. The record is in `adjudications/{candidate.id}.json`."
        from polynb.learn.outcome import Shown
        from polynb.learn.promoting import promote

        tried = promote(candidate.id, self._candidates, scope=request.scope, project=self._root, anchor=self._anchor)
        earlier = [each for each in self._outcomes.items() if each[0] != candidate.id]
        self._outcomes = dict([*earlier, (candidate.id, Shown(tried))][-_MOST_OUTCOMES:])
        return ""

    def _forms(self) -> Forms:
        board = self._board()
        tried = [self._outcomes[card.id].forms for card in board.cards if card.outcome]
        return {
            "text/plain": board_forms.board_text(board, [each["text/plain"] for each in tried]),
            "text/html": board_forms.board_html(board, [each["text/html"] for each in tried]),
            MIME: payload(View(board=board)),
        }

    def _board(self) -> parts.Board:
        project, (episodes, no_steps) = self._project(), self._episodes
        stories = Stories(episodes)
        # Each card's first examples before any card's later ones, and those against a rule first.
        sides = [side for each in self._shown for side in (each.opposing, each.supporting)]
        for example in filter(None, [self._opened, *(each for rank in zip_longest(*sides) for each in rank)]):
            stories.tell(example)
        cards = tuple(self._card(each, project, stories) for each in self._shown)
        people = project.manifest.rings.people if project.manifest and not (self._by or self._key) else ()
        names = [each.name for each in people]
        return parts.Board(
            self._summary(cards),
            cards,
            stories.all(),
            tuple(map(visible, self._candidates.thin)),
            any(each.evidence == "synthetic" for each in self._shown),
            no_steps,
            visible(project.cannot_sign),
            tuple(each.name if names.count(each.name) == 1 else each.key_id for each in people),
        )

    def _summary(self, cards: tuple[parts.Card, ...]) -> str:
        mined, statuses = self._candidates._mined, Counter(card.status for card in cards)
        found = f"{len(self._candidates) or 'none'} from {counted(mined.episodes, 'episode')}"
        clauses = [
            found + (f" ({mined.gapped:,} gapped and skipped)" if mined.gapped else ""),
            f"the first {len(cards)} are shown, and `print(candidates)` lists all"
            * (len(cards) < len(mined.candidates)),
            ", ".join(
                f"{count} {'deferred' if status == 'defer' else status}" for status, count in sorted(statuses.items())
            ),
        ]
        return "; ".join(filter(None, clauses))

    def _card(self, candidate: Candidate, project: _Project, stories: Stories) -> parts.Card:
        word, standing = _standing(candidate, project)
        is_promoted, tried = candidate.id in project.promoted, self._outcomes.get(candidate.id)
        if tried and (tried.status == "promoted") != is_promoted:
            tried = None  # the project has moved on since
        return parts.Card(
            candidate.id,
            visible(candidate.sentence),
            candidate.bindings["machine"],
            candidate.support.holds,
            candidate.support.of,
            counts_of(candidate),
            "promoted" if is_promoted else tried.status if tried and word == "real" else word or "open",
            stories.side(candidate.supporting, candidate.episodes_for),
            stories.side(candidate.opposing, candidate.episodes_against),
            candidate.source or "",
            self._scopes(candidate) if candidate.form == "obligation" and word == "real" else (),
            word,
            visible(standing),
            encoded(tried.view) if tried else "",
        )

    def _project(self) -> _Project:
        if self._root is None:
            return _Project(cannot_sign=_NO_PROJECT)
        try:
            manifest = read_manifest(self._root, self._anchor)
            promoted = tuple(promotions.promoted(manifest.root))
            return _Project(manifest, require_anchor(manifest), promoted, "" if manifest.rings.people else _NO_PEOPLE)
        except Refusal as refusal:
            return _Project(cannot_sign=f"No word can be read or signed: {refusal.message}")

    def _scopes(self, candidate: Candidate) -> tuple[str, ...]:
        """Those that its machine runs in, if there is a choice."""
        from polynb.model.proposals import scopes_of_machines
        from polynb.program.checking import compile_documents
        from polynb.project import load

        model = compile_documents(load(None, self._root).documents).model
        scopes = scopes_of_machines(model).get(candidate.bindings["machine"], ()) if model else ()
        return tuple(scopes) if len(scopes) > 1 else ()

    @cached_property
    def _episodes(self) -> tuple[dict[str, Placed], str]:
        """The examples' episodes by token, or else why there are none. The traces are read only as far as the last."""
        wanted = {example.episode for each in self._shown for example in (*each.supporting, *each.opposing)}
        if self._traces is None or not wanted:
            return {}, _NO_TRACES
        try:
            numbered = (Placed(*each) for each in enumerate(read_traces(self._traces)[1], 1))
            found = list(islice((each for each in numbered if each.episode.instance in wanted), len(wanted)))
        except Refusal as refusal:
            return {}, visible(f"The traces cannot be read: {refusal.message}")
        if len(found) < len(wanted):
            return {}, "These rules were mined from another export than the traces that were given."
        return {each.episode.instance: each for each in found}, ""


def _standing(candidate: Candidate, project: _Project) -> tuple[str, str]:
    """The word that counts, and whose it is or why it does not count."""
    try:
        said = adjudications.standing(project.manifest, project.anchor, candidate) if project.manifest else None
    except Refusal as refusal:
        return "", f"The word on file does not count: {refusal.message}"
    return (said.word, f"{said.person.name} signed `{said.word}`.") if said else ("", "")
