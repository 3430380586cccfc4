import pytest

from polynb.model.machines import Filling, Keyed, Outcome, Retry
from tests.support.edits import assert_only, compiled, edited

URL = "https://api.stripe.com/v1/refunds"
SHOP = f"""module shop
audience {{ public < staff }}
credential stripe: oauth2 {{
  provider "stripe-connect"  grant authorization_code  scopes {{ read_write }}  holder Principal
}}
machine Order {{
  state {{ done: bool = false }}
  action Paid(fee: 0..9, late: bool)  action Lost(tries: 0..3)  action Idle()
  on Paid {{ done' = true }}
  on Lost {{ done' = false }}
  effect refund(amount: int, who: Principal, rows: Items) {{
    kind "pay.refund"
    labels {{ egress:external }}
    class irreversible
    targets {{ egress: "{URL}" }}
    uses stripe {{ read_write }} for who
    retry {{ attempts 3, timeout 9s }}
    idempotent header "Idempotency-Key" window 24h
    to who  audience staff  one rows
    ok(r) -> Paid(fee: r.cost)
    failed -> Lost(2)
  }}
}}"""
USES = "uses stripe { read_write } for who"


def test_an_effect_is_lowered():
    [unit] = (result := compiled(SHOP)).units
    effect = result.model.machines["shop.Order"].effect("refund")
    assert unit.diagnostics == ()
    assert (effect.kind, effect.risk, effect.one) == ("pay.refund", "irreversible", "rows")
    assert (effect.retry, effect.idempotent) == (Retry(3, 500, 9000), Keyed("Idempotency-Key", 86_400_000))
    assert effect.outcomes == (
        Outcome("ok", "Paid", (Filling("fee", ("cost",)), Filling("late", ("late",)))),
        Outcome("failed", "Lost", (Filling("tries", constant=2),)),
    )


def test_a_bare_effect_takes_the_defaults_and_earns_a_warning():
    result = compiled("module m machine M { state { x: bool = true } effect ping() { } }")
    effect = result.model.machines["m.M"].effect("ping")
    assert (effect.kind, effect.risk, effect.retry) == ("ping", "none", Retry(5, 500, 30_000))
    assert [(found.code, found.severity) for found in result.units[0].diagnostics] == [("PL6301", "warning")]


