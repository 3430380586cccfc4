"""A refit as text, and as HTML with its reliability plot. Neither holds a path, a key or a time."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from math import sqrt
from typing import TYPE_CHECKING

from polynb.views.html import image, page, prose
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.learning.refitting import Refitted
    from polynb.learning.reliability import Points, Reliability

_OLD, _NEW = "#d55e00", "#0072b2"
_SIDE, _LEFT, _TOP = 200, 52, 60
_WIDE, _HIGH = _LEFT + _SIDE + 20, _TOP + _SIDE + 48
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


def refit_svg(refit: Refitted) -> str:
    """On its own white ground: a notebook that is not trusted shows it only as an image, which no theme reaches."""
    before, held_out, _ = refit.measures
    panels = [
        _plot("Before", f"error {before.error:.3f}", before, _OLD),
        _plot("After", f"error {held_out.error:.3f}, held out", held_out, _NEW),
        _maps(refit),
    ]
    placed = "".join(f'<g transform="translate({place * _WIDE})">{each}</g>' for place, each in enumerate(panels))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{len(panels) * _WIDE}" height="{_HIGH}" fill="#1f2933" '
        'font-family="Helvetica,Arial,sans-serif" font-size="12" text-anchor="middle">'
        f'<rect width="100%" height="100%" fill="#fff"/>{placed}</svg>'
    )


def refit_html(refit: Refitted) -> str:
    errors = "".join(
        f'<div><span style="display:inline-block;width:5em">{label}</span><b>{figure}</b>&ensp;{meaning}</div>'
        for label, figure, meaning in _errors(refit)
    )
    return page(
        f"<div><b>Refitted</b> {escape(_heading(refit))}</div>",
        image(refit_svg(refit), "The reliability plot before and after the refit, and both maps"),
        '<div style="opacity:0.8">Each dot is a bin of answers, and its area is their number. '
        "A dot below the diagonal is overconfident.</div>",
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
        x, y, share = _x(each.confidence), _y(each.right), each.answers / total
        # A gap is drawn as wide as it weighs, so that its ink is its part of the error.
        marks.append(
            f'<path d="M{x} {_y(each.confidence)}V{y}" stroke="{colour}" stroke-width="{max(14 * share, 0.8):.1f}" '
            f'opacity="0.35"/><circle cx="{x}" cy="{y}" r="{max(12 * sqrt(share), 1.5):.1f}" fill="{colour}"/>'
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
        yield f'<path d="{lines}" stroke="#e4e7eb"/>'
        yield f'<text x="{_x(tick)}" y="{_TOP + _SIDE + 18}">{tick}</text>'
        yield f'<text x="{_LEFT - 8}" y="{_y(tick)}" dy="4" text-anchor="end">{tick}</text>'
    yield f'<path d="M{_x(0)} {_y(0)}L{_x(1)} {_y(1)}" stroke="#7b8794"/>'


def _panel(title: str, detail: str, across: str, up: str, marks: str) -> str:
    return (
        f'{"".join(_axes())}{marks}<text x="{_x(0.5)}" y="22" font-size="14" font-weight="700">{title}</text>'
        f'<text x="{_x(0.5)}" y="40">{detail}</text><text x="{_x(0.5)}" y="{_HIGH - 12}">{across}</text>'
        f'<text transform="translate(18 {_y(0.5)}) rotate(-90)">{up}</text>'
    )
