"""A certificate, or the steps that remain before one, as text and as HTML."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING

from polynb.views.certificate_data import Row, Section, sections, standing, summary
from polynb.views.html import block, page, prose
from polynb.views.words import counted, pad, visible, width

if TYPE_CHECKING:
    from polynb.admission.obstacles import Obstacle
    from polynb.trust.certificate import Certificate

_MOST_STEPS = 100
_CLEAN = ("1px solid #009e73", "#007a59;border-radius:12px", "✓ ADMITTED")
_UNTOUCHED = "Any earlier build and certificate are as they were."


def certificate_text(certificate: Certificate) -> str:
    lines = [f"ADMITTED  {visible(certificate.name)}", summary(certificate), standing(certificate)]
    for section in sections(certificate):
        lines += ["", section.title, *_lines(section)]
    return "\n".join(lines)


def _lines(section: Section) -> Iterator[str]:
    columns = max(width(row.label) for row in section.rows)
    for row in section.rows:
        yield "  " + "  ".join(filter(None, [pad(row.label, columns), row.subject, row.text]))
        yield from (f"    {' ' * (columns and columns + 2)}{line}" for line in row.details)
    if section.more:
        yield f"  {_more(section.more)}"


def _more(count: int) -> str:
    return f"and {count:,} more, which certificate.json lists"


def steps_text(steps: Sequence[Obstacle]) -> str:
    lines = [f"NOT ADMITTED  {_remain(steps)} {_UNTOUCHED}"]
    for number, step in enumerate(steps, 1):
        lines.append(f"{number:>3}. {visible(str(step))}")
        lines += [f"       {visible(step.command)}"] if step.command else []
    return "\n".join(lines)


def _remain(steps: Sequence[Obstacle]) -> str:
    return f"{counted(len(steps), 'step')} remain{'s' * (len(steps) == 1)}."


def certificate_html(certificate: Certificate) -> str:
    # Its sign, border and badge set one with accepted findings apart by more than colour.
    look = ("2px solid #d55e00", "#b84a00", "! ADMITTED WITH FINDINGS") if certificate.accepted else _CLEAN
    name = f"<b>{escape(visible(certificate.name))}</b>"
    said = f'<div style="margin-top:6px">{summary(certificate)}</div><div>{standing(certificate)}</div>'
    return page(_banner(*look, name + said), *map(_section, sections(certificate)))


def steps_html(steps: Sequence[Obstacle]) -> str:
    items = "".join(f'<li style="margin:8px 0">{_step(step)}</li>' for step in steps[:_MOST_STEPS])
    more = f"<div>and {len(steps) - _MOST_STEPS:,} more; print it to see them all</div>" * (len(steps) > _MOST_STEPS)
    banner = _banner("4px double #cc79a7", "#7d2a58", "⊘ NOT ADMITTED", f"{_remain(steps)} {_UNTOUCHED}")
    return page(banner, f"<ol>{items}</ol>", more)


def _step(step: Obstacle) -> str:
    code = f"<b>{step.code.value} {step.code.name}</b> " if step.code else ""
    return code + prose(visible(step.message)) + (block(visible(step.command)) if step.command else "")


def _banner(border: str, badge: str, title: str, markup: str) -> str:
    return (
        f'<div style="border:{border};border-radius:4px;padding:8px 12px;margin:4px 0">'
        f'<b style="color:#fff;background:{badge};padding:3px 10px;margin-right:8px">{title}</b> {markup}</div>'
    )


def _section(section: Section) -> str:
    more = f"<div>{_more(section.more)}</div>" if section.more else ""
    count = f'<span style="opacity:0.7">({len(section.rows) + section.more:,})</span>'
    return (
        f'<details{"" if section.folded else " open"} style="margin:8px 0">'
        f"<summary><b>{escape(section.title)}</b> {count}</summary>{''.join(map(_row, section.rows))}{more}</details>"
    )


def _row(row: Row) -> str:
    subject = f'<b style="margin-right:10px">{escape(row.subject)}</b> ' if row.subject else ""
    details = "".join(f'<div style="opacity:0.8">{prose(line)}</div>' for line in row.details)
    label = f'<div style="float:left;opacity:0.7">{escape(row.label)}</div>'
    return (
        f'<div style="border-top:1px solid rgba(128,128,128,0.25);margin-left:16px;padding:3px 0">{label}'
        f'<div style="margin-left:{110 if row.label else 0}px;overflow-wrap:anywhere">'
        f"{subject}{prose(row.text)}{details}</div></div>"
    )
