"""`poly run`"""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, opened, tell
from polynb.commands.operating.showing import lines_of, waiting_lines
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import command
from polynb.views.json_report import json_text

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_NAP_SECONDS = 0.1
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

    if workers < 1:
        raise UsageError(f"--workers must be at least 1, not {workers}")
    with opened(project, db, build, certificate, trust, make=True) as (runtime, manifest, _):
        bound, unbound = bind(runtime, manifest, handle or (), host)
        tell(*(f"{kind} is bound to {handler}" for kind, handler in bound.items()))
        tell(*(f"{kind} is unbound, so its intents wait: {why}" for kind, why in unbound.items()))
        if until_idle:
            with _interrupting():
                waiting = runtime.run_until_idle()
        else:
            with _interrupting(), suppress(KeyboardInterrupt):
                runtime.start_workers(workers)
                tell(f"running {manifest.name}; Ctrl-C or SIGTERM stops it")
                while True:  # a signal that another thread takes does not end a long wait
                    time.sleep(_NAP_SECONDS)
            tell("stopping, once the handlers that are under way have ended")
            return Outcome(json_text({"bound": bound, "unbound": unbound}) if json else "")
    if json:
        return Outcome(json_text({"bound": bound, "unbound": unbound, "waiting": [each._asdict() for each in waiting]}))
    rest = [f"and {len(waiting) - _MOST_LISTED:,} more"] * (len(waiting) > _MOST_LISTED)
    return Outcome(lines_of([*waiting_lines(waiting[:_MOST_LISTED]), *rest]) or "nothing waits")


@contextmanager
def _interrupting() -> Iterator[None]:
    """Both signals interrupt, even where a shell that started this in the background has it ignore SIGINT."""
    ours = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, signal.default_int_handler) for number in _SIGNALS if ours}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
