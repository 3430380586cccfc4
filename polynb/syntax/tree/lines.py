"""The lines of effects, decisions, routes, budgets, sources, credentials and channels.

A declaration keeps its lines as written, so that a repeated one can be reported. Declarations share a class where they
share a line.
"""

from typing import Literal

from polynb.syntax.tree.base import Decimal, Dotted, Duration, Int, Name, Node, Number, String
from polynb.syntax.tree.statements import Invocation


class KindLine(Node, frozen=True):
    kind: String


class Label(Node, frozen=True):
    """`text` is the whole label, such as `read:web`."""

    text: str


class LabelsLine(Node, frozen=True):
    labels: tuple[Label, ...]


class OutcomeLine(Node, frozen=True):
    """`reply` is the `r` of `ok(r)`."""

    outcome: Literal["ok", "failed", "exhausted"]
    reply: Name | None
    invocation: Invocation


class ClassLine(Node, frozen=True):
    effect_class: Literal["none", "reversible", "compensable", "irreversible"]


class Place(Node, frozen=True):
    exact: bool
    address: String


class Target(Node, frozen=True):
    kind: Literal["egress", "secrets", "exec", "store"]
    places: tuple[Place, ...]


class TargetsLine(Node, frozen=True):
    targets: tuple[Target, ...]


class UsesLine(Node, frozen=True):
    credential: Name
    scopes: tuple[Dotted, ...]
    holder: Name | None


class RetryLine(Node, frozen=True):
    attempts: Int
    base: Duration | None
    timeout: Duration | None


class IdempotentHeaderLine(Node, frozen=True):
    header: String
    window: Duration


class IdempotentByNatureLine(Node, frozen=True):
    reason: String


class ToLine(Node, frozen=True):
    param: Name


class AudienceLine(Node, frozen=True):
    """Only a source's can be `owned`."""

    audience: Name
    owned: bool


class EnvelopeLine(Node, frozen=True):
    """Names a parameter in an effect, and a key in a source."""

    name: Name


class OneLine(Node, frozen=True):
    param: Name


class Filter(Node, frozen=True):
    """`key == param`"""

    key: Name
    param: Name


class RetrieveLine(Node, frozen=True):
    """`limit` is None in the `envelope` form."""

    source: Name
    filters: tuple[Filter, ...]
    limit: Int | None


class RememberLine(Node, frozen=True):
    source: Name
    provenance: Literal["observed", "derived", "verified"]
    about: Name


class ProviderLine(Node, frozen=True):
    provider: String


class RouteLine(Node, frozen=True):
    route: Name


class PricesLine(Node, frozen=True):
    prices: String
    max_input_tokens: Int | None
    max_tokens: Int | None
    budget: Name


class TimeoutLine(Node, frozen=True):
    timeout: Duration


class CitesLine(Node, frozen=True):
    param: Name


class BandLine(Node, frozen=True):
    low: Decimal
    high: Decimal


class TierLine(Node, frozen=True):
    name: Name
    provider: String
    prices: String
    calibration: String | None
    max_input_tokens: Int | None
    max_tokens: Int | None


class Trigger(Node, frozen=True):
    """`below` is None for `failed`."""

    reads: Literal["conf", "margin", "failed"]
    below: Number | None


class EscalateLine(Node, frozen=True):
    triggers: tuple[Trigger, ...]


class BudgetLine(Node, frozen=True):
    budget: Name


class CapLine(Node, frozen=True):
    currency: Name
    amount: Number
    period: Literal["run", "day", "month"]
    per_scope: bool


class OnExhaustedLine(Node, frozen=True):
    response: Literal["deny", "escalate"]


class AdapterLine(Node, frozen=True):
    adapter: String


class CredentialLine(Node, frozen=True):
    credential: Name


class FreshnessLine(Node, frozen=True):
    freshness: Duration


class StaleLine(Node, frozen=True):
    response: Literal["deny", "escalate"]


class KeysLine(Node, frozen=True):
    keys: tuple[Name, ...]


class ScopesLine(Node, frozen=True):
    scopes: tuple[Dotted, ...]


class HolderLine(Node, frozen=True):
    """`holder Principal`"""


class GrantLine(Node, frozen=True):
    grant: Literal["authorization_code", "client_credentials"]
    pkce: bool


class ThreadLine(Node, frozen=True):
    template: String


class PrincipalLine(Node, frozen=True):
    """`principal from field`"""

    field: Name


class StartsLine(Node, frozen=True):
    action: Dotted
    on_inbound: bool


class BindingLine(Node, frozen=True):
    """`message -> Machine.Action`"""

    message: Name
    action: Dotted


LineOfEffect = (
    KindLine | LabelsLine | OutcomeLine | ClassLine | TargetsLine | UsesLine | RetryLine | IdempotentHeaderLine
    | IdempotentByNatureLine | ToLine | AudienceLine | EnvelopeLine | OneLine | RetrieveLine | RememberLine
)  # fmt: skip
LineOfDecision = (
    ProviderLine | RouteLine | LabelsLine | OutcomeLine | PricesLine | TimeoutLine | CitesLine | AudienceLine | BandLine
)
LineOfRoute = TierLine | EscalateLine | BudgetLine
LineOfBudget = CapLine | OnExhaustedLine
LineOfSource = AdapterLine | CredentialLine | AudienceLine | FreshnessLine | StaleLine | KeysLine | EnvelopeLine
LineOfCredential = ProviderLine | ScopesLine | HolderLine | GrantLine
LineOfChannel = AdapterLine | ThreadLine | AudienceLine | PrincipalLine | StartsLine | BindingLine
