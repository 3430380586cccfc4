"""`poly cost`"""

from contextlib import closing
from typing import Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import Db, refusing
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, command
from polynb.trust.addresses import address_of
from polynb.views.json_report import json_text


@command(output="polynb.commands.outputs.operating:Costs", agents=Access.READS)
def cost(
    *,
    db: Db = None,
    run: Annotated[str | None, Parameter(metavar="ID", help="Only the calls of this instance.")] = None,
    scope: Annotated[str | None, Parameter(metavar="NAME", help="Only those of instances in this scope.")] = None,
    period: Annotated[
        str | None, Parameter(metavar="DATE", help="Only those of a UTC year, month or day, such as 2026-01.")
    ] = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Show what model calls have cost, and each budget's accounts."""
    from polynb.admission.auditing import store_of
    from polynb.commands.operating.showing import lines_of
    from polynb.runtime.models.costs import absent_run, costs, scopes_in
    from polynb.runtime.store import Store
    from polynb.trust.manifest import find_manifest

    address = store_of(find_manifest(project)) if db is None else address_of(db)
    with refusing(), closing(Store(address, read_only=True)) as store:
        try:
            found = costs(store, run=run, scope=scope, period=period)
        except ValueError as error:
            raise UsageError(f"--{error}") from None
        remarks = [absent_run(store, run)]
        if scope is not None and scope not in (scopes := scopes_in(store)):
            known = ", ".join(map(repr, sorted(scopes))) or "none"
            remarks.append(f"no instance in the store has the scope {scope!r:.80}; its scopes are {known}")
    remark = lines_of([", and ".join(filter(None, remarks))]) or None
    return Outcome(json_text(found.to_dict()) if json else lines_of(found.told()), 0, remark=remark)
