"""One file that holds a view, its script and its styles, and asks for nothing else."""

import base64
import hashlib
import json
from html import escape
from importlib.resources import files

from polynb.views.explorer.saved import View, payload
from polynb.views.words import visible


def page(view: View, title: str) -> str:
    static = files("polynb.views") / "static"
    script, style = ((static / name).read_text(encoding="utf-8") for name in ("standalone.js", "views.css"))
    # With no `<` in it, no text of a user's can end the element or open a comment.
    data = json.dumps(payload(view)).replace("<", "\\u003c")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{escape(visible(title)).encode('ascii', 'xmlcharrefreplace').decode()}</title>"
        f'<style>{style}</style></head>\n<body class="pn-page"><noscript>This page needs JavaScript.</noscript>'
        f'<script type="application/json" id="polynb-view">{data}</script>\n<script>{script}</script></body></html>\n'
    )
