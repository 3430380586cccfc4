"""The fields, actions, effects and decisions of a machine, as everything else refers to them."""

from collections.abc import Sequence

from polynb.compiler.definitions import resolve_range, resolve_type, storable
from polynb.compiler.expressions import constant
from polynb.compiler.limits import MOST_SLOTS
from polynb.compiler.scopes import FieldSignature, MachineScope, Signature
from polynb.compiler.types import INVALID, inside, is_integer, misuse_code, slot_count, spell_value
from polynb.diagnostics import Code
from polynb.model.machines import Parameter
from polynb.model.types import Bool, Check, Int, Range, String, Type, Union
from polynb.syntax import tree


def declare_members(machine: MachineScope) -> None:
    report = machine.report
    slots = 0
    for name, field in report.unique("the field", machine.tree.fields, lambda each: each.name).items():
        type_ = storable(resolve_type(machine.module, field.type, report), field.type, report)
        _require_bounded(machine, field, type_)
        before, slots = slots, slots + slot_count(type_)
        if before <= MOST_SLOTS < slots:
            message = f"with `{name}` the state has {slots:,} slots, but a machine has at most {MOST_SLOTS:,}"
            report.error(Code.LIMIT_EXCEEDED, field.type, message, subject=name)
        type_ = type_ if slots - before <= MOST_SLOTS else INVALID
        machine.fields[name] = FieldSignature(type_, _check(machine, field.narrowing, type_), field)
    for name, action in report.unique("the action", machine.members(tree.Action), lambda each: each.name).items():
        node = report.node(f"{machine.node}/action/{name}", action)
        machine.actions[name] = Signature(name, _action_parameters(machine, action), node, action)
    for name, effect in report.unique("the effect", machine.members(tree.Effect), lambda each: each.name).items():
        node = report.node(f"{machine.node}/effect/{name}", effect)
        machine.effects[name] = Signature(name, _payload_parameters(machine, effect.params), node, effect)
    for name, decision in report.unique("the decision", machine.members(tree.Decision), lambda each: each.name).items():
        node = report.node(f"{machine.node}/decision/{name}", decision)
        answer = resolve_type(machine.module, decision.answer, report)
        machine.decisions[name] = Signature(name, _payload_parameters(machine, decision.params), node, decision, answer)


def _action_parameters(machine: MachineScope, action: tree.Action) -> tuple[Parameter, ...]:
    report = machine.report
    completes = action.name.text in machine.completions
    parameters = []
    for name, written in report.unique("the parameter", action.params, lambda each: each.name).items():
        type_ = _parameter_type(machine, written)
        if not (completes and name == "childKey"):
            _require_bounded(machine, written, type_)
        if written.narrowing and written.narrowing.mode == "strict" and _has_no_handler(machine, action):
            message = f"`{name}` is marked `strict`, but `{action.name.text}` has no handler to refuse anything"
            report.error(Code.STRICT_ON_UNHANDLED_ACTION, written.narrowing, message, subject=action.name.text)
        if name in machine.fields:
            hint = f"`pre.{name}` reads the field"
            report.warning(written.name, f"the parameter `{name}` hides the field `{name}`", hint, subject=name)
        machine.actions_with.setdefault(name, []).append(action.name.text)
        parameters.append(Parameter(name, type_, _check(machine, written.narrowing, type_)))
    return tuple(parameters)


def _has_no_handler(machine: MachineScope, action: tree.Action) -> bool:
    if action.name.text in machine.handlers:
        return False
    # A handler of an undeclared action may be this one's, mistyped.
    return machine.handlers.keys() <= {each.name.text for each in machine.members(tree.Action)}


def _payload_parameters(machine: MachineScope, params: Sequence[tree.Param]) -> tuple[Parameter, ...]:
    parameters = []
    for name, written in machine.report.unique("the parameter", params, lambda each: each.name).items():
        type_ = storable(_parameter_type(machine, written), written.type, machine.report)
        parameters.append(Parameter(name, type_, _check(machine, written.narrowing, type_)))
    return tuple(parameters)


def _parameter_type(machine: MachineScope, written: tree.Param) -> Type:
    type_ = resolve_type(machine.module, written.type, machine.report)
    if (slots := slot_count(type_)) > MOST_SLOTS:
        message = f"`{written.name.text}` has {slots:,} slots, but a parameter has at most {MOST_SLOTS:,}"
        machine.report.error(Code.LIMIT_EXCEEDED, written.type, message, subject=written.name.text)
        return INVALID
    return type_


def _require_bounded(machine: MachineScope, written: tree.Field | tree.Param, type_: Type) -> None:
    name = written.name.text
    unbounded = next((each for each in inside(type_) if isinstance(each, Int | String)), None)
    if unbounded is None or (unbounded is type_ and written.narrowing):
        return
    if unbounded is type_:
        message = f"`{name}` may be any `{machine.module.spell(type_)}`, and the checker needs to know which to try"
        hint = 'add `check { "a", "b" }`' if isinstance(type_, String) else "add `check 0..9`, or use a range type"
    else:
        message = f"`{name}` holds `{machine.module.spell(unbounded)}` values, which no `check` clause can bound"
        hint = "use an enum or a range there"
    machine.report.error(Code.UNBOUNDED_DOMAIN, written.type, message, hint, name)


def _check(machine: MachineScope, narrowing: tree.Narrowing | None, type_: Type) -> Check | None:
    if narrowing is None or type_ is INVALID:
        return None
    report, spelt = machine.report, machine.module.spell(type_)
    strict = narrowing.mode != "disclosed"
    if not (is_integer(type_) or isinstance(type_, String | Bool | Union)):
        if not any(isinstance(each, Int | String) for each in inside(type_)):
            report.error(misuse_code(type_), narrowing, f"a `check` clause cannot narrow `{spelt}`")
        return None
    if isinstance(narrowing.domain, tree.Range):
        values = resolve_range(narrowing.domain, report)
        if not isinstance(values, Range):
            return None
        if isinstance(type_, Int) or (
            isinstance(type_, Range) and type_.low <= values.low <= values.high <= type_.high
        ):
            return Check(values, strict)
        report.mismatch(narrowing.domain, f"`{values.low}..{values.high}` does not lie within `{spelt}`")
        return None
    listed = [constant(machine.module, written, type_, report) for written in narrowing.domain]
    if any(each.type is INVALID for each in listed):
        return None
    seen = set()
    for written, each in zip(narrowing.domain, listed, strict=True):
        if each.value in seen:
            report.warning(written, f"`{spell_value(each.value, type_)}` is listed twice")
        seen.add(each.value)
    return Check(tuple(dict.fromkeys(each.value for each in listed)), strict)
