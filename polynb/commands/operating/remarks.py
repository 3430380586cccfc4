"""What `poly dispatch` finds out beside the step itself."""

from __future__ import annotations

from contextlib import closing

from polynb.model.types import Opaque
from polynb.runtime import arrivals, hosting
from polynb.runtime.claims import Request
from polynb.runtime.events import Body, once_key
from polynb.runtime.kernel import Kernel
from polynb.runtime.runs import Work, read_run, read_step
from polynb.runtime.store import Store
from polynb.trust.records import Record


def rehearse(kernel: Kernel, machine: str, scope: str | None, request: Request) -> None:
    """Raises the refusal that a new instance would meet, from a store in memory, so that none is left behind."""
    if not arrivals.is_address(request.instance):
        return
    named = [request.instance]
    if action := arrivals.machine_named(kernel.build, machine).actions.get(request.action):
        data = arrivals.typed_data(action, request.data)
        leaves = (leaf for each in action.parameters for leaf in arrivals.leaves(each.type, data[each.name]))
        named += [value for _, value in leaves if isinstance(value, str)]
    with kernel.store.reading() as connection:
        existing, *others = (read_run(connection, id_) for id_ in dict.fromkeys(named))
    if existing:
        return
    with closing(Store()) as store:
        stage = Kernel(kernel.build, store)
        with store.transaction() as connection:
            work = Work(connection, 0)
            for run in filter(None, others):  # the data may hold their addresses
                work.append(work.add(run), "observation", {})
            work.flush()
        hosting.create(stage, machine, request.instance, scope, None)
        hosting.dispatch(stage, request)


def first_step(kernel: Kernel, instance: str, action_id: str | None) -> Body | None:
    """The step that has had this action id."""
    if not (action_id and arrivals.is_id(action_id) and arrivals.is_address(instance)):
        return None
    with kernel.store.reading() as connection:
        first = Work(connection, 0).first_taken(instance, once_key("host", action_id))
        return first.read() if first else None


def fault_of(kernel: Kernel, instance: str, step: int) -> Body | None:
    """Why the step poisoned its instance, if it did."""
    with kernel.store.reading() as connection:
        return read_step(connection, Work(connection, 0).known(instance), step).read().get("fault")


def on_claims(kernel: Kernel, instance: str, action: str, invocation: Record | None) -> str | None:
    """Why a step was rejected `claims-unverified`, and what mends it."""
    if invocation is None:
        return f"`{action}` needs a person's claims; sign it with --by"
    with kernel.store.reading() as connection:
        machine = Work(connection, 0).known(instance).machine
    handler = kernel.build.machines[machine or ""].actions[action].handler
    person = next(each for each in kernel.rings.people if each.key_id == invocation.by)
    lacking = [
        f"`{part.name}` ({arrivals.described(part.type)})"
        for part in (handler.claims.parts if handler and handler.claims else ())
        if not arrivals.fits(
            part.type, person.claims.get(part.name, person.name if part.type == Opaque("Principal") else None)
        )
    ]
    if not lacking:
        return None
    return (
        f"`{action}` needs claims that {person.name} lacks: {', '.join(lacking)}. Put them in `claims` of the entry "
        f"{person.key_id} under `people` in poly.json, run `poly sign keyrings` and `poly admit`, and dispatch again "
        "with a new action id"
    )
