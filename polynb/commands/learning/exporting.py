"""`poly export traces`"""

from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import Parameter
from msgspec import Struct

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile
from polynb.commands.outcome import Outcome
from polynb.commands.traits import Access, command
from polynb.trust.addresses import address_of
from polynb.views.json_report import json_text
from polynb.views.words import visible


class ExportedTraces(Struct, frozen=True):
    out: str
    episodes: int
    steps: int
    omitted: dict[str, int]


@command(output=ExportedTraces, agents=Access.ADDS)
def export_traces(
    *,
    out: Annotated[Path, Parameter(metavar="FILE", help="The file to write. It must not exist.")],
    db: Db = None,
    build: BuildFolder = None,
    certificate: CertificateFile = None,
    trust: TrustFile = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Verify a store, and write its runs for mining, with every body, name and id masked."""
    from polynb.learn import exporting

    address = None if db is None else address_of(db)
    traces = exporting.export_traces(out, address, project=project, build=build, certificate=certificate, trust=trust)
    if json:
        exported = ExportedTraces(str(out), traces.episodes, traces.steps, traces.omitted)
        return Outcome(json_text(msgspec.to_builtins(exported)))
    return Outcome(f"{traces}\n" + visible(f"wrote {out}"))
