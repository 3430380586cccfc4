"""`poly init` and `poly keygen`"""

from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.signing.shared import said
from polynb.commands.traits import command
from polynb.views.json_report import json_text


@command(output="polynb.commands.outputs.signing:Founded")
def init(
    folder: Annotated[Path | None, Parameter(metavar="DIR", help="Where. By default, the working folder.")] = None,
    /,
    *,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Make a project, with development keys and an anchor outside it. It never overwrites."""
    from polynb.trust import founding

    if folder and project:
        raise UsageError("`init` takes one folder: leave out either DIR or --project")
    manifest, person, written = founding.init(folder or project or Path())
    lines = [
        f"made the project {manifest.name} in {manifest.root}",
        *(f"  wrote {path}" for path in written),
        f"anchored its rings in {manifest.home.folder}, with one person: {person.name} ({person.key_id})",
        "Next, put .poly files in the project and run `poly admit` there.",
    ]
    signer = {"name": person.name, "keyId": person.key_id}
    return said(lines, json, project=manifest.root, home=manifest.home.folder, person=signer, written=written)


@command(output="polynb.commands.outputs.signing:KeyMade")
def keygen(
    name: Annotated[str | None, Parameter(help="Whose key it is. By default, your login name.")] = None,
    /,
    *,
    id_: Annotated[
        str | None, Parameter(name="--id", metavar="KEYID", help="By default, the name and a digest of the key.")
    ] = None,
    out: Annotated[
        Path | None, Parameter(metavar="FILE", help="Where to write the private key. By default, under ~/.poly/keys.")
    ] = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Make an Ed25519 key, and print its entry for a ring. The private key goes to a file that only you can read."""
    from polynb.trust import founding
    from polynb.trust.rings import entry_of

    member, file = founding.keygen(name, key_id=id_, out=out, project=project)
    entry = msgspec.to_builtins(entry_of(member))
    lines = [
        f"wrote the private key {member.key_id} to {file}",
        "For it to count, add this to `people` or `agents` in poly.json, and have a person run `poly sign keyrings`:",
        *json_text(entry).splitlines(),
    ]
    return said(lines, json, file=file, entry=entry)
