"""Short ways to build a reference configuration or family from text, and to drive it."""

from polynb import reference, syntax
from polynb.syntax import tree


def program(text, *others):
    """Module `m`, whose declarations are `text`. `others` are whole modules."""
    trees = [syntax.parse(source) for source in (f"module m\n{text}", *others)]
    assert all(isinstance(parsed, tree.Module) for parsed in trees), trees
    return reference.Program(trees)


def configuration(text, *others, name="c"):
    return program(text, *others).configuration("m", name)


def family(text):
    return program(text).family("m", "P")


def spell(move):
    """A move as text, such as `Go(1)@a` for an input and `deny:Ping@b` for anything else."""
    data = f"({','.join(map(str, move.data.values()))})" if move.data else ""
    return f"{'' if move.via == 'input' else move.via + ':'}{move.action}{data}@{move.target}"


def offered(system, state):
    return [spell(step.move) for step in system.steps(state)]


def walk(system, moves):
    """The steps that these spelt moves take from the initial state."""
    steps = []
    for word in moves.split():
        state = steps[-1].post if steps else system.initial
        steps.append(next(step for step in system.steps(state) if spell(step.move) == word))
    return steps


def after(system, moves):
    return walk(system, moves)[-1].post


def states_along(system, moves):
    states = [system.initial]
    for move in moves or ():
        states.append(next((step.post for step in system.steps(states[-1]) if step.move == move), states[-1]))
    return states[1:]


def replayed(system, summary):
    """Each finding as its code, subject and spelt witness, with `|` where a cycle starts."""
    found = []
    for finding in summary.findings:
        assert system.replay(finding, states_along(system, finding.inputs)) is None
        words = [spell(move) for move in finding.inputs or ()]
        if finding.cycle is not None:
            words.insert(finding.cycle, "|")
        found.append((finding.code, finding.subject, None if finding.inputs is None else " ".join(words)))
    return found


def findings(system):
    return replayed(system, system.check())


def judge(system, code, subject, moves):
    """What replay says of a witness that takes these spelt moves."""
    words = moves.split()
    steps = walk(system, moves.replace("|", ""))
    cycle = words.index("|") if "|" in words else None
    finding = reference.Finding(code, subject, tuple(step.move for step in steps), cycle)
    return system.replay(finding, [step.post for step in steps])
