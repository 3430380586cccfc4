"""An admission and a certificate, as callers read them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from polynb.admission.admitting import admit
from polynb.admission.obstacles import Obstacle
from polynb.checker.options import Options
from polynb.program.checking import check_project, compile_documents, for_the_author
from polynb.program.display import Forms, Output
from polynb.program.report import Report
from polynb.trust.errors import Refusal
from polynb.trust.files import replace_file
from polynb.trust.home import Folder
from polynb.views import certificate as view

if TYPE_CHECKING:
    from polynb.trust import certificate as plain


class Certificate:
    """What a build was admitted on. `str(certificate)` is its text."""

    def __init__(self, certificate: plain.Certificate) -> None:
        self._certificate = certificate

    @property
    def digest(self) -> str:
        """The name by which the journal's steps know it."""
        return self._certificate.digest

    def to_dict(self) -> dict[str, Any]:
        """The fields of certificate.json."""
        return self._certificate.to_dict()

    def __str__(self) -> str:
        return view.certificate_text(self._certificate)

    def __repr__(self) -> str:
        return repr(self._certificate)

    def _repr_mimebundle_(self, **_: object) -> Forms:
        return {"text/plain": str(self), "text/html": view.certificate_html(self._certificate)}


class Admission:
    """What `Program.admit` came to. It is true if the program was admitted."""

    def __init__(self, certificate: Certificate | None, steps: tuple[Obstacle, ...], report: Report | None) -> None:
        self.certificate, self.steps, self.report = certificate, steps, report

    def __bool__(self) -> bool:
        return self.certificate is not None

    def __str__(self) -> str:
        return str(self.certificate) if self.certificate else view.steps_text(self.steps)

    def __repr__(self) -> str:
        return f"<Admission: {'admitted' if self else f'not admitted; steps that remain: {len(self.steps)}'}>"

    def _repr_mimebundle_(self, **_: object) -> Forms:
        if self.certificate:
            return self.certificate._repr_mimebundle_()
        return {"text/plain": str(self), "text/html": view.steps_html(self.steps)}

    def _display(self) -> Output:
        return Output(self._repr_mimebundle_(), {})


def not_saved() -> Admission:
    message = "only a project is admitted, and this program is not yet one; save it in a folder"
    return Admission(None, (Obstacle(message, command='program.save("DIR", handlers={…})'),), None)


def admission(root: Path, anchor: Folder | None, options: Options) -> Admission:
    """It also leaves the report where `poly accept` looks for a finding, and `poly fix` for a fix."""
    certificate, obstacles, project, found = admit(root, anchor=anchor, options=options)
    if found:
        found = for_the_author(found, project.documents, compile_documents(project.documents), options)
    report = Report(found or check_project(project, options)[0], project, None, lambda: False)
    try:
        replace_file(root / ".poly" / "report.json", report.to_json().encode() + b"\n")
    except Refusal as refusal:
        obstacles += (Obstacle(refusal.message),) * bool(obstacles)
    return Admission(Certificate(certificate) if certificate else None, obstacles, report)
