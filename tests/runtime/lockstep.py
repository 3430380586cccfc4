"""Takes a random run on the runtime, and requires each state of its store to be one that the checker found.

`python -m tests.runtime.lockstep COUNT` does so for more programs than the suite.
"""

import json
import random
import re
import sys
from collections import Counter
from itertools import count

from polynb.checker.outboxes import runnable
from polynb.model.domains import Input
from polynb.reference import Move
from polynb.reference.check import Check
from polynb.runtime import content, outbox, pending
from polynb.runtime.build import Build
from polynb.runtime.cascade import Delivery
from polynb.runtime.crashes import Commit
from polynb.runtime.endings import Declined, Unclear
from polynb.runtime.errors import RefusedDispatch
from tests.generated.findings import Trial, was_stopped
from tests.generated.programs import MODULE, program_from_seed
from tests.generated.talking import talking_program
from tests.support.running import Rig

POISONING = {"PL3102", "PL5101", "PL5104", "PL5201"}
MOST_STATES = 5000


def text(value):
    return json.dumps(value, sort_keys=True)


def mapped(value, change):
    """With `change` applied to each string and item set."""
    if isinstance(value, str) or (isinstance(value, dict) and "count" in value and value.keys() <= {"name", "count"}):
        return change(value)
    if isinstance(value, dict):
        return {key: mapped(each, change) for key, each in value.items()}
    return [mapped(each, change) for each in value] if isinstance(value, list) else value


class Renaming:
    """Between representatives and real values. One that is no longer held stands for a new value next time."""

    def __init__(self, rig, root):
        self._rig, self._root, self._fresh = rig, root, count()
        self._real, self._named = {}, {}

    def real(self, parts, own):
        return parts and {key: mapped(each, lambda name: self._one(name, own)) for key, each in parts.items()}

    def _one(self, name, own):
        if isinstance(name, str):
            if self._root and name.partition("/")[0] == "self":
                return own + name.removeprefix("self")
            if not re.fullmatch(r"[ckp]\d+|\w+#\d+", name):
                return name
        if text(name) not in self._real:
            self._real[text(name)] = made = self._make(name, next(self._fresh))
            self._named[text(made)] = name
        return self._real[text(name)]

    def _make(self, name, number):
        if isinstance(name, dict):
            # Spaces keep even two empty sets apart.
            items = json.dumps([{"id": each} for each in range(name["count"])]) + " " * number
            with self._rig.kernel.store.transaction() as connection:
                return {"name": content.put(connection, items.encode(), "items"), "count": name["count"]}
        return self._rig.put_content(f"body {number}") if re.fullmatch(r"c\d+", name) else f"real {number}"

    def named(self, value):
        def one(real):
            if isinstance(real, str) and self._root and real.partition("/")[0] == self._root:
                return self.own(real)
            return self._named.get(text(real), real)

        return mapped(value, one)

    def own(self, address):
        """An instance that is checked alone, or in a family, is `self`."""
        attached = [each.id for each in self._rig.rows("runs") if '"attached":true' in each.ties]
        head = next((each for each in attached if f"{address}/".startswith(f"{each}/")), self._root)
        return "self" + address.removeprefix(head)

    def keep_only(self, held):
        self._real = {name: real for name, real in self._real.items() if name in held}


