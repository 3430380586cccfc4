"""What admission refuses, and that a refusal changes nothing."""

import json
from pathlib import Path

import msgspec
import pytest

import polynb
from polynb import checker
from polynb.checker import modules
from polynb.checker.refinement import Mismatch
from polynb.trust import records
from polynb.trust.anchoring import anchor_keyrings
from polynb.trust.founding import keygen
from polynb.trust.keyfiles import private_key
from polynb.trust.keyrings import sign_keyrings
from polynb.trust.keys import Signer
from polynb.trust.manifest import read_manifest
from polynb.trust.rings import entry_of
from tests.admission.programs import FILES, LAMP, POST, example
from tests.support.admitted import Site, admitted
from tests.support.command import json_report, poly
from tests.support.known_answers import ROOT

TOKEN = "ghp_" + "a1B2" * 9


def written(site):
    found = (site.root / ".poly").rglob("*")
    return {path: path.is_file() and path.read_bytes() for path in found if path.name != "report.json"}


def test_one_run_names_each_step_that_remains(tmp_path):
    vacuous = LAMP.replace("  action", "  invariant idle: (lit && !lit) implies lit\n  action")
    eager = POST.replace("class irreversible", "class irreversible  retry { attempts 11 }")
    handlers = {"handlers/leak.py": f"\nKEY = '{TOKEN}'\nimport nowhere\n", "handlers/torn.py": "def f(:\n"}
    site = Site(tmp_path, FILES | {"lamp.poly": vacuous, "post.poly": eager, "assumptions.json": "{}", **handlers})
    site.edit_manifest(lambda manifest: manifest["people"][0].update(name="eve"))
    next(site.anchor.glob("keys/admission-*")).unlink()
    admission = site.admit()
    for words in (
        "PL6402 HANDLER_NOT_CERTIFIABLE: handlers/leak.py:3 imports `nowhere`",
        "handlers/torn.py:1 is not valid Python",
        "PL6825 SECRET_IN_CONFIG: handlers/leak.py, line 2",
        "assumptions.json must be a list",
        "PL6410 KEYRING_NOT_SIGNED",
        "poly sign keyrings",
        "`keys.admission`",
        "PL6409 POLICY_NOT_SIGNED: the policy of the scope `post`",
        'program.sign_policy("post")',
        "`Lamp.idle` was never tested",
        "PL4003 UNGUARDED_RETRY: post.poly:9",
        f'program.accept("{admission.report.findings[0].id[:12]}")',
        "has 11 attempts",
    ):
        assert words in str(admission)
    assert TOKEN not in str(admission)
    assert (bool(admission), admission.certificate, len(admission.steps)) == (False, None, 10)
    assert not (site.root / ".poly" / "build").exists()


def test_the_commands_that_it_names_lead_to_a_certificate(tmp_path):
    root = tmp_path / "my project"
    assert poly("init", root).returncode == 0
    for name in ("kinds.poly", "post.poly", "post.policy.poly"):
        (root / name).write_bytes(b"\xef\xbb\xbf" + FILES[name].replace("\n", "\r\n").encode())
    refused = json_report(poly("admit", "--json", "--project", root))
    assert (refused["exit"], [step["code"] for step in refused["steps"]]) == (2, ["PL6409", "PL4003"])
    for step in refused["steps"]:
        assert poly(*step["command"].split()[1:], cwd=root).returncode == 0
    run = poly("admit", cwd=root / "policies")
    assert (run.returncode, run.stdout.split()[0]) == (0, "ADMITTED")
    with polynb.load(root / ".poly" / "build") as rt:
        assert rt.certificate.digest in run.stdout
        assert (rt.certificate.test, rt.certificate.verdict) == (False, "FINDINGS")


@pytest.fixture
def lamp(tmp_path):
    """Admitted once and then edited, so that a second admission would write other bytes."""
    site = admitted(tmp_path, {"lamp.poly": LAMP})
    site.write({"lamp.poly": LAMP.replace("lit", "bright")})
    before = written(site)
    yield site
    assert written(site) == before
    site.load(store="memory").close()


