"""The report as `poly check --json` prints it."""

import json
from collections.abc import Mapping

import msgspec

from polynb.checker.report import (
    Arrival,
    Delivery,
    Entry,
    FileReport,
    Flow,
    Instance,
    Json,
    PolicyReport,
    Report,
    SearchReport,
    Stage,
    Step,
    Tainted,
    Witness,
)
from polynb.diagnostics import Span
from polynb.project.document import Document
from polynb.views.flow_words import bits

Object = dict[str, Json]
_LARGEST_EXACT = 2**53  # past this, most readers of JSON round a number


def json_text(value: Json) -> str:
    """ASCII only, so that it is the same in every locale and no character of a user's can act on a terminal."""
    return json.dumps(value, indent=2).replace("\x7f", "\\u007f")


def report_json(report: Report, documents: Mapping[str, Document], project: str | None) -> Object:
    files = [_file(file, documents[file.file]) for file in report.files]
    outcome = {"verdict": report.verdict, "exit": report.verdict.exit_code}
    whole = files[0] if project is None and len(files) == 1 else {"project": project, **outcome, "files": files}
    return {**outcome, "files": list(dict.fromkeys(file["file"] for file in files)), "report": whole}


def _optional(**fields: Json) -> Object:
    return {name: value for name, value in fields.items() if value not in (None, "", [], {})}


def _file(file: FileReport, document: Document) -> Object:
    def searches(kind: str) -> list[Object]:
        return [_search(search, document) for search in file.searches if search.kind == kind]

    return {
        "file": document.origin.file or document.label,
        **_optional(cell=_cell_number(document.origin.cell)),
        "module": file.module,
        **_optional(moduleDigest=file.module_digest),
        "verdict": file.verdict,
        "exit": file.verdict.exit_code,
        "diagnostics": [_entry(entry, document) for entry in file.diagnostics],
        "machines": searches("machine"),
        **_optional(
            configurations=searches("configuration"),
            policies=list(map(_policy, file.policies)),
            warnings=[_entry(entry, document) for entry in file.warnings],
            vacuous=[
                {"subject": v.subject, "property": v.property, "condition": v.condition, **_position(v.span, document)}
                for v in file.vacuous
            ],
            notRun=[{"subject": skipped.subject, "reason": skipped.reason} for skipped in file.not_run],
        ),
    }


def _search(search: SearchReport, document: Document) -> Object:
    return {
        search.kind: search.name,
        "verdict": search.verdict,
        "stages": list(map(_stage, search.stages)),
        "diagnostics": [_entry(entry, document) for entry in search.diagnostics],
        **_optional(
            instance=search.instance and _instance(search.instance),
            flow=search.flow and _flow(search.flow),
            ruledOut=[_entry(entry, document) for entry in search.ruled_out],
            retrySafe=[{"kind": r.kind, "attempts": r.attempts, "guarantee": r.guarantee} for r in search.retry],
            remarks=list(search.remarks),
            assumptions=list(search.assumptions),
        ),
    }


def _stage(stage: Stage) -> Object:
    return {"stage": stage.stage, "status": stage.status, **_optional(verdict=stage.verdict, reason=stage.reason)}


def _exact(number: int) -> int | str:
    return number if number <= _LARGEST_EXACT else str(number)


def _flow(flow: Flow) -> Object:
    def about(arrival: Arrival) -> Object:
        noun = "decision" if arrival.is_decision else "effect"
        return {"machine": arrival.machine, noun: arrival.name, "class": arrival.audience}

    return {
        "states": flow.states,
        "transitions": flow.transitions,
        "compared": flow.compared,
        "complete": flow.complete,
        **_optional(jointStates=flow.joint_states),
        "reaches": [
            {**about(each), "tainted": each.tainted, **_optional(witness=each.witness and witness_json(each.witness))}
            for each in flow.arrivals
        ],
        "declassifies": [
            {**about(each), "answers": _exact(each.answers), "bits": bits(each.answers)}
            for each in flow.arrivals
            if each.tainted and each.answers
        ],
        "countsRead": [
            {"machine": c.machine, "effect": c.effect, "class": c.audience, "values": c.values, "bits": bits(c.values)}
            for c in flow.counts
        ],
        "leftToHandlers": [
            {"machine": each.machine, "effect": each.effect, "class": each.audience} for each in flow.left_to_handlers
        ],
    }


