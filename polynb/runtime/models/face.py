"""What this package adds to the runtime's public face."""

from __future__ import annotations

import logging
from inspect import isasyncgenfunction, iscoroutinefunction, isgeneratorfunction, signature

from polynb.diagnostics import Code
from polynb.runtime.hosting import scopes_of
from polynb.runtime.kernel import Kernel
from polynb.runtime.models.asking import Asking
from polynb.runtime.models.calls import all_calls, performer_key
from polynb.runtime.models.costs import Costs, absent_run, costs, scopes_in
from polynb.runtime.models.questions import Provider
from polynb.trust.errors import Refusal

_log = logging.getLogger("polynb")


class Decisions:
    _kernel: Kernel
    _closed: bool

    def provide(self, name: str, provider: Provider) -> None:
        """Binds a callable to the name in a `provider "…"` clause, in place of any earlier one."""
        if self._closed:
            raise RuntimeError("this runtime is closed")
        names = sorted({call.provider for _, call in all_calls(self._kernel.build)})
        if name not in names:
            known = ", ".join(map(repr, names)) or "the program has no decision"
            raise ValueError(f"name must be a provider that the program names ({known}), not {name!r:.80}")
        if not _takes_a_question(provider):
            wanted = "a plain callable that takes one question, with no `async` and no `yield`"
            message = f"the provider {name!r} must be {wanted}, and this {type(provider).__name__} is not"
            raise Refusal(message, Code.ADAPTER_NOT_CERTIFIED)
        asking = Asking(self._kernel, provider)
        priced = {call.model for _, call in all_calls(self._kernel.build) if call.provider == name and call.model}
        if asking.model and (others := ", ".join(sorted(priced - {asking.model}))):
            _log.warning("the provider %r asks %s, and its prices are those of %s", name, asking.model, others)
        self._kernel.performers[performer_key(name)] = asking
        self._kernel.changed.set()

    def cost(self, *, run: str | None = None, scope: str | None = None, period: str | None = None) -> Costs:
        """What model calls have cost, and the budgets' accounts. `period` is a UTC year, month or day, as 2026-01."""
        build, store = self._kernel.build, self._kernel.store
        found = costs(store, run=run, scope=scope, period=period)
        if scope is not None and not found.lines:
            known = scopes_in(store).union(
                *(scopes_of(each, build.groups(name)) for name, each in build.machines.items())
            )
            if scope not in known:
                raise ValueError(f"scope must be one of {', '.join(map(repr, sorted(known)))}, not {scope!r:.80}")
        if remark := absent_run(store, run):  # it may be made later
            _log.warning("%s, so it has cost nothing", remark)
        return found


def _takes_a_question(provider: object) -> bool:
    if not callable(provider) or isinstance(provider, type):
        return False
    kinds = (iscoroutinefunction, isgeneratorfunction, isasyncgenfunction)
    if any(is_one(each) for is_one in kinds for each in (provider, type(provider).__call__)):
        return False
    try:
        signature(provider).bind(None)
    except (TypeError, ValueError):
        return False
    return True
