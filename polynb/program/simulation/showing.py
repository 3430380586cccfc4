"""Gathers what the simulator's view shows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace
from sqlalchemy import Connection, select

from polynb.model import types as t
from polynb.model.host_types import result_parts
from polynb.program.simulation import samples, timeline
from polynb.program.simulation.controls import Addresses, Offers, control
from polynb.program.simulation.listing import Pending
from polynb.program.simulation.results import nested
from polynb.program.simulation.settling import Settling
from polynb.program.simulation.timeline import Event, Spelling
from polynb.runtime import content, schema
from polynb.views.explorer.saved import spelt
from polynb.views.explorer.simulator import Actor, Button, Control, Row, Simulator, Work
from polynb.views.words import clip, visible

_PAGE = 200
_MOST_ACTORS = 12
_MOST_WORK = 20
_MOST_OTHERS = 500
_UNITS = (("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1))


def duration_text(ms: int) -> str:
    parts = []
    for unit, length in _UNITS:
        whole, ms = divmod(ms, length)
        parts += [f"{whole}{unit}"] * bool(whole)
    return " ".join(parts) or "0s"


def _date_text(ms: int) -> str:
    try:
        return f"{datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=ms):%Y-%m-%d %H:%M:%S}"
    except OverflowError:
        return str(ms)


def _body_text(connection: Connection, digest: str) -> str:
    stored = content.read(connection, digest)
    if stored is None or stored.content is None or stored.form not in ("text", "envelope"):
        return _body_name(digest)
    return clip(stored.content[:400].decode(errors="replace"), 60)


def _body_name(digest: str) -> str:
    return f"body-{timeline.short(digest)}"


def of_journal(
    view: Simulator, connection: Connection, events: Sequence[Event], first: Sequence[str] = ()
) -> Simulator:
    """With these events, and the instances that they and `first` name. A stored journal's bodies are never shown."""
    spelling: Spelling = _body_name if view.read_only else partial(_body_text, connection)
    time_text = _date_text if view.read_only else duration_text
    places = {id_: place for place, id_ in enumerate(dict.fromkeys([*first, *(each.instance for each in events)]))}
    runs = schema.runs.c
    rows = connection.execute(select(runs.id, runs.machine, runs.state).where(runs.id.in_(places))).all()
    machines = {row.id: str(row.machine or "") for row in rows}
    # The journal sorts a state's fields by name, and the store has them as they are declared.
    orders = {row.id: list(timeline.body_of(row.state)) for row in rows}

    def state_of(id_: str, state: object) -> t.Value:
        if not isinstance(state, dict):
            return None
        return spelt(
            timeline.shown({name: state[name] for name in [*orders.get(id_, ()), *state] if name in state}, spelling)
        )

    def actor(id_: str) -> Actor:
        state, status = timeline.before(connection, id_, events[0].number if events else 1)
        return Actor(id_, visible(id_), visible(machines.get(id_, "")), state_of(id_, state), visible(status))

    def row(event: Event) -> Row:
        place, kind, state = (
            places[event.instance],
            visible(event.kind),
            state_of(event.instance, event.body.get("state")),
        )
        status = visible(str(event.body.get("why"))) if kind == "closure" else ""
        marks = (event.injected, event.witness_step or 0)
        return Row(
            event.number, time_text(event.at), place, kind, *timeline.told(event, spelling), *marks, state, status
        )

    return replace(view, rows=tuple(map(row, events)), actors=tuple(map(actor, places)))


def of_simulation(view: Simulator, sim: Settling, events: Sequence[Event], focus: str | None) -> Simulator:
    """With the buttons too. `focus` is an instance that must have its own."""
    build, instances, waiting = sim._kernel.build, sim.instances(), sim.pending()
    addresses: dict[str, list[str]] = {}
    for instance in instances:
        addresses.setdefault(instance.machine, []).append(instance.id)
    chosen = sorted(instances, key=lambda each: each.id != focus)[:_MOST_ACTORS]
    chosen.sort(key=lambda each: each.id)
    buttons = {each.id: tuple(_buttons(sim, each, addresses)) for each in waiting[:_MOST_WORK]}
    keyed = {each.id for each in waiting[:_MOST_WORK] if each.sort == "effect"}
    with sim._store.reading() as connection:
        view = of_journal(view, connection, events, [each.id for each in chosen])
        actors = list(view.actors)
        for place, instance in enumerate(chosen):
            offers = Offers(build.model, build.machines[instance.machine], instance, addresses)
            offered = list(offers.buttons(samples.reading(connection)))
            actions, unasked = (tuple(each for each in offered if each.method == way) for way in ("act", "inject"))
            actors[place] = replace(actors[place], actions=actions, unasked=unasked)
        spelling = partial(_body_text, connection)
        work = [
            Work(*_work(each, sim.clock(), spelling), timeline.short(each.id) * (each.id in keyed), buttons[each.id])
            for each in waiting[:_MOST_WORK]
        ]
    others = [each.id for each in instances if each not in chosen][:_MOST_OTHERS]
    return replace(
        view,
        actors=tuple(actors),
        clock=duration_text(sim.clock()),
        work=tuple(work),
        more_work=len(waiting) - len(work),
        others=tuple(others),
        tools=tuple(_tools(sim, waiting)),
    )


