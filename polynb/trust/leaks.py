"""Finds private keys and well-known tokens in a file that is to be certified."""

import re

from polynb.diagnostics import Code
from polynb.trust.errors import Refusal

# Each shape starts with one fixed character, and has a `|` only inside brackets.
_TOKENS = {
    "an AWS access key": [rb"A[KS]IA[0-9A-Z]{16}(?![0-9A-Za-z])"],
    "a GitHub token": [rb"gh[pousr]_[A-Za-z0-9]{30}", rb"github_pat_\w{22}"],
    "a GitLab token": [rb"glpat-[\w-]{20}"],
    "a Slack token": [rb"xox[abeprs]-[A-Za-z0-9-]{10}", rb"xapp-\d-[A-Za-z0-9-]{10}"],
    "a Slack webhook": [rb"hooks\.slack\.com/services/T\w{5,20}/B\w{5,20}/\w{20}"],
    "a Stripe key": [
        rb"rk_(?:live|test)_[A-Za-z0-9]{16}",
        rb"sk_(?:live|test)_[A-Za-z0-9]{16}",
        rb"whsec_[A-Za-z0-9]{24}",
    ],
    "a model provider's key": [
        rb"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20}",
        rb"sk-[A-Za-z0-9]{20}",
        rb"hf_[A-Za-z0-9]{34}",
    ],
    "a Google key or token": [rb"AIza[\w-]{35}", rb"ya29\.[\w-]{20}", rb"GOCSPX-[\w-]{20}", rb"1//0[\w-]{40}"],
    "a SendGrid key": [rb"SG\.[\w-]{22}\.[\w-]{43}"],
    "a package registry's token": [rb"npm_[A-Za-z0-9]{36}", rb"pypi-AgE[\w-]{40}"],
    "a JSON web token": [rb"eyJ[\w-]{10,}+\.eyJ[\w-]{10,}+\.[\w-]{10}"],
}
# A token starts a word, or follows an escaped line end, as it does in a JSON string.
# That is asked after its first character, since `re` skips quickly only to a fixed start.
_STARTED = rb"(?:(?<![A-Za-z0-9_-].)|(?<=\\[nrt].))"
_SHAPES = {
    "a private key": rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----|MC4CAQAwBQYDK2VwBCIEI[A-Za-z0-9+/]{43}",
    **{noun: b"|".join(each[:1] + _STARTED + each[1:] for each in shapes) for noun, shapes in _TOKENS.items()},
}


def refuse_secrets(name: str, content: bytes) -> None:
    """The message never repeats the secret."""
    for noun, pattern in _SHAPES.items():
        if found := re.search(pattern, content):
            line = content.count(b"\n", 0, found.start()) + 1
            message = f"{name}, line {line}, holds what looks like {noun}; take it out, and replace it if it is real"
            raise Refusal(message, Code.SECRET_IN_CONFIG)
