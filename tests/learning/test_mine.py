"""Mining counts as a direct count does, and its source means what its sentence says."""

import json
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import polynb
from polynb import learn
from polynb.learning import tallies
from polynb.learning.episodes import Machine
from polynb.learning.families import rule_of
from polynb.learning.traces import write_traces
from polynb.model.machines import AtMost, Before
from tests.learning.made_up import (
    FIELDS,
    MACHINE,
    MACHINES,
    assert_counted_directly,
    episode,
    episodes,
    mined,
    supports,
)
from tests.support.compiling import model_of

ONCE, PRIOR = ("at-most-one-X", "pay", None), ("no-X-without-prior-Y", "pay", "note")
MATCHED, HELD = ("exactly-one-Y-per-X", "pay", "note"), ("no-X-unless-state", "pay", ("stage", "Held"))
GOOD = [["note"], (["pay"], "Held", False)]

_kinds = st.lists(st.sampled_from(["pay", "ship", "note"]), max_size=3)
_run = st.lists(st.tuples(_kinds, st.sampled_from(FIELDS["stage"]), st.booleans()), max_size=4)


@settings(max_examples=150)
@given(st.lists(st.tuples(_run, st.integers(1, 12), st.sampled_from([0, 0, 0, 1])), max_size=5), st.randoms())
def test_supports_and_examples_are_those_of_a_direct_count(groups, random):
    runs = [(run, bool(gapped)) for run, times, gapped in groups for _ in range(times)]
    if random.random() < 0.5:
        random.shuffle(runs)
    made = [episode(number, run, gapped) for number, (run, gapped) in enumerate(runs)]
    with patch.multiple(tallies, MOST_LISTED=3, _MOST_HELD=random.choice([4, 1000])):
        assert_counted_directly(mined(made).candidates, made, FIELDS, most_listed=3)


def test_lists_are_cut_and_counts_are_not():
    made = episodes([[["pay"]]] * 25 + [GOOD] * 300)
    found = mined(made).candidates
    assert_counted_directly(found, made, FIELDS)
    [prior] = [each for each in found if each.family == PRIOR[0]]
    assert (len(prior.supporting), prior.episodes_for, len(prior.opposing), prior.episodes_against) == (20, 300, 20, 25)


def test_an_episode_that_spans_lines_is_mined_whole(tmp_path):
    made = episodes([GOOD * 1300])
    write_traces(tmp_path / "traces", MACHINES, made)
    assert supports(learn.mine(tmp_path / "traces")) == {PRIOR: (1300, 1300), HELD: (1300, 1300)}


@pytest.mark.parametrize(
    ("key", "bad", "holds", "of"),
    [
        (ONCE, [["pay", "pay"]], 3, 5),
        (MATCHED, [["pay"]], 3, 5),
        (PRIOR, [["pay", "note"]], 63, 70),
        (HELD, [["pay"]], 63, 70),
    ],
)
def test_the_least_support_is_exact(key, bad, holds, of):
    assert supports(mined(episodes([GOOD] * holds + [bad] * (of - holds))).candidates)[key] == (holds, of)
    assert key not in supports(mined(episodes([GOOD] * (holds * 9 - 1) + [bad] * (of - holds) * 9)).candidates)


def test_a_field_that_never_varied_gives_no_rule():
    assert not [each for each in mined(episodes([GOOD] * 5)).candidates if each.bindings.get("field") == "rush"]


@pytest.mark.parametrize(
    ("made", "why"),
    [
        (episodes([GOOD] * 4), 'shop.Order emits "pay" 4 times, in 4 episodes; a rule about it needs 5'),
        (episodes([[["note"]]] * 9), "shop.Order emits no effect of a class other than `none` in its 9 episodes"),
        ([episode(n, GOOD, gapped=True) for n in range(9)], "every episode is gapped, so none was mined"),
        ([], "the traces have no episode"),
    ],
)
def test_thin_evidence_proposes_nothing_and_says_why(tmp_path, made, why):
    write_traces(tmp_path / "traces", MACHINES, made)
    found = learn.mine(tmp_path / "traces")
    assert (list(found), found.thin) == ([], (why,))
    assert f"too thin: {why}\nno candidate" in str(found)


