"""A code's explanation as text, JSON and HTML."""

import textwrap
from collections.abc import Iterator
from difflib import ndiff

from polynb.checker.report import Json
from polynb.diagnostics.explanations import Explanation


def explanation_text(explanation: Explanation) -> str:
    code = explanation.code
    paragraphs = [f"{code} {code.name} ({code.severity})", *(textwrap.fill(p, 100) for p in _paragraphs(explanation))]
    paragraphs += (f"{title}:\n\n{textwrap.indent(program, '    ')}" for title, program in _programs(explanation))
    return "\n\n".join(paragraphs)


def explanation_json(explanation: Explanation) -> dict[str, Json]:
    return {
        "code": explanation.code,
        "name": explanation.code.name,
        "severity": explanation.code.severity,
        "meaning": explanation.meaning,
        "advice": explanation.advice,
        "failing": explanation.failing,
        "fixed": explanation.fixed,
        "files": [{"name": file.name, "failing": file.failing, "fixed": file.fixed} for file in explanation.files],
    }


def explanation_html(explanation: Explanation) -> str:
    from polynb.views.html import block, page, prose

    code = explanation.code
    return page(
        f"<div><b>{code} {code.name}</b> ({code.severity})</div>",
        *(f'<div style="margin:6px 0;max-width:800px">{prose(text)}</div>' for text in _paragraphs(explanation)),
        *(f"<details><summary>{title}</summary>{block(text)}</details>" for title, text in _programs(explanation)),
    )


def _paragraphs(explanation: Explanation) -> list[str]:
    return [text for text in (explanation.meaning, explanation.advice) if text]


def _programs(explanation: Explanation) -> Iterator[tuple[str, str]]:
    if explanation.failing is None or explanation.fixed is None:
        return
    yield "A program that has it", explanation.failing.strip("\n")
    yield from ((f"Its {file.name}", file.failing.strip("\n")) for file in explanation.files)
    if explanation.fixed != explanation.failing:
        yield "The same, fixed", explanation.fixed.strip("\n")
    for file in explanation.files:
        if file.fixed != file.failing:
            yield f"The same {file.name}, fixed", file.fixed.strip("\n")
    versions = [(explanation.failing, explanation.fixed), *((file.failing, file.fixed) for file in explanation.files)]
    changes = (line for old, new in versions for line in ndiff(old.splitlines(), new.splitlines()))
    yield "What changed", "\n".join(line for line in changes if line[0] in "-+")
