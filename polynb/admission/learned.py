"""Reads back what the learning loop put into a project, and gives the certificate its citations."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from polynb.admission.obstacles import Obstacles
from polynb.compiler import Compilation
from polynb.learning import promotion_files, proposals
from polynb.learning import promotions as entries
from polynb.learning.refits import review as review_refit
from polynb.model.declarations import Calibration
from polynb.model.walk import find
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
    refits = _refits(manifest, anchor, compilation, obstacles)
    return Citations(tuple(promotions), tuple(refits))


def _refits(
    manifest: Manifest, anchor: Anchor | None, compilation: Compilation, obstacles: Obstacles
) -> list[dict[str, Any]]:
    calibrations = {
        (unit.source.folder or Path()) / each.path: each
        for unit in compilation.units
        if compilation.model
        for each in find(compilation.model.module(unit.name or ""), Calibration)
    }
    cited = {}
    for path, calibration in calibrations.items():
        with obstacles.noting():
            if citation := review_refit(manifest, anchor.id if anchor else "", path, calibration):
                cited[citation["path"]] = citation
    return list(cited.values())
