"""Checks a project afresh, and either certifies it or names each step that remains."""

from __future__ import annotations

import json
import os
import shlex
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET
from msgspec.structs import replace

from polynb import checker
from polynb.admission import assumptions, learned, limits, results, sources, verdicts
from polynb.admission.handler_files import handler_code
from polynb.admission.installing import install
from polynb.admission.obstacles import Obstacle, Obstacles
from polynb.checker.options import Options
from polynb.checker.outboxes import outboxes, runnable
from polynb.checker.report import Report
from polynb.compiler import Compilation, Source, compile_sources
from polynb.diagnostics import Code, Verdict
from polynb.model.modules import Model
from polynb.project import Project, load
from polynb.trust.anchor import Anchor, find_anchor
from polynb.trust.certificate import FILE, Accepted, Assumption, Certificate, Key
from polynb.trust.certificate_files import data_files, read_file
from polynb.trust.certificate_handlers import require_kind
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal
from polynb.trust.home import Folder
from polynb.trust.keyfiles import public_pem
from polynb.trust.keyrings import advance_anchor, require_anchor
from polynb.trust.keys import Signer
from polynb.trust.leaks import refuse_secrets
from polynb.trust.manifest import Manifest, read_manifest
from polynb.trust.policies import SignedPolicy, policy_faults, signed_policies
from polynb.trust.rings import rings_json

MOST_ATTEMPTS = 10
_DEFAULTS = Options()


class Admission(NamedTuple):
    """It has a certificate or obstacles, never both. There is no report if a source could not be read."""

    certificate: Certificate | None
    obstacles: tuple[Obstacle, ...]
    project: Project
    report: Report | None


def admit(root: Path, *, anchor: Folder | None = None, options: Options = _DEFAULTS) -> Admission:
    """Of `options`, only the allowances and symmetry count. Raises Refusal if there is no manifest to go by."""
    review = _Review(read_manifest(root, anchor), load(None, root))
    review.run(replace(options, reference="full", sample=None, representatives=None, keep_spaces=False, memory=None))
    certificate = None
    if not review.obstacles:
        with review.obstacles.noting():
            certificate = review.certify()
    return Admission(certificate, tuple(review.obstacles), review.project, review.report)


