"""What a view may ask of a running kernel."""

from __future__ import annotations

from typing import TYPE_CHECKING

import msgspec

from polynb.views.explorer import saved
from polynb.views.explorer.atlas import Atlas
from polynb.views.explorer.part import Part

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace


class Question(Part, frozen=True):
    """For a picture; or else for the refusals in a numbered state, or after a step of a witness."""

    machine: str
    scene: saved.Request | None = None
    state: int = 0
    witness: str | None = None
    step: int = 0


class Unanswerable(Exception):
    """The message is for the reader of the view."""


def answer(atlas: Atlas, space: StateSpace, question: Question) -> str:
    """As JSON text: a scene, or a list of refusals."""
    if request := question.scene:
        if unknown := [field for field in (*request.by, *request.within) if field not in atlas.foldable]:
            raise Unanswerable(f"{atlas.name} has no field {unknown[0]}.")
        _require_states(space, request.member, request.around or 0)
        if scene := atlas.scene(request):
            return saved.encoded(scene)
        raise Unanswerable("That graph is too tangled to lay out. Fold it by fewer fields.")
    _require_states(space, question.state)
    state = space.state(question.state)
    if question.witness is not None:
        witness = atlas.witnesses.get(question.witness)
        if witness is None or not 0 <= question.step <= witness.length:
            raise Unanswerable("The witness has no such step.")
        state = witness.trace[question.step - 1].post if question.step else witness.initial
    return msgspec.json.encode(atlas.refusals(space, state)).decode()


def _require_states(space: StateSpace, *indices: int) -> None:
    if not all(0 <= index < space.count for index in indices):
        raise Unanswerable("The search did not reach that state.")
