"""Credentials, and the `uses` line of an effect."""

from msgspec import Struct

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.labels import url_fault
from polynb.compiler.declarations.lines import check_parameter, find, first
from polynb.compiler.scopes import MachineScope, ModuleScope, Signature
from polynb.diagnostics import Code
from polynb.model.declarations import Credential
from polynb.syntax import tree


class _Provider(Struct, frozen=True):
    scopes: tuple[str, ...]
    address: str
    allows_pkce: bool


_PROVIDERS = {
    "google": _Provider(("gmail.readonly", "gmail.compose", "gmail.send"), "https://gmail.googleapis.com/", True),
    "stripe-connect": _Provider(("read_only", "read_write"), "https://api.stripe.com/", False),
}


def lower_credential(module: ModuleScope, credential: tree.Credential, node: str) -> Credential:
    _check_credential(module, credential)
    lines, provider = credential.lines, _provider(credential)
    named, grant, scopes = first(lines, tree.ProviderLine), first(lines, tree.GrantLine), first(lines, tree.ScopesLine)
    return Credential(
        credential.name.text,
        node,
        provider=named.provider.value if named else "",
        address=provider.address if provider else "",
        grant=grant.grant if grant else "authorization_code",
        scopes=tuple(dict.fromkeys(scope.text for scope in scopes.scopes)) if scopes else (),
        pkce=bool(grant and grant.pkce),
        holder=first(lines, tree.HolderLine) is not None,
    )


def _check_credential(module: ModuleScope, credential: tree.Credential) -> None:
    lines, report = credential.lines, module.report
    named, grant, scopes = first(lines, tree.ProviderLine), first(lines, tree.GrantLine), first(lines, tree.ScopesLine)
    if missing := [word for word, line in (("provider", named), ("grant", grant), ("scopes", scopes)) if line is None]:
        report.mismatch(credential.name, f"credential `{credential.name.text}` needs {listed(missing)}")
    holder = first(lines, tree.HolderLine)
    if holder and grant and grant.grant != "authorization_code":
        report.mismatch(holder, "a `holder` goes only with `grant authorization_code`, where a person consents")
    if named is None:
        return
    name, provider = named.provider.value, _provider(credential)
    if provider is None:
        hint = report.guess(name, _PROVIDERS) or f"the providers are {listed(list(_PROVIDERS))}"
        report.error(Code.UNKNOWN_NAME, named.provider, "there is no such provider", hint, credential.name.text)
        return
    if grant and grant.pkce and not provider.allows_pkce:
        report.mismatch(grant, f"`{name}` does not allow `pkce`")
    for scope in scopes.scopes if scopes else ():
        if scope.text not in provider.scopes:
            hint = f"it has {listed(provider.scopes)}"
            report.unknown(scope, f"`{name}` has no scope `{scope.text}`", provider.scopes, hint)


def check_uses(
    machine: MachineScope, signature: Signature, uses: tree.UsesLine, targets: tree.TargetsLine | None
) -> None:
    report, name = machine.report, uses.credential.text
    credential = find(machine.module, tree.Credential, uses.credential, report)
    if credential is None:
        return
    provider = _provider(credential)
    line = first(credential.lines, tree.ScopesLine)
    granted = [scope.text for scope in line.scopes] if line else []
    # If the credential's own list is missing or mistyped, that has been reported.
    if granted and (provider is None or set(granted).issubset(provider.scopes)):
        for scope in uses.scopes:
            if scope.text not in granted:
                message = f"credential `{name}` does not have the scope `{scope.text}`"
                report.error(Code.SCOPE_NOT_DECLARED, scope, message, f"it has {listed(granted)}", signature.name)
    if first(credential.lines, tree.HolderLine) is None:
        if uses.holder:
            report.mismatch(uses.holder, f"credential `{name}` has no holder, so it is used without `for`")
    elif uses.holder:
        check_parameter(machine, signature, uses.holder, "Principal", "for")
    else:
        message = f"each holder has their own grant of `{name}`, and this does not say whose to use"
        report.error(Code.HOLDER_NOT_NAMED, uses, message, "add `for` and a `Principal` parameter", signature.name)
    if provider:
        _check_addresses(machine, uses, targets, provider.address)


def _check_addresses(machine: MachineScope, uses: tree.UsesLine, line: tree.TargetsLine | None, address: str) -> None:
    code, report, name = Code.TARGET_OUTSIDE_PROVIDER, machine.report, uses.credential.text
    targets = line.targets if line else ()
    urls = [place.address for target in targets if target.kind == "egress" for place in target.places]
    if not urls:
        hint = f'add `targets {{ egress: "{address}…" }}`'
        report.error(code, uses, f"an effect that uses `{name}` needs an egress target", hint, name)
    for url in urls:
        if not f"{url.value}/".startswith(address) and not url_fault(url.value):
            report.error(code, url, f"the token of `{name}` may only be sent to `{address}`", subject=name)


def _provider(credential: tree.Credential) -> _Provider | None:
    line = first(credential.lines, tree.ProviderLine)
    return _PROVIDERS.get(line.provider.value) if line else None
