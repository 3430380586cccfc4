"""Translates the IR's expressions, statements and functions to LLVM."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from ctypes import c_int64
from typing import Any

from polynb.engine.assembly import Cell, Code, Value, Word
from polynb.engine.ir import MIXED, Expr
from polynb.engine.layout import Layout
from polynb.engine.sorting import inserted
from polynb.engine.system import Function, Register, Slots, Statement, System, Variable, Watcher

# The cells that every function shares with `expand`, after the registers.
POSITION, WATCH, ACCEPTED, NOTES, NOTES_ROOM, NOTES_USED = CONTEXT = range(6)
UNROLLED_WORDS = 16
UNROLLED_SIZE = 6000
INLINED_SIZE = 1500
MULTIPLIERS = (0x9E3779B97F4A7C15 - 2**64, 0x2545F4914F6CDD1D)  # odd, with well-spread bits
_OPPOSITES = {"eq": "ne", "slt": "sge"}


def each_word(code: Code, words: int) -> Iterator[Value]:
    """Iterate to write code for each word of a state."""
    if words <= UNROLLED_WORDS:
        yield from range(words)
    else:
        with code.counting(0, words) as number:
            yield number


class Usage:
    """What a piece of IR touches, and roughly how many instructions it takes."""

    def __init__(self, root: object, known: dict[Function, Usage]) -> None:
        self.variables: dict[Variable, None] = {}
        self.calls: Counter[Function] = Counter()
        self.size = 0
        stack, seen = [root], set[int]()
        while stack:
            node = stack.pop()
            if isinstance(node, Expr | Statement):
                if id(node) not in seen:
                    self.size += node.op not in ("constant", "name")
                    seen.add(id(node))
                    stack.extend(node.arguments[node.op == "table" :])
            elif isinstance(node, tuple | list):
                stack.extend(node)
            elif isinstance(node, Variable):
                self.variables[node] = None
            elif isinstance(node, Function):
                if node not in known:
                    known[node] = Usage(node.body.statements, known)
                self.calls[node] += 1
                self.variables |= known[node].variables
                self.size += known[node].size


class Module:
    """The text of the functions and tables that a system needs. Only a traced module takes notes."""

    def __init__(self, system: System, layout: Layout, root: object, *, traced: bool) -> None:
        self.layout, self.traced = layout, traced
        self.watchers = dict(zip(system.watchers, enumerate(system.watch_offsets()), strict=False))
        self.usages: dict[Function, Usage] = {}
        self.usage = Usage(root, self.usages)
        self._calls = sum((usage.calls for usage in self.usages.values()), self.usage.calls)
        self._names: dict[object, str] = {}
        self.texts: list[str] = []

    def table(self, values: tuple[int, ...]) -> str:
        if values not in self._names:
            name = self._names[values] = f"@table{len(self._names)}"
            cells = ", ".join(f"i64 {value}" for value in values)
            self.texts.append(f"{name} = private constant [{len(values)} x i64] [{cells}]")
        return self._names[values]

    def function(self, function: Function) -> str:
        if function not in self._names:
            name = self._names[function] = f"function{len(self._names)}"
            usage = self.usages[function]
            inline = usage.size * (self._calls[function] - 1) < INLINED_SIZE
            shared = len(Register) + 1
            code = Code(
                name,
                len(function.parameters),
                shared + len(usage.variables),
                internal=True,
                attribute="noinline" if function.apart else "alwaysinline" if inline else "",
            )
            scope = Scope(self, code, code.pointers[:shared], zip(usage.variables, code.pointers[shared:], strict=True))
            scope.names.update(zip(function.parameters, code.parameters, strict=True))
            scope.run(function.body.statements)
            self.texts.append(code.text())
        return self._names[function]

    def hit(self) -> str:
        """`hit(offset, keep, tag, cell, context)` counts a hit, and keeps the first positions. A trace notes it too."""
        if "hit" not in self._names:
            self._names["hit"] = "hit"
            code = Code("hit", 4, 1, internal=True, attribute="alwaysinline")
            (offset, keep, tag, cell), (context,) = code.parameters, code.pointers
            counter = code.at(context[WATCH].get())[offset]
            hits = counter.get()
            counter.set(hits + 1)
            with code.when(hits < keep, rare=True):
                counter[hits + 1].set(context[POSITION].get())
            if self.traced:
                code.call(self.note(1), tag, cell, pointers=[context])
            self.texts.append(code.text())
        return "hit"

    def note(self, length: int) -> str:
        """`noteN(tag, *values, context)` writes a note of N values."""
        name = f"note{length}"
        if name not in self._names:
            self._names[name] = name
            code = Code(name, 1 + length, 1, internal=True)
            (tag, *values), (context,) = code.parameters, code.pointers
            words: list[Value] = [tag, length, *values]
            used = context[NOTES_USED].get()
            end = used + len(words)
            context[NOTES_USED].set(end)
            # Notes that do not fit are only counted, so that the caller can try again with room for them.
            with code.when(end < context[NOTES_ROOM].get()):
                start = code.at(context[NOTES].get())[used]
                for offset, word in enumerate(words):
                    start[offset].set(word)
            self.texts.append(code.text())
        return name

    def entry(self, code: Code) -> Scope:
        """The scope of a function that Python calls, which owns the registers and every variable."""
        shared = [*(code.cells(self.layout.words) for _ in Register), code.cells(len(CONTEXT))]
        scope = Scope(self, code, shared, ((each, code.cells(each.length)) for each in self.usage.variables))
        for variable, cells in scope.variables.items():
            for index in each_word(code, variable.length):
                cells[index].set(variable.low)
        for word in each_word(code, self.layout.words):
            scope.shared[Register.SPARE][word].set(0)
        return scope


class Scope:
    """Writes IR into one LLVM function."""

    def __init__(
        self, module: Module, code: Code, shared: list[Cell], variables: Iterable[tuple[Variable, Cell]]
    ) -> None:
        self.module, self.code, self.shared = module, code, shared
        self.context = shared[-1]
        self.variables = dict(variables)
        self.names: dict[Expr, Word] = {}
        self._memo: dict[Expr, Word] = {}
        self._leave = self._break = ""

    def run(self, statements: list[Statement]) -> None:
        """Writes a body that `leave` ends."""
        self._leave = self.code.fresh()
        self._block(statements)
        self.code.label(self._leave)

    def _block(self, statements: list[Statement]) -> None:
        for statement in statements:
            getattr(self, f"_do_{statement.op}")(*statement.arguments)

    def evaluate(self, expression: Expr) -> Word:
        # A shared subexpression is computed once. The memo cannot outlive the statement, which may write.
        self._memo = {}
        return self._word(expression)

    def test(self, condition: Expr) -> Word:
        self._memo = {}
        return self._any(condition).truth()

    def _word(self, expression: Expr) -> Word:
        return self._any(expression).widened()

    def _any(self, expression: Expr) -> Word:
        if expression.op == "constant":
            return self.code.constant(expression.low)
        if expression.op == "name":
            return self.names[expression]
        if expression not in self._memo:
            self._memo[expression] = self._compute(expression.op, *expression.arguments)
        return self._memo[expression]

    def _compute(self, op: str, *arguments: Any) -> Word:
        code = self.code
        match op, arguments:
            case "slot", (slots, register, index):
                cell, shift, mask = self._locate(slots, register, index)
                return ((cell.get() >> shift) & mask) + int(slots.low)
            case "variable", (variable, index):
                return self.variables[variable][self._index(index)].get()
            case "table", (values, index):
                return Cell(code, self.module.table(values))[self._word(index)].get()
            case "accepted", ():
                return self.context[ACCEPTED].get()
            case "mix", (left, right):
                mixed = self._word(left) * MULTIPLIERS[0] + self._word(right)
                mixed = (mixed ^ (mixed >> 32)) * MULTIPLIERS[1]
                return (mixed ^ (mixed >> 29)) & (MIXED - 1)
            case "not", (operand,) if operand.op in _OPPOSITES and operand not in self._memo:
                left, right = map(self._word, operand.arguments)
                return left.compare(_OPPOSITES[operand.op], right)
            case "not", (operand,):
                value = self._any(operand)
                return ~value if value.type == "i1" else value.equals(0)
            case (("and" | "or"), (left, right)):
                return self._any(left).truth().apply(op, self._any(right).truth())
            case "select", (condition, then, otherwise):
                return code.select(self._any(condition).truth(), self._word(then), self._word(otherwise))
            case (("eq" | "slt"), (left, right)):
                return self._word(left).compare(op, self._word(right))
            case "smin", (left, right):
                return self._word(left).least(self._word(right))
            case "smax", (left, right):
                return self._word(left).most(self._word(right))
            case (("div" | "rem"), (left, right)):
                sign = "u" if left.low >= 0 and right.low >= 0 else "s"
                return self._word(left).apply(sign + op, self._word(right))
            case _, (left, right):
                return self._word(left).apply(f"{op} nsw", self._word(right))
        raise ValueError(f"no such operation: {op}")

    def _index(self, index: Expr) -> Value:
        return index.low if index.fixed else self._word(index)

    def _locate(self, slots: Slots, register: Register, index: Expr) -> tuple[Cell, Value, int]:
        place = self.module.layout.places[slots]
        words, mask = self.shared[register], (1 << place.width) - 1
        word, shift = divmod(place.bit(index.low), 64)
        if index.fixed:
            return words[word], shift, mask
        position = self._word(index)
        if place.bit(index.high) // 64 == word:
            return words[word], (position - index.low) * place.width + shift, mask
        cell = words[position.apply("udiv", place.per_word) + place.word]
        return cell, position.apply("urem", place.per_word) * place.width, mask

    def _do_let(self, name: Expr, value: Expr) -> None:
        self._memo = {}
        self.names[name] = self._any(value)

    def _do_set(self, variable: Variable, index: Expr, value: Expr) -> None:
        word = self.evaluate(value)
        self.variables[variable][self._index(index)].set(word)

    def _do_store(self, slots: Slots, index: Expr, value: Expr) -> None:
        bits = self.evaluate(value) - slots.low
        cell, shift, mask = self._locate(slots, Register.NEXT, index)
        if isinstance(shift, int):
            others: Value = c_int64(~(mask << shift)).value
        else:
            others = ~(self.code.constant(mask) << shift)
        cell.set((cell.get() & others) | (bits << shift))

    def _do_insert(self, slots: Slots, value: Expr) -> None:
        bits, place = self.evaluate(value) - slots.low, self.module.layout.places[slots]
        cell = self.shared[Register.NEXT][place.word]
        cell.set(inserted(cell.get(), bits, place.shift, place.width, slots.length))

    def _do_copy(self, source: Register, target: Register) -> None:
        for word in each_word(self.code, self.module.layout.words):
            self.shared[target][word].set(self.shared[source][word].get())

    def _do_call(self, function: Function, arguments: tuple[Expr, ...]) -> None:
        name, words = self.module.function(function), [self.evaluate(argument) for argument in arguments]
        variables = (self.variables[variable] for variable in self.module.usages[function].variables)
        self.code.call(name, *words, pointers=[*self.shared, *variables])

    def _do_leave(self) -> None:
        self.code.jump(self._leave)

    def _do_break(self) -> None:
        self.code.jump(self._break)

    def _do_if(self, arms: list[tuple[Expr, list[Statement]]]) -> None:
        after = self.code.fresh()
        for number, (condition, body) in enumerate(arms, 1):
            otherwise = after if number == len(arms) else self.code.fresh()
            if not (condition.fixed and condition.low):
                self.code.jump_unless(self.test(condition), otherwise)
            self._block(body)
            if otherwise != after:
                self.code.jump(after)
                self.code.label(otherwise)
        self.code.label(after)

    def _do_loop(self, index: Expr, count: Expr, body: list[Statement]) -> None:
        outer, after = self._break, self.code.fresh()
        with self.code.counting(0, self.evaluate(count)) as self.names[index]:
            self._break = after
            self._block(body)
        self._break = outer
        self.code.label(after)

    def _do_hit(self, watcher: Watcher, index: Expr) -> None:
        number, offset = self.module.watchers[watcher]
        cell = index.low if index.fixed else self.evaluate(index)
        counter = cell * (1 + watcher.keep) + offset
        self.code.call(self.module.hit(), counter, watcher.keep, -1 - number, cell, pointers=[self.context])

    def _do_note(self, tag: int, values: tuple[Expr, ...]) -> None:
        if self.module.traced:
            self.code.call(self.module.note(len(values)), tag, *map(self.evaluate, values), pointers=[self.context])

    def unrolls(self, count: Expr, body: list[Statement]) -> bool:
        """Unrolling makes slot positions constant, and gives each step's branches their own history."""
        return count.fixed and count.high <= 64 and count.high * Usage(body, self.module.usages).size < UNROLLED_SIZE
