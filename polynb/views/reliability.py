"""A refit as text, and as HTML with its reliability plot. Neither holds a path, a key or a time."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from math import sqrt
from typing import TYPE_CHECKING

from polynb.views.html import page, prose
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.learning.refitting import Refitted
    from polynb.learning.reliability import Points, Reliability

# Both have a contrast of 3 to 1 or more on white and on black. All else takes the colour of the page's text.
_OLD, _NEW = "#d55e00", "#1f8ad1"
_SIDE, _LEFT, _TOP = 200, 52, 56
_NEXT = "The old map stays in force until the source names the new file and the project is admitted again."


def _heading(refit: Refitted) -> str:
    return visible(
        f"{refit.decision} by {refit.model}: version {refit.old_version} to {refit.version}, "
        f"from {counted(refit.verdicts, 'verdict')} ({refit.right:,} right)"
    )


def _errors(refit: Refitted) -> list[tuple[str, str, str]]:
    before, held_out, fitted = (f"{each.error:.3f}" for each in refit.measures)
    return [
        ("before", before, "the old map, on these answers"),
        ("after", held_out, "held out: each fifth of the answers, under a fit to the other four"),
        ("as fitted", fitted, "on the very answers that it was fitted to, so near 0 whatever the model does"),
    ]


def _notes(refit: Refitted) -> list[str]:
    return [visible(each) for each in (*refit.cautions, *(f"Not counted: {each}" for each in refit.ignored), _NEXT)]


def refit_text(refit: Refitted) -> str:
    lines = [f"REFITTED  {_heading(refit)}", "calibration error"]
    lines += [f"  {label:<9}  {figure}  {meaning}" for label, figure, meaning in _errors(refit)]
    for title, reliability in (("before", refit.measures.before), ("after, held out", refit.measures.held_out)):
        lines.append(f"{title:<17}confidence  right  answers")
        lines += [f"{each.confidence:27.2f}{each.right:7.2f}{each.answers:9,}" for each in reliability.bins]
    return "\n".join([*lines, *_notes(refit)])


def refit_html(refit: Refitted) -> str:
    before, held_out, _ = refit.measures
    panels = [
        _plot("Before", f"error {before.error:.3f}", before, _OLD),
        _plot("After", f"error {held_out.error:.3f}, held out", held_out, _NEW),
        _maps(refit),
    ]
    errors = "".join(
        f'<div><span style="display:inline-block;width:5em">{label}</span><b>{figure}</b>&ensp;{meaning}</div>'
        for label, figure, meaning in _errors(refit)
    )
    return page(
        f"<div><b>Refitted</b> {escape(_heading(refit))}</div>",
        f'<div style="margin:6px 0">{"".join(panels)}</div>',
        '<div style="opacity:0.8">A dot is the answers in one tenth of the scale, and its area is their number. '
        "Below the diagonal, the model is overconfident.</div>",
        '<div style="margin:8px 0"><b>Calibration error</b>, the mean distance of an answer\'s dot from the diagonal',
        f"{errors}</div>",
        *(f"<div>{prose(each)}</div>" for each in _notes(refit)),
    )


def _x(share: float) -> str:
    return f"{_LEFT + share * _SIDE:.1f}"


def _y(share: float) -> str:
    return f"{_TOP + (1 - share) * _SIDE:.1f}"


def _plot(title: str, detail: str, reliability: Reliability, colour: str) -> str:
    total, marks = sum(each.answers for each in reliability.bins), []
    for each in reliability.bins:
        x, y, radius = _x(each.confidence), _y(each.right), max(14 * sqrt(each.answers / total), 2)
        told = f"{counted(each.answers, 'answer')}: confidence {each.confidence:.2f}, right {each.right:.2f}"
        marks.append(
            f'<path d="M{x} {_y(each.confidence)}V{y}" stroke="{colour}" stroke-width="1.5"/>'
            f'<circle cx="{x}" cy="{y}" r="{radius:.1f}" fill="{colour}" fill-opacity="0.6" stroke="{colour}">'
            f"<title>{told}</title></circle>"
        )
    return _panel(title, detail, "confidence", "share that was right", "".join(marks))


def _maps(refit: Refitted) -> str:
    old = f'<path d="{_staircase(refit.old_points)}" stroke="{_OLD}" stroke-dasharray="5 3"/>'
    new = f'<path d="{_staircase(refit.points)}" stroke="{_NEW}"/>'
    legend = f'<tspan fill="{_OLD}">- - -</tspan> old&#8195;<tspan fill="{_NEW}">&#8212;&#8212;</tspan> new'
    return _panel("The map", legend, "raw confidence", "confidence", f'<g fill="none" stroke-width="2">{old}{new}</g>')


def _staircase(points: Points) -> str:
    # A step of under a pixel is not seen, and the identity has a thousand of them.
    steps = {round(raw * _SIDE / 1000): (raw, value) for raw, value in points}.values()
    return f"M{_x(0)} {_y(0)}{''.join(f'H{_x(raw / 1000)}V{_y(value / 1000)}' for raw, value in steps)}H{_x(1)}"


def _axes() -> Iterator[str]:
    for tick in (0, 0.2, 0.4, 0.6, 0.8, 1):
        lines = f"M{_x(tick)} {_y(0)}V{_y(1)}M{_x(0)} {_y(tick)}H{_x(1)}"
        yield f'<path d="{lines}" stroke="currentColor" stroke-opacity="0.15"/>'
        yield f'<text x="{_x(tick)}" y="{_TOP + _SIDE + 18}">{tick}</text>'
        yield f'<text x="{_LEFT - 8}" y="{_y(tick)}" dy="4" text-anchor="end">{tick}</text>'
    yield f'<path d="M{_x(0)} {_y(0)}L{_x(1)} {_y(1)}" stroke="currentColor" stroke-opacity="0.55"/>'


def _panel(title: str, detail: str, across: str, up: str, marks: str) -> str:
    wide, high = _LEFT + _SIDE + 20, _TOP + _SIDE + 44
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{wide}" height="{high}" viewBox="0 0 {wide} {high}" '
        f'role="img" aria-label="{title}: {up} against {across}" fill="currentColor" font-size="11" '
        f'text-anchor="middle">{"".join(_axes())}{marks}<g font-size="12">'
        f'<text x="{_x(0.5)}" y="18" font-size="14" font-weight="700">{title}</text>'
        f'<text x="{_x(0.5)}" y="36">{detail}</text><text x="{_x(0.5)}" y="{high - 8}">{across}</text>'
        f'<text transform="translate(16 {_y(0.5)}) rotate(-90)">{up}</text></g></svg>'
    )
