"""One trial on a runtime. The host measures, and answers model calls; each choice is a step of a machine."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

import polynb

from .bench import Bench, Printed
from .handlers.verifier import digest
from .interfaces import Agent, Call, Fired, Mechanisms, Message, Outcome, Purpose, Reply, T, Usage
from .transcript import Observation, Transcript, compaction_pays, fill

AGAIN = "Your answer was cut off or could not be read, so nothing ran. Give one shorter tool call."


class Trial:
    def __init__(self, rt: polynb.Runtime, name: str, bench: Bench, agent: Agent, mechanisms: Mechanisms) -> None:
        self.rt, self.name, self.bench, self.agent, self.mechanisms = rt, name, bench, agent, mechanisms
        self.turn, self.context, self.trial = f"{name}-turn", f"{name}-context", f"{name}-trial"
        self.texts: dict[str, str] = {}  # by digest, which is all that a machine holds of a text
        self.transcript = Transcript(rt, self.texts)
        self.observations: list[Observation] = []
        self.calls: list[Call] = []
        self.unbilled: list[tuple[Purpose, Usage | None]] = []
        self.billed: dict[str, int] = {}
        self.goals: list[Message] = []
        self.compactions = self.reprompts = 0

    def play(self, window: int, prices: Mapping[str, int]) -> Outcome:
        self.start()
        while self.rt.state(self.context)["phase"] == "Measuring":
            self.catch_up()
            tokens = self.transcript.tokens()
            measures = {"fill": fill(tokens, window), "pays": compaction_pays(tokens, self.calls_ahead(), prices)}
            self.tell(self.context, "Measured", **measures, transcript=self.keep(self.transcript.to_json()))
        return self.outcome()

    def start(self) -> None:
        rt = self.rt
        rt.provide("agent", self.act)
        rt.provide("summariser", self.summarise)
        rt.provide("reducer", self.reduce)
        rt.create("harness.Turn", id=self.turn, overrides={"context": self.context, "trial": self.trial})
        rt.create("harness.Context", id=self.context, overrides={"turn": self.turn, "trial": self.trial})
        rt.create("harness.Trial", id=self.trial, overrides={"turn": self.turn, "context": self.context})
        self.tell(self.turn, "Switch", enabled=self.mechanisms.fusion)
        self.tell(self.context, "Switch", enabled=self.mechanisms.compaction)
        self.tell(self.trial, "Start", stages=len(self.bench.task.stages))

    def tell(self, instance: str, action: str, **data: Any) -> None:
        """Takes a step and all that follows from it, which is at most one model call, and books what that cost."""
        if reason := self.rt.dispatch(instance, action, data).reject_reason:
            raise RuntimeError(f"{instance} rejected {action}: {reason}")
        self.rt.run_until_idle()
        if self.unbilled:
            purpose, usage = self.unbilled.pop()
            payer = self.turn if purpose == "act" else instance
            spent = sum(self.rt.cost(run=payer).spent.values())
            self.calls.append(Call(purpose, usage, spent - self.billed.get(payer, 0)))
            self.billed[payer] = spent

    def keep(self, text: str) -> str:
        key = self.rt.put_content(text)
        self.texts[key] = text
        return key

    def catch_up(self) -> None:
        """Brings the transcript up to date with the bench and the machines."""
        entries, stages = self.transcript.entries, self.bench.task.stages
        entries += [self.observe(each) if isinstance(each, Printed) else each for each in self.bench.news]
        self.bench.news.clear()
        if len(self.goals) == (finished := self.stages_finished()):
            self.goals.append(Message("user", f"Stage {finished + 1} of {len(stages)}: {stages[finished].goal}"))
            entries.append(self.goals[-1])
        if summary := self.rt.state(self.context)["summary"]:
            self.compactions += 1
            entries[:] = [Message("user", f"A summary of the work so far:\n{self.texts[summary]}"), self.goals[-1]]

    def observe(self, printed: Printed) -> Observation:
        name, size = f"{self.name}-{len(self.observations) + 1}", len(printed.output.encode())
        handle, output, receipt = self.keep(printed.output), f"{name}-output", None
        self.rt.create("outputs.Output", id=output)
        self.tell(output, "Produced", packing=self.mechanisms.packing, bytes=size, text=handle)
        if printed.is_log:
            receipt = self.rt.create("receipts.Receipt", id=f"{name}-receipt").id
            log = self.keep(json.dumps({"status": printed.status, "output": printed.output}))
            self.tell(receipt, "Logged", reducer=self.mechanisms.reducer, bytes=size, text=log)
        self.observations.append(Observation(printed.status, printed.output, handle, output, receipt))
        return self.observations[-1]

    def stages_finished(self) -> int:
        return len(self.bench.task.stages) - int(self.rt.state(self.trial)["stagesLeft"])

    def calls_ahead(self) -> float:
        """As many for each stage that is left as each finished stage took."""
        finished, turns = self.stages_finished(), sum(call.purpose == "act" for call in self.calls)
        return turns / max(finished, 1) * (len(self.bench.task.stages) - finished)

    def act(self, question: Any) -> dict[str, Any]:
        prompt = msgspec.json.decode(question.bodies["prompt"], type=list[Message])
        reply = self.ask("act", lambda: self.agent.act(prompt, question.arguments["fusion"]))
        call = msgspec.json.encode(reply.value).decode()
        self.transcript.mark_sent()
        self.reprompts += reply.value is None
        self.bench.news.append(Message("user", AGAIN) if reply.value is None else Message("assistant", call))
        return self.answer(call, reply.usage)

    def summarise(self, question: Any) -> dict[str, Any]:
        transcript = msgspec.json.decode(question.bodies["transcript"], type=list[Message])
        reply = self.ask("summarise", lambda: self.agent.summarise(transcript))
        return self.answer(reply.value, reply.usage)

    def reduce(self, question: Any) -> dict[str, Any]:
        log = json.loads(question.bodies["log"])
        reply = self.ask("reduce", lambda: self.agent.reduce(log["output"], log["status"], digest(log["output"])))
        return self.answer(msgspec.json.encode(reply.value).decode(), reply.usage)

    def ask(self, purpose: Purpose, call: Callable[[], Reply[T]]) -> Reply[T]:
        usage = None
        try:
            reply = call()
            usage = reply.usage
            return reply
        finally:
            self.unbilled.append((purpose, usage))

    def answer(self, text: str | None, usage: Usage) -> dict[str, Any]:
        cached = {"cacheRead": usage.cache_read, "cacheWrite": usage.cache_write}
        tokens = {"input": usage.input, "output": usage.output, **cached}
        if not text:
            return {"failure": "cut-off", "usage": tokens}
        self.keep(text)
        return {"answer": text, "usage": tokens}

    def outcome(self) -> Outcome:
        rt, bench, end = self.rt, self.bench, self.rt.state(self.trial)
        if end["phase"] != "Saved":
            raise RuntimeError(f"{self.trial} stopped at {end['phase']}, and its work is not saved")
        verdicts = [rt.state(each.receipt_id)["verdict"] for each in self.observations if each.receipt_id]
        outputs = [rt.state(each.output_id) for each in self.observations]
        fired = Fired(
            fusion_chances=bench.fusion_chances,
            fused=bench.fused,
            compactions=self.compactions,
            archived=sum(each["archived"] for each in outputs),
            handles=sum(each["form"] == "Handle" for each in outputs),
            receipts_verified=verdicts.count("Verified"),
            receipts_rejected=verdicts.count("Rejected"),
            reprompts=self.reprompts,
        )
        cap, task = None if end["cap"] == "NoCap" else end["cap"], bench.task
        finished = self.stages_finished()
        return Outcome(task.name, self.mechanisms, finished, len(task.stages), cap, fired, self.calls, bench.saved)