class Walk:
    """The checker's search of one machine, family or configuration, beside a runtime of the same program."""

    def __init__(self, trial, kind, name, build):
        self.kind, self._name, self._build = kind, name, build
        self._system = system = trial.reference(kind, name)
        if kind == "machine":
            check = Check(system, system.inputs, lambda: None, ())
            check.run()
            states = [{"parent": each} for each in check._states]
        else:
            states = [system.state(each) for each in range(system.check().states)]
        self.states = len(states)
        self._found = set(map(self._outline, states))

    @staticmethod
    def _outline(state):
        """What a store can show of a state."""
        transit = sorted(text([each["to"], each["action"], each["data"]]) for each in state.get("(transit)", []))
        fields = {name: each for name, each in state.items() if not name.startswith("(")}
        return text([fields, transit, state.get("(timers)", {})])

    def run(self, dice, length=25):
        """Gives a count of what it met."""
        self._rig = rig = Rig(self._build, verifier=lambda claims, request: claims, signer=None)
        self._names = Renaming(rig, None if self.kind == "configuration" else "root")
        self._create()
        node, met = self._system.initial if self.kind == "machine" else self._system.start, Counter()
        for _ in range(length):
            if self.kind == "machine" and dice.random() < 0.2 and self._fail_an_effect(dice):
                node = self._stored()["parent"]
                if self._poisoned():
                    break
                assert self._outline({"parent": node}) in self._found, f"an outcome led to {node}, which was not found"
            steps = [each for each in self._steps(node, dice) if each[0].via not in ("deny", "escalate")]
            if not steps:
                break
            # Most inputs are rejected, so those that lead somewhere are favoured.
            moving = [each for each in steps if each[1] is not None and each[1] != node]
            move, node, codes = dice.choice(moving if moving and dice.random() < 0.8 else steps)
            self._take(move)
            if node is None or self._poisoned():
                met[self._check_cut(codes if node is None else set())] += 1
                break
            reached = self._outline(self._stored())
            assert reached in self._found, f"{move} led to a state that the checker did not find: {reached}"
            expected = {"parent": node} if self.kind == "machine" else self._system.as_json(node)
            assert reached == self._outline(expected), f"{move} led to {reached}, and not to {expected}"
            self._names.keep_only(text(expected))
            met.update([self.kind, move.via])
        return met + Counter(
            f"via {each['via']}" + " with claims" * bool(each["claims"]) for each in rig.events("step")
        )

    def _poisoned(self):
        return any(each.status == "poisoned" for each in self._rig.instances())

    def _fail_an_effect(self, dice):
        """Through the gate and an attempt. Other outcomes come as inputs, which offer each possible result."""
        kernel, ending = self._rig.kernel, dice.choice([Declined(), Unclear(final=True)])
        with kernel.store.reading() as connection:
            waiting = [each.id for each in pending.all_intents(connection, run="root") if each.op != "send"]
        for id_ in waiting[:1] * 2:
            if attempt := outbox.advance(kernel, id_, may_start=lambda kind: True):
                outbox.finish(kernel, attempt, ending)
        return bool(waiting)

    def _check_cut(self, codes):
        """`codes` are those for which the checker cut the step. Gives the runtime's."""
        faults = [each["fault"]["code"] for each in self._rig.events("step") if "fault" in each]
        assert faults or not codes & POISONING, f"the checker cut a step for {codes}, and the runtime took it"
        # Only a configuration's search keeps count of detached children.
        assert set(faults) <= codes | ({"PL5101"} if self.kind != "configuration" else set()), (faults, codes)
        return faults[0] if faults else "bound"

    def _steps(self, node, dice):
        if self.kind != "machine":
            found = self._system.transitions(node)
            return [(offer.move, post, {code for code, _ in faults}) for offer, post, _, faults in found]
        machine, steps = self._system, []
        for ordinal in dice.sample(range(machine.input_count), min(machine.input_count, 40)):
            post = machine.receive(node, given := machine.input(ordinal), "self").post
            codes = {code for _, code in machine.outside(post)} if post is not None else set()
            steps.append((Move("input", "parent", *given), None if codes else node if post is None else post, codes))
        return steps

    def _id(self, target):
        return target if self.kind == "configuration" else "root" if target == "parent" else f"root/{target}"

    def _create(self):
        if self.kind != "configuration":
            self._rig.create(f"{MODULE}.{self._name}", id="root", scope=MODULE)
            return
        for address, (machine, fields, scope) in self._system._layout.declared.items():
            self._rig.create(machine.name, id=address, scope=scope, overrides=fields)

    def _take(self, move):
        rig, id_ = self._rig, self._id(move.target)
        if move.via == "timer":
            outbox.fire(rig.kernel, id_, move.timer, early=True)
        elif move.via == "deliver":
            self._deliver(move)
        else:
            data, claims = self._names.real(move.data, id_), self._names.real(move.claims, id_)
            try:
                rig.dispatch(id_, move.action, data, credentials=claims)
            except RefusedDispatch as refusal:
                if refusal.reason != "runtime-only":
                    raise
                with rig.kernel.commit(Commit.STEP) as work:
                    delivery = Delivery(work.known(id_), Input(move.action, data, claims), "injected")
                    rig.kernel.steps.take(work, delivery, None)
        if self.kind == "configuration":  # the checker drops a message to nobody as it is sent
            for message in self._messages():
                if message.to not in [each.id for each in rig.instances()]:
                    self._send(message)

    def _messages(self):
        with self._rig.kernel.store.reading() as connection:
            return [each for each in pending.all_intents(connection) if each.op == "send"]

    def _deliver(self, move):
        wanted, origin = (move.target, move.action, move.data), move.message.get("origin", {}).get("claims")
        alike = [each for each in self._messages() if (each.to, each.name, self._names.named(each.data)) == wanted]
        self._send(max(alike, key=lambda each: self._names.named(each.lineage["claims"]) == origin))

    def _send(self, message):
        for _ in ("the gate, if it crosses scopes", "the delivery"):
            outbox.advance(self._rig.kernel, message.id, may_start=lambda kind: False)

    def _stored(self):
        if self.kind != "configuration":
            rows = self._rig.rows("runs")
            kept = [each for each in rows if each.id == "root" or '"attached":true' in each.ties]
            state = {each.id.partition("/")[2] or "parent": json.loads(each.state) for each in kept}
            return self._names.named(state)
        state = {each.id: each.state for each in self._rig.instances()}
        state["(transit)"] = [{"to": each.to, "action": each.name, "data": each.data} for each in self._messages()]
        with self._rig.kernel.store.reading() as connection:
            for timer in pending.all_timers(connection):
                armed = state.setdefault("(timers)", {}).setdefault(timer.run, {})
                armed[timer.key] = {"action": timer.action, "data": timer.data}
        return self._names.named(state)


def walks(sample):
    trial = Trial(sample)
    searches = trial.check().searches
    build = Build(runnable(trial.compilation), "sha256:" + "0" * 64)
    for search in searches:
        if was_stopped(search) or not search.instance or not 0 < int(search.instance.states) <= MOST_STATES:
            continue
        if search.kind == "configuration" or "." not in search.name:  # a conversation is made only by its channel
            parent = search.kind == "machine" and trial.reference("machine", search.name).statements.children
            walk = Walk(trial, "family" if parent else search.kind, search.name, build)
            # The reference lists the states. The fast checker must have found as many.
            joint = re.search(r"with its children, ([\d,]+)", " ".join(search.assumptions))
            assert walk.states == int(joint[1].replace(",", "") if parent else search.instance.states)
            yield walk


def walked(sample, runs=3):
    dice = random.Random(sample.seed)
    return sum((walk.run(dice) for walk in walks(sample) for _ in range(runs)), Counter())


if __name__ == "__main__":
    total = Counter()
    for seed in range(int(sys.argv[1])):
        for make in (program_from_seed, talking_program):
            try:
                total += walked(make(seed))
            except Exception as error:
                total["FAILED"] += 1
                print(make.__name__, seed, f"{error!r:.600}", flush=True)
    print(dict(total))
    sys.exit("FAILED" in total)
