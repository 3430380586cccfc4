import pytest

from tests.support.edits import assert_only, compiled, edited

INBOX = """module inbox
audience { public < owner }
credential login: oauth2 {
  provider "google"  grant authorization_code pkce  scopes { gmail.readonly }  holder Principal
}
source mail: documents {
  adapter "gmail"  credential login  audience owner owned  keys { thread, label }  envelope thread
}
source notes: memory { audience public }
machine Todo {
  state { kept: Content = none }
  action Got(rows: Items)  action Addressed(head: Content, other: Content)
  on Got { kept' = none }
  on Addressed { emit draft(head) }
  effect fetch(who: Principal, id: Key) {
    retrieve mail where owner == who and thread == id limit 5
    ok(r) -> Got(r.items)
  }
  effect address(key: Key) { retrieve mail envelope where thread == key  ok(r) -> Addressed(r.envelope, none) }
  effect draft(header: Content) { labels { write:store }  envelope header }
  effect recall() { retrieve notes limit 1 }
  effect keep(subject: Principal, fact: Content) { remember notes as observed about subject }
}"""


def test_the_source_gives_an_effect_its_kind_and_label():
    effects = compiled(INBOX).model.machines["inbox.Todo"].effects
    assert [(effect.kind, *effect.labels) for effect in effects] == [
        ("source.mail.retrieve", "read:private"),
        ("source.mail.envelope", "read:private"),
        ("draft", "write:store"),
        ("source.notes.retrieve", "read:store"),
        ("source.notes.remember", "write:store"),
    ]


@pytest.mark.parametrize("audience", ["owner", "public owned"])
def test_an_owned_or_higher_source_is_private(audience):
    model = compiled(edited(INBOX, "audience public", f"audience {audience}")).model
    assert model.machines["inbox.Todo"].effect("recall").labels == ("read:private",)


@pytest.mark.parametrize(
    "case",
    [
        ("PL1201 needs an `audience`", "audience public", ""),
        ("PL6833", "audience public", "audience guests"),
        ("PL6834 needs an `adapter`", 'adapter "gmail"', ""),
        ("PL6834 did you mean `postgres`?", '"gmail"', '"postgresql"'),
        ("PL6834 has no adapter", "audience public", 'audience public adapter "gmail"'),
        ("PL1001 no key", "envelope thread", "envelope threads"),
        ("PL1002", "thread, label", "thread, thread"),
        ("PL1001 no credential", "  credential login", "  credential other"),
        ("PL1201 has a holder", "audience public", "audience public credential login"),
        ("PL1002 second `stale`", "audience public", "audience public stale deny stale deny"),
        ("PL1001 did you mean `notes`?", "retrieve notes", "retrieve note"),
        ("PL6835", "recall() { retrieve notes", "recall(p: Principal) { retrieve notes where owner == p"),
        ("PL1201 `Principal`", "owner == who", "owner == id"),
        ("PL1201 `Key`", "thread == id", "thread == who"),
        ("PL1001 no key", "thread == id", "topic == id"),
        ("PL1201 one of each", "owner == who", "label == id"),
        ("ok", "owner == who and thread == id", "label == id and owner == who"),
        ("PL1201 at least 1", "limit 1", "limit 0"),
        ("PL1201 does not test", "thread == key", "label == key"),
        ("PL1201 gives no envelopes", "envelope thread", ""),
        ("PL1001 did you mean `r.items`?", "r.items", "r.item"),
        ("PL1001", "r.envelope", "r.items"),
        ("PL1201 exactly", "rows: Items", "rows: Content"),
        ("PL1201 needs a value", "Got(r.items)", "Got()"),
        ("PL1201 cannot have `kind`", "limit 1", 'limit 1 kind "k"'),
        ("PL1201 cannot have `labels`", "limit 1", "limit 1 labels { exec }"),
        ("PL1201 cannot have `targets`", "limit 1", 'limit 1 targets { exec: "ls" }'),
        ("PL1201 cannot have `uses`", "limit 1", "limit 1 uses login { gmail.readonly }"),
        ("PL1201 cannot have `to`", "about subject", "about subject to subject"),
        ("PL1201 cannot have `audience`", "about subject", "about subject audience owner"),
        ("PL1201 cannot have `retrieve`", "about subject", "about subject retrieve notes limit 1"),
        ("ok", "limit 1", "limit 1 class none retry { attempts 1 }"),
        ("PL1201 `memory`", "remember notes", "remember mail"),
        ("PL6837", "observed", "verified"),
        ("PL1201 `Principal`", "about subject", "about fact"),
        ("PL1201 `Content`", ", fact: Content", ""),
        ("PL1002 parameters", "effect recall()", "effect again(n: int) { retrieve notes limit 1 } effect recall()"),
        (
            "ok",
            "machine Todo",
            "machine B { state { x: bool = true } effect e(n: int) { retrieve notes limit 2 } } machine Todo",
        ),
        ("PL6830", "draft(head)", "draft(other)"),
        ("PL6830", "draft(head)", "draft(kept)"),
        ("PL6830", "draft(head)", "draft(none)"),
        ("PL6830", "emit draft(head)", "if true { let head = kept  emit draft(head) } else { emit draft(head) }"),
        ("ok", "emit draft(head)", "let same = head  emit draft(same)"),
        ("PL1001", "draft(head)", "draft(haed)"),
        ("PL1001", "envelope header", "envelope heading"),
    ],
    ids=str,
)
def test_rule(case):
    assert_only(case[0], edited(INBOX, *case[1:]))
