"""What serves each kind of effect under `poly run`, and what is left unserved."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from polynb.commands.operating.hosts import call_host
from polynb.commands.outcome import UsageError
from polynb.model.flow import source_of
from polynb.runtime.grants.moves import credentials_of
from polynb.runtime.loading.loaded import Runtime
from polynb.runtime.models.calls import all_calls, performer_key
from polynb.trust.certificate_files import read_file
from polynb.trust.certificate_handlers import handled_kinds
from polynb.trust.errors import Refusal
from polynb.trust.manifest import Manifest


def bind(
    runtime: Runtime, manifest: Manifest, flagged: Iterable[str], host: str | None
) -> tuple[dict[str, str], dict[str, str]]:
    """Gives each bound kind's handler or host function, and why each other kind has none."""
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
    lacking, performers = dict(_unconnected(runtime)), dict(runtime._kernel.performers)
    if host is None:
        return bound, unbound | {kind: f"{why} in a function that --host names" for kind, why in lacking.items()}
    call_host(runtime, manifest.root, host)
    left = {kind: f"{why} in {host}" for kind, why in _unconnected(runtime)}
    handled = [
        kind for kind in handled_kinds(model) if runtime._kernel.performers.get(kind) is not performers.get(kind)
    ]
    bound |= dict.fromkeys([*handled, *(kind for kind in lacking if kind not in left)], host)
    return bound, {kind: why for kind, why in unbound.items() if kind not in bound} | left


def _unconnected(runtime: Runtime) -> Iterator[tuple[str, str]]:
    """What only a host's own code can bind, each with the call that does."""
    kernel = runtime._kernel
    model, providers = kernel.build.model, dict[str, dict[str, None]]()
    for decision, call in all_calls(kernel.build):
        if performer_key(call.provider) not in kernel.performers:
            providers.setdefault(decision.kind, {})[call.provider] = None
    for kind, names in providers.items():
        yield kind, f"no provider answers it; call {' and '.join(f'provide({name!r}, …)' for name in names)}"
    for machine in model.machines.values():
        for effect in machine.effects:
            source = source_of(model, machine, effect)
            if source and not kernel.sources.serves(f"{machine.module}.{source.name}", source):
                yield effect.kind, f"no adapter serves its source; call connect_source({source.name!r}, …)"
    for channel in (each for module in model.modules for each in module.channels):
        if channel.conversation not in runtime._channels:
            kind = model.machines[channel.conversation].effect("send").kind
            yield kind, f"no adapter serves its channel; call connect_channel({channel.name!r}, …)"
    for credential in credentials_of(kernel.build).values() if kernel.custody.vault is None else ():
        yield f"credential.{credential.name}", "no vault holds its tokens; call connect_vault(…)"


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
