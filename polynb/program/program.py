"""A poly program: one module, or several that are checked together."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from polynb import checker
from polynb.checker.options import Options
from polynb.diagnostics import Verdict, did_you_mean
from polynb.program.checking import check_project, compile_documents, memory_for
from polynb.program.limits import BadArgument, options_from
from polynb.program.operating import Operating
from polynb.program.report import Report
from polynb.project import Document, Origin, Project, load
from polynb.project.outline import module_name

if TYPE_CHECKING:
    from polynb.compiler import Compilation
    from polynb.program.charts import Chart
    from polynb.program.graph import Graph
    from polynb.program.pictures import Pictures
    from polynb.program.simulation.simulation import Simulation

_MOST_CHOICES = 40


class Refused(ValueError):
    """The program has errors, so there is nothing to draw."""

    def __init__(self, report: Report) -> None:
        super().__init__(f"the program is refused:\n{report}")
        self.report = report


class NothingToDraw(ValueError):
    """The program holds only types or policies, or what was asked for was not searched."""


class Program(Operating):
    """Made by `from_source`, `from_path` or a `%%poly` cell. Its text never changes."""

    def __init__(
        self, project: Project, is_stale: Callable[[], bool] = lambda: False, cells: Callable[[], Project] | None = None
    ) -> None:
        if not isinstance(project, Project):
            raise TypeError("make a Program with Program.from_source(text) or Program.from_path(path)")
        super().__init__(project, is_stale, cells)
        self._report: Report | None = None
        self._pictures: Pictures | None = None
        self._options = Options()
        self._is_string = False

    @classmethod
    def from_source(cls, text: str, *, name: str = "<source>") -> Program:
        """The one module in `text`. Reports call it `name`. Errors in it give a `REFUSED` report, not an exception."""
        if not isinstance(text, str):
            raise TypeError(f"text must be a str, not {text!r:.80}")
        if not isinstance(name, str) or not name:
            raise BadArgument("name", name, "a str that is not empty")
        program = cls(Project((Document(Origin(name), text.removeprefix("\ufeff"), Path()),)))
        program._is_string = True
        return program

    @classmethod
    def from_path(cls, path: str | os.PathLike[str]) -> Program:
        """A .poly or .py file with the modules that it uses, a folder, a poly.json project, or a notebook's cells."""
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"path must be a str or a Path, not {path!r:.80}")
        if not os.path.exists(path):
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
        return cls(load(Path(path)))

    def to_poly(self, module: str | None = None) -> str:
        """The poly text of a module, by default the one that was asked for. For Python, that is its translation."""
        documents = (*self._project.documents, *self._project.apart)
        if any(document.faults for document in documents):
            raise Refused(self.report)
        texts = {module_name(document.text) or document.label: document.text for document in documents}
        if module is not None and module not in texts:
            raise BadArgument("module", module, f"one of {', '.join(texts)}")
        return texts[module or next(iter(texts))].strip("\n") + "\n"

    @property
    def report(self) -> Report:
        """The report of the last check. If there was none, this checks with the default limits."""
        return self._report or self.check()

    def check(
        self,
        *,
        max_states: int | None = None,
        timeout: float | str | None = None,
        max_memory: int | str | None = None,
        jobs: int | None = None,
        cluster: str | None = None,
        reference: Literal["auto", "full"] = "auto",
        representatives: int | None = None,
        sample: int | None = None,
        symmetry: bool = False,
    ) -> Report:
        """Search every state. Reaching a limit, or an interrupt, gives at best `INCONCLUSIVE`.

        `timeout` is seconds or text such as "5m", and `max_memory` is bytes or text such as "2G".
        `jobs` is the most cores to use. `cluster` is a Dask scheduler's "tcp://HOST:PORT", to check on its workers.
        """
        options = options_from(
            max_states=max_states,
            timeout=timeout,
            max_memory=max_memory,
            jobs=jobs,
            cluster=cluster,
            reference=reference,
            representatives=representatives,
            sample=sample,
            symmetry=symmetry,
        )
        return self._check(replace(options, keep_spaces=True))

    def graph(self, machine: str | None = None, *, by: str | Sequence[str] | None = None) -> Graph:
        """The state graph of a machine or a configuration, which may be left out if there is only one.

        `by` folds it by those fields; a configuration, by instances such as "stock" or "order[0].stage".
        It is searched within the limits of the last check, and shows that check's first witness.
        """
        return self._graph(machine, by, self._options)

    def flow(self) -> Chart:
        """Sources, decisions, effects and gates, with the classes and the leaks that the last check found."""
        from polynb.program.charts import Chart

        if self.report.verdict is Verdict.REFUSED:
            raise Refused(self.report)
        if (flow := self.report._charts.flow) is None:
            raise NothingToDraw("the program has no source, effect or decision to draw")
        return Chart(flow, ())

    def policy(self, scope: str | None = None) -> Chart:
        """The last check's decision table for a scope, which may be left out if only one has a policy."""
        from polynb.program.charts import Chart

        scopes = list(self.report._charts.scopes)
        if self.report.verdict is Verdict.REFUSED:
            raise Refused(self.report)
        if not scopes:
            raise NothingToDraw("no policy was checked with this program")
        if scope not in scopes and (scope is not None or len(scopes) > 1):
            raise BadArgument("scope", scope, _one_of(scopes, scope))
        return Chart(None, [self.report._charts.policy(scope or scopes[0])])

    def simulate(self, start: str | None = None, *, empty: bool = False) -> Simulation:
        """The runtime over a store in memory and a clock that you move, with no admission.

        `start` is the machine or configuration whose instances it begins with. With `empty` it has none.
        """
        from polynb.program.simulation.opening import of_project

        sim = of_project(self._project, self._report.verdict if self._report else None, start, empty)
        if sim is None:
            raise Refused(self.report)
        return sim

    def __repr__(self) -> str:
        documents = (*self._project.documents, *self._project.apart)
        names = ", ".join(module_name(document.text) or document.label for document in documents)
        verdict = f": {self._report.verdict}" if self._report else ""
        return f"<Program {names}{verdict}{', stale' if self._is_stale() else ''}>"

    def _check(self, options: Options) -> Report:
        self._options = replace(options, progress=None)
        self._report = self._pictures = None
        report, spaces = check_project(self._project, replace(options, memory=memory_for(options)))
        if options.keep_spaces:
            from polynb.program.pictures import Pictures

            self._pictures = Pictures(report, spaces, self._project, options)
        self._report = Report(report, self._project, self._pictures, self._is_stale)
        self._report._options, self._report._cells, self._report._anchor = self._options, self._cells, self._anchor
        self._report._is_string = self._is_string
        return self._report

    def _graph(self, machine: str | None, by: str | Sequence[str] | None, options: Options) -> Graph:
        from polynb.model.plans import TooLarge
        from polynb.program.graph import Graph
        from polynb.program.pictures import GraphPicture
        from polynb.views.casting import Casting, foldable
        from polynb.views.report_data import searches

        documents = self._project.documents
        compilation = None if any(document.faults for document in documents) else compile_documents(documents)
        if compilation is None or (documents and compilation.model is None):
            raise Refused(self.report)
        qualified, drawable = _find(compilation, machine)
        if drawable.fields is None:
            try:
                choices = foldable(Casting(self._project).of_configuration(drawable.module, drawable.name))
            except TooLarge as large:
                raise NothingToDraw(f"{drawable.name} is too large to search: {large}") from large
        else:
            choices = list(drawable.fields)
        fields = _fold_fields(by, choices)
        if self._report is None:
            report, spaces = check_project(self._project, replace(options, keep_spaces=True))
            space = spaces.get(qualified)
        else:
            report, space = self._report._report, self._pictures.space(qualified) if self._pictures else None
        if space is None:
            _, search = searches(report).get(qualified, (None, None))
            if search is None or (search.kind == "configuration" and search.instance is None):
                raise NothingToDraw(f"{drawable.name} was not searched, so it cannot be drawn; the report says why")
            if search.instance and not search.instance.complete:
                # An interrupt is no limit that could be applied again, so stop where the check did.
                options = replace(options, max_states=max(1, search.instance.arrangements or search.instance.states))
            space = checker.explore(compilation, qualified, replace(options, sample=None))
        picture = GraphPicture(qualified, space, fields, report, self._project, options)
        return Graph(picture, fields)


