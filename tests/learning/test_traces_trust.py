"""`--trust ID=FILE`"""

import json

from polynb.commands import Door, app
from tests.support import learning


def test_a_key_is_trusted_under_the_id_that_it_is_given(tmp_path, monkeypatch):
    site = learning.run_orders(learning.shop(tmp_path), [learning.USUAL])
    [(key_id, pem)] = json.loads((site.root / "poly.json").read_bytes())["run"]["trust"].items()
    monkeypatch.chdir(site.root)
    for name in ("my key.pem", "a=b.pem"):
        (site.root / name).write_text(pem)

    def export(out, trust):
        return app.run(["export", "traces", "--out", out, "--trust", trust], Door())

    assert export("one.jsonl", f"{key_id}={site.root / 'my key.pem'}").exit_code == 0
    assert export("two.jsonl", "a=b.pem").exit_code == 0
    assert key_id in export("three.jsonl", "another=my key.pem").remark
    assert export("three.jsonl", f"{key_id}=lost.pem").remark.startswith("lost.pem cannot be read")
