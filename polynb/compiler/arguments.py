"""Pairs written arguments with the parameters that they fill."""

from collections.abc import Sequence

from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import Signature
from polynb.syntax import tree


def pair_arguments(
    signature: Signature, written: Sequence[tree.Argument], at: tree.Node, report: Reporter, *, partial: bool = False
) -> dict[str, tree.Expr]:
    """The expression for each parameter, in declared order. Unless `partial`, a missing one is an error."""
    names = [parameter.name for parameter in signature.parameters]
    takes = f"`{signature.name}` takes " + (f"({', '.join(names)})" if names else "no arguments")
    errors = report.error_count
    given: dict[str, tree.Expr] = {}
    for position, argument in enumerate(written):
        if (argument.name is None) != (written[0].name is None):
            report.mismatch(argument, "arguments are either all named or all positional")
            break
        if argument.name is None:
            if position == len(names):
                report.mismatch(argument, f"there are too many arguments: {takes}")
                break
            given[names[position]] = argument.value
        elif argument.name.text not in names:
            report.unknown(argument.name, f"`{signature.name}` has no parameter `{argument.name.text}`", names, takes)
        elif argument.name.text in given:
            report.mismatch(argument.name, f"`{argument.name.text}` is given twice")
        else:
            given[argument.name.text] = argument.value
    missing = [name for name in names if name not in given]
    if missing and not partial and report.error_count == errors:
        report.mismatch(at, f"`{signature.name}` needs a value for {listed(missing)}", takes)
    return {name: given[name] for name in names if name in given}


def listed(names: Sequence[str], conjunction: str = "and", total: int | None = None) -> str:
    """`a`, `b` and `c`; a long list is cut short. `total` is the length of a list of which these are the first."""
    total = len(names) if total is None else total
    shown = [f"`{name}`" for name in names[:6]]
    if total > len(shown):
        shown.append(f"{total - len(shown):,} more")
    return f"{', '.join(shown[:-1])} {conjunction} {shown[-1]}" if len(shown) > 1 else "".join(shown)
