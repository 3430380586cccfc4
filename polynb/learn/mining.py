"""Mines rules from traces, and signs a person's word on one."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, get_args, overload

from polynb.learning.candidates import Candidate, Mined, Word, find_candidate, read_candidates
from polynb.trust.errors import Refusal
from polynb.views.candidates import mined_text

if TYPE_CHECKING:
    from polynb.learn.board import Board
    from polynb.program.display import Forms
    from polynb.trust.home import Folder


class Candidates(Sequence[Candidate]):
    """Mined rules. Index them by position, or by an id or its start."""

    def __init__(self, mined: Mined, path: Path | None = None, traces: Path | None = None) -> None:
        self._mined, self._path, self._traces = mined, path, traces

    @property
    def thin(self) -> tuple[str, ...]:
        """In words, what had too little evidence for a rule."""
        return self._mined.thin

    @overload
    def __getitem__(self, index: int | str) -> Candidate: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Candidate]: ...
    def __getitem__(self, index: int | str | slice) -> Candidate | Sequence[Candidate]:
        if not isinstance(index, str):
            return self._mined.candidates[index]
        try:
            return find_candidate(self._mined.candidates, index)
        except Refusal as refusal:
            raise KeyError(refusal.message) from None

    def __len__(self) -> int:
        return len(self._mined.candidates)

    def board(
        self,
        *,
        project: Folder | None = None,
        traces: Folder | None = None,
        by: str | None = None,
        key: Folder | None = None,
        anchor: Folder | None = None,
    ) -> Board:
        """The rules with their episodes, and buttons that sign and promote. `traces` are those that were mined."""
        from polynb.learn.board import Board

        return Board(self, self._traces if traces is None else Path(traces).absolute(), project, by, key, anchor)

    def __repr__(self) -> str:
        return mined_text(self._mined)

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        return self.board()._repr_mimebundle_()


class Adjudication:
    """A signed word on the candidate `id`. `by` is the person's name."""

    def __init__(self, id: str, verdict: Word, by: str) -> None:
        self.id, self.verdict, self.by = id, verdict, by

    def __repr__(self) -> str:
        return f"{self.by} signed `{self.verdict}` on {self.id}"


def mine(traces: Folder, out: Folder | None = None, *, synthetic: bool = False) -> Candidates:
    """The rules that the exported runs nearly always obey. `synthetic` says that the runs were made up."""
    from polynb.learning.mining import mine_file

    source, path = Path(traces), None if out is None else Path(out)
    mined = mine_file(source, path, synthetic=synthetic)
    return Candidates(mined, path and path.absolute(), source.absolute())


def open_candidates(path: Folder) -> Candidates:
    """Reads what `poly mine` wrote."""
    return Candidates(read_candidates(Path(path)), Path(path).absolute())


def candidates_of(given: Candidates | Folder) -> Candidates:
    return given if isinstance(given, Candidates) else open_candidates(given)


def adjudicate(
    id: str,
    candidates: Candidates | Folder,
    verdict: Word,
    *,
    by: str | None = None,
    key: Folder | None = None,
    project: Folder | None = None,
    anchor: Folder | None = None,
) -> Adjudication:
    """Signs, as a person, that a candidate is `real` or `spurious`, or `defer`s it. It replaces an earlier word."""
    from polynb.learning import adjudications
    from polynb.trust.manifest import find_manifest

    if not isinstance(id, str):
        raise TypeError(f"`id` is a candidate's id or the start of it, not {type(id).__name__}")
    if verdict not in get_args(Word):
        raise ValueError(f"`verdict` is 'real', 'spurious' or 'defer', not {verdict!r:.80}")
    candidate = find_candidate(candidates_of(candidates), id)
    signed = adjudications.adjudicate(find_manifest(project, anchor), candidate, verdict, by, key)
    return Adjudication(candidate.id, verdict, signed.person.name)
