"""What the checks found, in the certificate's terms."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping

from polynb.checker.report import Arrival, FileReport, Flow, PolicyReport, Report, SearchReport, verdict_of
from polynb.model.machines import Machine
from polynb.model.modules import Model
from polynb.model.plans import machines_of, title
from polynb.model.types import LARGEST_INTEGER
from polynb.trust.certificate import Release, Result, Retry


def searches(report: Report) -> Iterator[tuple[FileReport, SearchReport]]:
    return ((file, search) for file in report.files for search in file.searches)


def machine_named(model: Model, module: str | None, name: str | None) -> Machine | None:
    """By the name that a report gives it."""
    machines = machines_of(model, model.module(module)) if module else []
    return next((machine for machine in machines if title(model, machine) == name), None)


def results(model: Model, report: Report, outboxes: Mapping[int, Report]) -> Iterator[Result]:
    for file, search in searches(report):
        subject = f"{file.module}.{search.name}"
        yield _of_search(search, subject, _properties(model, file, search))
        if search.flow:
            yield _of_flow(search, search.flow, subject)
    yield from (_of_policy(model, policy) for file in report.files for policy in file.policies)
    for attempts, outbox in outboxes.items():
        for _, search in searches(outbox):
            yield _of_search(search, f"{attempts} attempt{'s' * (attempts != 1)}", (), is_outbox=True)


def _properties(model: Model, file: FileReport, search: SearchReport) -> tuple[str, ...]:
    configurations = (each for each in model.module(file.module or "").configurations if each.name == search.name)
    owner = machine_named(model, file.module, search.name) if search.kind == "machine" else next(configurations, None)
    return tuple(each.name for each in owner.properties) if owner else ()


def _of_search(search: SearchReport, subject: str, properties: tuple[str, ...], *, is_outbox: bool = False) -> Result:
    instance = search.instance
    if instance is None:
        raise RuntimeError(f"{subject} was not searched, and so cannot be certified")
    ruled_out = (f"ruled out: {each.code} {each.subject}: {each.message}" for each in search.ruled_out)
    renamed = [f"searched as {instance.arrangements:,} arrangements"] if instance.arrangements else []
    return Result(
        "outbox" if is_outbox else search.kind,
        subject,
        search.verdict,
        _exact(instance.states),
        _exact(instance.transitions),
        instance.compared,
        tuple(stage.stage for stage in search.stages),
        properties,
        instance.domains,
        instance.representatives,
        instance.bounds or {},
        (*search.assumptions, *search.remarks, *ruled_out, *renamed),
    )


def _of_flow(search: SearchReport, flow: Flow, subject: str) -> Result:
    verdict = verdict_of(entry for entry in search.diagnostics if entry.stage == "flow")
    joint = [f"with its children, {flow.joint_states:,} joint states"] if flow.joint_states else []
    counts = map(_exact, (flow.states, flow.transitions, flow.compared))
    return Result("flow", subject, verdict, next(counts), next(counts), next(counts), notes=tuple(joint))


def _of_policy(model: Model, policy: PolicyReport) -> Result:
    bundle = next(each for module in model.modules for each in module.bundles if each.scope == policy.scope)
    tally = ", ".join(f"{verdict} {count:,}" for verdict, count in policy.tally.items())
    return Result(
        "policy",
        policy.scope,
        policy.verdict,
        policy.tracker_states,
        _exact(policy.rows),
        _exact(policy.compared),
        tuple(stage.stage for stage in policy.stages),
        tuple(each.name for each in (*bundle.obligations, *bundle.nevers)),
        notes=(*filter(None, [tally]), *policy.remarks),
    )


def retries(model: Model, report: Report) -> Iterator[Retry]:
    for file, search in searches(report):
        if search.kind == "machine" and (machine := machine_named(model, file.module, search.name)):
            for each in search.retry:
                yield Retry(machine.qualified, each.kind, each.attempts, each.guarantee, each.text)


def _arrivals(report: Report) -> list[Arrival]:
    """The highest that reaches each effect and decision, over all the flow searches."""
    found = (arrival for _, search in searches(report) if search.flow for arrival in search.flow.arrivals)
    rising = sorted(found, key=lambda arrival: (arrival.rank, arrival.tainted))
    return [each for _, each in sorted({(a.machine, a.name, a.is_decision): a for a in rising}.items())]


def declassifying(report: Report) -> Iterator[Release]:
    for each in _arrivals(report):
        if each.is_decision and each.tainted and each.answers:
            yield _release(f"{each.machine}.{each.name}", each.audience, each.answers)


def counts_read(report: Report) -> Iterator[Release]:
    for each in dict.fromkeys(read for _, search in searches(report) if search.flow for read in search.flow.counts):
        yield _release(f"{each.machine}.{each.effect}", each.audience, each.values)


def _release(subject: str, audience: str, answers: int) -> Release:
    return Release(subject, audience, _exact(answers), round(math.log2(answers), 2))


def _exact(count: int) -> int | str:
    return count if count <= LARGEST_INTEGER else str(count)
