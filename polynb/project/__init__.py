"""Finds the modules: files, folders, manifests and notebook cells."""

from polynb.project.document import Document, Origin, Place, Project
from polynb.project.loading import load

__all__ = ["Document", "Origin", "Place", "Project", "load"]
