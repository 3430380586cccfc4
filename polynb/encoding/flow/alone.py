"""The flow search of one machine."""

from __future__ import annotations

from polynb.encoding.alone import ONLY, Alone
from polynb.encoding.flow.tracker import Flowing
from polynb.encoding.inputs import arguments_at
from polynb.engine import ir
from polynb.engine.system import Result
from polynb.model.domains import Environment


class FlowAlone(Alone):
    def __init__(self, environment: Environment, flowing: Flowing) -> None:
        super().__init__(environment, tracking=flowing)
        tracker = flowing.tracker(self.codec, self.machine, 1)
        for offering in environment.offerings:
            action, branches = offering.action, tracker.branches(offering.action)
            choice = self.offer(offering, branches)
            block = choice.body
            offered = arguments_at(self.codec, block, offering, ir.quotient(choice.index, branches))
            received = tracker.receive(block, ONLY, action, offered, ir.remainder(choice.index, branches))
            with block.when(received.present):
                taken = self.steps.take(block, action, ONLY, received.arguments)
                block.set(choice.result, received.result(ir.lift(Result.REJECTED)))
                with block.when(taken.accepted):
                    is_cut = tracker.follow(taken) | taken.escaped
                    block.set(choice.result, ir.select(is_cut, Result.CUT, Result.ACCEPTED))
