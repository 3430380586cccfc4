"""The machines of the standard library, which are poly source in polynb/std."""

from functools import cache
from pathlib import Path
from string import Template

from msgspec.structs import replace

from polynb import syntax
from polynb.compiler.definitions import define_compound_types, define_enums
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.compiler.signatures import declare_members
from polynb.compiler.source import Source
from polynb.syntax import tree

CHANNEL_KINDS = ("whatsapp", "sms", "email", "slack", "webhook")
# The machine that takes the application's place in each kind's file.
STAND_IN = "App"

_FOLDER = Path(__file__).parents[1] / "std"


def declare_conversation(owner: ModuleScope, channel: tree.Channel) -> MachineScope:
    """A copy of the kind's conversation in the module `<owner>.<channel>`, still bound to the stand-in."""
    source, root = _parsed(channel.kind.text)
    name = replace(root.name, parts=(*owner.tree.name.parts, channel.name))
    return _declared(source, replace(root, name=name)).machines["Conversation"]


def filled(template: str, **parts: object) -> Source:
    path = _FOLDER / f"{template}.template"
    return Source(str(path), Template(path.read_text(encoding="utf-8")).substitute(parts))


def declare_filled(template: str, **parts: object) -> MachineScope:
    """The one machine of a template, with `parts` in place of its `${…}`."""
    [machine] = _declared(*_parse(filled(template, **parts))).machines.values()
    return machine


def _declared(source: Source, root: tree.Module) -> ModuleScope:
    module = ModuleScope(source, root)
    module.project = {machine.qualified: machine for machine in module.machines.values()}
    define_enums(module)
    define_compound_types(module)
    for machine in module.machines.values():
        declare_members(machine)
    return module


@cache
def _parsed(kind: str) -> tuple[Source, tree.Module]:
    path = _FOLDER / f"{kind}.poly"
    return _parse(Source(str(path), path.read_text(encoding="utf-8")))


def _parse(source: Source) -> tuple[Source, tree.Module]:
    root, errors = syntax.parse_around_refusals(source.text)
    if root is None:
        raise RuntimeError(f"{source.file} is damaged: {errors[0].message}")
    return source, root