def test_an_error_a_bound_or_a_disagreement_is_refused(lamp, monkeypatch):
    assert "PL3901" in [step.code for step in lamp.admit(max_states=1).steps]

    def disagree(*_):
        raise Mismatch("they differ")

    monkeypatch.setattr(modules, "compare_machine", disagree)
    assert [step.code for step in lamp.admit().steps] == ["PL2501"]
    for text in (b"module lamp\nmachine {", b"\xff"):
        (lamp.root / "lamp.poly").write_bytes(text)
        assert (admission := lamp.admit()).steps[0].code
        assert admission.report.verdict == "REFUSED"


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")], ids=["stop", "disk"])
def test_a_failure_at_any_move_of_the_writing_leaves_the_earlier_pair(lamp, monkeypatch, failure):
    for method, name in [("open", "machines.json"), ("rename", "build"), ("replace", "certificate.json")]:
        for turn in range(1 + (method == "rename")):
            real, calls = getattr(Path, method), []

            def failing(path, *rest, real=real, calls=calls, name=name, turn=turn, **more):
                if path.name == name and (calls.append(path) or len(calls) == turn + 1):
                    raise failure
                return real(path, *rest, **more)

            before = written(lamp)
            with monkeypatch.context() as patch:
                patch.setattr(Path, method, failing)
                if isinstance(failure, OSError):
                    assert "No space left" in str(lamp.admit())
                else:
                    with pytest.raises(KeyboardInterrupt):
                        lamp.admit()
            assert written(lamp) == before


def test_what_is_certified_is_what_was_checked_in_full(tmp_path, monkeypatch):
    site, check, asked = Site(tmp_path, {"lamp.poly": LAMP, "handlers/h.py": "A = 1\n"}), checker.check, []
    first = site.admit().certificate.to_dict()

    def edited_meanwhile(compilation, options):
        asked.append(options.reference)
        site.write({"lamp.poly": LAMP.replace("!lit", "true"), "handlers/h.py": "A = 2\n"})
        return check(compilation, options)

    monkeypatch.setattr(checker, "check", edited_meanwhile)
    assert site.admit().certificate.to_dict() == first
    assert asked == ["full", "full"]
    with pytest.raises(polynb.Refusal, match=r"PL6403.*handlers/h\.py"):
        site.load()


def test_an_acceptance_lapses_with_an_edit_but_not_with_a_comment(tmp_path):
    site = admitted(tmp_path, example("hello"))
    text = (site.root / "hello.poly").read_text()
    site.write({"hello.poly": f"// noted\n{text}"})
    assert site.admit()
    site.write({"hello.poly": text.replace('"locked"', '"shut"')})
    [step] = site.admit().steps
    assert step.message.endswith("the module has changed since ada accepted it: sign again")


def test_an_agents_key_accepts_and_signs_nothing(tmp_path):
    site = admitted(tmp_path, FILES)
    agent = keygen("bot", project=site.root, anchor=site.anchor)
    site.edit_manifest(lambda manifest: manifest["agents"].append(msgspec.to_builtins(entry_of(agent.member))))
    sign_keyrings(manifest := read_manifest(site.root, site.anchor))
    program = site.program
    for sign in (program.sign_policy, lambda _, **who: program.accept(program.report.findings[0], **who)):
        for who in ({"by": "bot"}, {"key": agent.file}):
            with pytest.raises(polynb.Refusal, match="only a person's key counts"):
                sign("post", anchor=site.anchor, **who)

    signer = Signer(agent.member.key_id, private_key(f"file:{agent.file}", site.root, manifest.home))
    for path in (*site.root.glob("accepted/*.json"), *site.root.glob("policies/*.json")):
        kept = json.loads(path.read_text())
        record = kept.get("record", kept)
        record |= records.sign(record["kind"], record["subject"], signer, record["at"]).to_dict()
        path.write_text(json.dumps(kept))
    steps = site.admit().steps
    assert [step.code for step in steps] == ["PL6409", "PL4003"]
    assert all("an agent's key" in step.message for step in steps)


def test_placeholders_are_a_limit_in_development_and_refused_in_production(tmp_path):
    data = {f"triage/{path.name}": path.read_text() for path in (ROOT / "examples" / "triage").iterdir()}
    prices = json.loads(data["triage/small.prices.json"]) | {"placeholder": True}
    site = admitted(tmp_path, example("triage") | data | {"triage/small.prices.json": json.dumps(prices)})
    [limit] = (each for each in site.certificate["limits"] if each["id"] == "placeholders")
    assert "triage/small.prices.json" in limit["subjects"]
    assert {"K10", "K15"} <= {each["id"] for each in site.certificate["assumptions"]}
    anchor_keyrings(read_manifest(site.root, site.anchor), production=True)
    assert "triage/small.prices.json is a placeholder, and this project is in production" in str(site.admit())
    with pytest.raises(polynb.Refusal, match="placeholder"):
        site.load()
