"""An effect's labels, and the targets that they grant."""

import re

from polynb.compiler.arguments import listed
from polynb.compiler.reporter import Reporter
from polynb.diagnostics import Code
from polynb.syntax import tree

LABELS = (
    "read:repo", "read:private", "read:store", "read:web", "write:store", "write:repo", "write:workspace",
    "egress:public", "egress:external", "exec", "admin",
)  # fmt: skip
EGRESS_LABELS = ("egress:external", "egress:public")
_GRANTED_BY = {
    "egress": EGRESS_LABELS,
    "secrets": ("read:private",),
    "exec": ("exec",),
    "store": ("read:store", "write:store"),
}

# Each pattern finds a way for two programs to disagree about where a URL leads.
_URL_FAULTS = (
    (r"\A(?!https?://)", "it must start with `https://` or `http://`"),
    (r"[\s\x00-\x1f\x7f]", "it holds a space or a control character"),
    (r"\\", "it holds a backslash"),
    (r"[*\[\]{}]", "it holds one of `*[]{}`; a target is already a prefix unless it is `exact`"),
    (r"\?", "it has a query"),
    (r"#", "it has a fragment"),
    (r"\A\w+://[^/]*@", "it names a user"),
    (r"\A\w+://(?![^/:])", "it has no host"),
    (r"\A\w+://[^/]*[A-Z]", "its host must be in lower case"),
    (r"\A(http://[^/:]*:0*80|https://[^/:]*:0*443)(/|\Z)", "it states the default port"),
    (r"\A\w+://[^/:]*:(?![0-9]{1,5}(/|\Z))", "its port is not a number"),
    (r"/\.\.?(/|\Z)", "it has a `.` or `..` segment"),
    (r"%2[eEfF]", "it holds an encoded dot or slash"),
)


def check_labels(owner: tree.Name, line: tree.LabelsLine | None, report: Reporter) -> tuple[str, ...]:
    if line is None:
        hint = "say what it reads, writes or sends, such as `labels { egress:external }`"
        report.warning(owner, f"`{owner.text}` has no labels", hint, Code.UNLABELLED_EFFECT, owner.text)
        return ()
    for label in line.labels:
        if label.text not in LABELS:
            hint = report.guess(label.text, LABELS) or f"the labels are {', '.join(LABELS)}"
            report.error(Code.UNKNOWN_NAME, label, f"there is no label `{label.text}`", hint, label.text)
    return tuple(dict.fromkeys(label.text for label in line.labels))


def check_targets(line: tree.TargetsLine, labels: tuple[str, ...], report: Reporter) -> None:
    for target in line.targets:
        granting = _GRANTED_BY[target.kind]
        # A mistyped label may be the very one that is missing.
        if set(labels).isdisjoint(granting) and set(labels).issubset(LABELS):
            message = f"`{target.kind}` targets need the label {listed(granting, 'or')}"
            report.error(Code.TARGET_NOT_GRANTED, target, message, "add it to the effect's `labels`")
        for place in target.places:
            if target.kind != "egress":
                if place.exact:
                    report.mismatch(place, "only the URL of an `egress` target can be `exact`")
            elif fault := url_fault(place.address.value):
                report.mismatch(place.address, f"this URL cannot be a target: {fault}")


def url_fault(url: str) -> str | None:
    return next((fault for pattern, fault in _URL_FAULTS if re.search(pattern, url)), None)
