"""Finds the types and machines that dotted names mean, through `use`."""

import re
from collections.abc import Iterator, Mapping

from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import Import, MachineScope, ModuleScope
from polynb.diagnostics import Code
from polynb.syntax import tree


def check_module_name(module: ModuleScope) -> None:
    if re.fullmatch(r"runtime[0-9]*", module.name):
        message = f"the module name `{module.name}` belongs to the runtime"
        module.report.error(Code.RESERVED_NAME, module.tree.name, message, subject=module.name)
    for part in module.tree.name.parts:
        module.report.refuse_reserved(part)


def resolve_uses(module: ModuleScope, project: Mapping[str, ModuleScope], *, complete: bool) -> None:
    """Unless the project is `complete`, a missing module may be a file that did not parse, and is no new error."""
    for use in module.declared(tree.Use):
        path = use.path.text
        owner, _, member = path.rpartition(".")
        if path == module.name or (path not in project and owner == module.name):
            module.report.mismatch(use.path, f"module `{module.name}` cannot use itself")
        elif path in project:
            module.imports[path] = Import(project[path], None)
        elif owner in project:
            _admit(module, project[owner], use.path)
        else:
            if complete:
                hint = f"check it with the file, or first run the cell, that holds `module {path}`"
                module.report.unknown(use.path, f"there is no module `{path}`", set(project) - {module.name}, hint)
            module.imports.setdefault(path, Import(None, None))
            if owner:
                module.imports.setdefault(owner, Import(None, {member}))


def _admit(module: ModuleScope, used: ModuleScope, path: tree.Dotted) -> None:
    name = path.parts[-1]
    admitted = module.imports.setdefault(used.name, Import(used, set()))
    if admitted.names is not None:
        admitted.names.add(name.text)
    if name.text in used.definitions:
        _is_shareable(used, path, module.report)
    elif name.text not in used.machines:
        message = f"module `{used.name}` has no machine or enum `{name.text}`"
        module.report.unknown(name, message, [*used.machines, *used.definitions])
        module.imports.setdefault(path.text, Import(None, None))


def _is_shareable(owner: ModuleScope, path: tree.Dotted, report: Reporter) -> bool:
    definition = owner.definitions[path.parts[-1].text]
    if isinstance(definition, tree.EnumDef):
        return True
    if isinstance(definition, tree.UnionDef) and not any(variant.slots for variant in definition.variants):
        return True
    message = f"`{path.text}` has fields, and only machines and enums can be used from another module"
    report.error(Code.NOT_IN_MILESTONE, path, message)
    return False


def find_owner(module: ModuleScope, path: tree.Dotted, what: str, report: Reporter) -> ModuleScope | None:
    """The module that declares the type or machine `path`, or None once the reason has been reported."""
    prefix, _, name = path.text.rpartition(".")
    admitted = module.imports.get(prefix)
    if prefix in ("", module.name):
        owner = module
    elif admitted is None:
        hint = f"if `{prefix}` is another module, add `use {prefix}`"
        report.unknown(path, f"there is no {what} `{path.text}`", _visible(module, what), hint)
        return None
    elif admitted.module is None or (path.text in module.imports and module.imports[path.text].module is None):
        return None
    else:
        owner = admitted.module
    if name not in owner.machines and name not in owner.definitions:
        elsewhere = next((each for each in _visible(module, what) if each.endswith(f".{name}")), None)
        message = f"there is no {what} `{path.text}`"
        if elsewhere:
            report.unknown(path, message, (), f"did you mean `{elsewhere}`?")
        else:
            report.unknown(path, message, _visible(module, what))
        return None
    if owner is module:
        return owner
    if admitted is not None and admitted.names is not None and name not in admitted.names:
        report.unknown(
            path, f"`{path.text}` is not among the names that this module uses", (), f"add `use {path.text}`"
        )
        return None
    return owner if name in owner.machines or _is_shareable(owner, path, report) else None


def find_machine(module: ModuleScope, path: tree.Dotted, report: Reporter) -> MachineScope | None:
    """The machine that `path` names, or None once the reason has been reported."""
    owner = find_owner(module, path, "machine", report)
    if owner is None:
        return None
    if path.parts[-1].text not in owner.machines:
        report.mismatch(path, f"`{path.text}` is a type, but a machine is needed here")
    return owner.machines.get(path.parts[-1].text)


def _visible(module: ModuleScope, what: str) -> Iterator[str]:
    if what == "type":
        yield from ("bool", "int", "string", "Tri", "Conf", "Principal", "Content", "Key", "Items")
    yield from module.definitions if what == "type" else module.machines
    for prefix, admitted in module.imports.items():
        if admitted.module is not None:
            names = admitted.module.definitions if what == "type" else admitted.module.machines
            yield from (f"{prefix}.{name}" for name in names)
