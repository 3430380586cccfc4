"""A program with a leak, and policies for it."""

from tests.support.known_answers import CASES
from tests.support.views import HOSTILE

LEAKING = (CASES / "effects" / "cross-account-leak.poly").read_text(encoding="utf-8")
SEALED = LEAKING.replace("    addressee' = person\n  }\n  on Fetched", "    stage' = Dropped\n  }\n  on Fetched")
# It keeps the rows in a field, reads their count, and asks a model for one of three answers.
SORTING = """module sorting
audience { public < staff < board }
source minutes: documents { adapter "opensearch" audience board }
enum Tone { Calm, Tense, Dire }
machine Clerk {
  state { phase : 0..3 = 0  kept : Items = none }
  terminal phase == 3
  action Start() action Found(rows: Items) action Ask() action Told(tone: Tone) action Lost()
  on Start { require phase == 0 else reject "started"  phase' = 1  emit look() }
  on Found(rows) { require phase == 1 && rows.count > 0 else reject "none"  phase' = 2  kept' = rows }
  on Ask { require phase == 2 else reject "early"  phase' = 3  decide tone(text: kept) }
  on Told(tone) { phase' = 3 }
  on Lost { phase' = 3 }
  effect look() { retrieve minutes limit 3  ok(r) -> Found(rows: r.items)  failed -> Lost() }
  decision tone(text: Items) -> Tone {
    provider "small" labels { egress:external } timeout 5s
    ok(r) -> Told(tone: r.answer)  failed -> Lost()
  }
}"""
# An escalation breaks its `never`, and `word` has no gate.
LAX = """
policy letters {
  scope "results_letter"
  obligation in-order "A letter leaves only once it is posted." rule {
    when proposal.kind == "effect" && effect.kind == "letter.mail"
    require machine("results_letter.Letter").stage is Posted else escalate
  }
  recalled be-kind "Letters are kind."
  never dropped "A dropped letter stays in.":
    allow when effect.kind == "letter.mail" && machine("results_letter.Letter").stage is Dropped
}"""
STRICT = LAX.replace("else escalate", "else deny").replace(
    "  recalled",
    """  obligation fetching "Results are read in time." rule {
    when proposal.kind == "effect" && effect.kind in { "source.results.retrieve", "decision.word" }
    require machine("results_letter.Letter").stage is Fetching | Writing else escalate
  }
  recalled""",
)
# Nothing takes its tracker out of `Sent`.
TRAPPED = STRICT.replace(
    "  recalled",
    f"""  obligation once "One letter." machine {{
    states Fresh, Sent initial Fresh
    from Fresh when effect.kind == "letter.mail" -> Sent
    deny in Sent when effect.kind == "letter.mail" reason "{HOSTILE}"
    end Fresh
  }}
  recalled""",
)
