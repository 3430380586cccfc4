"""`poly graph`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
from cyclopts import Parameter
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.check import reported
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, Mark, command
from polynb.commands.writing import write_whole
from polynb.program.limits import BadArgument, options_from
from polynb.program.program import NothingToDraw, Program, Refused
from polynb.project import load
from polynb.views.json_report import json_text
from polynb.views.words import visible

if TYPE_CHECKING:
    from polynb.program.graph import Graph


@command(output="polynb.commands.outputs.checking:Drawn", agents=Access.REPLACES)
def graph(
    path: Annotated[Path | None, Parameter(help="A .poly file, a folder or a notebook.")] = None,
    /,
    *,
    machine: Annotated[str | None, Parameter(metavar="NAME", help="Which machine or configuration.")] = None,
    by: Annotated[
        list[str] | None,
        Parameter(metavar="FIELDS", negative="", help="Fold the states by fields or instances: mode,coins."),
    ] = None,
    out: Annotated[
        Path | None, Parameter(metavar="FILE", help="A .svg, .html or .dot file to write. By default, DOT is printed.")
    ] = None,
    whole: Annotated[
        bool,
        Parameter(negative="", help="Give every state and step as DOT, in place of a picture."),
        Mark.NOT_FOR_AGENTS,
    ] = False,
    symmetry: Annotated[
        bool, Parameter(negative="", help="Draw one state for each arrangement of interchangeable instances.")
    ] = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    door: flags.FromDoor,
) -> Outcome:
    """Draw the state graph of a machine or a configuration, with its first witness on top."""
    options = options_from(max_states=max_states, timeout=timeout, max_memory=max_memory, symmetry=symmetry)
    if out is not None and out.suffix.lower() not in (".svg", ".html", ".dot", ".gv"):
        raise BadArgument("out", str(out), "a file whose name ends in .svg, .html, .dot or .gv")
    if whole and (json or (out is not None and out.suffix.lower() not in (".dot", ".gv"))):
        raise UsageError("--whole gives only DOT: print it without --json, or write it to a .dot or .gv file")
    fields = [field.strip() for listed in by or () for field in listed.split(",")]
    try:
        drawn = Program(load(path, project))._graph(machine, fields, replace(options, progress=door.progress))
    except Refused as refused:
        return reported(refused.report, json=json)
    except NothingToDraw as nothing:
        raise UsageError(str(nothing)) from nothing
    if whole:
        return _whole(drawn, out)
    caption = str(drawn) if out is None else _write_picture(drawn, out)
    if json:
        return Outcome(json_text(msgspec.to_builtins(drawn._data)))
    if out is not None:
        return Outcome(visible(f"wrote {out}: {caption}"))
    return Outcome(drawn.to_dot().rstrip("\n"), display=drawn._picture.output)


def _write_picture(drawn: "Graph", out: Path) -> str:
    """Returns what the file shows."""
    from polynb.views.layout import LayoutFailed

    if out.suffix.lower() != ".html":
        try:
            _write(out, drawn.to_svg() if out.suffix.lower() == ".svg" else drawn.to_dot())
        except LayoutFailed as failure:
            raise UsageError(f"the graph could not be laid out ({failure}); a .dot file needs no layout") from failure
        return str(drawn)
    exploration = drawn.explore()
    _write(out, exploration.to_html())
    return str(exploration)


def _whole(drawn: "Graph", out: Path | None) -> Outcome:
    from polynb.views.whole_graph import MOST_TRANSITIONS, TooLarge, whole_dot

    try:
        whole = drawn._whole(MOST_TRANSITIONS)
    except TooLarge as large:
        raise UsageError(f"{large.complaint}; fold it with --by, or stop the search with --max-states") from large
    if out is None:
        return Outcome(whole_dot(whole).rstrip("\n"))
    _write(out, whole_dot(whole))
    return Outcome(visible(f"wrote {out}: {whole.caption}"))


def _write(out: Path, text: str) -> None:
    try:
        write_whole(out, text)
    except OSError as failure:
        raise UsageError(f"{out} cannot be written: {failure.strerror}") from failure