def test_gapped_episodes_are_skipped_and_counted():
    found = mined([*episodes([GOOD] * 5), *(episode(n, [["pay", "pay"]], gapped=True) for n in range(5, 50))])
    assert supports(found.candidates) == dict.fromkeys([ONCE, PRIOR, HELD, MATCHED], (5, 5))
    assert (found.episodes, found.gapped, found.thin) == (5, 45, ())


@pytest.fixture
def traces(tmp_path):
    write_traces(tmp_path / "träces 1", MACHINES, episodes([GOOD] * 6))
    return tmp_path / "träces 1"


def test_the_same_traces_give_the_same_bytes_however_they_were_saved(traces, tmp_path):
    (tmp_path / "saved").write_bytes(b"\xef\xbb\xbf" + traces.read_bytes().replace(b"\n", b"\r\n\r\n"))
    learn.mine(traces, tmp_path / "a")
    learn.mine(tmp_path / "saved", tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_other_evidence_keeps_the_id_and_changes_the_digest(traces, tmp_path):
    write_traces(tmp_path / "more", MACHINES, [*episodes([GOOD] * 6), episode(9, GOOD, gapped=True)])
    found = [learn.mine(traces)[0], learn.mine(tmp_path / "more")[0], learn.mine(traces, synthetic=True)[0]]
    assert (len({each.id for each in found}), len({each.digest for each in found})) == (1, 3)
    assert [each.evidence for each in found] == ["recorded", "recorded", "synthetic"]


def test_out_replaces_only_candidates(traces, tmp_path):
    learn.mine(traces, tmp_path / "out")
    found = learn.mine(traces, tmp_path / "out", synthetic=True)
    assert list(learn.open_candidates(tmp_path / "out")) == list(found)
    before = traces.read_bytes()
    with pytest.raises(polynb.Refusal, match="is no file of candidates"):
        learn.mine(traces, traces)
    assert traces.read_bytes() == before


def test_candidates_are_found_by_the_start_of_an_id(traces):
    found = learn.mine(traces)
    assert found[found[1].id[:8]] == found[f"mined-{found[1].id}"] == found[1]
    for start, why in [("r", "fits 4 candidates"), ("zz", "no candidate's id"), ("", "no candidate's id")]:
        with pytest.raises(KeyError, match=why):
            found[start]


@pytest.mark.parametrize("old", ["Gone", {"$": "Held"}])
def test_a_state_from_before_an_upgrade_counts_against(old):
    made = episodes([[["note"], (["pay"], old, False)]] + [GOOD] * 9)
    found = mined(made, {MACHINE: Machine(FIELDS | {"added": (False, True)})}).candidates
    assert {key: value for key, value in supports(found).items() if key[0] == HELD[0]} == {HELD: (9, 10)}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"source": 'path property mined-x: count("pay") <= 9'}, "its source does not follow"),
        ({"sentence": "All is well."}, "its sentence does not follow"),
        ({"id": "r0000000000000000"}, "its id does not follow"),
        ({"form": "obligation"}, "its form does not follow"),
        ({"bindings": {"machine": MACHINE, "x": "ship"}}, "its id does not follow"),
        ({"bindings": {"machine": MACHINE}}, "the bindings of at-most-one-X are"),
        ({"bindings": {"machine": MACHINE, "x": 1}}, "is not text"),
        ({"support": {"holds": 1, "of": 6}}, "support of 1 of 6"),
        ({"support": {"holds": 7, "of": 6}}, "support of 7 of 6"),
        ({"extra": 1}, "unknown field"),
    ],
)
def test_an_edited_file_is_refused(traces, tmp_path, change, why):
    learn.mine(traces, out := tmp_path / "out")
    whole = json.loads(out.read_text())
    whole["candidates"][0] |= change
    out.write_text(json.dumps(whole))
    with pytest.raises(polynb.Refusal, match=why):
        learn.open_candidates(out)


