"""What verifying or replaying a journal found."""

from __future__ import annotations

from collections import Counter
from typing import Any, Literal

from msgspec import Struct, to_builtins

from polynb.diagnostics import Code, Verdict

MOST_LISTED = 100


class Fault(Struct, frozen=True):
    """`seq` is the event's place in its chain, and `step` the step's number, where there is one."""

    code: Code
    instance: str | None
    seq: int | None
    step: int | None
    message: str

    def __str__(self) -> str:
        places = {"": self.instance and repr(self.instance), "event ": self.seq, "step ": self.step}
        where = ", ".join(f"{name}{value}" for name, value in places.items() if value is not None)
        return f"{self.code.value} {self.code.name}  {where or 'the store'}\n  {self.message}"


class Forgotten(Struct, frozen=True):
    instance: str
    step: int


class JournalReport(Struct, frozen=True, rename="camel"):
    """`faults` and `forgotten` hold the first hundred of each; `fault_count` and `forgotten_count` count all."""

    command: Literal["verify", "replay"]
    verdict: Verdict
    faults: tuple[Fault, ...]
    forgotten: tuple[Forgotten, ...]
    doubts: tuple[str, ...]  # what makes it inconclusive
    fault_count: int = 0
    forgotten_count: int = 0
    chains: int = 0
    events: int = 0
    unsigned: int = 0
    steps: int = 0
    verdicts: int = 0

    def to_dict(self) -> dict[str, Any]:
        return {"verdict": self.verdict.value, "exit": self.verdict.exit_code, **to_builtins(self)}

    def __str__(self) -> str:
        lines = [*map(str, self.faults), *_rest(self.fault_count - len(self.faults), "faults")]
        lines += [f"forgotten: {each.instance!r}, step {each.step}, names an erased body" for each in self.forgotten]
        lines += [*_rest(self.forgotten_count - len(self.forgotten), "forgotten steps"), *self.doubts]
        counts = {"chain": self.chains, "event": self.events}
        if self.command == "replay":
            counts |= {"step": self.steps, "gate verdict": self.verdicts}
        covered = ", ".join(counted(count, noun) for noun, count in counts.items())
        return "\n".join([*lines, f"verdict: {self.verdict.value} (exit {self.verdict.exit_code})  over {covered}"])

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _rest(count: int, nouns: str) -> list[str]:
    return [f"and {count:,} more {nouns}"] if count else []


class Tally:
    """Gathers a report in bounded memory."""

    def __init__(self, command: Literal["verify", "replay"]) -> None:
        self._command = command
        self._faults: list[Fault] = []
        self._forgotten: list[Forgotten] = []
        self._codes: set[Code] = set()
        self.counts: Counter[str] = Counter()
        self.doubts: list[str] = []

    def fault(self, code: Code, run: object, message: str, seq: object = None, step: object = None) -> None:
        """The places may come from a damaged row, and so be of any type."""
        self.counts["fault_count"] += 1
        if len(self._faults) < MOST_LISTED or code not in self._codes:
            seq, step = (each if type(each) is int else None for each in (seq, step))
            self._faults.append(Fault(code, None if run is None else str(run), seq, step, message))
        self._codes.add(code)

    def broken(self, run: object, message: str, seq: object = None) -> None:
        self.fault(Code.LEDGER_BROKEN, run, message, seq)

    def forget(self, run: str, step: int) -> None:
        self.counts["forgotten_count"] += 1
        if len(self._forgotten) < MOST_LISTED:
            self._forgotten.append(Forgotten(run, step))

    def report(self) -> JournalReport:
        verdict = Verdict.REFUSED if self._faults else Verdict.INCONCLUSIVE if self.doubts else Verdict.CLEAN
        return JournalReport(
            self._command, verdict, tuple(self._faults), tuple(self._forgotten), tuple(self.doubts), **self.counts
        )
