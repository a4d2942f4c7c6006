"""Gives nnp's parameters the form of Python's."""

import ast
import keyword
from collections.abc import Sequence
from dataclasses import dataclass
from inspect import Parameter, Signature


@dataclass(frozen=True, repr=False)
class _Expression:
    """A default that only nnp can work out."""

    text: str

    def __repr__(self) -> str:
        return self.text


def _default(text: str) -> object:
    words = {"": Parameter.empty, "...": None, "true": True, "false": False, "inf": float("inf")}
    if text in words:
        return words[text]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return _Expression(text)


def signature_of(parameters: Sequence[str]) -> Signature:
    """From texts such as "x", "n = 8", "start = ..." and "more...". Raises ValueError if Python has no such form."""
    pairs = [text.partition(" = ")[::2] for text in parameters]
    # A word of Python's cannot name an argument in a call.
    by_position = max((index + 1 for index, (name, _) in enumerate(pairs) if keyword.iskeyword(name)), default=0)
    made: list[Parameter] = []
    for index, (name, default) in enumerate(pairs):
        if name.endswith("..."):
            made.append(Parameter(name.removesuffix("..."), Parameter.VAR_POSITIONAL))
        elif made and made[-1].kind >= Parameter.VAR_POSITIONAL:
            made.append(Parameter(name, Parameter.KEYWORD_ONLY, default=_default(default)))
        else:
            kind = Parameter.POSITIONAL_ONLY if index < by_position else Parameter.POSITIONAL_OR_KEYWORD
            made.append(Parameter(name, kind, default=_default(default)))
    return Signature(made)