@pytest.mark.parametrize("change", [{"field": "f || true"}, {"values": ["A else warn //"]}, {"values": [True, False]}])
def test_no_source_comes_from_what_is_not_a_name(change):
    with pytest.raises(polynb.Refusal, match="is not a name"):
        rule_of("no-X-unless-state", {"machine": MACHINE, "x": "pay", "field": "f", "values": ["A"]} | change)


def test_the_first_format_still_opens():
    found = learn.open_candidates(Path(__file__).parent / "formats" / "1" / "candidates.json")
    assert supports(found) == {ONCE: (10, 10), PRIOR: (9, 10), HELD: (9, 10), MATCHED: (9, 10)}


def program(x="pay", y="note", body="emit y()  emit x()", inside="", after=""):
    x, y = json.dumps(x), json.dumps(y)
    return f"""module shop
enum Stage {{ Open, Held, Done }}
machine Order {{
  state {{ stage: Stage = Open  rush: bool = false }}
  terminal stage is Held | Done
  action Go()
  effect x() {{ kind {x}  class reversible  labels {{ exec }} }}
  effect y() {{ kind {y}  labels {{ exec }} }}
  on Go {{ require stage is Open else reject "over"  stage' = Held  {body} }}
  {inside}
}}
{after}"""


@settings(max_examples=30)
@given(st.text(st.sampled_from('"\\\n\r\t\0{}/é\u2028\u202e😀\x7f$a '), min_size=1, max_size=8))
def test_any_kind_stays_text_in_source(x):
    bound = {"machine": MACHINE, "x": x}
    once, prior = rule_of("at-most-one-X", bound), rule_of("no-X-without-prior-Y", bound | {"y": x + "y"})
    state = rule_of("no-X-unless-state", bound | {"field": "stage", "values": ["Held", "Done"]})
    policy = f'policy p {{ scope "shop" {state.source} }}'
    [module] = model_of(program(x, x + "y", inside=f"{once.source}\n{prior.source}", after=policy)).modules
    assert [each.terms for each in module.machines[0].properties] == [(AtMost(x, 1),), (Before(x + "y", x),)]
    assert module.bundles[0].policies[0].obligations[0].prose == state.sentence
    assert state.sentence.isprintable()


@pytest.mark.parametrize("order", ["yx", "xy", "yxx"])
def test_the_checker_and_mining_agree_on_the_effects_of_one_step(order):
    bound = {"machine": MACHINE, "x": "pay"}
    rules = {ONCE: rule_of(ONCE[0], bound), PRIOR: rule_of(PRIOR[0], bound | {"y": "note"})}
    text = program(body=" ".join(f"emit {e}()" for e in order), inside="\n".join(r.source for r in rules.values()))
    broken = " ".join(f"{f.subject} {f.message}" for f in polynb.Program.from_source(text).check().findings)
    found = supports(mined(episodes([[[{"x": "pay", "y": "note"}[e] for e in order]]] * 5)).candidates)
    assert {key for key, each in rules.items() if each.id not in broken} == rules.keys() & found.keys()


@pytest.mark.parametrize(
    ("field", "values", "inside"),
    [("stage", ["Open", "Held"], "stage != Stage.Done"), ("rush", [False], "rush == false")],
)
def test_a_state_rule_denies_just_the_states_outside_its_set(field, values, inside):
    rule = rule_of("no-X-unless-state", {"machine": MACHINE, "x": "pay", "field": field, "values": values})
    test = f'machine("shop.Order").{inside}'
    claims = {"outside": f'effect.kind == "pay" && !({test})', "within": f'effect.kind == "pay" && {test}'}
    claims["others"] = f'effect.kind == "note" && !({test})'
    nevers = "\n".join(f'never {name} "Never.": allow when {when}' for name, when in claims.items())
    text = program(after=f'policy p {{ scope "shop"\nvar Open: Stage = Stage.Done\n{rule.source}\n{nevers} }}')
    found = [each for each in polynb.Program.from_source(text).check().findings if each.code == "PL6503"]
    assert {name for name in claims for each in found if name in each.subject} == {"within", "others"}
