"""A program with a fact of each sort, and policies for it, written and generated."""

from hypothesis import strategies as st

from polynb import checker
from polynb.checker.options import Options
from polynb.model.gate import Gate
from polynb.reference.policy import Policy
from tests.support.edits import compiled

SHOP = """module shop
enum Role { Customer, Agent }
enum Mode { Open, Frozen }
type Box = { size: 0..2, sealed: bool }
claims User { role: Role, rank: 0..2, who: Principal }
service machine Ops {
  state { mode: Mode = Open }
  action Switch()
  on Switch { if mode is Open { mode' = Frozen } else { mode' = Open } }
}
machine Desk {
  state { done: bool = false  large: bool = false  level: 0..2 = 0
    marks: map<0..1, bool> = [false, false]  box: Box = { size: 0, sealed: false } }
  terminal done
  action Go(note: Content)  action Sorted(urgent: bool, conf: Conf)  action Lost()
  effect refund() { class irreversible  labels { egress:external }  retry { attempts 1 } }
  effect notice(note: Content) { class none  labels { egress:public } }
  decision sort() -> bool {
    provider "p"  labels { read:web }  timeout 1s  ok(r) -> Sorted(r.answer, r.conf)  failed -> Lost() }
  on Go(note) by user: User { done' = true  emit refund()  emit notice(note: note)  decide sort() }
  on Sorted { done' = true }
  on Lost { done' = true }
}
"""
DESK, MODE, SORT = 'machine("shop.Desk")', 'machine("shop.Ops").mode', 'decision("sort")'
REFUND = {
    "proposal.kind": "effect",
    "effect.kind": "refund",
    "effect.class": "irreversible",
    "effect.labels": ["egress:external"],
    "effect.items.count": 2,
    "step.claims": True,
    "step.claims.role": "Agent",
    "step.claims.rank": 1,
    "step.mandate.delegate": "bot",
    "age(step.claims)": 10,
    "statusAge(step.claims)": 20,
    "lineage.origin": True,
    "lineage.origin.role": "Customer",
    "lineage.intent": "shop.Desk.Go",
    MODE: "Open",
    f"{DESK}.large": True,
    f"{DESK}.level": 1,
    f"{DESK}.marks": [True, False],
    f"{DESK}.box": {"size": 1, "sealed": True},
    f"{SORT}.taken": True,
    f"{SORT}.answer": True,
    f"{SORT}.conf": 900,
    f"{SORT}.model.id": "m",
}
# Each is true or false of REFUND, and unknown without any one fact that it reads.
TESTS = [
    *(f"step.claims.rank {sign} 1" for sign in ("==", "!=", "<", "<=", ">", ">=")),
    *(f"{DESK}.level {sign} 2 == step.claims.rank" for sign in "+-*/%"),
    f"-{DESK}.level < 0",
    'proposal.kind == "effect"',
    'effect.kind in { "refund", "decision.sort" }',
    'effect.class != "none"',
    'effect.labels has "egress:external"',
    "effect.items.count > 1",
    "step.claims.role is Agent",
    "step.claims.role in { Agent, lineage.origin.role }",
    'lineage.intent == "shop.Desk.Go"',
    f"step.mandate.delegate == {SORT}.model.id",
    "age(step.claims) < 60",
    "statusAge(step.claims) > 5",
    f"{MODE} == Frozen",
    f"{DESK}.large",
    f"{DESK}.marks[1]",
    f"{DESK}.marks[step.claims.rank % 2]",
    f"{DESK}.box.sealed",
    f"{DESK}.box == {{ size: 1, sealed: true }}",
    f"{SORT}.answer",
    f"{SORT}.conf >= 0.8",
]


def policy(*entries, scope='"shop"'):
    return "module rules\npolicy p {\n" + "\n".join([f"scope {scope}", *entries]) + "\n}"


def rule(name, body):
    return f'obligation {name} "Prose." rule {{ {body} }}'


def never(name, condition):
    return f'never {name} "Prose.": allow when {condition}'


def evaluators(text):
    """The gate and the reference's evaluator."""
    compilation = compiled(SHOP, text)
    assert compilation.model, [unit.diagnostics for unit in compilation.units]
    return Gate(compilation.model.modules[1].bundles[0]), Policy([unit.tree for unit in compilation.units], "shop")


def checked(*texts, folder=None, **options):
    """The report of the last text."""
    return checker.check(compiled(*texts, folder=folder), Options(**options)).report.files[-1]


def conditions(tests):
    atoms = st.sampled_from(tests)
    asked = st.sampled_from(["step.claims", "effect.items.count", MODE, f"{SORT}.conf"]).map("unknown({})".format)
    return st.recursive(
        atoms | asked | st.just(f"{SORT}.taken"),
        lambda inner: (
            inner.map("!({})".format)
            | st.builds("({}) {} ({})".format, inner, st.sampled_from(["&&", "||", "implies", "=="]), inner)
        ),
        max_leaves=3,
    )


@st.composite
def obligations(draw, tests=TESTS):
    condition, state = conditions([each for each in tests if "ge(step" not in each]), st.sampled_from("ABC")
    bodies = st.one_of(
        st.builds(
            "rule {{ when {} require {} else {} {} }}".format,
            condition,
            condition,
            st.sampled_from(["deny", "escalate", "warn"]),
            st.sampled_from(["", "on unknown deny", "on unknown escalate", "on unknown skip"]),
        ),
        conditions(tests).map("invariant {{ {} }}".format),
        st.lists(
            st.builds("from {} when {} -> {}".format, state | st.just("*"), condition, state)
            | st.builds('deny in {} when {} reason "held"'.format, state, condition),
            max_size=3,
        ).map(lambda lines: f"machine {{ states A, B, C initial A {' '.join(lines)} end A }}"),
    )
    drawn = draw(st.lists(bodies, min_size=1, max_size=4))
    return [f'obligation o{number} "Prose." {body}' for number, body in enumerate(drawn)]
