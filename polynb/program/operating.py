"""The part of a Program that takes it out of the notebook: saving, signing and admission."""

from __future__ import annotations

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from polynb.program.checking import compile_documents
from polynb.program.limits import options_from
from polynb.program.report import Diagnostic, Report
from polynb.project import Document, Project, load
from polynb.project.gathering import Gathering
from polynb.project.outline import module_name, outline

if TYPE_CHECKING:
    from polynb.program.admitting import Admission
    from polynb.program.saving import Handlers
    from polynb.runtime.waiting import Escalation
    from polynb.trust.home import Folder
    from polynb.trust.manifest import Manifest


class Operating(ABC):
    """Each call takes `anchor`, a folder in place of ~/.poly for tests and tutorials. The last one given is kept."""

    def __init__(
        self, project: Project, is_stale: Callable[[], bool] = lambda: False, cells: Callable[[], Project] | None = None
    ) -> None:
        self._project, self._is_stale, self._cells = project, is_stale, cells
        self._root = project.root and project.root.absolute()
        self._anchor: Path | None = None

    @property
    @abstractmethod
    def report(self) -> Report: ...

    def save(
        self,
        folder: Folder,
        *,
        handlers: Handlers | None = None,
        overwrite: bool = False,
        person: str | None = None,
        anchor: Folder | None = None,
    ) -> Self:
        """Makes `folder` a project, as `poly init` does, with this program in it. Gives the project's program.

        `handlers` maps each kind of effect to a function, which is written out with what it needs.
        A file that differs is replaced only if `save` wrote it and nobody has edited it, or with `overwrite`.
        """
        from polynb.program.program import Refused
        from polynb.program.saving import Saving

        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise TypeError(f"folder must be a str or a Path, not {folder!r:.80}")
        if not isinstance(handlers, Mapping | None):
            raise TypeError(f"handlers must be a dict from an effect's kind to a function, not {handlers!r:.80}")
        if self._is_stale():
            raise ValueError("a cell of this program has been changed since; run its own cell again, and save that")
        documents = self._with_later_policies()
        model = None if any(each.faults for each in documents) else compile_documents(documents).model
        if model is None:
            raise Refused(type(self)(Project(tuple(documents))).report)
        root = Path(os.path.realpath(os.path.expanduser(folder)))
        saving = Saving(root, documents, model, handlers or {})
        saving.write(anchor=self._anchor_folder(anchor), person=person, overwrite=overwrite)
        saved = type(self)(load(None, root))
        self._root, saved._anchor = root, self._anchor
        return saved

    def admit(
        self,
        *,
        max_states: int | None = None,
        timeout: float | str | None = None,
        max_memory: int | str | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
        symmetry: bool = False,
        anchor: Folder | None = None,
    ) -> Admission:
        """Checks the whole project afresh, as its files now are. Gives its certificate, or each step that remains."""
        from polynb.program.admitting import admission, not_saved

        options = options_from(
            max_states=max_states, timeout=timeout, max_memory=max_memory, jobs=jobs, cluster=cluster, symmetry=symmetry
        )
        return admission(self._root, self._anchor_folder(anchor), options) if self._root else not_saved()

    def sign_policy(
        self, scope: str, *, by: str | None = None, key: Folder | None = None, anchor: Folder | None = None
    ) -> None:
        """Signs the scope's policies, as a person. `by` and `key` are needed only if there is a choice."""
        from polynb.admission.signing import sign_policy

        manifest = self._manifest(anchor)
        self._require_seen(manifest, lambda document: scope in outline(document.text).governed)
        sign_policy(manifest, scope, by=by, key=key)

    def accept(
        self,
        finding: Diagnostic | str,
        *,
        by: str | None = None,
        key: Folder | None = None,
        anchor: Folder | None = None,
    ) -> None:
        """Signs that the program may run in spite of a finding, which is given itself or by the start of its id."""
        from polynb.admission.signing import accept

        id_ = finding.id if isinstance(finding, Diagnostic) else finding
        if not isinstance(id_, str):
            raise TypeError(f"finding must be one of report.findings, or its id, not {finding!r:.80}")
        manifest, own = self._manifest(anchor), {module_name(each.text) for each in self._project.documents}
        self._require_seen(manifest, lambda document: module_name(document.text) in own)
        accept(manifest, id_, by=by, key=key, report=json.loads(self.report.to_json()))

    def sign_approval(
        self, escalation: Escalation, *, by: str | None = None, key: Folder | None = None, anchor: Folder | None = None
    ) -> dict[str, Any]:
        """The record that `rt.approve` takes, for one of `rt.escalations()`."""
        from polynb.trust.people import sign_approval

        if not isinstance(subject := getattr(escalation, "subject", None), str):
            raise TypeError(f"escalation must be one of rt.escalations(), not {escalation!r:.80}")
        return sign_approval(self._manifest(anchor), subject, by=by, key=key).to_dict()

    def sign_invocation(
        self,
        id: str,
        action: str,
        data: Mapping[str, Any] | None = None,
        *,
        action_id: str,
        by: str | None = None,
        key: Folder | None = None,
        anchor: Folder | None = None,
    ) -> dict[str, Any]:
        """The `credentials` that give the dispatch with these same arguments a person's claims."""
        from polynb.trust.people import sign_invocation

        return sign_invocation(self._manifest(anchor), id, action, data or {}, action_id, by=by, key=key).to_dict()

    def _anchor_folder(self, given: Folder | None) -> Path | None:
        from polynb.trust.home import find_home

        if given is not None:
            self._anchor = find_home(given).folder
        return self._anchor

    def _manifest(self, anchor: Folder | None) -> Manifest:
        from polynb.trust.errors import Refusal
        from polynb.trust.manifest import read_manifest

        if self._root is None:
            raise Refusal('this program is not yet a project; `program.save("DIR")` makes it one')
        return read_manifest(self._root, self._anchor_folder(anchor))

    def _with_later_policies(self) -> list[Document]:
        """A policy's cell may have been run after its program's. Leaving it out would leave the gate open."""
        own = [*self._project.documents, *self._project.apart]
        cells = self._cells() if self._cells else Project(())
        return list(Gathering([*cells.documents, *cells.apart]).around(own) if self._cells else own)

    def _require_seen(self, manifest: Manifest, matters: Callable[[Document], bool]) -> None:
        """A person signs the text that they have before them, whatever has become of the files."""
        from polynb.trust.errors import Refusal

        seen = {each.text.strip("\n") for each in self._with_later_policies()}
        for document in load(None, manifest.root).documents:
            if matters(document) and document.text.strip("\n") not in seen:
                raise Refusal(
                    f"{document.label} is not the text that this program has, so nothing was signed; "
                    "save the program again, or read the project again with Program.from_path"
                )