def _policy(policy: PolicyReport) -> Object:
    return {
        "scope": policy.scope,
        "policies": list(policy.policies),
        "verdict": policy.verdict,
        "stages": list(map(_stage, policy.stages)),
        "facts": list(policy.facts),
        "rows": _exact(policy.rows),
        "trackerStates": policy.tracker_states,
        "compared": _exact(policy.compared),
        "complete": policy.complete,
        "tally": {verdict: _exact(rows) for verdict, rows in policy.tally.items()},
        "gated": list(policy.gated),
        **_optional(
            skips=list(policy.skips),
            unenforced=list(policy.unenforced),
            runtimeOnly=list(policy.runtime_only),
            remarks=list(policy.remarks),
        ),
    }


def _instance(instance: Instance) -> Object:
    return {
        "states": _exact(instance.states),
        "transitions": instance.transitions,
        "compared": instance.compared,
        "complete": instance.complete,
        "domains": instance.domains,
        "representatives": instance.representatives,
        **_optional(bounds=instance.bounds, arrangements=instance.arrangements),
    }


def _entry(entry: Entry, document: Document) -> Object:
    return {
        "schema": "poly.diagnostic/1",
        "code": entry.code,
        "name": entry.code.name if entry.code else None,
        "severity": entry.severity,
        "message": entry.message,
        "stage": entry.stage,
        "at": {
            "module": entry.module,
            **_optional(machine=entry.machine),
            "node": entry.node,
            **_position(entry.span, document),
        },
        **_optional(
            subject=entry.subject,
            property=entry.property,
            hint=entry.hint,
            id=entry.id,
            witness=entry.witness and witness_json(entry.witness),
            fixes=[msgspec.json.decode(msgspec.json.encode(fix)) for fix in entry.fixes],
        ),
    }


def _position(span: Span, document: Document) -> Object:
    place = document.place(span.line)
    return {**_optional(cell=_cell_number(place.origin.cell)), "line": place.line, "col": span.col}


def _cell_number(cell: int | str | None) -> int | None:
    return cell if isinstance(cell, int) else None


def witness_json(witness: Witness) -> Object:
    return {
        "id": witness.id,
        "length": witness.length,
        "trace": [_step(step) | _ruling(step, witness) for step in witness.trace],
        **_optional(cycle=witness.cycle, environment=witness.environment, reach=witness.reach),
        **({"of": "proposals"} if witness.of_proposals else {}),
    }


def _ruling(step: Step, witness: Witness) -> Object:
    return _optional(reason=step.reason) if witness.of_proposals else {}


def _step(step: Step) -> Object:
    return {
        "pre": step.pre,
        "action": step.action,
        "data": step.data,
        "post": step.post,
        **_optional(claims=step.claims, taints=list(map(_tainted, step.taints))),
        **(_whereabouts(step) if step.target else {}),
    }


def _tainted(tainted: Tainted) -> Object:
    taint = tainted.taint
    return {"in": tainted.place, "path": list(tainted.path), "class": taint.audience, "owners": list(taint.owners)}


def _whereabouts(step: Step) -> Object:
    return {
        "target": step.target,
        "via": step.via,
        "result": step.result,
        **_optional(
            reason=step.reason, message=step.message, timer=step.timer, cascade=list(map(_delivery, step.cascade))
        ),
    }


def _delivery(delivery: Delivery) -> Object:
    return {
        "source": delivery.source,
        "target": delivery.target,
        "action": delivery.action,
        "data": delivery.data,
        "result": delivery.result,
        **_optional(reason=delivery.reason),
    }
