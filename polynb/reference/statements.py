"""Turns a handler's statements into closures. Each returns the reason if it rejects, and None to go on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

from polynb.reference.expressions import (
    Expressions,
    Frame,
    Run,
    Scope,
    Typed,
    by_parameter,
    constructor_of,
    nearest,
    read_claims,
)
from polynb.reference.types import (
    Data,
    Map,
    Range,
    Record,
    Ref,
    Slots,
    Type,
    Union,
    Value,
    constant,
    expect,
    least,
    only,
)
from polynb.syntax import tree

Execute = Callable[[Frame], str | None]


def sequence(statements: Sequence[Execute]) -> Execute:
    def run(frame: Frame) -> str | None:
        for statement in statements:
            if (reason := statement(frame)) is not None:
                return reason
        return None

    return statements[0] if len(statements) == 1 else run


def local(scope: Scope, name: str, kind: Type) -> tuple[Scope, object]:
    """A scope with one more local, and the key under which a frame holds its value."""
    key = object()
    return scope.bind(name, Typed(lambda frame: frame.locals[key], kind)), key


class Statements:
    """Compiles the handlers of one machine, and notes whom they address."""

    def __init__(self, expressions: Expressions, machine: tree.Machine) -> None:
        self.expressions = expressions
        self.names = expressions.names
        self._machine = machine
        self._decisions = {d.name.text: self.names.slots(d.params) for d in only(tree.Decision, machine.members)}
        self.sent: set[tuple[str, str]] = set()  # By machine and action.
        self.timer_actions: set[str] = set()
        self.reads: dict[str, set[str]] = {}  # The fields that each action's handler reads.
        self.adjudicated: set[str] = set()
        self.detached_keys: dict[str, list[str]] = defaultdict(list)  # By machine.
        self.completion_keys: dict[str, set[str]] = defaultdict(set)  # By `on complete` action.
        self.children: dict[str, str] = {}  # The machine of each attached key.
        self.families: dict[str, set[int]] = defaultdict(set)  # The indices of each indexed, attached tag.
        self.wirings: dict[str, set[tuple[Value, Value]]] = defaultdict(set)  # Each attached key's two `on` actions.
        self._signals: list[tuple[tree.Signal, Iterator[str], Scope]] = []
        self._signal_data: list[Run] = []

    def handlers(self, claims: Mapping[str, Record]) -> dict[str, Execute]:
        """The body of each handler, by action."""
        bodies, usage = {}, self.expressions.usage
        for node in only(tree.Handler, self._machine.members):
            action = node.action.text
            scope = Scope(actions=(action,))
            if node.caller:
                scope = scope.bind(node.caller.name.text, Typed(read_claims, claims[action]))
            usage.fields_read = self.reads[action] = set()
            bodies[action] = self._block(node.body, scope)
        # A signal's parameters are those of the child under its key, which a later handler may be the one to spawn.
        for signal, keys, scope in self._signals:
            usage.fields_read = self.reads[scope.actions[0]]
            self._signal_data.append(self._message(self._child(signal.tag, keys), signal.invocation, scope))
        usage.fields_read = set()
        return bodies

    def _child(self, tag: tree.Tag, keys: Iterator[str]) -> str:
        """The machine spawned under one of these keys or, if none ever is, under a tag of the same name."""
        if spawned := next((self.children[key] for key in keys if key in self.children), None):
            return spawned
        spawns = only(tree.Spawn, tree.walk(self._machine))
        best = min(spawns, key=lambda spawn: (spawn.detached, spawn.tag.name.text != tag.name.text))
        return self.names.qualify(best.machine.text)

    def _block(self, body: tree.Body, scope: Scope) -> Execute:
        statements = []
        for node in body.statements:
            if isinstance(node, tree.Let):
                statement, scope = self._let(node.name.text, self.expressions.compile(node.value, scope), scope)
            elif isinstance(node, tree.Spawn):
                statement, scope = self._spawn(node, scope)
            else:
                statement = self._statement(node, scope)
            statements.append(statement)
        return sequence(statements)

    def _statement(self, node: tree.Statement, scope: Scope) -> Execute:
        match node:
            case tree.Require(condition, tree.String(reason)):
                test = self.expressions.compile(condition, scope).run
                return lambda frame: None if test(frame) else reason
            case tree.Reject(tree.String(reason)):
                return lambda _: reason
            case tree.Write(tree.Name(field), value):
                run = self.expressions.compile(value, scope, self.expressions.fields[field].type).run
                return lambda frame: frame.writes.__setitem__(field, run(frame))
            case tree.WriteEntry():
                return self._write_entry(node, scope)
            case tree.If():
                return self._if(node, scope)
            case tree.Match():
                return self._match(node, scope)
            case tree.For():
                return self._for(node, scope)
        return self._intent(node, scope)

    @staticmethod
    def _let(name: str, value: Typed, scope: Scope) -> tuple[Execute, Scope]:
        scope, key = local(scope, name, value.type)
        run = value.run
        return lambda frame: frame.locals.__setitem__(key, run(frame)), scope

    def _write_entry(self, node: tree.WriteEntry, scope: Scope) -> Execute:
        field = node.field.text
        kind: Map = expect(self.expressions.fields[field].type, Map)
        key = self.expressions.compile(node.key, scope, kind.key).run
        value = self.expressions.compile(node.value, scope, kind.value).run
        listed, before = isinstance(kind.key, Range), self.expressions.field(field)

        def run(frame: Frame) -> None:
            if field not in frame.writes:
                frame.writes[field] = before(frame).copy()
            entries = frame.writes[field]
            entries[nearest(key(frame), entries) if listed else key(frame)] = value(frame)

        return run

    def _if(self, node: tree.If, scope: Scope) -> Execute:
        """A chain of `else if` is one flat list, so that its length costs no stack."""
        branches = []
        while True:
            branches.append((self.expressions.compile(node.condition, scope).run, self._block(node.then, scope)))
            rest = node.otherwise.statements if node.otherwise else ()
            if len(rest) != 1 or not isinstance(rest[0], tree.If):
                break
            node = rest[0]
        otherwise = self._block(node.otherwise, scope) if node.otherwise else None

        def run(frame: Frame) -> str | None:
            for test, then in branches:
                if test(frame):
                    return then(frame)
            return otherwise(frame) if otherwise else None

        return run

    def _match(self, node: tree.Match, scope: Scope) -> Execute:
        subject, kind = self.expressions.compile(node.value, scope)
        cases = [self._case(case, expect(kind, Union), scope) for case in node.cases]

        def run(frame: Frame) -> str | None:
            value = subject(frame)
            name = constructor_of(value)
            for constructor, parts, body in cases:
                if constructor is None or (
                    constructor == name and all(constructor_of(value[field]) == part for field, part in parts)
                ):
                    return body(frame, value)
            return cases[-1][2](frame, value)

        return run

    def _case(
        self, case: tree.Case, union: Union, scope: Scope
    ) -> tuple[str | None, list[tuple[str, Value]], Callable[[Frame, Value], str | None]]:
        """The case's constructor (None for `_`), the payload that it demands, and its body."""
        constructor = case.constructor.parts[-1].text
        parts: list[tuple[str, Value]] = []
        binders = []
        for part in case.parts:
            field, value = part.name.text, constant(part.value)
            kind = union.variants[constructor][field]
            if isinstance(part.value, tree.Dotted) and part.value.text == "_":
                continue
            if not isinstance(part.value, tree.Dotted) or (isinstance(kind, Union) and value in kind.variants):
                parts.append((field, value))
            else:
                scope, key = local(scope, value, kind)
                binders.append((key, field, least(kind)))
        body = self._block(case.body, scope)

        def run(frame: Frame, value: Value) -> str | None:
            for key, field, absent in binders:
                frame.locals[key] = value.get(field, absent)
            return body(frame)

        return None if case.constructor.text == "_" else constructor, parts, run

    def _for(self, node: tree.For, scope: Scope) -> Execute:
        last, kind = self.expressions.compile(node.last, scope)
        first, most = node.first.value, expect(kind, Range).high
        if most < first:  # It unrolls to no copies, so its body uses no parameter and spawns no key.
            return lambda _: None
        scope, key = local(scope, node.name.text, Range(first, most))
        body = self._block(node.body, scope)

        def run(frame: Frame) -> None:
            for index in range(first, min(last(frame), most) + 1):
                frame.locals[key] = index
                body(frame)

        return run

    def _intent(self, node: tree.Statement, scope: Scope) -> Execute:
        match node:
            case tree.Emit(tree.Dotted((tree.Name(channel), tree.Name(message))), args):
                call = tree.Invocation(tree.Name(message.capitalize(), span=node.span), args, span=node.span)
                data = self._posted(f"{self.names.name}.{channel}.Conversation", call, scope)
                sending = {"op": "send", "action": call.action.text}
                return self._yield(sending, to=lambda frame: f"{frame.address}/{channel}", data=data)
            case tree.Emit(effect, args):
                data = self._payload(effect.text, args, self.expressions.effects[effect.text], scope, effect.text)
                return self._yield({"op": "emit", "effect": effect.text}, data=data)
            case tree.Decide(tree.Name(decision), args):
                data = self._payload(decision, args, self._decisions[decision], scope, None)
                return self._yield({"op": "decide", "decision": decision}, data=data)
            case tree.Adjudicate(tree.Name(decision), verdict):
                self.adjudicated.add(decision)
                return self._yield({"op": "adjudicate", "decision": decision, "verdict": verdict})
            case tree.After(delay, call, tag):
                self.timer_actions.add(call.action.text)
                data = self._message(self.expressions.machine, call, scope)
                timer = {"op": "after", "ms": delay.ms, "action": call.action.text}
                return self._yield(timer, key=self._tag(tag, scope)[0], data=data)
            case tree.Cancel(tag):
                return self._yield({"op": "cancel"}, key=self._tag(tag, scope)[0])
            case tree.Send(receiver, call):
                to, kind = self.expressions.compile(receiver, scope)
                data = self._posted(expect(kind, Ref).machine, call, scope)
                return self._yield({"op": "send", "action": call.action.text}, to=to, data=data)
        signal: tree.Signal = expect(node, tree.Signal)
        key, keys = self._tag(signal.tag, scope)
        place = len(self._signals)
        self._signals.append((signal, keys, scope))
        intent = {"op": "signal", "action": signal.invocation.action.text}
        return self._yield(intent, key=key, data=lambda frame: self._signal_data[place](frame))

    @staticmethod
    def _yield(known: Data, **computed: Run) -> Execute:
        def run(frame: Frame) -> None:
            intent = known.copy()
            for name, part in computed.items():
                intent[name] = part(frame)
            frame.intents.append(intent)

        return run

    def _spawn(self, node: tree.Spawn, scope: Scope) -> tuple[Execute, Scope]:
        machine = self.names.qualify(node.machine.text)
        key, keys = self._tag(node.tag, scope)
        intent = {
            "op": "spawn",
            "machine": machine,
            "detached": node.detached,
            "action": node.start.action.text if node.start else None,
            "onComplete": node.on_complete.text if node.on_complete else None,
            "onParentTerminal": node.on_parent_terminal.text if node.on_parent_terminal else None,
        }
        message = self._posted if node.detached else self._message
        data: Run = message(machine, node.start, scope) if node.start else lambda _: {}
        spawn = self._yield(intent, key=key, data=data)
        if node.on_parent_terminal:
            self.sent.add((machine, node.on_parent_terminal.text))
        if not node.detached:
            children = dict.fromkeys(keys, machine)
            self.children = children | self.children
            for child in children:
                self.wirings[child].add((intent["onComplete"], intent["onParentTerminal"]))
                if node.tag.index:
                    self.families[node.tag.name.text].add(int(child.removeprefix(node.tag.name.text)))
            if node.on_complete:
                self.completion_keys[node.on_complete.text].update(children)
            return spawn, scope
        self.detached_keys[machine].extend(keys)
        address = Typed(lambda frame: f"{frame.address}/{key(frame)}", Ref(machine))
        bind, scope = self._let(node.tag.name.text, address, scope)
        return sequence([spawn, bind]), scope

    def _tag(self, tag: tree.Tag, scope: Scope) -> tuple[Run, Iterator[str]]:
        """The key, and each value that it can have. An index that has escaped its type takes the nearest."""
        name = tag.name.text
        if tag.index is None:
            return lambda _: name, iter([name])
        index, kind = self.expressions.compile(tag.index, scope)
        span: Range = expect(kind, Range)
        keys = (f"{name}{number}" for number in range(span.low, span.high + 1))
        return lambda frame: f"{name}{min(max(index(frame), span.low), span.high)}", keys

    def _message(self, machine: str, call: tree.Invocation, scope: Scope) -> Run:
        action = call.action.text
        self.sent.add((machine, action))
        params: Slots = expect(self.names.action(machine, action), dict)
        given = by_parameter(call.args, params)
        parts = {name: self.expressions.compile(node, scope, params[name].type).run for name, node in given.items()}
        return self._data(f"{self.names.short(machine)}.{action}", parts, params)

    def _posted(self, machine: str, call: tree.Invocation, scope: Scope) -> Run:
        """A message that only a configuration delivers."""
        message = self._message(machine, call, scope)

        def run(frame: Frame) -> Value:
            data = message(frame)
            frame.posted += ((machine, call.action.text, data),)
            return data

        return run

    def _payload(
        self, receiver: str, args: Sequence[tree.Argument], params: Slots, scope: Scope, effect: str | None
    ) -> Run:
        """The data of an `emit` or a `decide`, to which a range can be passed bare and still be cut."""
        usage, parts = self.expressions.usage, {}
        for name, node in by_parameter(args, params).items():
            kind, parameter = params[name].type, self.expressions.parameter(node, scope)
            if parameter is None:
                parts[name] = self.expressions.compile(node, scope, kind).run
                continue
            parts[name] = self._read(parameter[1])
            usage.comparisons[parameter] += params[name].comparisons()
            if effect is not None:
                usage.emitted_as[parameter].add((effect, name))
        return self._data(receiver, parts, params)

    @staticmethod
    def _read(parameter: str) -> Run:
        return lambda frame: frame.data[parameter]

    @staticmethod
    def _data(receiver: str, parts: dict[str, Run], params: Slots) -> Run:
        checked = [(name, part, params[name].admits) for name, part in parts.items()]

        def run(frame: Frame) -> Data:
            data = {}
            for name, part, admits in checked:
                data[name] = value = part(frame)
                if not admits(value):
                    frame.undeliverable += (receiver,)
            return data

        return run
