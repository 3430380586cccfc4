"""What a host may do to instances: create them and dispatch to them."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from polynb.model import types as t
from polynb.model.domains import Input
from polynb.model.machines import Action
from polynb.model.modules import Group
from polynb.runtime import arrivals, claims, mandates
from polynb.runtime.build import Running
from polynb.runtime.cascade import Delivery, OtherBuild, newborn
from polynb.runtime.claims import Request, Verified, Verifier
from polynb.runtime.crashes import Commit
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.events import Body, once_key
from polynb.runtime.kernel import Kernel
from polynb.runtime.locks import Of
from polynb.runtime.runs import Run, Ties, Work, read_run
from polynb.trust.errors import Refusal

OWN_CHAINS = "runtime:"
_CONTENT, _DIGEST = t.Opaque("Content"), re.compile("sha256:[0-9a-f]{64}")


@contextmanager
def audited(kernel: Kernel, what: str) -> Iterator[None]:
    try:
        yield
    except RefusedDispatch as refusal:
        kernel.audit(what, refusal.reason, str(refusal))
        raise


def create(
    kernel: Kernel, machine: str, id_: str | None, scope: str | None, overrides: Mapping[str, Any] | None
) -> Run:
    with audited(kernel, "create"):
        running = arrivals.machine_named(kernel.build, machine)
        id_ = f"{running.machine.name}-{secrets.token_hex(8)}" if id_ is None else id_
        if not arrivals.is_id(id_) or "/" in id_ or id_.startswith(OWN_CHAINS):
            rule = f"1 to {arrivals.LONGEST_ID} characters with no `/`, and does not start with `{OWN_CHAINS}`"
            raise RefusedDispatch("bad-id", f"an id is a string of {rule}; this is {id_!r:.80}")
        groups = kernel.build.groups(running.machine.qualified)
        scope = checked_scope(running, groups, scope)
        name, start = running.machine.qualified, checked_start(running, groups, overrides)

        def make(work: Work) -> Run:
            if (run := work.run(id_)) is None:
                kernel.steps.begin(work, run := newborn(kernel.build, id_, name, scope, Ties(), start))
            elif (run.machine, run.scope) != (name, scope):
                raise RefusedDispatch("id-taken", f"{id_!r} is already a {run.machine} in the scope {run.scope!r}")
            elif kernel.build.of(run) is None:
                raise outdated(id_)
            return run

        return kernel.transact(Commit.CREATE, make, (Of.RUN, id_))


def scopes_of(running: Running, groups: list[Group]) -> list[str]:
    return sorted({running.machine.module, *(group.scope for group in groups)})


def checked_scope(running: Running, groups: list[Group], given: str | None) -> str:
    own, scopes = running.machine.module, scopes_of(running, groups)
    if given in scopes or (given is None and scopes == [own]):
        return own if given is None else given
    fault = "needs a `scope`" if given is None else f"cannot have the scope {given!r:.80}"
    raise RefusedDispatch(
        "bad-scope", f"{running.machine.name} {fault}; the source gives it {', '.join(map(repr, scopes))}"
    )


def checked_start(running: Running, groups: list[Group], given: Mapping[str, Any] | None) -> t.State:
    """Only a first state that was checked: one that a configuration gives the machine, addresses aside."""
    if not given:
        return {}
    if not isinstance(given, Mapping):
        raise RefusedDispatch("ill-typed", f"`overrides` must be a dict by field, not a {type(given).__name__}")
    machine = running.machine
    types = {field.name: field.type for field in machine.fields}
    for name, value in given.items():
        # A field's Principal may be `none`, unlike an action's.
        if name not in types or not arrivals.fits(types[name], value, nobody=True):
            wanted = f"must be {arrivals.described(types[name])}" if name in types else "is not one of its fields"
            raise RefusedDispatch("ill-typed", f"{name!r:.40} of {machine.name} {wanted}")

    def outline(overrides: Mapping[str, Any], wired: bool = True) -> list[object]:
        state = machine.initial | dict(overrides)
        leaves = (leaf for name, type_ in types.items() for leaf in arrivals.leaves(type_, state[name]))
        return [value is None or not wired if isinstance(type_, t.Ref) else value for type_, value in leaves]

    # Each such start is checked in its configuration, and also alone with no addresses.
    checked = (outline(dict(group.overrides), wired) for group in groups for wired in (True, False))
    if outline(given) not in [outline({}), *checked]:
        raise RefusedDispatch("unchecked-start", f"no configuration starts a {machine.name} so, so it was not checked")
    return {name: arrivals.tidied(types[name], value) for name, value in given.items()}


def dispatch(kernel: Kernel, request: Request, credentials: object = None, verifier: Verifier | None = None) -> Body:
    """Gives the body of the step's event."""
    kernel.store.require_outside()
    with audited(kernel, "dispatch"):
        instance, action_id = request.instance, request.action_id
        if action_id is not None and not arrivals.is_id(action_id):
            rule = f"a string of 1 to {arrivals.LONGEST_ID} characters"
            raise RefusedDispatch("bad-id", f"an action id is {rule}, not {action_id!r:.80}")
        if not arrivals.is_address(instance):
            raise _unknown(instance)
        verified, notes = _verify(kernel, request, credentials, verifier) if credentials is not None else (None, {})
        return kernel.step(lambda work: _step(kernel, work, request, verified, notes), (Of.RUN, instance))


