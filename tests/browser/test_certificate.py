"""The certificate and the steps before it, in a notebook that is not trusted."""

import json
import os

from playwright.sync_api import expect

from tests.admission.programs import FILES
from tests.support.admitted import Site

HOSTILE = '<img src=x onerror="document.title=1"> $a$ and $b$'


def test_a_certificate_reads_in_both_themes_and_its_text_stays_text(lab, tmp_path):
    plain = {"handlers/mailer.py": "", "assumptions.json": json.dumps(["The post office is open.", HOSTILE])}
    site = Site(tmp_path, FILES | plain)
    lab.new(
        f"import polynb\nprogram = polynb.Program.from_path({str(site.root)!r})\n"
        f"program.admit(anchor={str(site.anchor)!r})",
        'program.sign_policy("post")\nprogram.accept(program.report.findings[0])\nprogram.admit()',
    )
    lab.run(0)
    expect(lab.run(1)).to_contain_text("ADMITTED WITH FINDINGS")
    lab.reopen(trusted=False)
    for theme in ("light", "dark"):
        lab.set_theme(theme)
        expect(lab.output(0).locator("li")).to_have_count(2)
        expect(lab.output(1).get_by_text(HOSTILE)).to_be_visible()
        expect(lab.output(1).locator("img, mjx-container")).to_have_count(0)
        if folder := os.environ.get("POLY_SCREENSHOTS"):
            lab.page.screenshot(path=f"{folder}/certificate-{theme}.png")
    expect(folded := lab.output(1).get_by_text("post.policy.poly")).to_be_hidden()
    lab.output(1).locator("summary", has_text="Files and people").press("Space")
    expect(folded).to_be_visible()
