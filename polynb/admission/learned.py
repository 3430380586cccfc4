"""Reads back what the learning loop put into a project, and gives the certificate its citations."""

from __future__ import annotations

from typing import Any, NamedTuple

from polynb.admission.obstacles import Obstacles
from polynb.compiler import Compilation
from polynb.learning import promotion_files, proposals
from polynb.learning import promotions as entries
from polynb.trust.anchor import Anchor
from polynb.trust.manifest import Manifest


class Citations(NamedTuple):
    promotions: tuple[dict[str, Any], ...] = ()
    refits: tuple[dict[str, Any], ...] = ()


def review(manifest: Manifest, anchor: Anchor | None, compilation: Compilation, obstacles: Obstacles) -> Citations:
    """For a compilation that has a model."""
    promotions: list[dict[str, Any]] = []
    with obstacles.noting():
        promotion_files.recover(manifest.root)
        promotions, faults = entries.review(manifest, anchor, compilation)
        for fault in faults:
            obstacles.add(fault.message, fault.code)
    production, vouched = bool(anchor and anchor.production), {each["rule"] for each in promotions}
    for fault in proposals.faults(manifest.root, compilation, production=production, promoted=vouched):
        obstacles.add(fault.message, fault.code)
    refits: list[dict[str, Any]] = []
    return Citations(tuple(promotions), tuple(refits))
