import pytest

from tests.support.edits import assert_only, compiled, edited, errors

GARDEN = """module garden
audience { public < staff }
enum Soil { Dry, Wet }
claims Gardener { rank: 0..3, soil: Soil, who: Principal }
budget purse { cap USD 1 per day }
machine Bed {
  state { soil: Soil = Dry  dry: bool = true  level: 0..3 = 0
    rows: map<Soil, bool> = { Dry: true, Wet: true }  sure: Tri = True  crop: string check { "pea", "bean" } = "pea" }
  action Judged(conf: Conf, margin: Conf)  action Lost()
  on Judged { emit open() }
  on Lost { dry' = true }
  effect open() { kind "valve.open"  labels { exec } }
  decision judge() -> Soil { provider "p"  labels { read:web }  timeout 1s
    ok(r) -> Judged(r.conf, r.margin)  failed -> Lost() }
}
configuration yard { bed: Bed scope "north"  bounds { transit 1 } }"""
POLICY = """module rules
policy watering {
  scope "garden"
  var most: 0..3 = 2  var valve: string = "valve.open"  var sure: Conf = 0.9
  obligation dry-only "Prose." rule { when proposal.kind == "effect" require true else deny }
  obligation once "Prose." machine {
    states Shut, Open  initial Shut
    from Shut when effect.kind == valve -> Open
    deny in Open when false reason "open"
    end Shut, Open
  }
  never wet "Prose.": allow when false
}"""
BED = 'machine("garden.Bed")'


def requiring(condition):
    return edited(POLICY, "require true", f"require {condition}")


@pytest.mark.parametrize(
    ("expected", "condition"),
    [
        ("ok", 'effect.kind in { "valve.open", "decision.judge" } && effect.class != "irreversible"'),
        ("ok", 'effect.labels has "admin" implies effect.taint.class == "staff" || effect.items.count <= most'),
        ("ok", 'send.to == "garden.Bed" && effect.machine == "garden.purse.Budget" && send.scope == "north"'),
        ("ok", 'effect.credential.grantState == "Granted" && effect.channel.kind == effect.route.tier'),
        ("ok", 'step.claims.rank + 1 > 2 && lineage.origin.soil is Dry | Wet && step.mandate.delegate == "a"'),
        ("ok", "!unknown(step.claims.rank) && age(step.claims) < 60 * 1000 && statusAge(step.claims) / 2 < 5"),
        ("ok", f"Dry == {BED}.soil && {BED}.soil in {{ Soil.Wet, garden.Soil.Dry }} && {BED}.rows[Wet]"),
        ("ok", f"{BED}.sure is True && {BED}.soil == step.claims.soil"),
        ("ok", 'decision("judge").taken && decision("judge").answer == Wet && decision("judge").model.id == "m"'),
        ("PL1001 did you mean `valve.open`?", 'effect.kind == "valve.opne"'),
        ("PL1001", '"valve" != effect.kind'),
        ("PL1001 class", 'effect.class in { "none", "final" }'),
        ("PL1001 label", 'effect.labels has "egress"'),
        ("PL1001", 'proposal.kind == "message"'),
        ("PL1001 audience class", 'effect.items.class == "secret"'),
        ("PL1001 did you mean `garden.Bed`?", 'machine("Bed").dry'),
        ("PL1001 did you mean `garden.Bed`?", 'send.to == "garden.Bad"'),
        ("PL1001 did you mean `north`?", 'send.scope == "nort"'),
        ("PL1001 did you mean `Judged`?", 'send.action == "Judge"'),
        ("PL1001 did you mean `garden.Bed.Lost`?", 'lineage.intent == "Bed.Lost"'),
        ("PL1001 did you mean `Granted`?", 'effect.credential.grantState != "granted"'),
        ("PL1001 did you mean `purse`?", 'effect.budget.budget == "pures"'),
        ("PL1001 did you mean `observed`?", 'effect.items.provenance == "observd"'),
        ("PL1001 did you mean `bean`?", f'{BED}.crop in {{ "pea", "beans" }}'),
        ("PL1001 credential", 'effect.credential.name == "mail"'),
        ("PL1001 route", 'effect.route.route == "triage"'),
        ("PL1001 tier", 'effect.route.tier == "small"'),
        ("PL1001 channel", 'effect.channel.name == "chat"'),
        ("PL1001 kind of channel", 'effect.channel.kind == "smss"'),
        ("PL1001 kind of message", 'effect.channel.messageKind == "Free"'),
        ("PL1001 recipient", 'effect.channel.recipientClass == "staff"'),
        ("PL1001 never runs", 'machine("garden.purse.Budget").spnet > 1'),
        ("PL1201 group", "unknown(effect.items)"),
        ("ok", 'unknown(step.claims) || unknown(lineage.origin) || unknown(decision("judge").conf)'),
        ("PL1204", "1 / effect.items.count > 0"),
        ("PL1204", "1 / (most - 2) > 0"),
        ("PL1001 did you mean `dry`?", f"{BED}.dyr"),
        ("PL1001 did you mean `judge`?", 'decision("jugde").answer == Wet'),
        ("PL1001 did you mean `effect`?", 'efect.kind == "valve.open"'),
        ("PL1001", "effect.payload.amount > 1"),
        ("PL1001", "step.claims.role == Admin"),
        ("PL1001 did you mean `most`?", "effect.items.count < mots"),
        ("PL1001 did you mean `Wet`?", f"{BED}.soil == Wett"),
        ('PL1001 "irreversible"', "effect.class == irreversible"),
        ("PL1001 did you mean `unknown`?", "unkown(effect.kind)"),
        ("PL1206", "unknown(step.claims.who)"),
        ("PL1201", "effect.kind"),
        ("PL1201", "effect.kind == 1"),
        ("PL1201 needs integers", 'effect.kind < "valve.open"'),
        ("PL1201 has", 'effect.labels == "exec"'),
        ("PL1201", 'effect.kind has "exec"'),
        ("PL1201", f'{BED}.soil == "Dry"'),
        ("PL1201", f"{BED}.soil == True"),
        ("PL1201", f"{BED}.level is Dry"),
        ("PL1201", f"{BED}.rows[0]"),
        ("PL1201", f"{BED} == {BED}"),
        ("PL1201", "age(lineage.origin) < 1"),
        ("PL1201", "unknown()"),
        ("PL1201", "machine(1).dry"),
        ("PL1201", "forall i in g: true"),
        ("PL1202", "dry'"),
        ("PL1203", f"{BED}.sure"),
        ("PL1204", f"1 / {BED}.level > 0"),
        ("PL1205", 'decision("judge").conf > decision("judge").margin'),
        ("PL1205", 'decision("judge").conf * 2 > 1'),
        ("PL1201 between 0 and 1", 'decision("judge").conf > 80'),
    ],
)
def test_condition(expected, condition):
    assert_only(expected, GARDEN, requiring(condition))


