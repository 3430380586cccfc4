"""What is promoted, what is not, and what it does to the source."""

import json

import pytest

from polynb import Program, Refusal, learn
from polynb.commands import Door, app
from polynb.commands.outcome import UsageError
from polynb.project.formatting import format_file
from tests.learning.promoting import IDS, SHOP, candidate, make_shop

OWING = """\
module rules

policy owing {
  scope "shop"
  obligation posts "A draft is posted." machine {
    states Free, Owed
    initial Free
    from Free when effect.kind == "order.draft" -> Owed
    from Owed when effect.kind == "order.post" -> Free
    end Free
  }
}
"""
IN_PYTHON = """\
from polynb.embed import Machine, action, count, effect, path_property, terminal


class Order(Machine):
    done: bool = False

    @effect(kind="order.draft", class_="reversible")
    def draft(self) -> None: ...

    @action
    def Draft(self) -> None:
        self.done = True
        self.draft()

    @terminal
    def over(self) -> bool:
        return self.done
"""


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path)


@pytest.mark.parametrize(("mark", "end", "step"), [("", "\n", "  "), ("\ufeff", "\r\n", "\t"), ("", "\r", "    ")])
def test_only_the_inserted_lines_change(shop, mark, end, step):
    def saved(text):
        return (mark + text.replace("  ", step).replace("\n", end)).encode()

    shop.source.write_bytes(saved(SHOP))
    shop.source.chmod(0o640)
    assert shop.promote("once")
    marker = next(line for line in shop.source.read_text(encoding="utf-8").split("\n") if "promoted" in line).strip()
    assert marker.startswith(f"// promoted: candidate {IDS['once']}, record ")
    added = f"\n  {marker}\n  {candidate('once').source}\n"
    assert shop.source.read_bytes() == saved(SHOP.removesuffix("}\n") + added + "}\n")
    assert shop.source.stat().st_mode & 0o777 == 0o640
    shop.source.write_bytes(format_file(shop.source).content.encode())
    assert shop.admit()


def test_a_brace_on_a_shared_line_and_a_linked_source(shop, tmp_path):
    shop.edit("} // the last\n}\n", "} }")
    shop.source.symlink_to(shop.source.rename(tmp_path / "real.poly"))
    assert shop.promote("once")
    assert shop.promote("gated")
    assert shop.source.is_symlink()
    assert shop.codes() == ["PL6409"]


def test_a_refuted_rule_has_a_witness_and_changes_nothing(shop):
    before = shop.files()
    result = shop.promote("false")
    assert not result
    assert "refuted" in result.why
    assert [step.action for step in result.findings[0].witness] == ["Draft", "Remind", "Remind"]
    assert "Remind" in str(result)
    assert shop.files() == before


def test_what_is_not_proved_is_not_promoted(shop):
    before = shop.files()
    idle = 'obligation idle "Never." rule { when effect.kind == "order.spare" && false require false else deny }'
    results = [
        ("vacuous", shop.promote("vacuous")),
        ("vacuous", shop.refine("gated", idle)),
        ("inconclusive", shop.promote("once", max_states=1)),
        ("refused", shop.promote("gated", scope="nowhere")),
        ("refused", shop.refine("once", "invariant lost: nothing == 1")),
    ]
    for word, result in results:
        assert not result
        assert word in result.why
    assert "fix:" not in str(shop.refine("once", "step property up: drafts' >= drafts"))
    assert shop.files() == before


def test_an_older_finding_does_not_stop_a_rule_unless_it_is_the_rules_own(shop):
    shop.edit("  terminal", "  invariant never-sent: phase != Sent\n  terminal")
    assert "refuted" in shop.refine("false", "invariant never-sent: phase != Sent").why
    result = shop.promote("once")
    assert result, result
    assert "signed again" in str(result)


def test_an_obligation_joins_its_policy_and_asks_for_a_signature(shop):
    (policy := shop.root / "rules.poly").write_text(OWING)
    Program.from_path(shop.root).sign_policy("shop", anchor=shop.anchor)
    result = shop.promote("gated")
    assert [(step.code, step.command) for step in result.steps] == [("PL6409", 'program.sign_policy("shop")')]
    assert "needs a new signature" in str(result)
    assert "will deny what breaks it, as 1 of the 20 mined emissions did" in str(result)
    assert f"  obligation mined-{IDS['gated']} " in policy.read_text()
    assert shop.source.read_text(encoding="utf-8") == SHOP
    assert shop.codes() == ["PL6409"]
    Program.from_path(shop.root).sign_policy("shop", anchor=shop.anchor)
    assert shop.admit().certificate.to_dict()["promotions"][0]["scope"] == "shop"


def test_a_conflict_names_its_obligations(shop):
    (shop.root / "rules.poly").write_text(OWING)
    before = shop.files()
    result = shop.refine(
        "gated", 'obligation mute "No." rule { when effect.kind == "order.post" require false else deny }'
    )
    assert not result
    assert [each.code for each in result.findings] == ["PL6501"]
    assert result.findings[0].message.replace("`", "").endswith("conflict: owing.posts and owing.mute")
    assert shop.files() == before