class _Review:
    """Everything is read before the check starts, and the certificate is made from what was read then."""

    def __init__(self, manifest: Manifest, project: Project) -> None:
        self.manifest, self.project, self.obstacles = manifest, project, Obstacles()
        self.report: Report | None = None
        self._compilation = Compilation((), None)
        self._sources: dict[str, bytes] = {}
        self._artefacts: dict[str, bytes] = {}
        self._outboxes: dict[int, Report] = {}
        self._declared: list[Assumption] = []
        self._accepted: list[Accepted] = []
        self._policies: dict[str, SignedPolicy] = {}
        self._cited = learned.Citations()
        self._anchor: Anchor | None = None
        self._signer: Signer | None = None
        self._ledger: Key | None = None
        self._code = handler_code(manifest, self.obstacles)

    def run(self, options: Options) -> None:
        self._read()
        self._read_keys()
        if model := self._compilation.model:
            self._review_policies(model)
            self._review_bindings(model)
            self._review_placeholders(model)
            self._cited = learned.review(self.manifest, self._anchor, self._compilation, self.obstacles)
        if self._compilation.units:
            self._check(options)

    def _read(self) -> None:
        documents, others = self.project.documents, dict(self._code.files)
        with self.obstacles.noting():
            self._sources = sources.source_bytes(self.project)
        for document in documents:
            for fault in document.faults:
                self.obstacles.add(f"{document.label}: {fault.message}", fault.code, "poly check")
        if not any(document.faults for document in documents):
            self._compilation = compile_sources(
                [Source(each.label, each.text, each.folder, each.located) for each in documents]
            )
        with self.obstacles.noting():
            others |= sources.data_bytes(self.project, self._compilation)
        if os.path.lexists(path := self.manifest.root / assumptions.DECLARED):
            with self.obstacles.noting():
                others[path.name] = read_file(path)
                self._declared = assumptions.declared(others[path.name])
        self._look_for_secrets(self._sources | others)

    def _look_for_secrets(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            with self.obstacles.noting():
                refuse_secrets(name, content)

    def _read_keys(self) -> None:
        with self.obstacles.noting():
            self._anchor = find_anchor(self.manifest)  # it tells of production even when the rings are at fault
            self._anchor = require_anchor(self.manifest)
        with self.obstacles.noting():
            self._signer = self.manifest.admission_signer()
        with self.obstacles.noting():
            if ledger := self.manifest.ledger_key():
                self._ledger = Key(ledger[0], public_pem(ledger[1]))

    def _review_policies(self, model: Model) -> None:
        faults = policy_faults(self.manifest, model, self._anchor)
        for scope, fault in faults.items():
            call, command = f"program.sign_policy({json.dumps(scope)})", f"poly sign policy {shlex.quote(scope)}"
            message = f"the policy of the scope `{scope}` {fault}; a person must read it and sign"
            self.obstacles.add(message, Code.POLICY_NOT_SIGNED, call if self.manifest.home.is_test else command)
        if not faults:
            with self.obstacles.noting():
                self._policies = signed_policies(self.manifest, model, self._anchor)

    def _review_bindings(self, model: Model) -> None:
        """Load binds these, so it would refuse what was admitted."""
        for kind, handler in self.manifest.run.handlers.items():
            try:
                require_kind(model, kind)
            except ValueError as misfit:
                self.obstacles.add(f"in `run.handlers` of poly.json, {misfit}")
            file = Path(os.path.normpath(handler.rpartition(":")[0])).as_posix()
            if file not in self._code.files:
                message = f"`run.handlers` of poly.json names {handler!r:.200}, which is no FILE:FUNCTION of `handlers`"
                self.obstacles.add(message, Code.HANDLER_NOT_CERTIFIED)

    def _review_placeholders(self, model: Model) -> None:
        for unit in self._compilation.units if self._anchor and self._anchor.production else ():
            for each in data_files(model.module(unit.name or "")):
                if each.placeholder:
                    name = sources.within_project((unit.source.folder or Path()) / each.path, self.project)
                    step = "put in real figures, and delete its `placeholder` field"
                    self.obstacles.add(f"{name} is a placeholder, and this project is in production; {step}")

    def _check(self, options: Options) -> None:
        model = self._compilation.model
        self.report = checker.check(self._compilation, options).report
        names = {file.file: sources.within_project(file.file, self.project) for file in self.report.files}
        verdicts.note_gaps(self.report, names, self.obstacles)
        self._accepted = verdicts.accepted_findings(self.manifest, model, self.report, names, self.obstacles)
        if model:
            self._review_attempts(model)
        # These are the toolchain's own, so they are checked last, and free of the allowances of the program's check.
        if model and not self.obstacles:
            self._check_outboxes(model, Options(reference="full", jobs=options.jobs, progress=options.progress))

    def _review_attempts(self, model: Model) -> None:
        for name, machine in model.machines.items():
            for effect in machine.effects:
                if effect.retry.attempts > MOST_ATTEMPTS:
                    fault = f"the effect `{effect.name}` of {name} has {effect.retry.attempts:,} attempts"
                    self.obstacles.add(f"{fault}; write `retry {{ attempts {MOST_ATTEMPTS} }}`, or fewer")

    def _check_outboxes(self, model: Model, options: Options) -> None:
        for attempts, compilation in outboxes(model).items():
            report = self._outboxes[attempts] = checker.check(compilation, options).report
            if report.verdict is not Verdict.CLEAN:
                cause = (
                    "was interrupted" if report.verdict is Verdict.INCONCLUSIVE else "shows a fault of the toolchain"
                )
                self.obstacles.add(
                    f"the check of the outbox machine for {attempts} attempts is {report.verdict}: it {cause}"
                )
                return

    def certify(self) -> Certificate:
        self._artefacts = runnable(self._compilation)
        if not self._artefacts or self._signer is None:
            raise Refusal("a price or calibration file changed during the check; admit again")
        certificate = self._certificate().signed(self._signer)
        # A source's escapes can hide a secret that its artefact spells out.
        for name, content in {**self._artefacts, FILE: certificate.content}.items():
            refuse_secrets(name, content)
        advance_anchor(self.manifest, self._policies)
        install(self.manifest.root / ".poly", self._artefacts, certificate.content)
        return certificate

    def _certificate(self) -> Certificate:
        manifest, model, report, code = self.manifest, self._compilation.model, self.report, self._code
        if model is None or report is None:
            raise RuntimeError("a program that was not checked cannot be certified")
        policies = [policy for file in report.files for policy in file.policies]
        return Certificate(
            name=manifest.name,
            verdict="FINDINGS" if self._accepted else "CLEAN",
            test=manifest.home.is_test,
            production=bool(self._anchor and self._anchor.production),
            toolchain=f"polynb {version('polynb')}",
            anchor=self._anchor.id if self._anchor else None,
            sources=tuple(sources.certified_sources(self.project, self._compilation, self._sources)),
            artefacts={path: digest_of_bytes(content) for path, content in self._artefacts.items()},
            handlers={path: digest_of_bytes(content) for path, content in code.files.items()},
            handler_packages=code.packages,
            rings=rings_json(manifest.rings),
            ledger=self._ledger,
            policies=tuple(self._policies.values()),
            results=tuple(results.results(model, report, self._outboxes)),
            accepted=tuple(self._accepted),
            promotions=self._cited.promotions,
            refits=self._cited.refits or UNSET,
            retry=tuple(results.retries(model, report)),
            assumptions=(*assumptions.assumptions(model, report, [*code.files, *code.packages]), *self._declared),
            declassifying=tuple(results.declassifying(report)),
            counts_read=tuple(results.counts_read(report)),
            limits=tuple(limits.limits(model, report, code.files, self._accepted)),
            open_scopes=tuple(limits.open_scopes(model)),
            skipped_rules=tuple(name for policy in policies for name in policy.skips),
            unenforced=tuple(name for policy in policies for name in policy.unenforced),
            tags=tuple(limits.tags(model)),
        )
