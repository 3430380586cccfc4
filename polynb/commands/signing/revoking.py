"""`poly grant-revoke`"""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, opened
from polynb.commands.outcome import Outcome
from polynb.commands.signing.shared import By, Key, said
from polynb.commands.traits import command
from polynb.trust.errors import Refusal

if TYPE_CHECKING:
    from polynb.runtime.grants.face import GrantStatus


@command(output="polynb.commands.outputs.signing:Revoked")
def grant_revoke(
    grant: Annotated[
        str | None, Parameter(help="CREDENTIAL/HOLDER, or CREDENTIAL if it has no holder. Without it, they are listed.")
    ] = None,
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
    """Revoke one grant of a credential. This cannot be undone."""
    from polynb.trust.people import person_signer
    from polynb.trust.records import sign

    with opened(project, db, build, certificate, trust, make=False) as (runtime, manifest, _):
        known = runtime.grants()
        if grant is None:
            lines = [f"{each.name}  {each.phase}  {' '.join(each.scopes)}".rstrip() for each in known]
            return said(lines or ["no grant has been requested"], json, grants=[each._asdict() for each in known])
        at = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        record = sign("revocation", _chosen(grant, known).subject, person_signer(manifest, by, key), at)
        revoked = runtime.revoke(record)
    lines = [
        f"{record.by} revoked {revoked.name}, and no attempt will use it from now on",
        "  the host that has the vault tells the provider, and erases the tokens, when it next does its work",
    ]
    return said(lines, json, grant=revoked._asdict(), record=record)


def _chosen(given: str, known: list[GrantStatus]) -> GrantStatus:
    """The credential's module may be left out."""
    credential, slash, holder = given.partition("/")
    theirs = [each for each in known if each.holder == (holder if slash else None)]
    matches = [each for each in theirs if credential in (each.credential, each.credential.rpartition(".")[2])]
    if len(matches) == 1:
        return matches[0]
    cause = f"{len(matches)} grants have" if matches else "no grant has"
    raise Refusal(f"{cause} the name {given!r:.80}; `poly grant-revoke` lists them")
