"""A throwaway project for an application: its own keys, anchor and store, in a folder that is then removed.

A project of your own needs none of this: `poly init`, `poly sign policy SCOPE`, `poly admit`, and `polynb.load()`.
"""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polynb


@dataclass(frozen=True)
class Project:
    program: polynb.Program
    folder: Path
    anchor: Path

    def admit(self, *scopes: str) -> None:
        """Signs the policy of each scope, and has the project checked and admitted."""
        for scope in scopes:
            self.program.sign_policy(scope)
        admission = self.program.admit()
        if not (admission and admission.report):
            raise SystemExit(str(admission))
        print(f"checked: {admission.report.verdict}, {admission.report.state_count:,} states; admitted")

    def load(self, **options: Any) -> polynb.Runtime:
        return polynb.load(project=self.folder, anchor=self.anchor, **options)

    def audit(self, store: Path | None = None) -> None:
        """Verifies and replays the journal of a runtime that has been closed."""
        for done, audit in (("verified", polynb.verify_journal), ("replayed", polynb.replay)):
            report = audit(store, project=self.folder)
            if report.verdict is not polynb.Verdict.CLEAN:
                raise SystemExit(str(report))
            print(f"journal {done}: {report.verdict}")


@contextmanager
def scratch_project(
    application: Path, handlers: Mapping[str, str], *, variant: str | None = None, person: str = "Ada"
) -> Iterator[Project]:
    """`handlers` maps each kind of effect to "handlers/FILE:FUNCTION". A variant replaces the module of its name."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, anchor = Path(scratch, application.name), Path(scratch, "anchor")
        shutil.copytree(application / "handlers", folder / "handlers")
        program = polynb.Program.from_path(application).save(folder, handlers=handlers, person=person, anchor=anchor)
        if variant:
            program = polynb.Program.from_path(application / "variants" / f"{variant}.poly").save(folder, anchor=anchor)
        yield Project(program, folder, anchor)
