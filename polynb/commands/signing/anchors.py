"""`poly anchor keyrings`, `export` and `import`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.outcome import Outcome
from polynb.commands.signing.shared import Production, said
from polynb.commands.traits import command
from polynb.commands.writing import write_whole
from polynb.views.json_report import json_text

if TYPE_CHECKING:
    from polynb.trust.anchor import Anchor
    from polynb.trust.manifest import Manifest

_ORIGINS = {
    "new": "anchored the rings",
    "kept": "the rings were anchored already",
    "moved": "gave the project the anchor that it had in another folder",
    "adopted": "anchored the rings as the project's own history has them, since this machine had never seen it",
}


@command(output="polynb.commands.outputs.signing:Anchored")
def anchor_keyrings(
    *, production: Production = False, json: flags.Json = False, project: flags.ProjectRoot = None, door: flags.FromDoor
) -> Outcome:
    """Trust this project's rings on this machine. After that, they change only by `poly sign keyrings`."""
    from polynb.trust import anchoring
    from polynb.trust.manifest import find_manifest

    manifest = find_manifest(project)
    anchor, origin = anchoring.anchor_keyrings(manifest, production=production)
    rings = {"person": manifest.rings.people, "agent": manifest.rings.agents}
    members = (f"  {noun} {each.name} ({each.key_id})" for noun, ring in rings.items() for each in ring)
    return said([_ORIGINS[origin], *members, _about(anchor, manifest)], json, origin=origin, anchor=anchor)


@command(output="polynb.commands.outputs.signing:Exported")
def anchor_export(
    *,
    out: Annotated[Path | None, Parameter(metavar="FILE", help="Where to write. By default, it is printed.")] = None,
    production: Production = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Write out the project's anchor, for a server or CI to import. It holds no key."""
    from polynb.trust.anchoring import export_anchor
    from polynb.trust.files import json_bytes, refusing
    from polynb.trust.manifest import find_manifest

    anchor = export_anchor(find_manifest(project), production=production)
    if out is None:
        return Outcome(json_text(msgspec.to_builtins(anchor)))
    with refusing(out, "written"):
        write_whole(out, json_bytes(anchor).decode())
    return said([f"wrote the anchor {anchor.id} to {out}"], json, file=out, anchor=anchor)


@command(output="polynb.commands.outputs.signing:Anchored")
def anchor_import(
    file: Annotated[Path, Parameter(help="What `poly anchor export` wrote.")],
    /,
    *,
    production: Production = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Give this copy of a project its anchor. One that is here already only moves forward."""
    from polynb.trust.anchoring import import_anchor
    from polynb.trust.manifest import find_manifest

    manifest = find_manifest(project)
    anchor = import_anchor(manifest, file, production=production)
    return said([f"imported {file}", _about(anchor, manifest)], json, anchor=anchor)


def _about(anchor: "Anchor", manifest: "Manifest") -> str:
    kind = "production" if anchor.production else "development"
    return f"{manifest.root} has the {kind} anchor {anchor.id}, kept in {manifest.home.folder}"