def _step(kernel: Kernel, work: Work, request: Request, verified: t.State | None, notes: Body) -> Body:
    run = work.run(request.instance)
    if request.action_id and (first := work.first_taken(request.instance, once_key("host", request.action_id))):
        return first.read()
    run, action = _admissible(kernel, run, request)
    data = arrivals.typed_data(action, request.data)
    _check_addresses(work, action, data)
    notes = notes | {"mandates": mandates.checked_chain(notes["mandates"])} if "mandates" in notes else notes
    mandates.require_unrevoked(work.connection, notes.get("mandates", ()))
    mandates.tell_idle_limits(kernel.build, notes.get("mandates", ()))
    given = Input(action.name, _without_bodies(action, data), verified)
    try:
        return kernel.steps.take(work, Delivery(run, given, "host", request.action_id), None, notes)
    except OtherBuild as other:
        raise outdated(str(other)) from None


def _unknown(instance: object) -> RefusedDispatch:
    return RefusedDispatch("unknown-instance", f"there is no instance {instance!r:.80}")


def outdated(instance: str) -> RefusedDispatch:
    message = f"{instance!r} was made under another version of its module; `poly upgrade` moves those that still fit"
    return RefusedDispatch("other-build", message)


def _admissible(kernel: Kernel, run: Run | None, request: Request) -> tuple[Run, Action]:
    if run is None or run.machine is None:
        raise _unknown(request.instance)
    if (running := kernel.build.of(run)) is None:
        raise outdated(run.id)
    action = arrivals.action_named(running, request.action)
    if completed := running.completions.get(action.name):
        raise RefusedDispatch("runtime-only", f"`{action.name}` completes {completed}, so only the runtime delivers it")
    if running.module.expands:
        raise RefusedDispatch("runtime-only", f"{run.id!r} is a channel's conversation, which only the runtime drives")
    if action.name in running.consequences and kernel.build.requires_attribution(run.scope):
        message = f"an outcome or a timer delivers `{action.name}`, and the scope {run.scope!r} requires attribution"
        raise RefusedDispatch("runtime-only", message)
    return run, action


def _without_bodies(action: Action, data: t.State) -> t.State:
    """A body that is passed in place of its digest is missing from the store, and must stay out of the journal."""

    def masked(type_: t.Type, value: t.Value) -> t.Value:
        if isinstance(type_, t.Map):
            entries = {key: masked(type_.entry, value[key]) for key in type_.keys}
            return list(entries.values()) if isinstance(value, list) else entries
        return "not-a-digest" if type_ == _CONTENT and value is not None and not _DIGEST.fullmatch(value) else value

    return {parameter.name: masked(parameter.type, data[parameter.name]) for parameter in action.parameters}


def _check_addresses(work: Work, action: Action, data: t.State) -> None:
    for parameter in action.parameters:
        for type_, value in arrivals.leaves(parameter.type, data[parameter.name]):
            if isinstance(type_, t.Ref) and value and (named := work.glance(value)) and named.machine != type_.machine:
                message = f"`{parameter.name}` must name a {type_.machine}, and {value!r} is a {named.machine}"
                raise RefusedDispatch("ill-typed", message)


def _verify(
    kernel: Kernel, request: Request, credentials: object, verifier: Verifier | None
) -> tuple[t.State | None, Body]:
    """Outside the step's transaction, since a verifier may take its time."""
    with kernel.store.reading() as connection:
        run = read_run(connection, request.instance)
    try:
        _, action = _admissible(kernel, run, request)
        request = request._replace(data=arrivals.typed_data(action, request.data))
    except RefusedDispatch:  # the step's own transaction says so, unless the action id has its answer already
        return None, {}
    wanted = action.handler.claims if action.handler else None
    try:
        # An action with no `by` needs no claims, but a mandate that comes with it must still bind what follows.
        given = verifier(credentials, request) if verifier else None
        if wanted and not verifier:
            given = claims.invoked(credentials, request, wanted, kernel.rings, kernel.now())
    except Refusal as refusal:
        kernel.audit("invocation", "claims-unverified", str(refusal))
        return None, {}
    verified = Verified(given) if isinstance(given, Mapping) else given
    if not isinstance(verified, Verified):
        return None, {}
    notes: Body = {"mandates": verified.mandates} if verified.mandates else {}
    narrowed = claims.narrowed(verified, wanted) if wanted else None
    return narrowed, notes if narrowed is None else notes | claims.times(verified)
