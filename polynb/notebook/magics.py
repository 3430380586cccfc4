"""`%%poly` and `%poly`."""

import os
import re
import sys
from pathlib import Path

from IPython.core.error import UsageError
from IPython.core.interactiveshell import ExecutionInfo, InteractiveShell
from IPython.core.magic import no_var_expand

from polynb.cluster import ClusterError
from polynb.notebook.completion import add_completion
from polynb.notebook.progress import showing_progress
from polynb.notebook.session import CellFailed, Session
from polynb.program.limits import BadArgument
from polynb.project.cell_line import BadCellLine, read_cell_line, split_words
from polynb.project.cells import Notebook
from polynb.project.files import read_source
from polynb.project.python import PythonCells
from polynb.views.words import visible

_BELOW_COMMENTS = re.compile(r"\s*(?:(?:#|//).*\n\s*)+%%poly(?:\s|$)")


def register(shell: InteractiveShell) -> None:
    notebook = Notebook(Path())
    session = Session(shell, notebook)
    running, declared = "", ""
    python_cells = PythonCells()

    def check_in_place_of_running(lines: list[str]) -> list[str]:
        """A Python cell that declares a module is handed to `%%poly`, so none of it is run."""
        nonlocal declared
        source = "".join(lines)
        if (options := python_cells.options(source)) is None:
            return lines
        declared = source
        return [f"get_ipython().run_cell_magic('poly', {options!r}, {source!r})\n"]

    def remember(info: ExecutionInfo) -> None:
        nonlocal running
        running = info.raw_cell or ""

    @no_var_expand
    def cell_magic(line: str, cell: str) -> None:
        """Check the cell as one poly module, show the result, and bind a Program under the module's name.

        %%poly [MODULE] [OPTIONS]

        MODULE supplies the `module` line. With neither, the cell is module `scratch`.

        --as NAME            Bind the program to this variable.
        --into MODULE.M      Add the cell's members to that machine, replacing those of the same name.
        --expect RESULT      Fail on any other result: a verdict (CLEAN) or codes (PL3201,PL3001).
        --max-states N       Stop each search at this many states.
        --timeout TIME       Stop after this long: 30s, 5m.
        --max-memory SIZE    Stop at this much memory: 500M, 2G.
        --jobs N             Use at most this many cores.
        --cluster ADDRESS    Check on the workers of the Dask scheduler at tcp://HOST:PORT.
        --reference MODE     auto, or full to have the reference checker repeat even the largest searches.
        --symmetry           Search interchangeable instances once for each arrangement.
        --sample N           Take N random walks in place of the search.
        --representatives N  Use N values of each opaque type.
        --view VIEW          full, witness (no picture), graph, flow, policy, verdict or text.
        --quiet              Show nothing unless the cell fails.
        --save FILE          Also write the module to a .poly file.

        Findings do not stop "Run All". A REFUSED cell does, and so does a failed --expect.
        """
        source = running if running.lstrip().startswith("%%poly") else f"%%poly {line}\n{cell}"
        try:
            if not running.lstrip().startswith("%%poly") and declared == cell:
                session.run(read_cell_line(line), None, cell)
            else:
                session.run(read_cell_line(line), cell, source)
        except BadCellLine as bad:
            raise UsageError(visible(str(bad))) from None
        except BadArgument as bad:
            raise UsageError(bad.as_flag()) from None
        except ClusterError as error:
            raise CellFailed(str(error)) from None

    def line_magic(line: str) -> None:
        """Run a command of the `poly` command line, and show its result.

        %poly check orders.poly
        %poly explain PL4003
        %poly graph orders.poly --machine Order --by stage
        %poly load orders.poly      Put the file in this cell, under %%poly.
        %poly scaffold              Write the price and calibration files that the cells name.
        %poly --help
        """
        try:
            words = [os.path.expanduser(word) for word in split_words(line)]
        except BadCellLine as bad:
            raise UsageError(str(bad)) from None
        alone = running.strip().startswith("%poly") and "\n" not in running.strip()
        if words[:1] == ["load"]:
            _load(shell, words[1:], alone)
        else:
            _command(shell, session, words, alone)

    add_completion(shell, notebook)
    if _refuse_comments_above not in shell.input_transformers_cleanup:
        shell.input_transformers_cleanup.append(_refuse_comments_above)
    # It comes first, since IPython's own would take away blank lines that the editor counts.
    check_in_place_of_running.has_side_effects = True  # type: ignore[attr-defined]
    transformers = shell.input_transformers_cleanup
    others = (each for each in transformers if getattr(each, "__name__", "") != check_in_place_of_running.__name__)
    transformers[:] = [check_in_place_of_running, *others]
    shell.events.register("pre_run_cell", remember)
    shell.register_magic_function(cell_magic, "cell", "poly")
    shell.register_magic_function(line_magic, "line", "poly")


def _refuse_comments_above(lines: list[str]) -> list[str]:
    """IPython would read such a cell as Python, and blame the first line of poly."""
    if _BELOW_COMMENTS.match("".join(lines)):
        raise UsageError("`%%poly` must be the cell's first line; put the comment below it, starting with `//`")
    return lines


# A console that only asks whether a cell is complete then leaves it out.
_refuse_comments_above.has_side_effects = True  # type: ignore[attr-defined]


def _load(shell: InteractiveShell, words: list[str], alone: bool) -> None:
    if len(words) != 1:
        raise UsageError("`%poly load` takes one file")
    document = read_source(Path(words[0]))
    for fault in document.faults:
        raise CellFailed("; ".join(filter(None, [f"{document.label}: {fault.message}", fault.hint])))
    # Replacing a cell that holds anything else would lose it, so then the file goes in a new one.
    shell.set_next_input("%%poly\n" + document.text.replace("\r\n", "\n").rstrip("\n"), replace=alone)


def _command(shell: InteractiveShell, session: Session, words: list[str], alone: bool) -> None:
    from polynb import commands

    try:
        with showing_progress(shell, owns_output=alone) as progress:
            outcome = commands.run(words, commands.Door(progress=progress, shows_pictures=True, cells=session.cells))
    except commands.UsageError as misuse:
        raise UsageError(visible(str(misuse))) from None
    except ClusterError as error:
        raise CellFailed(str(error)) from None
    if outcome.display:
        shell.display_pub.publish(*outcome.display())
    elif outcome.text:
        print(outcome.text)
    if outcome.remark:
        print(visible(outcome.remark), file=sys.stderr)
    if outcome.refused:
        raise CellFailed("the program is REFUSED")
