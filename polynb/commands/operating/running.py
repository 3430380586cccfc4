"""`poly run`"""

import sys
from typing import TYPE_CHECKING, Annotated

import msgspec
from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, opened, tell
from polynb.commands.operating.showing import backlog_json, backlog_line, lines_of, waiting_lines
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import command
from polynb.program.limits import read_seconds
from polynb.views.json_report import json_text

if TYPE_CHECKING:
    from polynb.runtime.waiting import Backlog

_MOST_LISTED = 50


@command(output="polynb.commands.outputs.operating:Ran")
def run(
    *,
    handle: Annotated[
        list[str] | None,
        Parameter(metavar="KIND=FILE:FUNCTION", negative=(), help="Bind a certified function to a kind of effect."),
    ] = None,
    host: Annotated[
        str | None,
        Parameter(
            metavar="FILE:FUNCTION",
            help="Call this with the runtime, to connect providers, sources, a vault and channels.",
        ),
    ] = None,
    until_idle: Annotated[bool, Parameter(negative=(), help="Do what is due, say what still waits, and end.")] = False,
    workers: Annotated[int, Parameter(metavar="N", help="How many handlers may run at once.")] = 4,
    grace: Annotated[
        str,
        Parameter(metavar="TIME", allow_leading_hyphen=True, help="How long attempts may go on after a signal."),
    ] = "30s",
    report_every: Annotated[
        str,
        Parameter(metavar="TIME", allow_leading_hyphen=True, help="How often to report queue age and timer lag."),
    ] = "1m",
    db: Db = None,
    build: BuildFolder = None,
    certificate: CertificateFile = None,
    trust: TrustFile = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Run the project's effects, messages and timers, until interrupted."""
    from polynb.commands.operating.binding import bind
    from polynb.commands.operating.shifts import Shift

    if workers < 1:
        raise UsageError(f"--workers must be at least 1, not {workers}")
    grace_seconds = 0.0 if grace in ("0", "0s") else read_seconds("grace", grace)
    every = read_seconds("report_every", report_every)
    assert grace_seconds is not None and every is not None
    report = _report_json if json else _report_text
    with opened(project, db, build, certificate, trust, make=True) as (runtime, manifest, _):
        bound, unbound = bind(runtime, manifest, handle or (), host)
        tell(*(f"{kind} is bound to {handler}" for kind, handler in bound.items()))
        tell(*(f"{kind} is unbound, so its intents wait: {why}" for kind, why in unbound.items()))
        shift = Shift(runtime, grace_seconds, every, report)
        backlog, given_up, waiting = shift.until_idle() if until_idle else shift.until_signal(workers, manifest.name)
    report(backlog)
    if until_idle and waiting is None:
        raise KeyboardInterrupt  # it stopped cleanly, but a script must not take that for idleness
    if json:
        listed = {} if waiting is None else {"waiting": [each._asdict() for each in waiting]}
        left = {"backlog": backlog_json(backlog), "givenUp": given_up}
        return Outcome(json_text({"bound": bound, "unbound": unbound, **left, **listed}))
    if waiting is None:
        return Outcome("")
    rest = [f"and {len(waiting) - _MOST_LISTED:,} more"] * (len(waiting) > _MOST_LISTED)
    return Outcome(lines_of([*waiting_lines(waiting[:_MOST_LISTED]), *rest]) or "nothing waits")


def _report_text(backlog: "Backlog") -> None:
    tell(backlog_line(backlog))


def _report_json(backlog: "Backlog") -> None:
    """One write, so that a line of the log cannot land inside it."""
    sys.stderr.write(msgspec.json.encode({"backlog": backlog_json(backlog)}).decode() + "\n")
    sys.stderr.flush()
