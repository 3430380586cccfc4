"""The numbers behind a drafted machine, in `proposals/<name>.json`, and how admission reads them back."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Literal

from msgspec import Struct

from polynb.compiler import Compilation, Unit
from polynb.diagnostics import Code
from polynb.learning.families import quoted
from polynb.learning.support import LEAST_CASES, Support
from polynb.model.machines import AtMost, Before, Machine, PathProperty
from polynb.model.modules import Module
from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, read_json

FOLDER = "proposals"
_LEAST_SUPPORT = Fraction(3, 5)
MARK = "// Proposed, with its evidence in"
_MARKED = re.compile(rf"^[ \t]*{MARK} {FOLDER}/(\w{{1,100}})\.json", re.MULTILINE | re.ASCII)


class Rule(Struct, frozen=True):
    """With `prior` it is `before(prior, kind)`, and otherwise `count(kind) <= 1`."""

    kind: str
    prior: str | None
    support: Support

    @property
    def is_supported(self) -> bool:
        return self.support.reaches(_LEAST_SUPPORT)

    @property
    def term(self) -> AtMost | Before:
        return AtMost(self.kind, 1) if self.prior is None else Before(self.prior, self.kind)


class Evidence(Struct, frozen=True, rename="camel"):
    format: Literal["polynb.proposal"]
    v: Literal[1]
    machine: str  # within the module
    evidence: Literal["recorded", "synthetic"]
    sessions: int  # all that were read
    steps: tuple[str, ...]  # as effect kinds
    support: Support  # the sessions that took these steps, of those that reached the last
    tied: int  # other sequences that were as common
    rules: tuple[Rule, ...]  # each that is true of the draft, whatever its support
    contradicted: tuple[Rule, ...]  # well supported, but false of the draft


def term_text(term: AtMost | Before) -> str:
    if isinstance(term, AtMost):
        return f"count({quoted(term.kind)}) <= {term.bound}"
    return f"before({quoted(term.first)}, {quoted(term.then)})"


def read_evidence(path: Path) -> Evidence:
    code = Code.PROPOSAL_EVIDENCE_MISMATCH
    evidence = read_json(path, Evidence, "the evidence of a proposal", code, 8 * MEGABYTE)
    for support in (evidence.support, *(rule.support for rule in evidence.rules)):
        if not 0 <= support.holds <= support.of:
            raise Refusal(f"{path} has a support of {support.holds} of {support.of}, which no count gives", code)
    return evidence


def faults(root: Path, compilation: Compilation, *, production: bool, promoted: Collection[str]) -> Iterator[Refusal]:
    """`promoted` holds the names of properties that a promotion vouches for."""
    if compilation.model is None:
        return
    for unit in compilation.units:
        module = compilation.model.module(unit.name or "")
        try:
            for path in _evidence_files(root, unit):
                yield from _faults(os.path.relpath(path, root), read_evidence(path), module, production, promoted)
        except Refusal as refusal:
            yield refusal


def _evidence_files(root: Path, unit: Unit) -> Iterator[Path]:
    """The mark outlives a renamed module or a lost file, and the module's name outlives a deleted mark."""
    marked = _MARKED.findall(unit.source.text)
    named = [unit.name] if unit.name and unit.name.endswith("_routine") else []
    for name in dict.fromkeys((*marked, *named)):
        places = (folder / FOLDER / f"{name}.json" for folder in (unit.source.folder or root, root))
        if path := next(filter(os.path.lexists, places), None):
            yield path
        elif name in marked:
            raise Refusal(
                f"the module `{unit.name}` was proposed, but {FOLDER}/{name}.json is neither beside it nor in the "
                f"project's folder; put it back, or delete the line `{MARK} …` to make the rules your own",
                Code.PROPOSAL_EVIDENCE_MISMATCH,
            )


def _faults(file: str, found: Evidence, module: Module, production: bool, promoted: Collection[str]) -> list[Refusal]:
    refusals = []
    if production and found.evidence == "synthetic":
        message = f"{file} is synthetic evidence, and this project is in production; propose again from real sessions"
        refusals.append(Refusal(message, Code.SYNTHETIC_EVIDENCE))
    if found.support.holds < LEAST_CASES:
        message = f"{file} has its routine in {found.support.holds} of the {LEAST_CASES} sessions that it needs"
        refusals.append(Refusal(f"{message}; propose again from more", Code.PROPOSAL_UNSUPPORTED))
    machine = next((each for each in module.machines if each.name == found.machine), None)
    if machine is None:
        message = f"{file} is the evidence for the machine {found.machine!r:.80}, which `{module.name}` does not have"
        advice = "give the machine that name again, or put its new one in the file"
        return [*refusals, Refusal(f"{message}; {advice}", Code.PROPOSAL_EVIDENCE_MISMATCH)]
    return [*refusals, *_property_faults(file, found, machine, promoted)]


def _property_faults(file: str, found: Evidence, machine: Machine, promoted: Collection[str]) -> Iterator[Refusal]:
    rules = {rule.term: rule for rule in (*found.contradicted, *found.rules)}
    for each in machine.properties:
        for term in each.terms if isinstance(each, PathProperty) and each.name not in promoted else ():
            says = f"the property `{each.name}` of {machine.qualified} says `{term_text(term)}`"
            if (rule := rules.get(term)) is None:
                message = f"{says}, for which {file} has no evidence; take it out, or propose again"
                yield Refusal(message, Code.PROPOSAL_EVIDENCE_MISMATCH)
            elif not rule.is_supported:
                yield Refusal(
                    f"{says}, which has a support of {rule.support.holds} of {rule.support.of} in {file} and needs "
                    f"0.6 of {LEAST_CASES} or more; take it out, or propose again from more sessions",
                    Code.PROPOSAL_UNSUPPORTED,
                )
