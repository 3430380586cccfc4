"""Writes LLVM functions as text, which is several times as fast as building them with `llvmlite.ir`.

Every value is a 64-bit integer, addresses included; a condition is a Word of one bit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

DECLARATIONS = """
declare void @llvm.prefetch.p0(ptr, i32, i32, i32)
!0 = !{!"llvm.loop.unroll.full"}
!1 = distinct !{!1, !0}
!2 = !{!"llvm.loop.unroll.disable"}
!3 = distinct !{!3, !2}
!4 = !{!"branch_weights", i32 1, i32 2000}
"""
_TARGET = re.compile(r"label %(\w+)")


class Word:
    """An SSA value. Its operators write instructions, and its comparisons are signed."""

    __slots__ = ("code", "text", "type")

    def __init__(self, code: Code, text: str, type_: str = "i64") -> None:
        self.code, self.text, self.type = code, text, type_

    def __str__(self) -> str:
        return self.text

    def apply(self, instruction: str, other: Value) -> Word:
        return self.code.value(f"{instruction} {self.type} {self}, {other}", self.type)

    def compare(self, test: str, other: Value) -> Word:
        return self.code.value(f"icmp {test} i64 {self}, {other}", "i1")

    def __add__(self, other: Value) -> Word:
        return self if other == 0 else self.apply("add", other)

    def __sub__(self, other: Value) -> Word:
        return self if other == 0 else self.apply("sub", other)

    def __mul__(self, other: Value) -> Word:
        return self if other == 1 else self.apply("mul", other)

    def __and__(self, other: Value) -> Word:
        return self.apply("and", other)

    def __or__(self, other: Value) -> Word:
        return self.apply("or", other)

    def __xor__(self, other: Value) -> Word:
        return self.apply("xor", other)

    def __invert__(self) -> Word:
        return self.apply("xor", -1)

    def __lshift__(self, other: Value) -> Word:
        return self if other == 0 else self.apply("shl", other)

    def __rshift__(self, other: Value) -> Word:
        return self if other == 0 else self.apply("lshr", other)

    def __lt__(self, other: Value) -> Word:
        return self.compare("slt", other)

    def __gt__(self, other: Value) -> Word:
        return self.compare("sgt", other)

    def equals(self, other: Value) -> Word:
        return self.compare("eq", other)

    def differs(self, other: Value) -> Word:
        return self.compare("ne", other)

    def least(self, other: Value) -> Word:
        # LLVM's quick instruction selector lacks `llvm.smin`, and its optimiser finds that in this.
        return self.code.select(self < other, self, other)

    def most(self, other: Value) -> Word:
        return self.code.select(self > other, self, other)

    def widened(self) -> Word:
        return self.code.value(f"zext i1 {self} to i64") if self.type == "i1" else self

    def truth(self) -> Word:
        return self if self.type == "i1" else self.differs(0)


Value = Word | int


class Cell:
    """A word of memory, on the stack or at an address."""

    __slots__ = ("code", "pointer")

    def __init__(self, code: Code, pointer: str) -> None:
        self.code, self.pointer = code, pointer

    def __getitem__(self, index: Value) -> Cell:
        if index == 0:
            return self
        return Cell(self.code, self.code.value(f"getelementptr inbounds i64, ptr {self.pointer}, i64 {index}").text)

    def get(self) -> Word:
        return self.code.value(f"load i64, ptr {self.pointer}, align 1")

    def set(self, value: Value) -> None:
        self.code.write(f"store i64 {value}, ptr {self.pointer}, align 1")

    def add(self, value: Value) -> None:
        self.set(self.get() + value)


class Code:
    """One function, which returns a word."""

    def __init__(self, name: str, words: int, pointers: int = 0, *, internal: bool = False, attribute: str = ""):
        self.parameters = [Word(self, f"%w{number}") for number in range(words)]
        self.pointers = [Cell(self, f"%p{number}") for number in range(pointers)]
        signature = [*(f"i64 {word}" for word in self.parameters), *(f"ptr noalias {p.pointer}" for p in self.pointers)]
        linkage = "internal " if internal else ""
        self._head = [f"define {linkage}i64 @{name}({', '.join(signature)}) nounwind {attribute} {{", "entry:"]
        self._lines: list[str] = []
        self._names = 0
        self._entered: set[str] = set()  # the labels that some branch leads to
        self._forwarded: dict[str, str] = {}  # where each block that held only a jump led

    def text(self) -> str:
        body = _TARGET.sub(lambda target: f"label %{self._destination(target[1])}", "\n".join(self._lines))
        return "\n".join([*self._head, body, "ret i64 0", "}", ""])

    def _destination(self, label: str) -> str:
        while label in self._forwarded:
            label = self._forwarded[label]
        return label

    def write(self, line: str) -> None:
        self._lines.append(line)

    def fresh(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def value(self, instruction: str, type_: str = "i64") -> Word:
        name = f"%{self.fresh()}"
        self._lines.append(f"{name} = {instruction}")
        return Word(self, name, type_)

    def constant(self, value: int) -> Word:
        return Word(self, str(value))

    def cells(self, length: int = 1) -> Cell:
        name = f"%{self.fresh()}"
        self._head.append(f"{name} = alloca [{length} x i64]")
        return Cell(self, name)

    def cell(self, first: Value) -> Cell:
        cell = self.cells()
        cell.set(first)
        return cell

    def at(self, address: Word) -> Cell:
        return Cell(self, self.value(f"inttoptr i64 {address} to ptr").text)

    def load_narrow(self, address: Word, bits: int) -> Word:
        narrow = self.value(f"load i{bits}, ptr {self.at(address).pointer}")
        return self.value(f"zext i{bits} {narrow} to i64")

    def store_narrow(self, address: Word, value: Value, bits: int) -> None:
        self.write(f"store i{bits} {self.value(f'trunc i64 {value} to i{bits}')}, ptr {self.at(address).pointer}")

    def prefetch(self, address: Word) -> None:
        self.write(f"call void @llvm.prefetch.p0(ptr {self.at(address).pointer}, i32 0, i32 3, i32 1)")

    def select(self, condition: Word, then: Value, otherwise: Value) -> Word:
        return self.value(f"select i1 {condition}, i64 {then}, i64 {otherwise}")

    def call(self, name: str, *words: Value, pointers: Sequence[Cell] = ()) -> Word:
        arguments = [*(f"i64 {word}" for word in words), *(f"ptr {cell.pointer}" for cell in pointers)]
        return self.value(f"call i64 @{name}({', '.join(arguments)})")

    def label(self, name: str) -> None:
        """Starts a block that the code above falls into. Only earlier code may jump to it."""
        if name in self._entered:
            self.jump(name)
            self._lines[-1] = f"{name}:"

    def jump(self, label: str) -> None:
        """A block costs LLVM as much as several instructions, so one that would hold only this jump is left out."""
        if self._lines and self._lines[-1].endswith(":"):
            empty = self._lines.pop()[:-1]
            if empty in self._entered:
                self._forwarded[empty] = label
                self._entered.add(label)
            self._lines.append(f"{self.fresh()}:")
        else:
            self._end_block(f"br label %{label}", label)

    def _end_block(self, terminator: str, *targets: str) -> None:
        self._entered.update(targets)
        self._lines += [terminator, f"{self.fresh()}:"]

    def jump_unless(self, condition: Word, label: str, *, rare: bool = False) -> None:
        onward = self.fresh()
        self._entered.update((onward, label))
        self._lines += [f"br i1 {condition}, label %{onward}, label %{label}{', !prof !4' * rare}", f"{onward}:"]

    def give(self, value: Value) -> None:
        self._end_block(f"ret i64 {value}")

    @contextmanager
    def when(self, condition: Word, *, rare: bool = False) -> Iterator[None]:
        after = self.fresh()
        self.jump_unless(condition, after, rare=rare)
        yield
        self.label(after)

    def cases(self, value: Word, count: int) -> Iterator[int]:
        """Iterate to write the case of each number below `count`."""
        labels, after = [self.fresh() for _ in range(count)], self.fresh()
        targets = " ".join(f"i64 {number}, label %{label}" for number, label in enumerate(labels))
        self._end_block(f"switch i64 {value}, label %{after} [{targets}]", after, *labels)
        for number, label in enumerate(labels):
            self.label(label)
            yield number
            self.jump(after)
        self.label(after)

    @contextmanager
    def forever(self, unroll: bool | None = None) -> Iterator[str]:
        """Gives the label that leaves the loop."""
        top, after = self.fresh(), self.fresh()
        self._entered.add(top)
        self.label(top)
        yield after
        hint = "" if unroll is None else f", !llvm.loop !{1 if unroll else 3}"
        self._end_block(f"br label %{top}{hint}")
        self.label(after)

    @contextmanager
    def counting(self, start: Value, stop: Value, unroll: bool | None = None) -> Iterator[Word]:
        counter = self.cell(start)
        with self.forever(unroll) as after:
            index = counter.get()
            self.jump_unless(index < stop, after)
            yield index
            counter.set(index + 1)
