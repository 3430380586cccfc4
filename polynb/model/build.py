"""A model as the files of a build, and back. docs/build.md has the format."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from polynb.model.host_types import host_types
from polynb.model.machines import Machine
from polynb.model.modules import Model
from polynb.model.types import Data

FORMAT = 1
_DESCRIBED = ("routes", "budgets", "sources", "credentials", "channels")
_NOUNS = ("modules", "machines", "effects", "liveness", "policies", *_DESCRIBED)

Object = dict[str, Any]


class UnreadableBuild(ValueError):
    """The message names the file."""


def artefacts(model: Model) -> dict[str, bytes]:
    """By path within the build. The same model gives the same bytes."""
    parts: dict[str, Any] = {noun: [] if noun in ("modules", "liveness") else {} for noun in _NOUNS}
    for module in map(spelt_out, model.modules):
        _take_apart(module, parts)
    files = {f"{noun}.json": _json({"v": FORMAT, noun: part}) for noun, part in parts.items()}
    return files | {path: text.encode() for path, text in host_types(model).items()}


def read_artefacts(files: Mapping[str, bytes]) -> Model:
    parts = {noun: _part(files, noun) for noun in _NOUNS}
    try:
        return msgspec.convert({"is": "Model", "modules": list(_put_together(parts))}, Model)
    except (msgspec.ValidationError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableBuild(f"the artefacts of this build do not fit together: {error}") from error


def outbox_artefact(machines: Mapping[int, Machine]) -> dict[str, bytes]:
    """The outbox machine for each number of attempts."""
    spelt = {str(attempts): spelt_out(machine) for attempts, machine in sorted(machines.items())}
    return {"outboxes.json": _json({"v": FORMAT, "outboxes": spelt})}


def read_outboxes(files: Mapping[str, bytes]) -> dict[int, Machine]:
    try:
        return msgspec.convert(_part(files, "outboxes"), dict[int, Machine], str_keys=True)
    except msgspec.ValidationError as error:
        raise UnreadableBuild(f"outboxes.json is not an artefact: {error}") from error


def _json(value: Object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"


def spelt_out(piece: Any) -> Any:
    """With every default written, so that a stored build means the same to any later release."""
    if isinstance(piece, Data):
        fields = {name: spelt_out(getattr(piece, name)) for name in piece.__struct_fields__}
        return {"is": type(piece).__name__, **fields}
    return list(map(spelt_out, piece)) if isinstance(piece, tuple) else piece


def _take_apart(module: Object, parts: dict[str, Any]) -> None:
    name = module["name"]
    for noun in _DESCRIBED:
        parts[noun] |= {f"{name}.{each['name']}": each for each in module[noun]}
        module[noun] = [each["name"] for each in module[noun]]
    parts["policies"] |= {bundle["scope"]: bundle for bundle in module["bundles"]}
    module["bundles"] = [bundle["scope"] for bundle in module["bundles"]]
    for shelf in ("machines", "library"):
        for machine in module[shelf]:
            qualified = f"{name}.{machine['name']}"
            parts["machines"][qualified] = machine
            parts["liveness"] += _take_liveness(machine, {"machine": qualified})
            for position, effect in enumerate([*machine.pop("effects"), *machine.pop("decisions")]):
                listed = {"machine": qualified, "position": position, "effect": effect}
                parts["effects"].setdefault(effect["kind"], []).append(listed)
        module[shelf] = [machine["name"] for machine in module[shelf]]
    for configuration in module["configurations"]:
        parts["liveness"] += _take_liveness(configuration, {"configuration": f"{name}.{configuration['name']}"})
    parts["modules"].append(module)


def _take_liveness(owner: Object, whose: Object) -> list[Object]:
    properties = owner["properties"]
    owner["properties"] = [each for each in properties if each["is"] != "Liveness"]
    return [
        whose | {"position": at, "property": each} for at, each in enumerate(properties) if each["is"] == "Liveness"
    ]


def _part(files: Mapping[str, bytes], noun: str) -> Any:
    path = f"{noun}.json"
    try:
        whole = msgspec.json.decode(files[path], type=Object)
        if whole["v"] != FORMAT:
            raise UnreadableBuild(f"{path} has format {whole['v']!r:.20}, and this polynb reads format {FORMAT}")
        return whole[noun]
    except (KeyError, msgspec.DecodeError) as error:
        raise UnreadableBuild(f"{path} is missing, or is not an artefact") from error


def _put_together(parts: dict[str, Any]) -> Iterator[Object]:
    machines = {name: machine | {"effects": [], "decisions": []} for name, machine in parts["machines"].items()}
    for listed in sorted(
        (each for kind in parts["effects"].values() for each in kind), key=lambda each: each["position"]
    ):
        effect = listed["effect"]
        machines[listed["machine"]]["decisions" if effect["asks"] else "effects"].append(effect)
    configurations = {f"{m['name']}.{each['name']}": each for m in parts["modules"] for each in m["configurations"]}
    for listed in parts["liveness"]:
        owner = machines[listed["machine"]] if "machine" in listed else configurations[listed["configuration"]]
        owner["properties"].insert(listed["position"], listed["property"])
    shelves = {"machines": machines, "library": machines} | {noun: parts[noun] for noun in _DESCRIBED}
    for module in parts["modules"]:
        held = {noun: [shelf[f"{module['name']}.{name}"] for name in module[noun]] for noun, shelf in shelves.items()}
        yield module | held | {"bundles": [parts["policies"][scope] for scope in module["bundles"]]}
