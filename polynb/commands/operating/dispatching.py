"""`poly dispatch`"""

from __future__ import annotations

import secrets
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, opened
from polynb.commands.operating.showing import lines_of, state_text, waiting_lines
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, Mark, command
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text

if TYPE_CHECKING:
    from polynb.runtime.loading.loaded import Runtime


@command(output="polynb.commands.outputs.operating:Dispatched", agents=Access.ACTS)
def dispatch(
    id: Annotated[str | None, Parameter(help="The instance. Without it, all are shown.")] = None,
    action: Annotated[str | None, Parameter(help="Without it, the instance is shown and takes no step.")] = None,
    /,
    *,
    data: Annotated[str | None, Parameter(metavar="JSON", help="The action's data, as an object.")] = None,
    content: Annotated[
        list[str] | None,
        Parameter(metavar="NAME=FILE", negative=(), help="Store a file, and pass it as this Content parameter."),
        Mark.NOT_FOR_AGENTS,
    ] = None,
    action_id: Annotated[
        str | None, Parameter(metavar="ID", help="Sent again, it gives the first result and takes no step.")
    ] = None,
    create: Annotated[
        str | None, Parameter(metavar="MACHINE", help="Make the instance first, unless it exists.")
    ] = None,
    scope: Annotated[str | None, Parameter(help="The scope of the instance to make."), Mark.NOT_FOR_AGENTS] = None,
    by: Annotated[
        str | None, Parameter(metavar="PERSON", help="Sign the dispatch as this person or key id."), Mark.NOT_FOR_AGENTS
    ] = None,
    key: Annotated[
        str | None, Parameter(metavar="FILE", help="Sign with this private key, or with env:NAME."), Mark.NOT_FOR_AGENTS
    ] = None,
    db: Db = None,
    build: BuildFolder = None,
    certificate: CertificateFile = None,
    trust: TrustFile = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Take one step of an instance, or show instances and what waits."""
    from polynb.commands.operating import remarks
    from polynb.runtime.claims import Request
    from polynb.trust.people import sign_invocation

    of_a_step = {"--data": data, "--content": content, "--action-id": action_id, "--by": by, "--key": key}
    _require(action, "an ACTION", of_a_step)
    _require(id, "an ID", {"--create": create})
    _require(create, "--create", {"--scope": scope})
    given, bodies = _data(data), dict(map(_body, content or ()))
    if twice := given.keys() & bodies.keys():
        raise UsageError(f"{min(twice)!r} is given by both --data and --content")
    with opened(project, db, build, certificate, trust, make=create is not None) as (runtime, manifest, _):
        given |= {name: runtime.put_content(body) for name, body in bodies.items()}
        credentials = None
        if id is not None and action is not None and (by, key) != (None, None):
            action_id = f"cli-{secrets.token_hex(12)}" if action_id is None else action_id
            credentials = sign_invocation(manifest, id, action, given, action_id, by=by, key=key)
        if create is not None:
            if id is not None and action is not None:
                remarks.rehearse(runtime._kernel, create, scope, Request(id, action, given, action_id))
            runtime.create(create, id=id, scope=scope)
        if id is None or action is None:
            return _shown(runtime, id, json)
        first = remarks.first_step(runtime._kernel, id, action_id)
        step = runtime.dispatch(id, action, given, action_id=action_id, credentials=credentials)
        fault, remark = remarks.fault_of(runtime._kernel, id, step.seq), None
        if first:
            remark = f"a repeat: this action id took step {step.seq}, as `{first['action']}`, and no step was taken now"
        elif step.reject_reason == "claims-unverified":
            remark = remarks.on_claims(runtime._kernel, id, action, credentials)
    remark = remark and lines_of([remark])
    if json:
        result = {"stepKind": step.step_kind, "rejectReason": step.reject_reason, "seq": step.seq, "state": step.state}
        return Outcome(json_text({"instance": id, "actionId": action_id, **result, "fault": fault}), remark=remark)
    kind = " ".join(filter(None, (step.step_kind, step.reject_reason)))
    line = f"{id}  step {step.seq}  {kind}  {state_text(step.state)}"
    return Outcome(lines_of([line]), remark=remark)


def _require(needed: str | None, name: str, others: Mapping[str, object]) -> None:
    if needed is None and (given := [flag for flag, value in others.items() if value is not None]):
        raise UsageError(f"{given[0]} needs {name}")


def _data(text: str | None) -> dict[str, Any]:
    try:
        return {} if text is None else msgspec.json.decode(text, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UsageError(f"""--data must be a JSON object, such as '{{"amount": 40}}': {error}""") from error


def _body(given: str) -> tuple[str, str | bytes]:
    from polynb.runtime.content import MOST_BYTES

    name, _, path = given.partition("=")
    if not name or not path:
        raise UsageError(f"--content is NAME=FILE, not {given!r:.80}")
    try:
        with open(path, "rb") as file:
            body = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}") from error
    if len(body) > MOST_BYTES:
        raise UsageError(f"{path} is over {MOST_BYTES >> 20} MB, which is the most that a body may have")
    try:
        return name, body.decode()
    except UnicodeDecodeError:  # a handler reads a body as the text or the bytes that it was stored as
        return name, body


def _shown(runtime: Runtime, id_: str | None, json: bool) -> Outcome:
    from polynb.runtime.waiting import all_waiting

    instances = [each for each in runtime.instances() if id_ in (None, each.id)]
    if id_ is not None and not instances:
        raise Refusal(f"unknown-instance: there is no instance {id_!r:.80}; --create MACHINE makes one")
    waiting = [each for each in all_waiting(runtime._kernel) if id_ in (None, each.instance)]
    if json:
        listed = {"instances": [each._asdict() for each in instances], "waiting": [each._asdict() for each in waiting]}
        return Outcome(json_text(listed))
    lines = [
        f"{each.id}  {each.machine}  {each.status}  step {each.seq}  {state_text(each.state)}" for each in instances
    ]
    return Outcome(lines_of([*lines, *waiting_lines(waiting)]) or "the store has no instance")
