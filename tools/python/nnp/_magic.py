"""`%%nnp` and `%nnp`, which `%load_ext nnp` adds to IPython."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher
from IPython.core.error import UsageError
from IPython.core.magic_arguments import MagicArgumentParser

from nnp._cells import Cells
from nnp._errors import Error
from nnp._screen import screen_of


@contextmanager
def _without_python_traceback() -> Iterator[None]:
    try:
        yield
    except Error as error:
        lines = error.diagnostic.split("\n")
        vars(error)["_render_traceback_"] = lambda: lines
        raise


def _names_in(line: str) -> tuple[list[str], list[str]]:
    """Those after -i, and those after -o."""
    parser = MagicArgumentParser(prog="%%nnp")
    parser.add_argument("-i", "--input", nargs="+", action="extend", default=[])
    parser.add_argument("-o", "--output", nargs="+", action="extend", default=[])
    names = parser.parse_args(line.replace(",", " ").split())
    return names.input, names.output


def add_magic(shell: Any) -> None:
    screen = screen_of(shell)
    cells = Cells(screen, shows_progress=hasattr(shell, "kernel"))
    session = cells.session

    def nnp(line: str, cell: str | None = None) -> Any:
        """Runs nnp. All the cells and lines share one session.

        %%nnp [-i NAME...] [-o NAME...]
            Runs the cell. -i copies Python's variables in before it, and -o copies nnp's out after it.
        %nnp STATEMENT
            Gives the statement's value to Python.
        %nnp
            Gives the nnp.Session.
        """
        with _without_python_traceback():
            if cell is None:
                return session.eval(line) if line.strip() else session
            inputs, outputs = _names_in(line)
            for name in inputs:
                if name not in shell.user_ns:
                    raise UsageError(f"-i {name}: Python has no such variable")
                try:
                    session[name] = shell.user_ns[name]
                except TypeError as error:
                    raise UsageError(f"-i {name}: {error}") from None
            # Whether `execution_count` has moved on yet depends on the version of IPython.
            number = len(shell.history_manager.input_hist_raw) - 1
            if bundle := cells.run("\n" + cell, number):  # `%%nnp` is the first line
                screen.publish(bundle)
            for name in outputs:
                try:
                    shell.user_ns[name] = session[name]
                except KeyError as error:
                    raise UsageError(f"-o {name}: {error.args[0]}") from None
        return None

    @context_matcher(priority=1, identifier="nnp")  # type: ignore[untyped-decorator]
    def complete(context: CompletionContext) -> SimpleMatcherResult:
        if not context.full_text.startswith("%%nnp") or context.cursor_line == 0:
            return {"completions": []}
        typed, words = cells.complete(context.text_until_cursor)
        return {"completions": [SimpleCompletion(word) for word in words], "matched_fragment": typed, "suppress": True}

    shell.register_magic_function(nnp, "line_cell")
    matchers = shell.Completer.custom_matchers
    matchers[:] = [*(each for each in matchers if getattr(each, "matcher_identifier", "") != "nnp"), complete]
