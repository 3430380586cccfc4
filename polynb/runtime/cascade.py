"""Works out one step and its cascade through attached children, before anything is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from polynb.model.closures import Intent
from polynb.model.domains import Input
from polynb.model.evaluator import Result
from polynb.model.types import State
from polynb.runtime import content
from polynb.runtime.build import Build, Running
from polynb.runtime.runs import Run, Ties, Work

DEEPEST = 8

Via = Literal["host", "timer", "message", "outcome", "denial", "child", "channel", "injected"]


class Delivery(NamedTuple):
    run: Run
    input: Input
    via: Via
    action_id: str | None = None


class Taken(NamedTuple):
    delivery: Delivery
    result: Result


class Born(NamedTuple):
    run: Run


class Cut(Exception):
    """A step that the checker cuts, so that nothing is known of what would follow it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class OtherBuild(Exception):
    """An instance that was made under another digest of its module would have to step."""


def judge(running: Running, id_: str, state: State, input_: Input, *, content_present: bool) -> Result:
    """The step rule. Replay calls this too."""
    result = running.evaluator.deliver(state, input_, id_)
    before_content = result.kind == "unhandled" or result.reason in (
        "terminal",
        "outside-check-domain",
        "claims-unverified",
    )
    return result if content_present or before_content else Result("rejected", "content-missing", state)


def _in_conversation(running: Running, delivery: Delivery) -> bool:
    """Such a message is taken even if its body was erased on the way, lest its thread wait for it for ever."""
    heard = (each.message for each in running.module.channels if each.application == running.machine.qualified)
    return delivery.via == "message" and (running.module.expands is not None or delivery.input.action in heard)


def newborn(build: Build, id_: str, machine: str, scope: str, ties: Ties, overrides: State | None = None) -> Run:
    running = build.machines[machine]
    state = running.machine.initial | (overrides or {})
    status: Literal["live", "terminal"] = "terminal" if running.evaluator.is_terminal(state) else "live"
    return Run(id_, machine, running.module.digest, scope, status, state, ties)


class Cascade:
    def __init__(self, build: Build, work: Work) -> None:
        self._build, self._work = build, work
        self._states: dict[str, State] = {}
        self._born: dict[str, Run] = {}

    def of(self, delivery: Delivery) -> list[Taken | Born]:
        """Raises Cut or OtherBuild."""
        return list(self._take(delivery, 0))

    def _running(self, run: Run) -> Running:
        if (running := self._build.of(run)) is None:
            raise OtherBuild(run.id)
        return running

    def _find(self, id_: str) -> Run | None:
        return self._born.get(id_) or self._work.run(id_)

    def _ended(self, run: Run) -> bool:
        return self._running(run).evaluator.is_terminal(self._states.get(run.id, run.state))

    def _take(self, delivery: Delivery, depth: int) -> Iterator[Taken | Born]:
        run, input_ = delivery.run, delivery.input
        running, pre = self._running(run), self._states.get(run.id, run.state)
        if depth > DEEPEST:
            raise Cut("PL5201", f"its cascade is more than {DEEPEST} deep")
        if run.status == "poisoned":
            result = Result("rejected", "poisoned", pre)
        else:
            parameters = running.actions[input_.action].parameters
            present = _in_conversation(running, delivery) or content.all_present(
                self._work.connection, parameters, input_.data
            )
            result = judge(running, run.id, pre, input_, content_present=present)
        if depth and result.kind == "unhandled":
            raise Cut("PL5102", f"its cascade delivers `{input_.action}`, which has no handler")
        if field := running.escaped(pre, result.post):
            raise Cut("PL3102", f"it would take `{field}` of {running.machine.name} out of its type")
        self._states[run.id] = result.post
        yield Taken(delivery, result)
        if result.kind == "accepted":
            ended = running.evaluator.is_terminal(result.post)
            for intent in result.intents:
                yield from self._follow(run, intent, depth)
            if ended:
                yield from self._end(run, result.post, depth)

    def _within(self, run: Run, action: str, offered: State, depth: int) -> Iterator[Taken | Born]:
        data = {each.name: offered[each.name] for each in self._running(run).actions[action].parameters}
        return self._take(Delivery(run, Input(action, data, None), "child"), depth + 1)

    def _follow(self, run: Run, intent: Intent, depth: int) -> Iterator[Taken | Born]:
        if intent["op"] not in ("spawn", "signal"):
            return
        key = intent["key"]
        child = self._find(f"{run.id}/{key}")
        if intent["op"] == "spawn":
            if child is not None:
                raise Cut("PL5101", f"it spawns the key `{key}` a second time")
            ties = Ties(run.id, key, not intent["detached"], intent["onComplete"], intent["onParentTerminal"])
            child = newborn(self._build, f"{run.id}/{key}", intent["machine"], run.scope, ties)
            self._born[child.id] = child
            yield Born(child)
        elif child is None:
            raise Cut("PL5104", f"it signals the child `{key}`, which was never spawned")
        if child.ties.attached and intent["action"]:
            yield from self._within(child, intent["action"], intent["data"], depth)
        if intent["op"] == "spawn" and child.status == "terminal":  # it was born ended
            yield from self._end(child, child.state, depth)

    def _end(self, run: Run, state: State, depth: int) -> Iterator[Taken | Born]:
        ties = run.ties
        if ties.attached and ties.on_complete and ties.parent and (parent := self._find(ties.parent)):
            yield from self._within(parent, ties.on_complete, {"childKey": ties.key, "childState": state}, depth)
        born = (each for each in list(self._born.values()) if each.ties.parent == run.id and each.ties.attached)
        for child in [*(self._work.known(f"{run.id}/{key}") for key in ties.children), *born]:
            if child.ties.on_parent_terminal and not self._ended(child):
                yield from self._within(child, child.ties.on_parent_terminal, {"reason": "parent-terminal"}, depth)
