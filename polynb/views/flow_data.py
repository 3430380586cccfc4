"""The Flow view as plain data: the routes in a program's text, with what its check found on them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from polynb.checker.report import Arrival, Entry, Report
from polynb.model.machines import Effect
from polynb.model.modules import Model
from polynb.model.plans import title
from polynb.model.proposals import proposals
from polynb.views import flow_paths
from polynb.views.flow_routes import Kind, Stop, effects_of, routes_of
from polynb.views.flow_words import bits_text, count_text, highest, reading_text, release_text
from polynb.views.words import clip, counted, visible

_MOST_STOPS = 40
_MOST_LINKS = 80
_LONGEST_LINE = 32
_OUTSIDE = Stop("outside", "", "outside")

Link = tuple[Stop, Stop]


class StopData(Struct, frozen=True):
    kind: Kind
    name: str
    lines: tuple[str, ...]  # under its name
    details: tuple[str, ...]


class LinkData(Struct, frozen=True):
    ends: tuple[int, int]
    label: str  # the highest class on it
    idle: bool  # the search saw nothing tainted take it


class PathData(Struct, frozen=True):
    """Each stop and link by its number, with the step that reaches it."""

    stops: tuple[tuple[int, int], ...]
    links: tuple[tuple[int, int], ...]
    end: int


class FlowData(Struct, frozen=True):
    caption: str
    stops: tuple[StopData, ...]
    links: tuple[LinkData, ...]
    paths: tuple[tuple[Entry, PathData], ...]


def flow_data(report: Report, model: Model) -> FlowData:
    return _Chart(report, model).data()


def flow_lines(flow: FlowData) -> Iterator[str]:
    yield flow.caption
    for number, stop in enumerate(flow.stops):
        yield f"  {_named(stop)}{': ' if stop.lines else ''}{'; '.join(stop.lines)}"
        for link in (link for link in flow.links if link.ends[0] == number):
            carried = "nothing tainted" if link.idle else link.label
            yield f"    -> {_named(flow.stops[link.ends[1]])}{f'  [{carried}]' if carried else ''}"
    for entry, path in flow.paths:
        stops = ", ".join(f"{_named(flow.stops[stop])} (step {step})" for stop, step in path.stops)
        yield visible(f"path of {entry.code} {entry.subject}: {stops}")


def _named(stop: StopData) -> str:
    return stop.name if stop.kind == "outside" else f"{stop.kind} {stop.name}"


class _Chart:
    def __init__(self, report: Report, model: Model) -> None:
        self._report, self._model, self._machines = report, model, model.machines
        self._flows = [search.flow for file in report.files for search in file.searches if search.flow]
        self._arrivals = highest(self._flows)
        self._policies = {policy.scope: policy for file in report.files for policy in file.policies}
        self._routes = routes_of(model)
        self._effects = {
            stop: effect
            for module in model.modules
            for machine in module.machines
            for stop, effect in effects_of(machine).items()
        }
        self._sources = {Stop("source", m.name, each.name): each for m in model.modules for each in m.sources}
        self._ranks = {name: rank for module in model.modules for rank, name in enumerate(module.audience)}
        self._gates: dict[Stop, dict[str, str]] = {}  # the policies that name an effect, and by which kind
        for scope, policy in self._policies.items():
            for stop, kind in self._proposed(scope):
                if kind in policy.gated:
                    self._gates.setdefault(stop, {})[", ".join(policy.policies)] = kind

    def data(self) -> FlowData:
        paths = list(self._paths())
        links = self._links([path for _, path in paths])
        every = list(dict.fromkeys([*self._sources, *(end for link in links for end in link), *self._effects]))
        marked = {stop for _, path in paths for stop in path.stops}
        kept = set(sorted(every, key=lambda stop: stop not in marked)[:_MOST_STOPS])
        numbers = {stop: number for number, stop in enumerate(stop for stop in every if stop in kept)}
        drawable = [link for link in links if kept.issuperset(link)]
        drawn = {
            link: n for n, link in enumerate(sorted(drawable, key=lambda e: not marked.issuperset(e))[:_MOST_LINKS])
        }
        shown = f"showing {len(numbers):,} of {counted(len(every), 'place')}"
        if len(drawn) < len(links):
            shown += f" and {len(drawn):,} of {counted(len(links), 'arrow')}"
        return FlowData(
            f"Flow: {shown}{self._caveat()}",
            tuple(map(self._stop, numbers)),
            tuple(LinkData((numbers[link[0]], numbers[link[1]]), *links[link]) for link in drawn),
            tuple((entry, _numbered(path, numbers, drawn)) for entry, path in paths if path.end in numbers),
        )

    def _caveat(self) -> str:
        if not self._sources:
            return "; the program has no source"
        return "" if self._is_searched else "; the flow search did not finish, so the classes are read from the text"

    @cached_property
    def _is_searched(self) -> bool:
        return bool(self._flows) and all(flow.complete for flow in self._flows)

    def _arrival(self, stop: Stop) -> Arrival | None:
        return self._arrivals.get((stop.owner, stop.name, stop.kind == "decision")) if stop in self._effects else None

    def _proposed(self, scope: str) -> Iterator[tuple[Stop, str]]:
        """Each effect and decision that crosses the scope's gate, with each kind that it has there."""
        for proposal in proposals(self._model, scope):
            if effect := proposal.effect:
                yield (
                    Stop("decision" if effect.asks else "effect", proposal.machine.qualified, effect.name),
                    proposal.kind,
                )

    def _way(self, source: Stop, target: Stop) -> list[Stop]:
        """A gate stands between an effect and the world, which for a retrieval or a `remember` is its source."""
        effect = target if source.kind == "source" else source if target.kind in ("source", "outside") else None
        gates = [Stop("gate", effect.owner, f"{effect.kind} {effect.name}")] if effect in self._gates else []
        return [source, *gates, target]

    def _links(self, paths: Sequence[flow_paths.Path]) -> dict[Link, tuple[str, bool]]:
        links: dict[Link, tuple[str, bool]] = {}
        direct = [(route.source, route.target) for route in self._routes]
        direct += ((stop, _OUTSIDE) for stop, effect in self._effects.items() if _leaves(effect))
        for source, target in direct:
            carried = self._carried(source, target)
            idle = bool(carried is None and target != _OUTSIDE)
            links |= dict.fromkeys(pairwise(self._way(source, target)), (visible(carried or ""), idle))
        for stop in self._gates:
            if (gate := self._way(stop, _OUTSIDE)[1]) not in {end for link in links for end in link}:
                links[stop, gate] = "", False
        # An ungated path goes by labels, so its stops may pass no data to each other.
        return {link: ("both ungated", False) for path in paths for link in path.routes if link not in links} | links

    def _carried(self, source: Stop, target: Stop) -> str | None:
        held, arrival = self._classes.get(source), self._arrival(target)
        if held is None or source.kind == "source" or target not in self._effects or not self._is_searched:
            return held
        return min(held, arrival.audience, key=self._rank) if arrival and arrival.tainted else None

    def _rank(self, audience: str) -> int:
        return self._ranks.get(audience, len(self._ranks))

    @cached_property
    def _classes(self) -> dict[Stop, str]:
        """The highest class that can leave each stop. The search's word on an effect outranks the text's."""
        classes = {stop: source.audience for stop, source in self._sources.items()}
        settled = set(classes)
        for stop, effect in self._effects.items():
            if self._is_searched and not effect.retrieves:
                settled.add(stop)
                if (arrival := self._arrival(stop)) and arrival.tainted:
                    classes[stop] = arrival.audience
        rising = True
        while rising:
            rising = False
            for source, target, _, _ in self._routes:
                lower = target not in classes or self._rank(classes[target]) < self._rank(classes.get(source, ""))
                if source in classes and target not in settled and lower:
                    classes[target], rising = classes[source], True
        return classes

    def _paths(self) -> Iterator[tuple[Entry, flow_paths.Path]]:
        titles = {route.target: self._title(route.target) for route in self._routes if route.target.kind != "source"}
        entries = (entry for file in self._report.files for entry in (*file.in_order(), *file.warnings))
        for entry in filter(flow_paths.has_path, entries):
            assert entry.witness is not None
            if entry.witness.of_proposals:
                path = flow_paths.ungated(entry.witness, self._kinds(entry))
                if path:
                    path.routes.update({link: path.stops[link[1]] for link in pairwise(path.stops)})
            else:
                path = flow_paths.leak(entry, entry.witness, self._routes, titles)
            if path:
                yield entry, self._through_gates(path)

    def _kinds(self, entry: Entry) -> dict[Stop, str]:
        """Those of the scopes that the entry's file governs."""
        scopes = (each.scope for file in self._report.files if file.module == entry.module for each in file.policies)
        return {stop: kind for scope in scopes for stop, kind in self._proposed(scope)}

    def _through_gates(self, path: flow_paths.Path) -> flow_paths.Path:
        direct, last = dict(path.routes), path.stops[path.end]
        if effect := self._effects.get(path.end):
            onward = [route.target for route in self._routes if route.source == path.end and effect.remembers]
            direct |= {(path.end, beyond): last for beyond in ([_OUTSIDE] if _leaves(effect) else onward)}
        routes = {link: step for ends, step in direct.items() for link in pairwise(self._way(*ends))}
        return flow_paths.Path({target: step for (_, target), step in routes.items()} | path.stops, routes, path.end)

    def _title(self, stop: Stop) -> str:
        return f"{title(self._model, self._machines[stop.owner])}.{stop.name}"

    @cached_property
    def _is_one_machine(self) -> bool:
        stops = (*self._effects, *(route.target for route in self._routes))
        return len({stop.owner for stop in stops if stop.kind != "source"}) <= 1

    def _stop(self, stop: Stop) -> StopData:
        name, lines, details = stop.name, [], []
        if stop.kind == "source":
            source = self._sources[stop]
            lines = [f"{source.audience}{', owned' * source.owned}"]
            details = [f"It holds {source.kind} of class `{source.audience}`{', each with an owner' * source.owned}."]
        elif stop.kind == "gate":
            kind, _, effect = stop.name.partition(" ")
            behind = Stop("decision" if kind == "decision" else "effect", stop.owner, effect)
            name = ", ".join(self._gates[behind])
            details = [f"An obligation names `{kind}`." for kind in dict.fromkeys(self._gates[behind].values())]
        elif stop.kind == "outside":
            details = ["Recipients, services and models: whatever an `egress:` label reaches."]
        else:
            name = stop.name if self._is_one_machine else self._title(stop)
            if stop in self._effects:
                lines, details = self._about(stop, self._effects[stop])
            elif stop in self._classes:
                details = [f"By the text, it can hold up to `{self._classes[stop]}`."]
        short = tuple(clip(visible(line), _LONGEST_LINE) for line in lines)
        return StopData(stop.kind, clip(visible(name), _LONGEST_LINE), short, tuple(map(visible, details)))

    def _about(self, stop: Stop, effect: Effect) -> tuple[list[str], list[str]]:
        labels = ", ".join(f"`{label}`" for label in effect.labels) or "no label"
        lines, details = [], [f"Its kind is `{effect.kind}`, with {labels}."]
        if effect.to or effect.audience:
            whom = " ".join(filter(None, [effect.to, effect.audience and f"({effect.audience})"]))
            lines.append(f"may see {effect.audience}" if effect.asks else f"to {whom}")
        if (arrival := self._arrival(stop)) and not effect.retrieves:
            details.append(f"It {reading_text(arrival)}.")
            if release := release_text(arrival):
                lines.append(f"releases {bits_text(arrival.answers or 1)}")
                details.append(f"It {release}.")
        reads = (
            read for flow in self._flows for read in flow.counts if Stop("effect", read.machine, read.effect) == stop
        )
        if read := next(reads, None):
            lines.append(f"count releases {bits_text(read.values)}")
            details.append(f"It {count_text(read)}.")
        if self._policies and stop not in self._gates:
            details.append("No obligation names its kind.")
        return lines, details


def _leaves(effect: Effect) -> bool:
    return any(label.startswith("egress:") for label in effect.labels)


def _numbered(path: flow_paths.Path, stops: Mapping[Stop, int], links: Mapping[Link, int]) -> PathData:
    def order(stop: Stop) -> tuple[int, bool, bool, int]:
        return path.stops[stop], stop.kind != "source", stop.kind == "outside", stops[stop]

    return PathData(
        tuple((stops[stop], path.stops[stop]) for stop in sorted(path.stops.keys() & stops.keys(), key=order)),
        tuple(sorted((links[link], step) for link, step in path.routes.items() if link in links)),
        stops[path.end],
    )
