"""Works out placeholder price and calibration files with which a program's routes and priced decisions check."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct

from polynb.compiler.declarations.budgets import lower_cap, reservation
from polynb.compiler.declarations.data_files import CalibrationFile, Malformed, PriceFile, digest_of, read
from polynb.compiler.declarations.lines import every, first
from polynb.compiler.declarations.routes import served_by
from polynb.model.declarations import Cap
from polynb.model.types import CERTAIN
from polynb.syntax import MAX_BYTES, tree

Kind = Literal["prices", "calibration"]

_PRICES = {"input": 1_000_000, "output": 5_000_000}
_CALLS_UNDER_A_CAP = 10
_POINTS_IN_A_LINE = 8


class Named(Struct, frozen=True):
    """A file as a source names it: `path` is the source's `folder` and what is written there. `real` has no links."""

    kind: Kind
    folder: Path
    path: Path
    real: str


class Placeholder(Struct, frozen=True):
    """`obstacle` says why no `text` could satisfy the program."""

    file: Named
    text: str = ""
    obstacle: str | None = None


class _Call(Struct, frozen=True):
    line: tree.PricesLine | tree.TierLine
    provider: str
    decision: str
    caps: list[Cap]
    files: list[Named]


def placeholders(modules: Iterable[tuple[tree.Module, Path]]) -> list[Placeholder]:
    """One for each file that these modules, each with its folder, name and that is not there."""
    calls = [call for module, folder in modules for call in _calls(module, folder)]
    named: dict[str, list[tuple[Named, _Call]]] = {}
    for call in calls:
        for file in call.files:
            named.setdefault(file.real, []).append((file, call))
    return [_placeholder(uses, named) for uses in named.values() if not os.path.isfile(uses[0][0].path)]


def named_files(module: tree.Module, folder: Path) -> list[Named]:
    return [file for call in _calls(module, folder) for file in call.files]


def _calls(module: tree.Module, folder: Path) -> Iterator[_Call]:
    budgets = {budget.name.text: budget for budget in reversed(every(module.declarations, tree.Budget))}
    decisions = [
        decision
        for machine in every(module.declarations, tree.Machine)
        for decision in every(machine.members, tree.Decision)
    ]

    def caps(name: tree.Name | None) -> list[Cap]:
        budget = budgets.get(name.text) if name else None
        return [lower_cap(line) for line in every(budget.lines, tree.CapLine)] if budget else []

    for route in every(module.declarations, tree.Route):
        paid_by = first(route.lines, tree.BudgetLine)
        served = next((each for each in decisions if served_by(each, route)), route).name.text
        for tier in every(route.lines, tree.TierLine):
            files = [_named("prices", folder, tier.prices)]
            files += [_named("calibration", folder, tier.calibration)] if tier.calibration else []
            yield _Call(tier, tier.provider.value, served, caps(paid_by.budget if paid_by else None), files)
    for decision in decisions:
        provider, line = first(decision.lines, tree.ProviderLine), first(decision.lines, tree.PricesLine)
        if provider and line:
            files = [_named("prices", folder, line.prices)]
            yield _Call(line, provider.provider.value, decision.name.text, caps(line.budget), files)


def _named(kind: Kind, folder: Path, written: tree.String) -> Named:
    path = folder / written.value
    try:
        return Named(kind, folder, path, os.path.realpath(path))
    except ValueError:  # no file can have this name, as writing it will show
        return Named(kind, folder, path, str(path))


def _placeholder(uses: Sequence[tuple[Named, _Call]], named: dict[str, list[tuple[Named, _Call]]]) -> Placeholder:
    file, call = uses[0]
    calls = [each for _, each in uses]
    if any(other.kind != file.kind for other, _ in uses):
        return Placeholder(file, obstacle="it is named both as prices and as a calibration; use two files")
    models = sorted(_models_tied_to(file, named))
    if len(models) > 1:
        return Placeholder(file, obstacle=f"it would be for the models {' and '.join(models)}; use a file for each")
    model = models[0] if models else "placeholder"
    if file.kind == "calibration":
        return Placeholder(file, _identity(call.decision, model))
    currencies = sorted({each.caps[0].currency for each in calls if each.caps})
    if len(currencies) > 1:
        return Placeholder(file, obstacle=f"it is charged in {' and in '.join(currencies)}; use a file for each")
    return Placeholder(file, _prices(calls, model, currencies[0] if currencies else "USD"))


def _models_tied_to(file: Named, named: dict[str, list[tuple[Named, _Call]]]) -> set[str]:
    """A tier's two files agree on the model, so a chain of tiers that share missing files must all agree."""
    models, seen, pending = set(), {file.real}, [file]
    for missing in pending:
        for other in (other for _, call in named[missing.real] for other in call.files):
            if other.real not in seen:
                seen.add(other.real)
                if not os.path.isfile(other.path):
                    pending.append(other)
                elif (model := _model_in(other)) is not None:
                    models.add(model)
    return models


def _model_in(file: Named) -> str | None:
    """None if the file is unusable, which a check reports."""
    try:
        if file.path.stat().st_size > MAX_BYTES:
            return None
        if file.kind == "prices":
            return read(file.path, PriceFile)[0].model
        return read(file.path, CalibrationFile)[0].fitted_for
    except (OSError, Malformed):
        return None


def _prices(calls: Sequence[_Call], model: str, currency: str) -> str:
    """Prices of 0 would always fit, but then a trial run would never show the budget at work."""
    prices = _PRICES
    limits = [(call.line, cap.amount) for call in calls for cap in call.caps if cap.amount]
    while any(reservation(line, prices) * _CALLS_UNDER_A_CAP > amount for line, amount in limits):
        prices = {token_class: price // 10 for token_class, price in prices.items()}
    fields = {
        "v": 1,
        "placeholder": True,
        "provider": calls[0].provider,
        "model": model,
        "currency": currency,
        "perMillionTokens": prices,
        "source": "https://example.com/placeholder",
        "readOn": "1970-01-01",
    }
    return json.dumps(fields, indent=2) + "\n"


def _identity(decision: str, model: str) -> str:
    """A map is a staircase, so the identity needs a point for every thousandth. They go last, out of the way."""
    points = [[raw, raw] for raw in range(CERTAIN + 1)]
    fields: dict[str, Any] = {"placeholder": True, "decision": decision, "version": 1, "fittedFor": model}
    fields["digest"] = digest_of(fields | {"points": points})
    rows = (points[start : start + _POINTS_IN_A_LINE] for start in range(0, len(points), _POINTS_IN_A_LINE))
    head = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in fields.items())
    body = ",\n".join("    " + ", ".join(map(str, row)) for row in rows)
    return f'{{\n{head}  "points": [\n{body}\n  ]\n}}\n'
