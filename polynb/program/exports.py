"""Witnesses and graphs as pandas and networkx objects. Those libraries are optional, and load on first use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from copy import deepcopy
from importlib.util import find_spec
from typing import TYPE_CHECKING

from polynb.checker.report import Entry, Json, Witness
from polynb.program.checking import compile_documents
from polynb.project import Project
from polynb.views.itf import witness_itf
from polynb.views.whole_graph import WholeGraph
from polynb.views.words import state_text

if TYPE_CHECKING:
    import networkx
    import pandas


def witness_frame(witness: Witness) -> pandas.DataFrame:
    """Row 0 is the initial state, and row n is step n with the state after it."""
    _require("pandas")
    steps = witness.trace
    states = deepcopy([witness.initial]) + [deepcopy(step.post) for step in steps]
    first: dict[str, list[Json]] = {
        "action": [None, *(step.action for step in steps)],
        "data": [None, *(deepcopy(step.data) for step in steps)],
    }
    if any(step.target for step in steps):
        first |= {"target": [None, *(step.target for step in steps)], "via": [None, *(step.via for step in steps)]}
    last: dict[str, list[Json]] = {
        "result": [None, *(step.result for step in steps)],
        "reason": [None, *(step.reason for step in steps)],
        "intents": [[], *(deepcopy(list(step.intents)) for step in steps)],
        "claims": [None, *(deepcopy(step.claims) for step in steps)],
        "in_cycle": [witness.cycle is not None and number > witness.cycle for number in range(len(states))],
    }
    frame = _frame("step", first, states, last)
    frame.attrs = {"witness": witness.id, "cycle": witness.cycle}
    return frame


def witness_trace(witness: Witness, entry: Entry, project: Project) -> dict[str, Json]:
    # A JSON value does not show whether it is a map or a record, so the types are needed.
    model = compile_documents(project.documents).model
    assert model is not None
    machine = None if witness.of_proposals else model.machines.get(f"{entry.module}.{entry.machine}")
    return witness_itf(witness, f"{entry.module}.{entry.subject}", machine)


def graph_frame(graph: WholeGraph) -> pandas.DataFrame:
    _require("pandas")
    nodes = list(graph.nodes())
    marks = {mark: [node.marks[mark] for node in nodes] for mark in nodes[0].marks}
    frame = _frame("node", {}, [node.values for node in nodes], marks)
    frame.attrs = {"name": graph.name, "complete": graph.complete}
    return frame


def graph_networkx(graph: WholeGraph) -> networkx.MultiDiGraph[int]:
    _require("networkx")
    import networkx

    result: networkx.MultiDiGraph[int] = networkx.MultiDiGraph(name=graph.name, complete=graph.complete, cut_steps=0)
    for number, node in enumerate(graph.nodes()):
        result.add_node(number, label=state_text(node.values), state=node.values, **node.marks)
    for edge in graph.edges():
        if edge.target is None:
            result.graph["cut_steps"] += 1
        else:
            result.add_edge(edge.source, edge.target, **edge.attributes)
    return result


def _frame(
    index: str, first: Mapping[str, list[Json]], states: Sequence[Mapping[str, Json]], last: Mapping[str, list[Json]]
) -> pandas.DataFrame:
    """A field named like another column becomes `state.NAME`, which no field can be called."""
    import pandas

    taken = {index, *first, *last}
    names = {name: None for state in states for name in state}  # an instance may come into being on the way
    fields = {f"state.{name}" if name in taken else name: [state.get(name) for state in states] for name in names}
    # Left to itself, pandas would turn `none` into NaN.
    columns = {
        name: pandas.Series(values, dtype=None if {*map(type, values)} in ({int}, {bool}) else object)
        for name, values in {**first, **fields, **last}.items()
    }
    return pandas.DataFrame(columns).rename_axis(index)


def _require(library: str) -> None:
    if find_spec(library) is None:
        raise ModuleNotFoundError(
            f"this export needs {library}, which is in the extra polynb[export]. "
            'Install it with `pip install ".[export]"` in your clone of polynb.',
            name=library,
        )
