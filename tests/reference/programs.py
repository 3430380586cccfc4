"""Short ways to build a reference machine from text and to read its witnesses."""

from polynb import reference, syntax
from polynb.syntax import tree


def machine(text, *others, representatives=None):
    """Machine `M` of module `m`, whose declarations are `text`. `others` are whole modules."""
    trees = [syntax.parse(source) for source in (f"module m\n{text}", *others)]
    assert all(isinstance(parsed, tree.Module) for parsed in trees), trees
    return reference.Program(trees).machine("m", "M", representatives)


def machines(text):
    """Each machine of a whole module, by name."""
    module = syntax.parse(text)
    program = reference.Program([module])
    names = [node.name.text for node in module.declarations if isinstance(node, tree.Machine)]
    return {name: program.machine(module.name.text, name) for name in names}


def states_along(subject, inputs):
    states = [subject.initial]
    for given in inputs or ():
        states.append(states[-1] if given.action == "(stutter)" else subject.step(states[-1], given).post)
    return states[1:]


def replay(subject, finding):
    return subject.replay(finding, states_along(subject, finding.inputs))


def spell(inputs):
    """Inputs as text, such as `Call(2) Open`."""
    words = [f"{i.action}({','.join(map(str, i.data.values()))})" if i.data else i.action for i in inputs]
    return " ".join(words)


def findings(subject, **options):
    """Each finding as its code, subject and spelt witness, once it has been replayed."""
    found = subject.check(**options).findings
    assert [replay(subject, finding) for finding in found] == [None] * len(found)
    return [(f.code, f.subject, None if f.inputs is None else spell(f.inputs)) for f in found]


def offered(subject, parameter):
    """The distinct values of a parameter, in input order."""
    values = []
    for given in map(subject.input, range(subject.input_count)):
        if parameter in given.data and given.data[parameter] not in values:
            values.append(given.data[parameter])
    return values
