"""The slots that hold the fields of one machine's instances."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from polynb.encoding.codec import Codec, Path
from polynb.encoding.symbolic import Symbolic, choose, entry, flatten
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.layout import Layout
from polynb.engine.system import Register, Slots, System
from polynb.model.machines import Machine
from polynb.model.statements import Write
from polynb.model.types import Range, State
from polynb.model.walk import find

Cell = tuple[Slots, int]


class Fields:
    """One array of slots for each leaf of each field, with a place for each instance and map key.

    A field that no handler writes takes no slots: each instance keeps its first value.
    """

    def __init__(self, system: System, codec: Codec, machine: Machine, initials: Sequence[State]) -> None:
        self.codec, self.machine, self.initials = codec, machine, initials
        self.by_name = {field.name: field for field in machine.fields}
        self.written = {write.field for write in find(machine.actions, Write)}
        self.slots: dict[Path, Slots] = {}
        self._cells: dict[tuple[str, int], list[Cell]] = {}
        self._system = system
        for name in self.by_name:
            for instance in range(len(initials) if name in self.written else 0):
                places = self.places(name, ir.lift(instance))
                self._cells[name, instance] = [(self.slots[path], at.low) for path, at in places]
        for instance, initial in enumerate(initials):
            system.initial.update(self.encode(initial, instance))

    def read(self, name: str, instance: Expr, register: Register = Register.CURRENT) -> Symbolic:
        field = self.by_name[name]
        if name not in self.written:
            return choose(instance, [self.codec.constant(field.type, initial[name]) for initial in self.initials])

        def leaf(path: Path, bounds: Range, copies: int, at: Expr) -> Expr:
            return self.slots[path].at(at, register)

        return self.codec.build(field.type, field.check, leaf, (name,), len(self.initials), instance)

    def places(self, name: str, instance: Expr, key: Expr | None = None) -> list[tuple[Path, Expr]]:
        """Where the leaves of a field lie, or those of one of its entries, in the order of `flatten`."""
        field, places = self.by_name[name], {}

        def leaf(path: Path, bounds: Range, copies: int, at: Expr) -> Expr:
            if path not in self.slots:
                self.slots[path] = self._system.add_slots(".".join(path), bounds.low, bounds.high, copies)
            places[marker := ir.name(0, 1)] = (path, at)
            return marker

        whole = self.codec.build(field.type, field.check, leaf, (name,), len(self.initials), instance)
        return [places[marker] for marker in flatten(whole if key is None else entry(whole, key))]

    def cells(self, name: str, instance: int = 0) -> list[Cell]:
        return self._cells.get((name, instance), [])

    def decoder(self, layout: Layout, instance: int = 0) -> Callable[[int], State]:
        """A function from a packed state to the fields of one instance."""
        initial = self.initials[instance]
        written = [
            (name, self.codec.decoder(field.type)) for name, field in self.by_name.items() if name in self.written
        ]
        read = layout.reader(cell for name, _ in written for cell in self.cells(name, instance))

        def decode(state: int) -> State:
            leaves = iter(read(state))
            return initial | {name: decode_field(leaves) for name, decode_field in written}

        return decode

    def encode(self, values: State, instance: int = 0) -> Iterator[tuple[Cell, int]]:
        """Raises ValueError for a value that this instance cannot have."""
        for name, value in values.items():
            if name in self.written:
                numbers = self.codec.numbers(self.by_name[name].type, value)
                yield from zip(self.cells(name, instance), numbers, strict=True)
            elif value != self.initials[instance][name]:
                raise ValueError(f"{name} never changes")