@pytest.mark.parametrize(
    "case",
    [
        ("ok", '"garden"', '"north"'),
        ("ok", '"garden"', '"garden.purse"'),
        ("PL6504 did you mean `garden`?", '"garden"', '"gardn"'),
        ("PL6505", '"garden"', '"garden.*"'),
        ("PL1002", "obligation once", "obligation dry-only"),
        ("PL1002", "var sure", "var most"),
        ("PL1002", "states Shut,", "states Shut, Shut,"),
        ("PL1002", "module rules", 'module rules policy watering { scope "north" }'),
        ("PL1201", "= 2", "= 4"),
        ("ok", "= 2", "= 2  var twice: int = most * 2"),
        ("PL1201 constant", "= 2", "= most"),
        ("PL1201 expected `0..3`", "= 2", "= 2  var twice: 0..3 = most * 2"),
        ("PL1001", '= "valve.open"', '= later  var later: string = "valve.shut"'),
        ("PL1001", '= "valve.open"', '= "valve.shut"'),
        ("PL1001 no state", "initial Shut", "initial Idle"),
        ("PL1001 no state", "-> Open", "-> Idle"),
        ("PL1001 no state", "deny in Open", "deny in Idle"),
        ("PL1001 no state", "end Shut", "end Idle"),
        ("PL1201", "allow when false", "allow when 1"),
        ("PL1201 `else deny`", "true else deny", "age(step.claims) < 5 else escalate"),
        ("ok", "true else deny", "true else escalate", "allow when false", "allow when age(step.claims) > 5"),
        ("PL1201 only `never`", "module rules", 'module rules policy p { scope "north" never n "": allow when true }'),
        ("ok", "module rules", 'module rules policy p { scope "garden" never n "": allow when true }'),
    ],
    ids=str,
)
def test_rule(case):
    assert_only(case[0], GARDEN, edited(POLICY, *case[1:]))


def test_the_policies_of_a_scope_stay_in_one_module():
    assert_only("PL1002 stay together", GARDEN, POLICY, edited(POLICY, "module rules", "module more"))


@pytest.mark.parametrize(
    ("expected", "condition"),
    [("PL6302", 'effect.labels has "exec"'), ("PL6302", 'effect.class == "none"'), ("ok", "effect.kind == valve")],
)
def test_reading_labels_or_class_needs_every_effect_labelled(expected, condition):
    assert_only(expected, edited(GARDEN, "labels { exec }", ""), requiring(condition))


def test_a_policy_is_not_blamed_for_a_program_that_is_out_of_sight():
    policy = requiring(f'{BED}.soil == Dry && decision("judge").conf > 0.5 && step.claims.rank > 1')
    assert_only("ok", policy)
    other = "module other machine M { state { x: bool = true } }"
    assert [error.code for error in errors(GARDEN + "{", other, policy)] == ["PL0001"]


def test_thresholds_reach_the_parameters_that_they_cut():
    policy = requiring(
        'decision("judge").conf >= sure && 0.25 < decision("judge").margin && decision("judge").conf != 1'
    )
    conf, margin = compiled(GARDEN, policy).model.machines["garden.Bed"].action("Judged").parameters
    assert conf.policy_comparisons == ((">=", 900), ("!=", 1000))
    assert margin.policy_comparisons == ((">", 250),)


@pytest.mark.parametrize(
    ("expected", "claims", "condition"),
    [
        ("ok", "soil: Rock", f"step.claims.soil in {{ Wet, Rock.Slate }} && step.claims.soil == {BED}.soil"),
        ("PL1001 did you mean `Slate`?", "soil: Rock", "step.claims.soil == Slat"),
        ("PL1201 different types", "soil: bool", "lineage.origin.soil == Wet"),
    ],
)
def test_claims_that_disagree_on_a_type_hide_no_mistake(expected, claims, condition):
    assert_only(expected, f"{GARDEN} enum Rock {{ Slate }} claims Mason {{ {claims} }}", requiring(condition))