@pytest.mark.parametrize(
    "case",
    [
        ("PL1208", "pay.refund", "decision.x"),
        ("PL1208", "pay.refund", "outcome.x"),
        ("PL1208", "pay.refund", "channel.c.send"),
        ("PL1208", "pay.refund", "route.r.call"),
        ("ok", "pay.refund", "channel.c.open"),
        ("PL1002 second `class`", "class irreversible", "class irreversible class none"),
        ("PL1002 second `idempotent`", "24h", '24h idempotent by nature "a put"'),
        ("PL1002 second `failed`", "Lost(2)", "Lost(2) failed -> Lost(1)"),
        ("ok", "Lost(2)", "Lost(2) exhausted -> Lost(1)"),
        ("PL1001 did you mean `egress:external`?", "egress:external", "egres:external"),
        ("PL6304", "class irreversible", ""),
        ("ok", "class irreversible", "class none"),
        ("PL6303", "egress:external", "admin"),
        ("PL6303 read:private", "targets {", 'targets { secrets: "k",'),
        ("PL6303 exec", "targets {", 'targets { exec: "ls",'),
        ("PL6303 write:store", "targets {", 'targets { store: "t",'),
        (
            "ok",
            "targets {",
            'targets { secrets: "k", exec: "ls", store: "t",',
            "external",
            "public, read:private, exec, read:store",
        ),
        ("PL1201 exact", "targets {", 'targets { exec: exact "ls",', "external", "external, exec"),
        ("ok", 'egress: "', 'egress: exact "'),
        ("PL1201 at least 1", "attempts 3", "attempts 0"),
        ("PL1201 HTTP header", "Idempotency-Key", "Idempotency Key"),
        ("PL1201 1s to 7d", "24h", "999ms"),
        ("PL1201 1s to 7d", "24h", "169h"),
        ("ok", "24h", "1s"),
        ("ok", "24h", "7d"),
        ("PL1001 did you mean `stripe`?", "uses stripe", "uses strip"),
        ("PL6821", "uses stripe { read_write", "uses stripe { read_only"),
        ("PL6822", " for who", ""),
        ("PL1201 `Principal`", "for who", "for amount"),
        ("PL1201 no holder", "holder Principal", ""),
        ("ok", "holder Principal", "", " for who", ""),
        ("PL6823", "stripe.com/", "stripe.com.example/"),
        ("PL6823 needs an egress target", f'targets {{ egress: "{URL}" }}', ""),
        ("ok", "/v1/refunds", ""),
        ("PL1001 no parameter", "to who", "to whom"),
        ("PL1201", "to who", "to rows"),
        ("PL6833 did you mean `staff`?", "audience staff", "audience staf"),
        ("PL1201 `Items`", "one rows", "one who"),
        ("PL1001 did you mean `Lost`?", "Lost(2)", "Lots(2)"),
        ("PL6101", "Lost(2)", "Idle()"),
        ("PL1201", "Lost(2)", "Lost(4)"),
        ("PL1201", "Lost(2)", "Lost(true)"),
        ("PL1201 too many", "Lost(2)", "Lost(2, 2)"),
        ("PL1201 nothing added", "r.cost", "r.cost + 1"),
        ("PL1201 whole", "r.cost", "r"),
        ("PL1001", "Lost(2)", "Lost(r.cost)"),
        ("ok", "ok(r) -> Paid(fee: r.cost)", "ok -> Paid()"),
        ("PL1201 needs `provider`", 'provider "stripe-connect"', ""),
        ("PL1201 needs `grant`", "grant authorization_code", ""),
        ("PL1201 needs `scopes`", "scopes { read_write }", ""),
        ("PL1001 did you mean `stripe-connect`?", "stripe-connect", "stripe-conect"),
        ("PL1001 no scope", "scopes { read_write", "scopes { readwrite"),
        ("PL1201 `holder`", "authorization_code", "client_credentials"),
        ("PL1201 pkce", "authorization_code", "authorization_code pkce"),
        ("PL1002 second `holder`", "holder Principal", "holder Principal holder Principal"),
        ("PL1002", "machine Order", "credential stripe: oauth2 { } machine Order"),
    ],
    ids=str,
)
def test_rule(case):
    assert_only(case[0], edited(SHOP, *case[1:]))


@pytest.mark.parametrize(
    "url",
    [
        "/v1", "ftp://a.example", "https://", "https://A.example", "https://u@a.example", "https://a.example?q",
        "https://a.example/#f", "https://a.example:443/", "http://a.example:80", "https://a.example:x",
        "https://a.example/../b", "https://a.example/.", "https://a.example/a\\\\b", "https://a.example/%2E",
        "https://a.example/a%2fb", "https://*.example", "https://a.example/{id}", "https://a.example/a b",
    ],
)  # fmt: skip
def test_an_ambiguous_url_is_no_target(url):
    assert_only("PL1201 URL", edited(SHOP, URL, url))


@pytest.mark.parametrize("url", ["http://a.example", "https://a.example:80/A/.b/c@d%20", "http://localhost:8080/"])
def test_a_plain_url_is_a_target(url):
    assert_only("ok", edited(SHOP, URL, url, USES, ""))


@pytest.mark.parametrize(
    "case",
    [
        ("ok",),
        ("ok", "attempts 3", "attempts 1"),
        ("PL1002 parameters", "amount: int", "amount: 0..9"),
        ("PL1002 class", "irreversible", "reversible"),
        ("PL1002 outcomes", "failed -> Lost(2)", ""),
        ("ok", "irreversible", "reversible", "pay.refund", "pay.other"),
        ("PL6304", "class irreversible", ""),
    ],
    ids=str,
)
def test_one_kind_has_one_shape_across_modules(case):
    assert_only(case[0], SHOP, edited(SHOP, "module shop", "module other", *case[1:]))
