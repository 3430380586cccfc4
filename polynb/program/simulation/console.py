"""Answers the buttons of one view. Each names a public method, and the answer is the whole view again."""

from __future__ import annotations

from typing import Any

import msgspec
from msgspec.structs import replace

from polynb.diagnostics import Verdict
from polynb.program.display import Forms, Output, in_a_kernel
from polynb.program.simulation.simulation import MOVES, Simulation
from polynb.program.simulation.stored import Journal, open_journal
from polynb.runtime.errors import RefusedDispatch, StoreError
from polynb.runtime.journal import JournalReport
from polynb.trust.addresses import without_password
from polynb.trust.errors import Refusal
from polynb.views.explorer.questions import Unanswerable
from polynb.views.explorer.saved import MIME, View, payload
from polynb.views.simulator import simulator_html, simulator_text

_CHANGING = MOVES | {"advance", "run_until_idle"}
_READING = frozenset({"verify", "replay"})
_OF_A_RUN = _CHANGING | _READING | {"fork", "save", "to_pytest"}
_MISUSE = (RefusedDispatch, Refusal, StoreError, ValueError, TypeError, RuntimeError, OSError, OverflowError)
_MOVED_ON = "The run has moved on since this was drawn, so nothing was done. This is where it stands now."


class Request(msgspec.Struct, frozen=True):
    """With no `method`, it asks only for another branch, page or instance."""

    branch: int = 0
    moment: str = ""
    method: str | None = None
    args: list[Any] = []
    options: dict[str, Any] = {}
    last: int | None = None
    focus: str | None = None


class Reply(msgspec.Struct, omit_defaults=True):
    forms: Forms = {}
    message: str = ""
    failed: bool = False
    test: str = ""


class Console:
    def __init__(self, shown: Simulation | Journal) -> None:
        self._branches: list[tuple[str, Simulation | Journal]] = [("this run", shown)]

    def output(self) -> Output:
        metadata = {}
        if in_a_kernel():
            from polynb.program.live import offer

            metadata[MIME] = offer(self.answer)
        return Output(self._forms(Request()), metadata)

    def answer(self, question: dict[str, Any]) -> str:
        request = msgspec.convert(question, Request)
        if not 0 <= request.branch < len(self._branches):
            raise Unanswerable("The kernel does not know this run. Run its cell again.")
        count = len(self._branches)
        try:
            reply = self._call(request) if request.method else Reply()
        except _MISUSE as misuse:
            reply = Reply(message=str(misuse), failed=True)
        try:
            reply.forms = self._forms(replace(request, branch=count) if len(self._branches) > count else request)
        except StoreError as error:
            raise Unanswerable(str(error)) from None
        return msgspec.json.encode(reply).decode()

    def _call(self, request: Request) -> Reply:
        (name, shown), method = self._branches[request.branch], request.method or ""
        if method == "open_journal":
            self._branches.append((without_password(request.options.get("path", "")), open_journal(**request.options)))
            return Reply()
        if method not in (_OF_A_RUN if isinstance(shown, Simulation) else _READING):
            raise ValueError(f"`{method:.40}` cannot be done here")
        if isinstance(shown, Simulation) and method in _CHANGING and request.moment != shown._moment:
            return Reply(message=_MOVED_ON, failed=True)
        result = getattr(shown, method)(*request.args, **request.options)
        if isinstance(result, JournalReport):
            return Reply(message=f"{method}: {result}", failed=result.verdict is not Verdict.CLEAN)
        if isinstance(shown, Simulation) and isinstance(result, Simulation):
            path = f"forks[{len(shown.forks) - 1}]"
            self._branches.append((f"{name}.{path}" if request.branch else path, result))
            return Reply(message=f"This is a new run. In Python it is `.{path}` of the run that it left.")
        if method == "to_pytest":
            return Reply(test=result)
        return Reply(message=f"Saved as {result}." if method == "save" else "")

    def _forms(self, request: Request) -> Forms:
        view = self._branches[request.branch][1]._view(request.last, request.focus)
        if len(self._branches) > 1:
            view = replace(view, branches=tuple(name for name, _ in self._branches), branch=request.branch)
        texts = {"text/plain": simulator_text(view), "text/html": simulator_html(view)}
        return {**texts, MIME: payload(View(simulator=view))}
