"""Sources, credentials, routes and budgets. Money is in millionths of its currency."""

from __future__ import annotations

from typing import Literal

from polynb.model.types import Data


class Source(Data, frozen=True):
    name: str
    node: str
    kind: Literal["records", "documents", "memory"]
    audience: str
    owned: bool = False
    adapter: str | None = None
    credential: str | None = None
    freshness_ms: int | None = None
    stale: Literal["escalate", "deny"] = "escalate"
    keys: tuple[str, ...] = ()
    envelope: str | None = None  # one of `keys`


class Credential(Data, frozen=True):
    name: str
    node: str
    provider: str
    address: str  # its token goes nowhere but under this URL
    grant: Literal["authorization_code", "client_credentials"]
    scopes: tuple[str, ...]
    pkce: bool = False
    holder: bool = False


class Cap(Data, frozen=True):
    currency: str  # in upper case
    amount: int
    period: Literal["run", "day", "month"]
    per_scope: bool = False


class Budget(Data, frozen=True):
    name: str
    node: str
    caps: tuple[Cap, ...]
    on_exhausted: Literal["deny", "escalate"] = "deny"


class Prices(Data, frozen=True):
    """A price file. `path` is as the source wrote it, and `digest` is that of its canonical JSON."""

    path: str
    digest: str
    provider: str
    model: str
    currency: str  # in upper case
    per_million_tokens: tuple[tuple[str, int], ...]  # by token class, sorted
    placeholder: bool = False


class Calibration(Data, frozen=True):
    """A calibration file. `digest` is its own field, which covers the others."""

    path: str
    digest: str
    version: int | str
    fitted_for: str
    points: tuple[tuple[int, int], ...]
    placeholder: bool = False


class PricedCall(Data, frozen=True):
    prices: Prices
    budget: str
    max_input_tokens: int
    max_tokens: int
    reservation: int


class Tier(Data, frozen=True):
    name: str
    provider: str
    call: PricedCall
    calibration: Calibration | None = None


class Route(Data, frozen=True):
    """It moves up a tier when the confidence or the margin is below its threshold, in thousandths."""

    name: str
    node: str
    tiers: tuple[Tier, ...]
    budget: str
    conf_below: int = 0
    margin_below: int = 0
    on_failure: bool = False
