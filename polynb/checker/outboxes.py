"""The outbox machines that a build needs beside the program's own."""

from __future__ import annotations

from functools import lru_cache

from polynb.checker.build import build
from polynb.compiler import Compilation, compile_sources
from polynb.compiler.library import filled
from polynb.model.build import outbox_artefact
from polynb.model.machines import Machine
from polynb.model.modules import Model


def outboxes(model: Model) -> dict[int, Compilation]:
    """By number of attempts. Messages and decisions have one."""
    attempts = {1, *(effect.retry.attempts for machine in model.machines.values() for effect in machine.effects)}
    return {count: _compiled(count) for count in sorted(attempts)}


@lru_cache(maxsize=16)
def _compiled(attempts: int) -> Compilation:
    return compile_sources([filled("outbox", attempts=attempts)])


@lru_cache(maxsize=16)
def _built(attempts: int) -> Machine:
    if (model := build(_compiled(attempts)).compilation.model) is None:
        raise RuntimeError(f"the outbox machine for {attempts} attempts does not build")
    [machine] = model.machines.values()
    return machine


def runnable(compilation: Compilation) -> dict[str, bytes]:
    """All the files that a runtime loads, or none if the program is refused."""
    built = build(compilation)
    if built.compilation.model is None:
        return {}
    return built.files | outbox_artefact({count: _built(count) for count in outboxes(built.compilation.model)})
