"""The flow search of a machine, a family or a configuration, and the replay of its witnesses."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable
from typing import NamedTuple, Protocol

from msgspec.json import decode

from polynb.reference.check import Finding
from polynb.reference.flow_rules import Note
from polynb.reference.instances import Move
from polynb.reference.search import Search, Tick
from polynb.reference.semantics import Input
from polynb.reference.system import Transition
from polynb.reference.types import Value, encode, encode_plain


class Highest(NamedTuple):
    """The highest class that reaches an effect or decision, and the first shortest path on which it does.

    `audience` is None in a module that lists no classes. `tainted` is whether any step brings it a taint at all.
    """

    audience: str | None
    tainted: bool
    inputs: tuple[Value, ...]


class FlowSummary(NamedTuple):
    """`highest` is by "emit" or "decide" and name. `counts_read` names retrievals not limited to the claimant."""

    states: int
    transitions: int
    findings: tuple[Finding, ...]
    highest: dict[tuple[str, str], Highest]
    counts_read: tuple[str, ...]


class FlowGraph(Protocol):
    """Each offer of `transitions` has a `move`, which is an `Input` or a `Move`."""

    start: Value

    def transitions(self, node: Value) -> Iterable[Transition[Value, Value]]: ...


class Flowing(ABC):
    """What has a flow search."""

    @abstractmethod
    def _flow_graph(self) -> FlowGraph: ...

    def flow(self, tick: Tick = lambda: None) -> FlowSummary:
        """`tick` is called often, and may raise to stop."""
        graph = self._flow_graph()
        search: Search[Hashable, Value] = Search(graph.start)
        first: dict[Note, tuple[int, Value]] = {}  # A state, and the step that follows its path.
        count = 0
        for number, node in enumerate(search.nodes):
            tick()
            for offer, post, _, shown in graph.transitions(node):
                count += 1
                if count & 1023 == 0:
                    tick()
                for note in shown:
                    if note not in first and isinstance(note, Note):  # The others are the plain search's to report.
                        first[note] = (number, offer)
                if post is not None and post is not node and post not in search.numbers:
                    search.reach(post, number, offer)
        paths = {
            note: tuple(_plain(offer.move) for offer in [*search.path(number), last])
            for note, (number, last) in first.items()
        }
        findings = [Finding(*note, path) for note, path in paths.items() if note.what.startswith("PL")]
        findings.sort(key=lambda finding: finding.code)
        counts = sorted(note.about for note in paths if note.what == "count")
        return FlowSummary(len(search.nodes), count, tuple(findings), _highest(paths), tuple(counts))

    def replay_flow(self, finding: Finding) -> str | None:
        """What is wrong with a witness, or None if some choice of branches shows the finding at its last step."""
        graph = self._flow_graph()
        nodes, shown = {graph.start}, []
        for number, move in enumerate(finding.inputs or (), 1):
            if not nodes:
                return f"step {number - 1} is cut, and nothing can follow it"
            wanted = encode(move)
            steps = [step for node in nodes for step in graph.transitions(node) if encode_plain(step[0].move) == wanted]
            if not steps:
                return f"step {number} is not offered: {move}"
            nodes = {post for _, post, _, _ in steps if post is not None}
            shown = [note for _, _, _, notes in steps for note in notes if isinstance(note, Note)]
        return None if finding[:2] in shown else f"its end does not show {finding.code} for `{finding.subject}`"


def _plain(move: Input | Move) -> Value:
    return type(move)(*decode(encode_plain(move)))


def _highest(paths: dict[Note, tuple[Value, ...]]) -> dict[tuple[str, str], Highest]:
    arrivals = [(note.about, path) for note, path in paths.items() if note.what == "highest"]
    tainted = {arrival[:2] for arrival, _ in arrivals if arrival.tainted}
    found: dict[tuple[str, str], Highest] = {}
    for arrival, path in sorted(arrivals, key=lambda pair: -pair[0].rank):  # The first found stays first in its class.
        found.setdefault(arrival[:2], Highest(arrival.audience, arrival[:2] in tainted, path))
    return found
