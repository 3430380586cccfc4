"""`poly forget`"""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, opened
from polynb.commands.outcome import Outcome
from polynb.commands.signing.shared import By, Key, said
from polynb.commands.traits import command
from polynb.trust.errors import Refusal


@command(output="polynb.commands.outputs.signing:Erased")
def forget(
    subject: Annotated[str, Parameter(help="The principal whose data is erased.")],
    /,
    *,
    db: Db = None,
    build: BuildFolder = None,
    certificate: CertificateFile = None,
    trust: TrustFile = None,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Erase a subject's bodies from the store, with all that was derived from them. This cannot be undone."""
    from polynb.runtime.arrivals import is_address
    from polynb.runtime.sources.erasure import forget_subject
    from polynb.trust.people import person_signer
    from polynb.trust.records import sign

    if not subject or not is_address(subject):
        raise Refusal("a subject is a principal, as text that is not empty")
    with opened(project, db, build, certificate, trust, make=False) as (runtime, manifest, _):
        # To the microsecond, since two records of one time would be the same record.
        at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        record = sign(
            "forget", forget_subject(runtime.certificate.anchor, subject), person_signer(manifest, by, key), at
        )
        done = runtime.forget(record, subject=subject)
    lines = [
        f"{record.by} had {subject} forgotten; bodies erased: {done.bodies}, memories: {done.memories}",
        *(f"  the source {name} will be told when a host next connects or asks it" for name in done.untold),
    ]
    if not done.bodies and not done.memories:
        lines.append("  the store held nothing of this subject: it was erased before, or the name is misspelt")
    if runtime._kernel.store.shared:
        lines.append("  the server's files, log and backups may still hold the bytes; docs/postgres.md says what to do")
    elif not done.scrubbed:
        lines.append("  another process was using the store, whose files may still hold the bytes; run this again")
    return said(lines, json, record=record, **done._asdict())
