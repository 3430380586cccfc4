"""Programs whose decision tables have about a million rows, in shapes that strain different parts of the check."""

FLAGS = [f"f{number}" for number in range(20)]


def read(field):
    return f'machine("big.Desk").{field}'


def rule(name, condition, outcome="deny"):
    return f'obligation {name} "Prose." rule {{ when effect.kind == "pay" require {condition} else {outcome} }}'


def program(fields, entries):
    """The machine has two states, so the time is the table's."""
    lines = "\n  ".join(entries)
    return f"""module big
machine Desk {{
  state {{ paid: bool = false  {" ".join(fields)} }}
  terminal paid
  action Pay()
  effect pay() {{ labels {{ exec }} }}
  on Pay {{ paid' = true  emit pay() }}
}}
policy large {{
  scope "big"
  {lines}
}}
"""


def claimed(fields, condition):
    return program(fields, [rule("all", condition), f'never bad "Prose.": allow when !({condition})'])


def tables():
    flags = [f"{flag}: bool = false" for flag in FLAGS]
    pairs = " && ".join(f"({read(a)} || !{read(b)})" for a, b in zip(FLAGS[:10], FLAGS[10:], strict=True))
    yield "one rule over 20 flags", claimed(flags, pairs)
    outcomes = ("deny", "escalate", "warn")
    rules = [rule(f"rule-{flag}", read(flag), outcomes[number % 3]) for number, flag in enumerate(FLAGS)]
    yield "20 rules, each over one flag", program(flags, rules)
    marks = f"marks: map<0..19, bool> = [{', '.join(['false'] * 20)}]"
    yield "a map of 20 flags", claimed([marks], " || ".join(read(f"marks[{number}]") for number in range(20)))
    digits = [f"{field}: 0..9 = 0" for field in FLAGS[:6]]
    yield "a sum of 6 digits", claimed(digits, " + ".join(map(read, FLAGS[:6])) + " < 30")
    two = ["a: 0..999 = 0", "b: 0..999 = 0"]
    yield "two fields of 0..999, compared", claimed(two, f"{read('a')} <= {read('b')}")
    yield "two fields of 0..999, added", claimed(two, f"{read('a')} + {read('b')} < 777")
