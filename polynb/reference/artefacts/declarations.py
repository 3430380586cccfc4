"""What modules, configurations, sources, credentials and channels should hold."""

from polynb.reference.artefacts.comparing import Described, Unordered, line_of, members, plain, said
from polynb.reference.artefacts.machines import offer, safety_of
from polynb.reference.artefacts.policies import policies_in
from polynb.reference.expressions import Expressions
from polynb.reference.instances import Machines
from polynb.reference.layout import declared_layout
from polynb.reference.library import library_machines, scopes
from polynb.reference.types import Channel, Names, Value, expect, only
from polynb.syntax import digest, tree

ADDRESSES = {"google": "https://gmail.googleapis.com/", "stripe-connect": "https://api.stripe.com/"}
LISTED = {
    "channels": tree.Channel, "sources": tree.Source, "credentials": tree.Credential, "routes": tree.Route,
    "budgets": tree.Budget,
}  # fmt: skip
RECEIPTS = ("Delivered", "Rejected", "Failed")
Declaration = tree.Channel | tree.Source | tree.Credential | tree.Route | tree.Budget | tree.Policy


def module(names: Names, written: tree.Module | None) -> Described:
    """`written` is None for a channel's conversation, whose tree each checker expands in its own way."""
    nodes = names.declarations
    declared = [node for node in nodes if isinstance(node, Declaration)]
    return Described(
        "Module",
        name=names.name,
        machines=list(names.machines),
        library=members(library_machines(names)),
        configurations=[_configuration(node, names) for node in only(tree.Configuration, nodes)],
        declarations=Unordered("kind name", [_declaration(node, names) for node in declared]),
        bundles=members(policy.scope.value for policy in policies_in(names)),
        audience=list(names.audience.variants),
        item_limit=Expressions(names, None).item_limit(),
        owned_source=any(said(tree.AudienceLine, node.lines, "owned") for node in only(tree.Source, nodes)),
        expands=_expanded(names),
        **{part: [node.name.text for node in declared if type(node) is kind] for part, kind in LISTED.items()},
        **({"digest": digest(written)} if written else {}),
    )


def _declaration(node: Declaration, names: Names) -> Described:
    machine = _bound(node, names).application if isinstance(node, tree.Channel) else None
    return Described("Declaration", kind=type(node).__name__.lower(), name=node.name.text, machine=machine)


def _expanded(names: Names) -> Described | None:
    if names.channel is None:
        return None
    home = names.modules[names.channel.application.rpartition(".")[0]]
    [node] = [each for each in only(tree.Channel, home.declarations) if each.name.text == names.channel.name]
    return channel(node, home)


def _configuration(node: tree.Configuration, names: Names) -> Described:
    return Described(
        "Configuration",
        name=node.name.text,
        groups=[_group(line, node, names) for line in only(tree.Instance, node.lines)],
        inputs=[offer(written) for line in only(tree.Inputs, node.lines) for written in line.inputs],
        transit=said(tree.Bounds, node.lines, "transit"),
        instances=said(tree.Bounds, node.lines, "instances"),
        properties=safety_of(node.lines),
    )


def _group(line: tree.Instance, configuration: tree.Configuration, names: Names) -> Described:
    name, machine = line.name.text, names.qualify(line.machine.text)
    overrides: list[Value] = []
    if line.overrides:
        layout = declared_layout(names, configuration, Machines(names.modules))
        fields = layout.declared[f"{name}[0]" if line.count else name].fields
        overrides = [[each.name.text, fields[each.name.text]] for each in line.overrides]
    scope = plain(line.scope, machine.rpartition(".")[0])
    return Described(
        "Group", name=name, machine=machine, scope=scope, size=plain(line.count), overrides=Unordered("0", overrides)
    )


def source(node: tree.Source, _: Names) -> Described:
    return Described(
        "Source",
        name=node.name.text,
        kind=node.kind,
        audience=said(tree.AudienceLine, node.lines, "audience"),
        owned=said(tree.AudienceLine, node.lines, "owned"),
        adapter=said(tree.AdapterLine, node.lines, "adapter"),
        credential=said(tree.CredentialLine, node.lines, "credential"),
        freshness_ms=said(tree.FreshnessLine, node.lines, "freshness"),
        stale=said(tree.StaleLine, node.lines, "response", "escalate"),
        keys=members(said(tree.KeysLine, node.lines, "keys", ())),
        envelope=said(tree.EnvelopeLine, node.lines, "name"),
    )


def credential(node: tree.Credential, _: Names) -> Described:
    provider = said(tree.ProviderLine, node.lines, "provider")
    return Described(
        "Credential",
        name=node.name.text,
        provider=provider,
        address=ADDRESSES[provider],
        grant=said(tree.GrantLine, node.lines, "grant"),
        pkce=said(tree.GrantLine, node.lines, "pkce"),
        scopes=members(scopes(node)),
        holder=line_of(tree.HolderLine, node.lines) is not None,
    )


def channel(node: tree.Channel, names: Names) -> Described:
    bound = _bound(node, names)
    return Described(
        "Channel",
        name=bound.name,
        kind=bound.kind,
        application=bound.application,
        conversation=bound.conversation,
        starts=bound.starts,
        message=bound.bound["Message"],
        receipts=[bound.bound[receipt] for receipt in RECEIPTS],
        fixes_principal=bound.principal is not None,
        adapter=said(tree.AdapterLine, node.lines, "adapter"),
        thread=said(tree.ThreadLine, node.lines, "template"),
        audience=bound.audience,
        on_inbound=said(tree.StartsLine, node.lines, "on_inbound"),
    )


def _bound(node: tree.Channel, names: Names) -> Channel:
    bound: Channel = expect(names.modules[names.qualify(node.name.text)].channel, Channel)
    return bound
