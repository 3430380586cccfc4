import pytest

from polynb.notebook.underlines import KEY
from tests.support.kernel import running_kernel

MACHINE = "service machine M {\n  state { n : 0..1 = 0 }\n  action Go()\n  on Go { n' = 1 }\n}"


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    with running_kernel(tmp_path_factory.mktemp("underlines")) as kernel:
        kernel.run("%load_ext polynb")
        yield kernel


def marked(kernel, cell):
    """Each underline's line, text and severity, cut as JavaScript would cut it."""
    found = []
    for line in kernel.run(cell).outputs[0]["metadata"].get(KEY, []):
        assert line["text"] == cell.split("\n")[line["line"] - 1].strip()
        units = line["text"].encode("utf-16-le")
        for mark in line["marks"]:
            found.append((line["line"], units[2 * mark["from"] : 2 * mark["to"]].decode("utf-16-le"), mark["severity"]))
    return found


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (f"%%poly\n{MACHINE}", []),
        ("%%poly named\n" + MACHINE.replace("= 1", "= m"), [(5, "m", "error")]),
        ("\n\n%%poly\nmodule own\n" + MACHINE.replace("= 1", "= m"), [(8, "m", "error")]),
        (
            "%%poly\n" + MACHINE.replace("  on Go {", '\ton Go {\trequire "😀世" == 𠮷 else reject "a"'),
            [(5, "𠮷", "error")],
        ),
        ("  %%poly\n  " + MACHINE.replace("= 1", "= m").replace("\n", "\n  "), [(5, "m", "error")]),
        ("%%poly\r\n" + MACHINE.replace("= 1", "= m").replace("\n", "\r\n"), [(5, "m", "error")]),
        ("%%poly\n" + MACHINE.replace("1 }", "1\ncancel t }"), [(5, "on Go { n' = 1", "finding"), (6, "t", "warning")]),
        ("%%poly --into no.Such\naction A()", [(1, "%%poly --into no.Such", "error")]),
        ("%%poly\nenum E {\n A,\n\n", [(3, ",", "error")]),
    ],
)
def test_marks_the_text_at_fault(kernel, cell, expected):
    assert marked(kernel, cell) == expected


def test_a_fragment_marks_its_own_lines_and_not_those_of_an_earlier_one(kernel):
    kernel.run(f"%%poly host\n{MACHINE}")
    first = "%%poly --into host.M\naction Stop()  on Stop { n' = 0 }  invariant zero: n == 0"
    assert marked(kernel, first) == [(2, "invariant zero: n == 0", "finding")]
    second = "%%poly --into host.M\ninvariant small: n < 2"
    assert marked(kernel, second) == [(1, "%%poly --into host.M", "finding")]


def test_a_refused_fragment_is_not_stale_and_leaves_its_module_bound(kernel):
    kernel.run(f"%%poly kept\n{MACHINE}")
    refused = kernel.run("%%poly --into kept.M\ninvariant typo: m == 0")
    assert "PL1001" in refused.text
    assert "stale" not in refused.text
    assert kernel.value("kept") == "<Program kept: CLEAN>"


@pytest.mark.parametrize(
    ("cell", "matches"),
    [("%%poly\n// 😀\nmach", ["machine"]), ("%%poly\npri", []), ("%%poly --qu", ["--quiet"]), ("prin", ["print"])],
)
def test_the_kernel_keeps_python_names_out_of_a_poly_cell(kernel, cell, matches):
    reply = kernel.client.complete(cell, reply=True, timeout=60)["content"]
    assert reply["matches"] == matches
    assert all(match.startswith(cell[reply["cursor_start"] : reply["cursor_end"]]) for match in matches)
    assert not matches or reply["cursor_start"] < len(cell)
