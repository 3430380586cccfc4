"""A run as a pytest file. Whatever a user wrote goes into it as a literal."""

from __future__ import annotations

import glob
import json
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from polynb.program.simulation.driving import Move
from polynb.program.simulation.timeline import Event

if TYPE_CHECKING:
    from polynb.program.simulation.simulation import Simulation

_OPENING = '''\
"""A run of the polynb simulator. To test the program as it is today, give `from_path` its file instead."""

import polynb

FILES = {{
{files}
}}


def test_the_run(tmp_path):
    for name, content in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    sim = polynb.Program.from_path(tmp_path).simulate(empty=True)
'''
_GIVES_A_STEP = ("act", "dispatch", "inject")


def pytest_text(sim: Simulation) -> str:
    subject = sim._subject
    manifest = json.dumps({"poly": "1", "name": "run", "modules": list(map(glob.escape, subject.modules))})
    files: dict[str, str | bytes] = {"poly.json": manifest, **subject.modules, **subject.data}
    listed = "\n".join(f"    {name!a}: {by_lines(content)}," for name, content in files.items())
    return _OPENING.format(files=listed) + "".join(f"    {line}\n" if line else "\n" for line in _lines(sim))


def by_lines(content: str | bytes) -> str:
    lines = content.splitlines(keepends=True)
    return "(" + "".join(f"\n        {line!a}" for line in lines) + "\n    )" if len(lines) > 1 else ascii(content)


def _lines(sim: Simulation) -> Iterator[str]:
    events, now, held, done = sim.timeline(), 0, False, 0
    for move in sim._moves:
        yield ""
        if move.now != now:
            yield f"sim.clock.now_ms = {move.now}"
        if move.held != held:
            yield f"sim.hold_gate = {move.held}"
        yield from _asserted(move, events[done : move.last])
        now, held, done = move.now, move.held, move.last
    yield ""
    yield f"assert [each.name for each in sim.pending()] == {[each.name for each in sim.pending()]!a}"
    yield "assert sim.verify().verdict == 'CLEAN'"
    if not any(move.options.get("alone") for move in sim._moves):
        yield "assert sim.replay().verdict == 'CLEAN'"


def _asserted(move: Move, events: list[Event]) -> Iterator[str]:
    arguments = [*map(_literal, move.args), *(f"{name}={_literal(value)}" for name, value in move.options.items())]
    call, steps = f"sim.{move.method}({', '.join(arguments)})", [each for each in events if each.kind == "step"]
    own = next((each.body for each in steps if each.body["via"] in ("host", "channel", "injected")), None)
    if move.method in _GIVES_A_STEP and own:
        yield f"step = {call}"
        yield f"assert (step.step_kind, step.reject_reason) == {(own['result'], own['reason'])!a}"
    else:
        yield call
    for instance, state in {each.instance: each.body["state"] for each in events if "state" in each.body}.items():
        yield f"assert sim.state({instance!a}) == {state!a}"


def _literal(value: object) -> str:
    """JSON's types and bytes are their own literals, but for the floats that are no numbers."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float({str(value)!a})"
    return ascii(value if isinstance(value, str | bytes | int | float | None) else str(value))