def _work(item: Pending, now: int, spelling: Spelling) -> tuple[str, str, str, str]:
    call, wait = (
        timeline.call_text(item.action or item.what, item.data, spelling),
        duration_text(max(item.due - now, 0)),
    )
    text = f"{item.instance} → {item.to or 'none'}: {call}" if item.sort == "message" else f"{item.instance}: {call}"
    if item.sort == "timer":
        detail = f"{f'fires in {wait}' if item.due > now else 'is due'}; armed as '{item.what}'"
    elif item.gate == "escalated":
        detail = f"by {item.reason}; denied in {wait}"
    elif item.gate == "denied":
        detail = "injected; its sender has yet to hear"
    elif item.reason or item.sort == "message":
        detail = item.reason or ""
    elif item.gate is None:
        detail = "the gate has not heard it"
    else:
        detail = f"attempt {item.attempt} of {item.attempts}" * (item.attempts > 1)
        detail += f", a retry due {f'in {wait}' if item.due > now else 'now'}" * (item.attempt > 1)
    return item.sort, visible(text), item.gate or "", visible(detail)


def _buttons(sim: Settling, item: Pending, addresses: Addresses) -> Iterator[Button]:
    which = (item.id,)
    if item.sort == "timer":
        yield Button("Fire", "fire", which)
    elif item.gate == "escalated":
        yield from (Button("Approve", "approve", which), Button("Deny", "deny", which))
    elif item.gate == "denied":
        yield Button("Tell the sender", "deliver", which)
    elif item.sort == "message":
        yield Button("Deliver", "deliver", which)
        yield from (Button("Deliver twice", "deliver", which, {"twice": True}), Button("Lose", "lose", which))
    elif item.gate is None:
        yield Button("Ask the gate", "propose", which)
    else:
        label, method = ("Answer", "answer") if item.sort == "decision" else ("Ok", "settle")
        controls = _answer(sim, item, addresses) if item.sort == "decision" else _result(sim, item, addresses)
        yield Button(label, method, which, {}, controls)
        yield Button(f"{label}, twice", method, which, {"twice": True}, controls)
        yield from (Button("Failed", "fail", which), Button("Answer lost", "lose", which))


def _answer(sim: Settling, item: Pending, addresses: Addresses) -> tuple[Control, ...]:
    type_ = sim._effect(item).answer
    assert type_ is not None
    sure: t.Type = t.Conf()
    certain: t.Value = t.CERTAIN
    if isinstance(type_, t.Record):
        sure = t.Record("", tuple(t.Part(part.name, t.Conf()) for part in type_.parts))
        certain = {part.name: t.CERTAIN for part in type_.parts}
    read = {filling.reply[0] for each in sim._effect(item).outcomes for filling in each.fillings if filling.reply}
    names = ["conf", *(["margin"] if "margin" in read else [])]
    answer = control("answer", type_, samples.sample(type_), addresses)
    return answer, *(control(name, sure, certain, addresses) for name in names)


def _result(sim: Settling, item: Pending, addresses: Addresses) -> tuple[Control, ...]:
    def part(name: str, type_: t.Type | dict[str, t.Value]) -> Control:
        if isinstance(type_, dict):
            return Control(name, "group", parts=tuple(part(*each) for each in type_.items()))
        return control(name, type_, samples.sample(type_), addresses)

    parts = result_parts(sim._running(item.instance).machine, sim._effect(item))
    return (part("result", nested(parts)),) if parts else ()


def _tools(sim: Settling, waiting: Sequence[Pending]) -> Iterator[Button]:
    ahead = [each.due - sim.clock() for each in waiting if each.due > sim.clock()]
    soonest = min(ahead, default=60_000)
    unit, length = next(each for each in _UNITS if soonest % each[1] == 0)
    yield Button("Advance", "advance", controls=(Control("duration", "text", f"{soonest // length}{unit}"),))
    yield Button("Run what is due", "run_until_idle")
    build = sim._kernel.build
    machines = [machine for module in build.written for machine in module.machines]
    controls = (
        [Control("machine", "choice", machines[0].qualified, options=tuple(each.qualified for each in machines))]
        if machines
        else []
    )
    scopes = sorted(
        {group.scope for each in machines for group in build.groups(each.qualified) if group.scope != each.module}
    )
    if scopes:
        controls.append(
            Control("scope", "choice", options=(*scopes, *{each.module: 0 for each in machines}), optional=True)
        )
    if machines:
        yield Button("Create", "create", controls=tuple(controls))


def page(total: int, last: int | None) -> tuple[int, int]:
    """The first and the last event of the view that ends at `last`, or as near as a full page allows."""
    end = total if last is None else min(max(last, _PAGE), total)
    return max(end - _PAGE + 1, 1), end
