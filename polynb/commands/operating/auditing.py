"""`poly journal verify` and `poly replay`"""

from typing import Literal

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, refusing
from polynb.commands.outcome import Command, Outcome
from polynb.commands.traits import Access, command
from polynb.diagnostics import Verdict
from polynb.trust.addresses import address_of
from polynb.views.json_report import json_text


def _command(name: Literal["verify_journal", "replay"], purpose: str) -> Command:
    @command(output="polynb.commands.outputs.operating:Audited", agents=Access.READS)
    def audit(
        *,
        db: Db = None,
        build: BuildFolder = None,
        certificate: CertificateFile = None,
        trust: TrustFile = None,
        json: flags.Json = False,
        project: flags.ProjectRoot = None,
        door: flags.FromDoor,
    ) -> Outcome:
        from polynb.admission import auditing
        from polynb.commands.operating.showing import lines_of

        address = None if db is None else address_of(db)
        read = auditing.replay if name == "replay" else auditing.verify_journal
        with refusing():
            report = read(address, trust=trust, certificate=certificate, build=build, project=project)
        text = json_text(report.to_dict()) if json else lines_of(str(report).split("\n"))
        return Outcome(text, report.verdict.exit_code, refused=report.verdict is Verdict.REFUSED)

    audit.__doc__ = purpose
    return audit


verify = _command("verify_journal", "Test a journal's links, signatures, decisions and approvals.")
replay = _command("replay", "Work out each step and verdict of a journal again, with no outside call.")
