"""`poly store copy` and `poly store reopen`"""

from contextlib import closing
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import TrustFile, refusing
from polynb.commands.operating.showing import lines_of
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Mark, command
from polynb.trust.addresses import address_of, is_for_a_server, is_postgres, without_password
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text

if TYPE_CHECKING:
    from pathlib import Path

    from polynb.runtime.copying import Copied

SqliteDb = Annotated[
    str | None, Parameter(metavar="STORE", help="A path, or sqlite:PATH. By default, the project's store."), Mark.STORE
]


@command(output="polynb.commands.outputs.operating:Copied")
def copy(
    target: Annotated[str, Parameter(help="A postgresql:// address that holds no store."), Mark.STORE],
    /,
    *,
    retire: Annotated[
        bool, Parameter(negative=(), help="Make the source read-only, so that the copy alone goes on.")
    ] = False,
    keep: Annotated[
        bool, Parameter(negative=(), help="Leave the source in service though work waits. Run only one of the two.")
    ] = False,
    db: SqliteDb = None,
    trust: TrustFile = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Copy a SQLite store to PostgreSQL, whole or not at all, and verify the copy's journal."""
    from polynb.admission.auditing import audited
    from polynb.runtime.copying import copy_store

    if not is_postgres(target):
        shown = without_password(target)
        raise UsageError(f"TARGET must be a postgresql:// address, not {shown!r:.80}; --db names the source")
    if retire and keep:
        raise UsageError("give --retire or --keep, not both")
    with refusing(), audited(_sqlite_address(db, project), trust, None, None, project) as (source, builds):
        copied = copy_store(source, target, builds, "retire" if retire else "keep" if keep else None)
    if json:
        return Outcome(json_text({"exit": 0, **copied._asdict(), "journal": copied.journal.to_dict()}))
    return Outcome(lines_of(_lines(copied)))


@command(output="polynb.commands.outputs.operating:Reopened")
def reopen(
    *, db: SqliteDb = None, json: flags.Json = False, project: flags.ProjectRoot = None, door: flags.FromDoor
) -> Outcome:
    """Put a retired SQLite store back in service, in place of its copy."""
    from polynb.runtime import retiring
    from polynb.runtime.store import Store, unopened

    with refusing():
        with closing(Store(_sqlite_address(db, project), read_only=True)) as store, store.reading() as connection:
            successor = retiring.successor(connection)
        if successor is not None:
            with closing(unopened(store.address)) as retired, retired.transaction() as connection:
                retiring.reopen(connection)
    if json:
        return Outcome(json_text({"store": store.address, "copy": successor}))
    if successor is None:
        return Outcome(lines_of([f"{store.address} is not retired"]))
    warning = f"it knows nothing of what {successor} has done since, and would do that work again; run only one of them"
    return Outcome(lines_of([f"{store.address} is in service again", warning]))


def _sqlite_address(db: str | None, project: "Path | None") -> str:
    from polynb.admission.auditing import store_of
    from polynb.trust.manifest import find_manifest

    address = store_of(find_manifest(project)) if db is None else address_of(db)
    if is_for_a_server(address) or address == "memory":
        raise Refusal(f"the store {without_password(address)} is not a SQLite file; name one with --db")
    return address


def _lines(copied: "Copied") -> list[str]:
    from polynb.runtime.journal.report import counted

    journal = copied.journal
    covered = f"{counted(journal.chains, 'chain')}, {counted(journal.events, 'event')}"
    fate = "is retired, and can still be read" if copied.retired else "is as it was; run only one of the two"
    return [
        f"copied {counted(sum(copied.rows.values()), 'row')} from {copied.source} to {copied.target}",
        *journal.doubts,
        f"journal: {journal.verdict.value}  over {covered}",
        f"the source {fate}",
        "to use the copy, set `run.store` in poly.json to its address, or give that with --db",
    ]
