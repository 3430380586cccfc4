"""The reference's gate, against answers worked out from the specification."""

import pytest

from polynb import syntax
from polynb.reference.policy import Policy
from tests.support.compiling import model_of

GARDEN = """module garden
audience { public < staff }
enum Soil { Dry, Wet }
type Crop = | Bare | Sown { rows: 0..3 }
type Spot = { x: 0..3, soil: Soil }
type Reading = { soil: Soil, ripe: bool }
claims Gardener { rank: 0..3, soil: Soil }
machine Bed {
  state { soil: Soil = Dry  level: -3..3 = 0  crop: Crop = Bare  spot: Spot = { x: 0, soil: Dry }  sure: Tri = True
    rows: map<Soil, bool> = { Dry: true, Wet: true }  pots: map<0..1, 0..3> = [0, 0]  note: Content = none }
  action Judged(conf: Conf)  action Lost()
  on Judged { emit open() }
  on Lost { level' = 0 }
  effect open() { kind "valve.open"  labels { exec } }
  decision judge() -> Soil { provider "p"  labels { exec }  timeout 1s  ok(r) -> Judged(r.conf)  failed -> Lost() }
  decision look() -> Reading { provider "p" labels { exec } timeout 1s  ok(r) -> Judged(r.conf.ripe)  failed -> Lost() }
}"""
BED, JUDGE, LOOK = 'machine("garden.Bed")', 'decision("judge")', 'decision("look")'
FACTS = {
    "proposal.kind": "effect", "effect.kind": "valve.open", "effect.labels": ["exec"], "step.claims.soil": "Wet",
    "age(step.claims)": 5,
    f"{BED}.soil": "Dry", f"{BED}.level": -3, f"{BED}.crop": {"$": "Sown", "rows": 2}, f"{BED}.sure": "Unknown",
    f"{BED}.spot": {"x": 1, "soil": "Wet"}, f"{BED}.rows": {"Dry": False, "Wet": True}, f"{BED}.pots": [1, 2],
    f"{BED}.note": None, f"{JUDGE}.conf": 900, f"{JUDGE}.answer": "Wet", f"{JUDGE}.model.id": "m",
    f"{LOOK}.conf": {"soil": 1000, "ripe": 100}, f"{LOOK}.answer": {"soil": "Dry", "ripe": True},
}  # fmt: skip
YES, NO, UNKNOWN = 'proposal.kind == "effect"', 'proposal.kind == "send"', "step.claims.rank > 1"
TRUTHS = {True: YES, False: NO, None: UNKNOWN}


def policy(entries, program=GARDEN, scope='"garden"'):
    """The programs are valid, since the reference takes that for granted."""
    texts = (program, f"module rules\npolicy p {{ scope {scope}\n{entries} }}")
    model_of(*texts)
    return Policy(map(syntax.parse, texts), scope.split('"')[1])


def rule(name, body):
    return f'obligation {name} "Prose." rule {{ {body} }}\n'


@pytest.mark.parametrize(
    ("condition", "truth"),
    [
        (f"{UNKNOWN} && {NO}", False),
        (f"{UNKNOWN} && {YES}", None),
        (f"{UNKNOWN} || {YES}", True),
        (f"{UNKNOWN} || {NO}", None),
        (f"!({UNKNOWN})", None),
        (f"{NO} implies {UNKNOWN}", True),
        (f"{UNKNOWN} implies {YES}", True),
        (f"{UNKNOWN} implies {NO}", None),
        (f"{YES} implies {YES} implies {NO}", False),
        (f"({UNKNOWN}) == ({UNKNOWN})", None),
        ("unknown(step.claims.rank + 1) && !unknown(effect.kind)", True),
        (f"unknown({UNKNOWN} && {NO}) || unknown({BED}.sure) || unknown({BED}.note)", False),
        ("1 in { 1, step.claims.rank }", None),
        ("lineage.origin.soil is Dry | Wet", None),
        ("0 * step.claims.rank == 0", None),
        (f"{BED}.rows[lineage.origin.soil]", None),
        ('effect.labels has "exec" && !(effect.labels has "admin")', True),
        ('effect.kind == valve && effect.kind in { "decision.judge", valve }', True),
        (f"Dry == {BED}.soil && {BED}.soil in {{ Soil.Wet, garden.Soil.Dry }} && {BED}.soil != step.claims.soil", True),
        (f"{BED}.level / 2 == -1 && {BED}.level % 2 == -1 && -{BED}.level == twice - 1", True),
        (f"{BED}.crop is Sown && {BED}.crop != Bare && {BED}.crop == Sown {{ rows: 2 }}", True),
        (f"{BED}.spot.soil is Wet && {BED}.spot == {{ soil: Wet, x: 1 }}", True),
        (f"{BED}.rows[step.claims.soil] && !{BED}.rows[Dry] && {BED}.pots[1] == 2 && {BED}.pots == [1, 2]", True),
        (f"{BED}.sure is Unknown && {BED}.note == none", True),
        (f"{JUDGE}.conf >= sure && {JUDGE}.conf < 1 && 0.899 < {JUDGE}.conf && {JUDGE}.conf > 0", True),
        (f'{JUDGE}.answer == Wet && {JUDGE}.model.id == "m"', True),
        (f"{JUDGE}.margin > 0.1", None),
        (f"{JUDGE}.taken", False),
        (f"{LOOK}.conf.soil == 1 && {LOOK}.conf.ripe < 0.2 && {LOOK}.answer.ripe && {LOOK}.answer.soil == Dry", True),
        ("age(step.claims) < 2 * 3", True),
        ("statusAge(step.claims) < 6", None),
    ],
)
def test_truth(condition, truth):
    constants = 'var most: 0..3 = 2  var twice: int = most * 2  var valve: string = "valve.open"  var sure: Conf = 0.9'
    gate = policy(constants + rule("r", "require true else deny") + f'never n "Prose.": allow when {condition}')
    assert gate.nevers(FACTS) == {"p.n": truth}
    assert by_pieces(gate.claims["p.n"]) is truth


