"""A project in a test's folder, with keys and an anchor folder of its own."""

import json

import polynb
from polynb.trust.founding import init


class Site:
    def __init__(self, folder, files):
        self.root, self.anchor = folder / "project", folder / "anchor"
        init(self.root, self.anchor, person="ada")
        self.write(files)

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def edit_manifest(self, change):
        manifest = json.loads((self.root / "poly.json").read_text())
        change(manifest)
        self.write({"poly.json": json.dumps(manifest)})

    @property
    def program(self):
        return polynb.Program.from_path(self.root)

    def admit(self, **options):
        return self.program.admit(anchor=self.anchor, **options)

    def sign_all(self):
        """Signs each policy and accepts each finding, as the project's person."""
        program = self.program
        for file in program.report._report.files:
            for policy in file.policies:
                program.sign_policy(policy.scope, anchor=self.anchor)
        for finding in program.report.findings:
            program.accept(finding, anchor=self.anchor)

    def load(self, **options):
        return polynb.load(**{"project": self.root, "anchor": self.anchor} | options)


def admitted(folder, files):
    site = Site(folder, files)
    if not (admission := site.admit()):
        site.sign_all()
        admission = site.admit()
    assert admission, str(admission)
    site.certificate = admission.certificate.to_dict()
    return site
