"""Takes an old witness's inputs on an edited machine, and says where the two part."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from polynb.checker.narration import STUTTER
from polynb.checker.report import Step, Witness
from polynb.model.types import State
from polynb.project.document import Document, split_lines
from polynb.views.comparison import ReplayData
from polynb.views.words import clip, input_text, value_text, visible

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

_LONGEST_TEXT = 160
_MOST_LAPS = 100


class Replay(NamedTuple):
    data: ReplayData
    end: State | None  # None if it stopped on the way


def replay(
    witness: Witness, space: StateSpace, actions: Sequence[str] | None, document_of: Callable[[Step], Document | None]
) -> Replay:
    """Each step is taken from the state that the new machine is in, which need not be the old witness's.

    `actions` are the new machine's, or None for a configuration.
    """
    state = space.state(0)
    parted: ReplayData | None = None
    if difference := _difference(witness.initial, state):
        parted = ReplayData("diverges", f"the old witness starts elsewhere: {difference}", 0)
    entries: list[State] = []
    for lap, number, old in _laps(witness):
        if number - 1 == witness.cycle:
            if state in entries:
                break
            entries.append(state)
        if old.action == STUTTER:
            continue
        where = f"step {number:,}, `{_short(input_text(old.action, old.data, old.claims))}`"
        where += f" at `{_short(old.target)}`" if old.target else ""
        where += f", on lap {lap} of its loop" if lap > 1 else ""
        new = space.repeat(state, old)
        if new is None:
            why = (
                "is not offered there"
                if actions is None
                else "takes other inputs now"
                if old.action in actions
                else "is gone"
            )
            text = f"the old witness stops at {where}: the action `{old.action}` {why}"
            return Replay(ReplayData("gone", text, number), None)
        if _is_refused(new) and not _is_refused(old):
            return Replay(_refusal(new, number, where, parted, document_of(new)), None)
        if new.result == "cut" and (number < witness.length or witness.cycle is not None):
            text = f"the old witness stops at {where}, which now leaves the instance"
            return Replay(ReplayData("stops", text, number), None)
        if parted is None and (difference := _difference(old.post, new.post)):
            parted = ReplayData("diverges", f"the old witness leads elsewhere at {where}: {difference}", number)
        state = new.post
    else:
        if witness.cycle is not None and parted is None:
            parted = ReplayData("diverges", f"the old witness's loop has not closed after {_MOST_LAPS} laps")
    if parted is None and (gone := [name for name in witness.initial if name not in state]):
        names = ", ".join(f"`{name}`" for name in gone)
        fields = f"the fields {names} are" if gone[1:] else f"the field {names} is"
        parted = ReplayData("gone", f"the old witness still runs, but {fields} gone")
    return Replay(parted or ReplayData("runs", "the old witness still runs"), state)


def _laps(witness: Witness) -> Iterator[tuple[int, int, Step]]:
    """A lasso's loop comes again, since a new field may let it round once and stop it the next time."""
    steps = list(enumerate(witness.trace, 1))
    yield from ((1, number, step) for number, step in steps)
    if witness.cycle is not None:
        for lap in range(2, _MOST_LAPS + 1):
            yield from ((lap, number, step) for number, step in steps[witness.cycle :])


def _is_refused(step: Step) -> bool:
    return step.result in ("rejected", "unhandled")


def _difference(old: State, new: State) -> str | None:
    for name, value in old.items():
        # As text, since Python takes `true` for 1.
        if name in new and (new[name] != value or value_text(new[name]) != value_text(value)):
            return f"`{name}` is `{_short(value_text(new[name]))}`, and was `{_short(value_text(value))}`"
    return None


def _refusal(step: Step, number: int, where: str, parted: ReplayData | None, document: Document | None) -> ReplayData:
    reason = None if step.reason is None else _short(step.reason)
    text = f"the old witness stops at {where}: " + ("unhandled" if reason is None else f'rejected "{reason}"')
    if parted:
        text += f" (it leads elsewhere from {f'step {parted.step:,}' if parted.step else 'the start'})"
    if step.refused_at is None or document is None:
        return ReplayData("stops", text, number, reason)
    place = document.place(step.refused_at.line)
    lines = split_lines(document.written)[step.refused_at.line - 1 : step.refused_at.end_line]
    # A line may hold a whole handler, so keep only what refused the step.
    lines[-1] = lines[-1][: step.refused_at.end_col - 1]
    lines[0] = lines[0][step.refused_at.col - 1 :]
    source = _short(" ".join(line.strip(" \t") for line in lines))
    return ReplayData("stops", text, number, reason, visible(str(place)), place.line, source)


def _short(text: str) -> str:
    return clip(visible(text), _LONGEST_TEXT)
