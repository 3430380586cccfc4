"""A cell that is edited and run again says what the edit did."""

from polynb.views.explorer.saved import MIME
from tests.support.kernel import running_kernel
from tests.support.turnstile import FIXED, TURNSTILE


def test_a_fix_is_told_once_even_after_a_refused_edit(tmp_path):
    with running_kernel(tmp_path) as kernel:
        kernel.run("%load_ext polynb")
        texts = [TURNSTILE, TURNSTILE, FIXED.replace("coins' = 0", "coin' = 0"), FIXED, FIXED]
        cells = [kernel.run(f"%%poly\n{text}") for text in texts]
    assert [cell.ok for cell in cells] == [True, True, False, True, True]
    assert ["since the last check" in cell.text for cell in cells] == [False, False, False, True, False]
    for form in ("text/plain", "text/html", MIME):
        assert "the old witness still runs, and no longer fails" in str(cells[3].outputs[0]["data"][form])
