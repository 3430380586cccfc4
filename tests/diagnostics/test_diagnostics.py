from polynb.diagnostics import Code, Verdict, did_you_mean


def test_the_worst_verdict_wins():
    order = ["REFUSED", "FINDINGS", "INCONCLUSIVE", "UNDERPOWERED", "CLEAN"]
    assert [Verdict.worst(map(Verdict, reversed(order[start:]))) for start in range(5)] == order
    assert Verdict.worst([]) is Verdict.CLEAN
    assert [Verdict(name).exit_code for name in order] == [2, 1, 2, 2, 0]


def test_a_code_has_a_name_and_a_severity():
    assert Code("PL3201").name == "DEADLOCK"
    codes = ["PL1201", "PL3201", "PL3901", "PL6301"]
    assert [Code(code).severity for code in codes] == ["error", "finding", "note", "warning"]


def test_only_a_close_name_is_suggested():
    assert did_you_mean("lokced", ["open", "locked"]) == "did you mean `locked`?"
    assert did_you_mean("OPEN", ["Open"]) == "did you mean `Open`?"
    assert did_you_mean("coins", ["open", "locked"]) is None
    assert did_you_mean("open", ["open"]) is None