def by_pieces(piece):
    if piece.parts:
        return piece.join(*map(by_pieces, piece.parts))
    return piece.value({key: FACTS[key] for key in piece.reads if key in FACTS})


def test_a_leaf_names_the_one_place_that_it_reads():
    [condition] = policy(rule("r", f"require {BED}.pots[1] < {BED}.spot.x else deny")).conditions
    assert [(side.reads, side.within) for side in condition.parts[0].parts] == [
        ({f"{BED}.pots"}, (1,)), ({f"{BED}.spot"}, ("x",)),
    ]  # fmt: skip


def test_a_literal_is_unknown_if_a_fact_in_it_is():
    text = f'policy p {{ scope "garden"  never n "Prose.": allow when [step.claims.rank, 2] == {BED}.pots }}'
    gate = Policy([syntax.parse(f"{GARDEN} {text}")], "garden")
    ranks = [{}, {"step.claims.rank": 0}, {"step.claims.rank": 1}]
    assert [gate.nevers(FACTS | rank)["p.n"] for rank in ranks] == [None, False, True]


def test_a_long_chain_is_no_deeper_than_a_short_one():
    gate = policy(rule("r", f"require {' + '.join([f'{BED}.level'] * 1500)} == -4500 else deny"))
    assert gate.decide(FACTS, {}, False).verdict == "allow"


@pytest.mark.parametrize(
    ("when", "require", "ending", "outcome"),
    [
        (False, False, "deny", "allow"),
        (True, True, "deny", "allow"),
        (True, False, "deny", "deny"),
        (True, None, "deny on unknown skip", "deny"),
        (True, None, "escalate", "escalate"),
        (True, False, "warn", "warn"),
        (None, True, "deny", "escalate"),
        (None, True, "warn", "warn"),
        (None, True, "warn on unknown deny", "deny"),
        (None, False, "deny on unknown skip", "allow"),
    ],
)
def test_rule(when, require, ending, outcome):
    ruling = policy(rule("r", f"when {TRUTHS[when]} require {TRUTHS[require]} else {ending}")).decide(FACTS, {}, False)
    expected = {"allow": ("allow", None, ()), "warn": ("allow", None, ("p.r",))}.get(outcome, (outcome, "p.r", ()))
    assert ruling[:3] == expected


def test_the_first_deny_wins_and_an_approval_lifts_only_escalations():
    entries = rule("ask", f"require {NO} else escalate") + rule("note", f"require {NO} else warn")
    assert policy(entries).decide(FACTS, {}, False) == ("escalate", "p.ask", ("p.note",), {})
    assert policy(entries).decide(FACTS, {}, True) == ("allow", None, ("p.note",), {})
    entries += f'obligation always "Prose." invariant {{ {UNKNOWN} }}' + rule("late", f"require {NO} else deny")
    assert policy(entries).decide(FACTS, {}, True) == ("deny", "p.always", ("p.note",), {})


def test_a_rule_that_reads_an_age_denies_as_stale():
    gate = policy(rule("fresh", 'when effect.kind == "valve.open" require age(step.claims) < 5 else deny'))
    assert gate.decide(FACTS, {}, False)[:2] == ("deny", "stale-claims")
    assert gate.decide({}, {}, False)[:2] == ("escalate", "p.fresh")


