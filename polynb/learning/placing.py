"""Decides where a promoted rule goes, and gives that file's new text. It writes nothing."""

from __future__ import annotations

from textwrap import indent

from polynb.compiler import Compilation, Unit
from polynb.learning import rule_text
from polynb.learning.candidates import Candidate
from polynb.learning.promotions import Entry, holders
from polynb.model.modules import Model
from polynb.model.proposals import scopes_of_machines
from polynb.project.document import split_lines
from polynb.trust.errors import Refusal


def scope_for(model: Model, candidate: Candidate, rule: rule_text.Rule, given: str | None) -> str | None:
    """None for a property. An obligation goes to the one scope that its machine runs in, unless `given` another."""
    machine = candidate.bindings["machine"]
    if (scopes := scopes_of_machines(model).get(machine)) is None:
        step = 'if it is in a notebook, write it to a project with `program.save("DIR")`, and promote it there'
        raise Refusal(f"no module of this project has the machine `{machine}`; {step}")
    if not rule.is_obligation:
        if given is not None:
            raise Refusal(f"`{rule.name}` is a property of `{machine}`, and only an obligation takes a scope")
        return None
    if given is None and len(scopes) != 1:
        raise Refusal(f"`{machine}` runs in the scopes {', '.join(scopes)}; give the scope that the rule is for")
    return scopes[0] if given is None else given


def home_of(compilation: Compilation, candidate: Candidate, scope: str | None) -> Unit:
    """The first policy of a scope goes beside the machine."""
    unit = holders(compilation, candidate, scope)[0] or holders(compilation, candidate, None)[0]
    if unit is None:
        step = "for a rule on its effects, write a policy by hand"
        raise Refusal(f"the machine `{candidate.bindings['machine']}` is generated, and has no source to edit; {step}")
    return unit


def text_with(text: str, compilation: Compilation, entry: Entry) -> str:
    """`text`, the file of the rule's home, with the rule under its marker. Markers of earlier promotions remain."""
    rule, (_, found) = entry.rule, holders(compilation, entry.candidate, entry.scope)
    if (written := rule_text.named(found, rule.name)) is not None:
        if not rule.is_same(written):
            raise Refusal(f"{entry.place} has another `{rule.name}`; make the two the same, or rename or delete one")
        above = split_lines(text)[max(written.span.line - 2, 0)]
        return text if above.strip() == entry.marker else rule_text.with_line_above(text, written, entry.marker)
    marked = f"{entry.marker}\n{rule.text}"
    if found or entry.scope is None:
        return rule_text.with_last_entry(text, found[-1], marked)
    return rule_text.with_policy(text, f"mined-{entry.candidate.id}-policy", entry.scope, marked)


def refusal_for_python(entry: Entry) -> Refusal:
    fault = f"{entry.file} is written in Python, which promote does not edit"
    text, name = entry.text, entry.rule.name.replace("-", "_")
    if entry.scope is not None:
        step = f"Put this in a policy of the scope `{entry.scope}`, in a .poly file that poly.json lists"
    elif entry.refinement:
        step = f"Add this to the class as the method `{name}`"
    else:
        step = "Add this method to the class, with its imports from polynb.embed"
        text = f"@path_property\ndef {name}(self) -> bool:\n    return {text.partition(': ')[2]}"
    return Refusal(f"{fault}. {step}, and promote again:\n{indent(text, '    ')}")
