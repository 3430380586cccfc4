"""`replay` takes every true witness and refuses forged ones."""

import pytest

from polynb.reference import Finding, Input
from tests.generated.programs import program_from_seed
from tests.reference.programs import machine, machines, replay, states_along

FAULTY = """
machine M {
  state { n: 0..3 = 0  k: int check 0..0 = 0 }
  action Up()  action Idle()  action Jump()  action Grow()  action Spam(rows: Items)  action Ring(n: 0..0)
  action Ask()  action Got(yes: bool)  action Lost()  action Judge()  action Paid()
  effect pay() { labels { exec } class irreversible ok -> Paid() }
  effect tip() { labels { exec } }
  effect show(rows: Items) { labels { exec } one rows }
  decision d() -> bool { provider "p" timeout 1s ok(r) -> Got(r.answer) failed -> Lost() }
  guard all when n == 3 reject "stuck"
  on Up { n' = n + 1 }
  on Jump { n' = n + 4 }
  on Grow { k' = k + 1 }
  on Spam { emit show(rows) }
  on Ring { after 1s -> Ring(1) as t }
  on Ask { decide d() }
  on Got { if yes { emit pay() } else { n' = n } }
  on Lost { n' = n }
  on Judge { adjudicate d as Correct }
  on Paid { emit tip() }
  invariant low: n < 2
  step property slow: post.n < 2
  reject property free: !rejected("stuck")
  never no-tip: emit tip
  path property once: count("pay") <= 1
  liveness ends: n == 1 leads to n == 3 under fair { Idle }
  liveness fair-end: n == 1 leads to n == 3 under fair { Up }
  liveness asked-end: n == 1 leads to n == 3 under fair { Lost }
}"""
SUBJECT = machine(FAULTY)
DATA = {"Yes": ("Got", {"yes": True}), "No": ("Got", {"yes": False}), "Ring": ("Ring", {"n": 0})}
DATA |= {f"Spam{count}": ("Spam", {"rows": {"count": count}}) for count in range(3)}
DATA |= {"One": ("Got", {"yes": 1})}


def finding(code, subject, words, **rest):
    return Finding(code, subject, tuple(Input(*DATA.get(word, (word, {}))) for word in words.split()), **rest)


@pytest.mark.parametrize(
    ("code", "subject", "true", "forged"),
    [
        ("PL3001", "low", "Up Up", ["Up", "Jump", ""]),
        ("PL3002", "slow", "Up Up", ["Up", "Up Up Idle", "Jump Up"]),
        ("PL3002", "no-tip", "Ask Yes Paid", ["Paid", "Yes Paid", "Ask Yes"]),
        ("PL3003", "free", "Up Up Up Up", ["Up Up Up", ""]),
        ("PL3102", "n", "Jump", ["Up", "Grow"]),
        ("PL3901", "k", "Grow", ["Jump", "Grow Idle"]),
        ("PL3201", "", "Up Up Up", ["Up Up", "Jump"]),
        ("PL4001", "once", "Yes Yes", ["Yes No", "Yes Yes Up"]),
        ("PL4002", "Ask", "Ask Ask", ["Ask", "Up Ask", "Judge Judge"]),
        ("PL4003", "pay", "Yes", ["No", "One"]),
        ("PL5408", "M.Ring", "Ring", ["Ask"]),
        ("PL6201", "d", "Yes", ["No", "Paid"]),
        ("PL6203", "d", "Lost Judge", ["No Judge", "Lost"]),
        ("PL6847", "show", "Spam0", ["Spam1", "Spam2"]),
    ],
)
def test_a_witness_must_show_its_finding(code, subject, true, forged):
    assert (code, subject) in [found[:2] for found in SUBJECT.check().findings]
    assert replay(SUBJECT, finding(code, subject, true)) is None
    assert all(replay(SUBJECT, finding(code, subject, words)) for words in forged)
    assert replay(SUBJECT, Finding(code, subject))


def test_only_an_unconstrained_witness_may_be_marked_so():
    assert replay(SUBJECT, finding("PL3002", "no-tip", "Paid", environment="unconstrained")) is None
    assert "is constrained" in replay(SUBJECT, finding("PL3002", "no-tip", "Ask Yes Paid", environment="unconstrained"))


def test_retry_findings_must_be_those_of_the_effect():
    assert replay(SUBJECT, Finding("PL4004", "pay"))
    assert replay(SUBJECT, Finding("PL4003", "tip", ()))


def test_the_claimed_states_must_be_the_real_ones():
    witness = finding("PL3001", "low", "Up Up")
    states = states_along(SUBJECT, witness.inputs)
    assert "step 1 leads to" in SUBJECT.replay(witness, states[::-1])
    assert "2 steps and 1 states" in SUBJECT.replay(witness, states[1:])


@pytest.mark.parametrize(
    ("code", "subject", "words", "cycle", "problem"),
    [
        ("PL3301", "ends", "Up Idle", 1, None),
        ("PL3301", "ends", "Up Up", 1, "does not close"),
        ("PL3301", "ends", "Up", 1, "does not close"),
        ("PL3301", "ends", "Up Idle", None, "does not close"),
        ("PL3301", "ends", "Idle", 0, "does not break"),
        ("PL3301", "ends", "Up Up Up Idle", 3, "does not break"),
        ("PL3301", "ends", "Up (stutter)", 1, "not offered"),
        ("PL3301", "fair-end", "Up Idle", 1, "not fair"),
        ("PL3301", "low", "Up Idle", 1, "no liveness"),
        ("PL3301", "asked-end", "Up Idle", 1, "not fair"),
        ("", "asked-end", "Up Idle", 1, None),
        ("", "asked-end", "Up Ask Lost", 1, None),
        ("", "asked-end", "Up Ask Idle", 2, "not fair"),
        ("", "asked-end", "Up Ask Lost", 2, "cannot be taken again"),
    ],
)
def test_a_lasso_must_close_be_fair_and_break_its_property(code, subject, words, cycle, problem):
    said = replay(SUBJECT, finding(code, subject, words, cycle=cycle))
    assert said is None if problem is None else problem in said


def test_the_witnesses_of_generated_programs_replay():
    replayed = [
        replay(subject, found)
        for seed in range(150)
        for subject in machines(program_from_seed(seed).text).values()
        for found in subject.check().findings
    ]
    assert set(replayed) == {None}
