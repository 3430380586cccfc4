"""`poly sign keyrings`, `sign policy`, `accept` and `approve`"""

from __future__ import annotations

import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from json import dumps
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import Db
from polynb.commands.outcome import Outcome
from polynb.commands.signing.shared import By, Key, said
from polynb.commands.traits import command

if TYPE_CHECKING:
    from polynb.admission.signing import Finding
    from polynb.runtime.waiting import Escalation
    from polynb.trust.manifest import Manifest

_THEN = "It takes hold once you run `poly admit` and restart each process that runs this project."


@command(output="polynb.commands.outputs.signing:RingsSigned")
def sign_keyrings(
    *, by: By = None, key: Key = None, json: flags.Json = False, project: flags.ProjectRoot = None, door: flags.FromDoor
) -> Outcome:
    """Sign a change to `people` or `agents`, as a person of the old `people` ring."""
    from polynb.trust import keyrings
    from polynb.trust.manifest import find_manifest

    manifest = find_manifest(project)
    record, changes = keyrings.sign_keyrings(manifest, by=by, key=key)
    file = manifest.root / keyrings.HISTORY
    lines = ["the rings are as they were last signed, so there is nothing to sign"]
    if record:
        lines = [f"{record.by} signed this change to the rings:", *(f"  {each}" for each in changes), f"wrote {file}"]
        lines.append(_THEN)
    return said(lines, json, changes=changes, record=record, file=file)


@command(output="polynb.commands.outputs.signing:PolicySigned")
def sign_policy(
    scope: Annotated[str, Parameter(help="As the policy's `scope` line has it.")],
    /,
    *,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Sign the policies of a scope as they now are. Earlier signatures stop counting."""
    from polynb.admission.signing import current_model
    from polynb.trust.manifest import find_manifest
    from polynb.trust.policies import policy_file, sign_scope

    manifest = find_manifest(project)
    model = current_model(manifest)
    signed, is_new = sign_scope(manifest, model, scope, by, key)
    policies = [it for each in model.modules for b in each.bundles if b.scope == scope for it in b.policies]
    what = f"the policies of the scope {scope}" if policies else f"that the scope {scope} is open and allows everything"
    file = policy_file(manifest, scope)
    lines = [
        f"{signed.record.by} {'signed' if is_new else 'had already signed'} {what} (number {signed.sequence})",
        *(f"  {each.name}: {each.prose}" for policy in policies for each in policy.obligations),
        f"{'wrote' if is_new else 'kept'} {file}",
        *[_THEN] * is_new,
    ]
    return said(lines, json, scope=scope, sequence=signed.sequence, open=not policies, record=signed.record, file=file)


@command(output="polynb.commands.outputs.signing:Accepted")
def accept(
    finding: Annotated[
        str | None, Parameter(help="The start of a finding's or a witness's id. Without it, the findings are listed.")
    ] = None,
    /,
    *,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Sign that the program may be admitted in spite of a finding of the last check."""
    from polynb.admission import signing
    from polynb.trust.acceptances import acceptance_file
    from polynb.trust.manifest import find_manifest

    manifest = find_manifest(project)
    if finding is None:
        return _findings(manifest, json)
    found, record = signing.accept(manifest, finding, by=by, key=key)
    file = acceptance_file(manifest, found.id)
    lines = [
        f"{record.by} accepted {found}",
        *(f"  {message}" for message in found.messages),
        f"wrote {file}",
        f"It holds until the module {found.module} is edited. The verdict stays FINDINGS.",
    ]
    return said(lines, json, finding=_finding_json(found), record=record, file=file)


def _findings(manifest: Manifest, json: bool) -> Outcome:
    from polynb.admission.signing import findings

    found = findings(manifest)
    lines = [f"{each}  {state.status}" + (f" ({state.why})" if state.why else "") for each, state in found]
    listed = [_finding_json(each) | {"status": state.status} for each, state in found]
    return said(lines or ["the last check has no finding"], json, findings=listed)


def _finding_json(found: Finding) -> dict[str, object]:
    names = ("id", "code", "module", "subject", "messages", "witnesses")
    return {name: getattr(found, name) for name in names}


@command(output="polynb.commands.outputs.signing:Approved")
def approve(
    intent: Annotated[
        str | None, Parameter(help="The start of an escalated intent's id. Without it, those that wait are listed.")
    ] = None,
    /,
    *,
    db: Db = None,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Sign the approval of one escalated intent, and leave it where the runtime will take it."""
    from polynb.admission import approving
    from polynb.trust.manifest import find_manifest

    manifest = find_manifest(project)
    if intent is None:
        return _escalations(manifest, db, json)
    escalation, record, file = approving.approve(manifest, intent, db=db, by=by, key=key)
    lines = [f"{record.by} approved:", *_described(escalation), f"wrote {file}, which the runtime takes as it runs"]
    return said(lines, json, escalation=escalation._asdict(), record=record, file=file)


def _escalations(manifest: Manifest, db: str | None, json: bool) -> Outcome:
    from polynb.admission.approving import approval_file, waiting

    lines, listed = [], []
    for each in waiting(manifest, db):
        signed = os.path.exists(approval_file(manifest, each) or "")
        lines += [*_described(each), *["  an approval is in the folder, and the runtime has not taken it"] * signed]
        listed.append(each._asdict() | {"signed": signed})
    return said(lines or ["nothing waits for approval"], json, waiting=listed)


def _described(escalation: Escalation) -> Iterator[str]:
    from polynb.admission.approving import bare

    deadline = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=min(escalation.deadline, 2**47))
    yield f"{bare(escalation.intent)[:12]}  {escalation.kind} from {escalation.instance}"
    yield f"  payload: {dumps(escalation.payload, ensure_ascii=False)}"
    yield f"  escalated by {escalation.reason}; denied at {deadline:%Y-%m-%d %H:%M} UTC unless approved"