def test_attribution_is_judged_first():
    gate = policy(rule("r", f"require {YES} else deny"), scope='"garden" requires attribution')
    assert gate.reads == {"proposal.kind", "effect.class", "lineage.origin"}
    assert gate.decide({"effect.class": "compensable"}, {}, True).reason == "unattributed"
    assert gate.decide(FACTS | {"effect.class": "reversible"}, {}, False).verdict == "allow"
    assert gate.decide(FACTS | {"effect.class": "irreversible", "lineage.origin": True}, {}, False).verdict == "allow"


def test_a_tracker_follows_what_is_let_through():
    gate = policy(
        rule("ask", "require !unknown(proposal.kind) else escalate")
        + f"""obligation t "Prose." machine {{ states Shut, Open, Lost  initial Shut
          from * when {UNKNOWN} -> Lost
          from Shut when effect.kind == "valve.open" -> Open
          from * when true -> Shut
          deny in Open when effect.kind == "valve.open" reason "open"
          end Shut }}"""
    )
    shut, opened, opening = {"p.t": "Shut"}, {"p.t": "Open"}, {"effect.kind": "valve.open"}
    assert gate.initial == shut
    assert gate.decide(opening, shut, False) == ("escalate", "p.ask", (), shut)
    assert gate.decide(opening, shut, True) == ("allow", None, (), opened)
    assert gate.decide(opening, opened, True) == gate.decide({}, opened, True) == ("deny", "open", (), opened)
    assert gate.decide({"effect.kind": "decision.judge"}, opened, True).trackers == shut
    assert [sorted(condition.reads) for condition in gate.conditions] == [
        ["proposal.kind"], ["step.claims.rank"], ["effect.kind"], [], ["effect.kind"],
    ]  # fmt: skip


def test_only_an_obligation_that_names_a_kind_gates_it():
    gate = policy(
        'var valve: string = "valve.open"'
        + rule("r", 'when valve == effect.kind require effect.kind != "decision.judge" else deny')
        + 'never n "Prose.": allow when effect.kind in { "decision.look" }'
    )
    assert gate.gated == {"valve.open"}


OFFICE = """module office
audience { public < staff }
source files: documents { adapter "postgres"  audience staff }
machine Clerk {
  state { busy: bool = false }
  action Go()  action Got(items: Items)
  on Go { spawn detached Runner as runner }
  on Got { busy' = true }
  effect post() { labels { egress:public }  class none }
  effect find() { retrieve files limit 1  ok(r) -> Got(r.items) }
  effect mail() { labels { egress:external }  class none }
}
machine Runner { state { busy: bool = false }  effect browse() { labels { read:web } } }
machine Spy { state { busy: bool = false }  effect leak() { labels { read:repo, egress:public }  class none } }
configuration floor { clerk: Clerk scope "desk"  bounds { transit 1, instances 2 } }"""


@pytest.mark.parametrize(
    ("scope", "gated", "expected"),
    [
        ("desk", "leak", {"credential-egress": "find post", "lethal-trifecta": "find browse post"}),
        ("desk", "post", {"credential-egress": "find mail", "lethal-trifecta": "find browse mail"}),
        ("office", "source.files.retrieve", {"source-egress": "leak"}),
    ],
)
def test_paths_to_the_outside(scope, gated, expected):
    found = policy(rule("r", f'when effect.kind == "{gated}" require false else escalate'), OFFICE, f'"{scope}"')
    spelt = {
        region: " ".join(kinds).replace("source.files.retrieve", "find") for region, kinds in found.regions().items()
    }
    assert spelt == expected


@pytest.mark.parametrize(
    ("scope", "gated", "kind"),
    [
        ("m", "none", "route.r.call"),
        ("m.r", "none", "route.r.call"),
        ("m.purse", "none", "route.r.call"),
        ("m.r", "decision.d", None),
        ("m", "route.r.call", "pay"),
        ("m.till", "none", "pay"),
    ],
)
def test_a_route_budget_or_credential_has_a_gate_for_what_uses_it(scope, gated, kind):
    labels = "labels { read:private, egress:external }"
    text = f"""module m
      route r {{ tier t provider "p" prices "p.json"  escalate when failed  budget purse }}
      machine A {{ state {{ }}  decision d() -> bool {{ route r  {labels} }} }}
      machine B {{ state {{ }}  effect pay() {{ uses till {{ read_write }}  {labels} }} }}
      policy p {{ scope "{scope}"  {rule("o", f'require effect.kind == "{gated}" else deny')} }}"""
    assert Policy([syntax.parse(text)], scope).regions() == ({"credential-egress": (kind,)} if kind else {})


def test_a_scope_with_no_policy_is_open():
    gate = Policy([syntax.parse(OFFICE)], "office")
    assert (gate.decide({}, gate.initial, False).verdict, gate.regions()) == ("allow", {})
