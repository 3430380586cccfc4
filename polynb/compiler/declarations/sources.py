"""Sources, and the effects that retrieve from them or remember into them."""

from msgspec import Struct

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.lines import check_audience, check_parameter, find, first
from polynb.compiler.declarations.outcomes import Reply
from polynb.compiler.scopes import MachineScope, ModuleScope, Signature
from polynb.compiler.types import BUILT_IN, same
from polynb.diagnostics import Code
from polynb.model.declarations import Source
from polynb.model.machines import Remembering, Retrieval
from polynb.syntax import tree

_ADAPTERS = ("postgres", "opensearch", "gmail")


class Access(Struct, frozen=True):
    """What an effect is, whether its own lines or a source say so."""

    kind: str
    labels: tuple[str, ...]
    reply: Reply | None = None
    retrieves: Retrieval | None = None
    remembers: Remembering | None = None


def lower_source(module: ModuleScope, source: tree.Source, node: str) -> Source:
    lines, report, name = source.lines, module.report, source.name.text
    _check_adapter(module, source)
    audience = first(lines, tree.AudienceLine)
    if audience is None:
        report.mismatch(source.name, f"source `{name}` needs an `audience`", "name the class of those who may read it")
    else:
        check_audience(module, audience, report)
    keys = report.unique("the key", _keys(source), lambda key: key)
    envelope = first(lines, tree.EnvelopeLine)
    if envelope and envelope.name.text not in keys:
        _unknown_key(module, source, envelope.name)
    line = first(lines, tree.CredentialLine)
    credential = find(module, tree.Credential, line.credential, report) if line else None
    if line and credential and first(credential.lines, tree.HolderLine) and audience and not audience.owned:
        message = f"credential `{credential.name.text}` has a holder, but the items of `{name}` have no owner"
        report.mismatch(line, message, f"write `audience {audience.audience.text} owned`")
    adapter, freshness = first(lines, tree.AdapterLine), first(lines, tree.FreshnessLine)
    stale = first(lines, tree.StaleLine)
    return Source(
        name,
        node,
        source.kind,
        audience=audience.audience.text if audience else "",
        owned=bool(audience and audience.owned),
        adapter=adapter.adapter.value if adapter else None,
        credential=line.credential.text if line else None,
        freshness_ms=freshness.freshness.ms if freshness else None,
        stale=stale.response if stale else "escalate",
        keys=tuple(keys),
        envelope=envelope.name.text if envelope else None,
    )


def _check_adapter(module: ModuleScope, source: tree.Source) -> None:
    line = first(source.lines, tree.AdapterLine)
    code, report, name = Code.SOURCE_ADAPTER_UNKNOWN, module.report, source.name.text
    choices = f"the adapters are {listed(_ADAPTERS)}"
    if source.kind == "memory":
        if line:
            report.error(code, line, "a `memory` source lives in the store, and has no adapter", subject=name)
    elif line is None:
        report.error(code, source.name, f"source `{name}` needs an `adapter`", choices, name)
    elif line.adapter.value not in _ADAPTERS:
        hint = report.guess(line.adapter.value, _ADAPTERS) or choices
        report.error(code, line.adapter, "there is no such adapter", hint, name)


def retrieval(machine: MachineScope, signature: Signature, line: tree.RetrieveLine) -> Access:
    module, report = machine.module, machine.report
    source = find(module, tree.Source, line.source, report)
    audience = first(source.lines, tree.AudienceLine) if source else None
    for test in line.filters:
        by_owner = test.key.text == "owner"
        check_parameter(machine, signature, test.param, "Principal" if by_owner else "Key", f"{test.key.text} ==")
        if by_owner and audience and not audience.owned:
            message = f"the items of `{line.source.text}` have no owner"
            hint = f"write `audience {audience.audience.text} owned` in the source"
            report.error(Code.OWNER_ON_UNOWNED, test, message, hint, signature.name)
    keys = [test.key for test in line.filters if test.key.text != "owner"]
    if len(line.filters) == 2 and len(keys) != 1:
        report.mismatch(line.filters[1], "a filter tests `owner`, one key, or one of each")
    elif source and keys and keys[0].text not in (key.text for key in _keys(source)):
        _unknown_key(module, source, keys[0])
    elif source and line.limit is None:
        _check_envelope_key(machine, source, line)
    if line.limit and line.limit.value < 1:
        report.mismatch(line.limit, "a retrieval's limit is at least 1")
    lowest = module.audience.names[0] if module.audience else None
    private = audience is not None and (audience.owned or audience.audience.text != lowest)
    labels = ("read:private" if private else "read:store",)
    name = line.source.text
    owner = next((test.param.text for test in line.filters if test.key.text == "owner"), None)
    key = next(((test.key.text, test.param.text) for test in line.filters if test.key.text != "owner"), None)
    lowered = Retrieval(name, line.limit.value if line.limit else None, owner, key)
    if line.limit is None:
        return Access(f"source.{name}.envelope", labels, {("envelope",): BUILT_IN["Content"]}, lowered)
    return Access(f"source.{name}.retrieve", labels, {("items",): BUILT_IN["Items"]}, lowered)


def _check_envelope_key(machine: MachineScope, source: tree.Source, line: tree.RetrieveLine) -> None:
    envelope = first(source.lines, tree.EnvelopeLine)
    if envelope is None:
        hint = "add `envelope` and one of its keys to the source"
        machine.report.mismatch(line, f"source `{source.name.text}` gives no envelopes", hint)
    elif envelope.name.text in {key.text for key in _keys(source)} - {test.key.text for test in line.filters}:
        message = f"`{source.name.text}` finds an envelope by `{envelope.name.text}`, which this filter does not test"
        machine.report.mismatch(line, message)


def remembering(machine: MachineScope, signature: Signature, line: tree.RememberLine) -> Access:
    report = machine.report
    source = find(machine.module, tree.Source, line.source, report)
    if source and source.kind != "memory":
        report.mismatch(
            line.source, f"`remember` needs a `memory` source, but `{source.name.text}` holds {source.kind}"
        )
    if line.provenance == "verified":
        hint = "remember it as `observed` or `derived`"
        report.error(Code.VERIFIED_BY_PERSON, line, "only a person can verify a memory", hint, signature.name)
    check_parameter(machine, signature, line.about, "Principal", "about")
    if not any(same(parameter.type, BUILT_IN["Content"]) for parameter in signature.parameters):
        report.mismatch(line, f"`{signature.name}` needs a `Content` parameter to remember")
    lowered = Remembering(line.source.text, line.provenance, line.about.text)
    return Access(f"source.{line.source.text}.remember", ("write:store",), remembers=lowered)


def _keys(source: tree.Source) -> tuple[tree.Name, ...]:
    line = first(source.lines, tree.KeysLine)
    return line.keys if line else ()


def _unknown_key(module: ModuleScope, source: tree.Source, name: tree.Name) -> None:
    message = f"source `{source.name.text}` has no key `{name.text}`"
    module.report.unknown(name, message, (key.text for key in _keys(source)), "list it in the source's `keys { … }`")
