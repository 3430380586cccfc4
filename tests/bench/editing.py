"""Static diagnostics of a long file, as an editor gets them from a real `poly lsp`."""

import re
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from tests.bench.measuring import PROGRAMS
from tests.support.editor import Editor
from tests.support.known_answers import ROOT

EDITS = 30
_EXPLAINED = ROOT / "polynb" / "diagnostics" / "explanations" / "programs"
_PARTS = (
    *(PROGRAMS / f"{name}.poly" for name in ("expense", "exchange", "railway", "copies-7", "commit-9")),
    *(ROOT / "examples" / f"{name}.poly" for name in ("refund", "garden", "crossing")),
    *(_EXPLAINED / f"{name}.poly" for name in ("family", "chat")),
)


def long_module():
    """Ten programs in one module, with configurations, children, effects, a channel and a policy."""
    parts = ["module long\n"]
    for number, path in enumerate(_PARTS):
        text = path.read_text(encoding="utf-8")
        module = re.search(r"^module (\w+)\n", text, re.MULTILINE)
        text = text[module.end() :].replace(f'"{module[1]}.', '"long.').replace(f'scope "{module[1]}"', 'scope "long"')
        for name in re.findall(r"^(?:enum|type|claims|(?:service )?machine|configuration) (\w+)", text, re.MULTILINE):
            text = re.sub(rf"\b{name}\b", f"{name}{number}", text)
        parts.append(text)
    return "".join(parts)


def edits():
    text = long_module()
    with tempfile.TemporaryDirectory() as folder:
        editor = Editor(Path(folder))
        uri = editor.open(Path(folder, "long.poly"), text)
        editor.diagnostics(uri)
        server = psutil.Process(editor.server_pid)
        for name, tail, code in [
            ("no error", "enum Late{} {{ Only }}\n", None),
            ("an unknown name", "type Late{} = {{ part: Missing }}\n", "PL1001"),
            ("a syntax error on the last line", "enum Late{} {{\n", "PL0001"),
        ]:
            walls, began = [], sum(server.cpu_times()[:2])
            for number in range(EDITS):
                start = time.perf_counter()
                editor.edit(uri, text + tail.format(number))
                errors = [each.code for each in editor.diagnostics(uri) if each.severity == 1]
                walls.append(time.perf_counter() - start)
                assert errors == [code] * bool(code), editor.diagnostics(uri)
            cpu = (sum(server.cpu_times()[:2]) - began) / EDITS
            yield name, str(text.count("\n") + 1), *(f"{1000 * each:.0f}" for each in (median(walls), max(walls), cpu))
        editor.quit()