def test_promoting_twice_changes_nothing_more(shop):
    assert shop.promote("once")
    before = shop.files()
    again = shop.promote("once")
    assert again
    assert "no file was changed" in str(again)
    with pytest.raises(Refusal, match="already promoted"):
        shop.refine("once", "invariant few: drafts <= 1")
    assert shop.files() == before


def test_a_new_record_replaces_the_marker_and_a_lost_rule_comes_back(shop):
    assert shop.promote("once")
    first = shop.source.read_text(encoding="utf-8")
    shop.say("once")
    shop.edit(candidate("once").source, "")
    assert shop.promote("once")
    text = shop.source.read_text(encoding="utf-8")
    assert text != first
    assert (text.count("// promoted"), text.count("path property")) == (1, 1)
    assert shop.admit()


def test_a_refinement_that_stands_gets_only_its_marker(shop):
    shop.edit("  terminal", "  invariant draft-created-once: drafts <= 1\n  terminal")
    before = shop.source.read_text(encoding="utf-8").splitlines()
    with pytest.raises(Refusal, match="has another `draft-created-once`"):
        shop.refine("false", "invariant draft-created-once: drafts <= 2")
    assert shop.refine("false", "\ufeff// Mine.\r\ninvariant draft-created-once:\r\n  drafts<=1\r\n")
    after = shop.source.read_text(encoding="utf-8").splitlines()
    assert IDS["false"] in after.pop(before.index("  invariant draft-created-once: drafts <= 1"))
    assert after == before


@pytest.mark.parametrize(
    "text",
    [
        "",
        "// only words",
        "action Steal()",
        "invariant a: true\nterminal true",
        "invariant a: true invariant b: true",
        "invariant a: true }\nmachine Other { state { }",
        'obligation a "A." invariant { true } var x: bool = true',
        'obligation a "A." invariant { true } }\npolicy other { scope "shop"',
        'obligation a "A." invariant { true } } //',
        'requires attribution obligation a "A." invariant { true }',
        'recalled a "A."',
        f"// promoted: candidate r{'0' * 16}, record {'0' * 16}\ninvariant a: true",
    ],
)
def test_a_refinement_is_one_rule_and_nothing_else(tmp_path, text):
    (file := tmp_path / "mine.poly").write_text(text)
    with pytest.raises(Refusal, match="one property or one obligation"):
        learn.promote("r", tmp_path / "unread", refine=file, reason="why")


def test_misuse_and_misfits_are_named(shop):
    before = shop.files()
    for wrong in ({"reason": "why"}, {"refine": shop.source}, {"refine": shop.source, "reason": " "}, {"scope": 1}):
        with pytest.raises(ValueError, match=r"reason|scope"):
            shop.promote("once", **wrong)
    with pytest.raises(Refusal, match="only an obligation takes a scope"):
        shop.promote("once", scope="shop")
    with pytest.raises(Refusal, match="no property or obligation can state"):
        shop.promote("paired")
    assert shop.files() == before
    shop.edit("machine Order", "machine Other")
    with pytest.raises(Refusal, match=r"in a notebook.*program\.save"):
        shop.promote("once")
    shop.edit("module shop", "module")
    with pytest.raises(Refusal, match="errors even without the rule"):
        shop.promote("once")


def test_a_machine_in_python_is_told_what_to_write_and_is_then_promoted(shop):
    shop.source.unlink()
    (source := shop.root / "shop.py").write_text(IN_PYTHON)
    manifest = shop.root / "poly.json"
    manifest.write_text(manifest.read_text().replace("*.poly", "shop.py"))
    with pytest.raises(Refusal, match=r'(?s)written in Python.*count\("order.draft"\) <= 1'):
        shop.promote("once")
    method = (
        f'\n    @path_property\n    def mined_{IDS["once"]}(self) -> bool:\n        return count("order.draft") <= 1\n'
    )
    source.write_text(IN_PYTHON + method)
    assert shop.promote("once")
    assert source.read_text() == IN_PYTHON + method
    assert len(shop.admit().certificate.to_dict()["promotions"]) == 1


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv("POLY_HOME", str(tmp_path / "home"))
    shop = make_shop(tmp_path, test=False)
    monkeypatch.chdir(shop.root)

    def run(name, *more):
        return app.run(["promote", IDS[name][:8], "--candidates", str(shop.candidates), *more], Door())

    refuted = run("false", "--json")
    said = json.loads(refuted.text)
    assert (refuted.exit_code, said["promoted"], len(said["findings"])) == (1, False, 1)
    assert said["findings"][0] in json.dumps(said["report"])
    assert run("vacuous").exit_code == Program.from_path(shop.root).check(max_states=1).verdict.exit_code
    with pytest.raises(UsageError, match="--refine needs --reason"):
        run("false", "--refine", "mine.poly")
    (tmp_path / "mine.poly").write_text("invariant few: drafts <= 1")
    refining = ("--refine", str(tmp_path / "mine.poly"), "--reason", "why")
    assert "not in the `people` ring" in run("false", *refining, "--by", "Bob").remark
    assert run("false", *refining).exit_code == 0
    promoted = run("gated", "--scope", "shop")
    assert promoted.exit_code == 0
    assert "poly sign policy shop" in promoted.text
