"""Builds programs as `poly build` does, and reads the artefacts back."""

import json

from polynb import syntax
from polynb.checker.build import build
from polynb.reference.artefacts import differences
from tests.support.edits import compiled, errors


class Built:
    def __init__(self, *texts, folder=None):
        self.folder = folder
        self.trees = [syntax.parse(text) for text in texts]
        compilation = compiled(*texts, folder=folder)
        assert compilation.model, errors(*texts, folder=folder)
        self.files = build(compilation).files

    def differences(self, files=None):
        return differences(self.trees, self.files if files is None else files, self.data)

    def data(self, module, path):
        return json.loads((self.folder / path).read_text(encoding="utf-8-sig"))
