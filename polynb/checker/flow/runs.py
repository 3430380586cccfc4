"""A finished flow search, retold as steps whose values show their taints."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from msgspec.structs import asdict, replace

from polynb.checker.ledger import Ledger
from polynb.checker.parallel.units import Subject
from polynb.checker.report import Step, Taint, Tainted, Witness
from polynb.checker.together.runs import FamilyRun, Run, Tellers, WorldRun
from polynb.encoding.flow.alone import FlowAlone
from polynb.encoding.flow.rules import Breach
from polynb.encoding.flow.tracker import Flowing
from polynb.encoding.judging import Watchers
from polynb.encoding.marks import marks, unmarked
from polynb.engine.search import Traced
from polynb.engine.system import Result, Watcher
from polynb.model.domains import Environment, Input
from polynb.model.flow import Classes, class_name
from polynb.model.machines import Machine
from polynb.model.modules import Model
from polynb.model.plans import Plan


class Shown(NamedTuple):
    """A breach on one step. `reader` is a principal, or None for nobody."""

    breach: Breach
    taint: Taint
    reader: str | None
    audience: str


class _Told(Step, frozen=True):
    """Its bodies are still marked, and it has the notes that the native step made."""

    notes: bytes = b""


class FlowRun(Run):
    """It comes before the run of a machine, a family or a configuration among the bases of a class."""

    activity = "following taints"

    def __init__(
        self, model: Model, ledger: Ledger, tellers: Tellers, subject: Machine | Plan, flowing: Flowing
    ) -> None:
        self.flowing = flowing
        super().__init__(model, ledger, tellers, subject, flowing)  # type: ignore[call-arg]

    def given(self, traced: Traced, machine: str, input_: Input) -> Input:
        action = self.model.machines[machine].action(input_.action)
        data = self.flowing.noted_data(self.plain.read_notes(traced.notes), action)
        return input_ if data is None else input_._replace(data=data)

    def tell(self, packed: int, traced: Traced) -> Step:
        return _Told(**asdict(super().tell(packed, traced)), notes=traced.notes)  # type: ignore[safe-super]

    def path_to(self, watcher: Watcher, name: str) -> tuple[Witness, list[Shown]] | None:
        """The first shortest path to a hit, and the breaches of its last step."""
        if not (trace := self.trace_to(watcher)):
            return None
        assert isinstance(trace[-1], _Told)
        shown = [
            Shown(breach, self._taint(taint, classes), f"p{reader}" if reader else None, self._name(classes, rank))
            for breach, (taint, reader, rank) in self.flowing.noted_breaches(self.plain.read_notes(trace[-1].notes))
            for classes in [breach.scale.classes]
        ]
        return self.witness(name, tuple(map(self.plain_step, trace))), shown

    def _name(self, classes: Classes, rank: int) -> str:
        return class_name(self.model, classes, rank)

    def _taint(self, number: int, holder: Classes) -> Taint:
        taints = self.flowing.taints
        classes, rank = taints.classes[number // taints.width]
        return Taint(self._name(classes or holder, rank), taints.owner_names(number))

    def plain_step(self, step: Step) -> Step:
        scales = self.flowing.scales
        classes = (scales[step.machine] if step.machine else next(iter(scales.values()))).classes
        taints = tuple(
            Tainted(place, path, self._taint(number, classes))
            for place, value in _places(step)
            for path, number in marks(value)
        )
        fields = {name: unmarked(getattr(step, name)) for name in Step.__struct_fields__}
        cascade = tuple(replace(each, data=unmarked(each.data)) for each in step.cascade)
        return replace(Step(**fields), taints=taints, cascade=cascade)


def _places(step: Step) -> Iterator[tuple[Literal["data", "post", "intent"], object]]:
    yield "data", step.data
    yield "post", step.post
    yield "intent", [intent.get("data") for intent in step.intents]


class _AloneRun(Run):
    def __init__(self, model: Model, ledger: Ledger, tellers: Tellers, machine: Machine, flowing: Flowing) -> None:
        super().__init__(model, ledger, tellers)
        self.subject = Subject("machine", machine.module, machine.name)
        self._product = FlowAlone(Environment(model, machine, ledger.budget.options.representatives), flowing)
        self.watchers, self.companies = Watchers(self._product.system), []
        self.search, self.stopped = ledger.budget.explore(self._product.system, ledger.name, self.activity)
        self.plain, self.decode = self.search, self._product.fields.decoder(self.search.layout)

    def move(self, traced: Traced) -> tuple[Any, ...]:
        return self._product.input(traced.label)

    def tell(self, packed: int, traced: Traced) -> Step:
        machine = self._product.machine.qualified
        given = self.given(traced, machine, self._product.input(traced.label))
        step = self.tellers(machine).step(self.decode(packed), given)
        return replace(step, result="cut") if traced.result == Result.CUT else step


class MachineFlowRun(FlowRun, _AloneRun):
    pass


class FamilyFlowRun(FlowRun, FamilyRun):
    pass


class WorldFlowRun(FlowRun, WorldRun):
    pass
