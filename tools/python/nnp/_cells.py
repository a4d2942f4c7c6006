"""What the kernel and the `%%nnp` magic share."""

import re
import sys

from nnp import _core
from nnp._errors import Error
from nnp._screen import Screen, bundle_of
from nnp._session import Hooks, Session


def _write(output: str) -> None:
    sys.stdout.write(output)  # a notebook gathers lines, and flushing each would slow a loop that prints


def _warn(diagnostic: str) -> None:
    sys.stdout.flush()
    print(diagnostic, end="", file=sys.stderr, flush=True)


class _CellSession(Session):
    def __init__(self, hooks: Hooks) -> None:
        self._given_hooks = hooks
        super().__init__()

    def _hooks(self) -> Hooks:
        return self._given_hooks


class Cells:
    """Runs the cells of a notebook in one session."""

    def __init__(self, screen: Screen, shows_progress: bool = True) -> None:
        self.session: Session = _CellSession((_write, _warn, screen.show, screen.progress if shows_progress else None))
        self._owner = self.session._owner

    def run(self, cell: str, number: int) -> dict[str, str] | None:
        """Gives the display of the last statement's value."""
        if question := re.fullmatch(r"\s*([^\W\d]\w*)\?\s*", cell):
            cell = f":help {question[1]}"
        with self._owner.lock:
            value = self._owner.session.run_cell(cell, f"<cell {number}>")
            return None if value.kind() == _core.Kind.nothing else bundle_of(_core.view(value))

    def complete(self, before: str) -> tuple[str, list[str]]:
        """The end of the text that is typed already, and the words that could take its place."""
        with self._owner.lock:
            found = self._owner.session.complete(before)
        words = found.field("words")
        return found.field("typed").text(), [words.item(index).text() for index in range(words.shape()[0])]

    def help_at(self, cell: str, cursor: int) -> str | None:
        """On the name at the cursor, or else on the calls around it, from the innermost."""
        names: list[str] = []
        for token in re.finditer(r'"(?:\\.|[^"\\\n])*"?|#.*|(\w*)\(|\)', cell[:cursor]):
            if token[1] is not None:
                names.append(token[1])
            elif token[0] == ")" and names:
                names.pop()
        for word in re.finditer(r"\b(?<!\w\.)\w++(?!\s*=[^=])", cell):
            if word.start() <= cursor <= word.end():
                names.append(word[0])
        for name in reversed(names):
            try:
                with self._owner.lock:
                    return self._owner.session.help(name)
            except Error:
                continue
        return None