class _Drawable(NamedTuple):
    module: str
    name: str  # as reports give it
    fields: tuple[str, ...] | None  # None for a configuration
    written: bool  # a channel's conversation and configuration are not


def _drawables(compilation: Compilation) -> dict[str, _Drawable]:
    """By the name of its state space."""
    from polynb.model.plans import machines_of, plans, title

    model, found = compilation.model, {}
    for module in [model.module(unit.name or "") for unit in compilation.units] if model else ():
        assert model is not None
        for machine in machines_of(model, module):
            fields = tuple(field.name for field in machine.fields)
            found[machine.qualified] = _Drawable(module.name, title(model, machine), fields, machine in module.machines)
        for plan in plans(model, module):
            name = plan.configuration.name
            key = f"{module.name}.{'configuration ' * (f'{module.name}.{name}' in found)}{name}"
            found[key] = _Drawable(module.name, name, None, not plan.for_channel)
    return found


def _find(compilation: Compilation, name: str | None) -> tuple[str, _Drawable]:
    drawables = _drawables(compilation)
    if not drawables:
        raise NothingToDraw("the program has no machine to draw")
    bare = {key: key.removeprefix(f"{each.module}.") for key, each in drawables.items()}
    matches = [key for key in drawables if name in (key, bare[key]) or (name is None and drawables[key].written)]
    # The module that was asked for comes first, and what it holds is meant before what the modules that it uses do.
    chosen = [key for key in matches if drawables[key].module == compilation.units[0].name] or matches
    machines = [key for key in chosen if drawables[key].fields is not None]
    for candidates in (machines, [key for key in chosen if key not in machines]):
        if len(candidates) == 1:
            return candidates[0], drawables[candidates[0]]
    choices = list(bare.values() if len(set(bare.values())) == len(bare) else drawables)
    raise BadArgument("machine", name, _one_of(choices, name))


def _fold_fields(by: str | Sequence[str] | None, fields: list[str]) -> tuple[str, ...]:
    if by is not None and not isinstance(by, Sequence):
        raise BadArgument("by", by, "a list of field names")
    names = [by] if isinstance(by, str) else list(by or ())
    for name in names:
        if name not in fields:
            raise BadArgument("by", name, _one_of(fields, name))
    return tuple(dict.fromkeys(names))


def _one_of(choices: list[str], given: object) -> str:
    hint = did_you_mean(given, choices) if isinstance(given, str) and len(choices) > 8 else None
    listed = choices if len(choices) <= _MOST_CHOICES else [*choices[:_MOST_CHOICES], "…"]
    return f"one of {', '.join(listed)}" + (f" ({hint})" if hint else "")
