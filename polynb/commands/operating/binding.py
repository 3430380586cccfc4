"""Which certified function serves each kind of effect under `poly run`."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from polynb.commands.outcome import UsageError
from polynb.runtime.loading.loaded import Loaded
from polynb.trust.certificate_files import read_file
from polynb.trust.certificate_handlers import handled_kinds
from polynb.trust.errors import Refusal
from polynb.trust.manifest import Manifest


def bind(runtime: Loaded, manifest: Manifest, flagged: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Gives each bound kind's handler, and why each other kind has none."""
    model = runtime._kernel.build.model
    bound, unbound = dict(manifest.run.handlers) | dict(map(_pair, flagged)), dict[str, str]()
    defined = [(path, name) for path in runtime.certificate.handlers for name in _functions(manifest, path)]
    effects = [effect for machine in model.machines.values() for effect in machine.effects]
    for kind in (each for each in handled_kinds(model) if each not in bound):
        names = dict.fromkeys(re.sub(r"\W", "_", n) for each in effects if each.kind == kind for n in (each.name, kind))
        found = [f"{path}:{name}" for path, name in defined if name in names]
        if len(found) == 1:
            bound[kind] = found[0]
        elif found:
            unbound[kind] = f"it could be {' or '.join(found)}; choose with --handle"
        else:
            unbound[kind] = f"no certified file defines {' or '.join(f'`{name}`' for name in names)}"
    for kind, handler in bound.items():
        try:
            runtime.handle(kind, handler)
        except (TypeError, ValueError) as error:
            raise Refusal(str(error)) from error
    asked = (each.kind for machine in model.machines.values() for each in machine.decisions)
    sent = (model.machines[each.conversation].effect("send").kind for m in model.modules for each in m.channels)
    unbound |= dict.fromkeys(sent, "no adapter serves its channel; a script connects one")
    return bound, unbound | dict.fromkeys(asked, "no provider answers it")


def _pair(given: str) -> tuple[str, str]:
    kind, _, handler = given.partition("=")
    if not kind or ":" not in handler:
        raise UsageError(f"--handle is KIND=FILE:FUNCTION, not {given!r:.80}")
    return kind, handler


def _functions(manifest: Manifest, path: str) -> set[str]:
    """This only finds names. What runs is the file as load verified it."""
    try:
        tree = ast.parse(read_file(manifest.root / path))
    except (SyntaxError, ValueError) as error:
        raise Refusal(f"the handler {path} is not valid Python: {error}") from error
    return {each.name for each in tree.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)}
