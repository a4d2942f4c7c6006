import operator
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal

from nnp import _core
from nnp._errors import Error, ScriptWarning
from nnp._screen import notebook_screen
from nnp._values import Owner, to_python, to_value

__version__ = _core.version

Device = Literal["cpu", "gpu", "cuda", "opencl"]
# What takes the output, the warnings, the pictures and the progress.
Hooks = tuple[
    Callable[[str], None],
    Callable[[str], None],
    Callable[[_core.Value], None] | None,
    Callable[[str, float], None] | None,
]


def check_seed(seed: int) -> None:
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"seed must be from 0 to 2**64 - 1, but it is {seed}")


def _write(output: str) -> None:
    print(output, end="", flush=True)


def _warn(diagnostic: str) -> None:
    warnings.warn(diagnostic.removeprefix("warning: ").rstrip(), ScriptWarning, stacklevel=3)


class Session:
    """The names of a script and of nnp's library, as attributes or items: `session.anneal(session.net)`.

    `script` is a file to run first, with `params` in place of its params' defaults. `seed` wins over the
    script's own. By default there is a thread for each core. `device` says where chains run.
    """

    def __init__(
        self,
        script: str | os.PathLike[str] | None = None,
        params: Mapping[str, object] | None = None,
        *,
        seed: int | None = None,
        threads: int | None = None,
        backend: Literal["auto", "interp", "jit"] = "auto",
        device: Device = "cpu",
    ) -> None:
        if params and script is None:
            raise ValueError("params need a script")
        if seed is not None:
            check_seed(seed)
        if threads is not None and not 1 <= operator.index(threads) < 2**31:
            raise ValueError(f"threads must be at least 1, but it is {threads}")
        if backend not in _core.Backend.__members__:
            raise ValueError(f"backend must be 'auto', 'interp' or 'jit', but it is {backend!r}")
        if device not in _core.Device.__members__:
            raise ValueError(f"device must be 'cpu', 'gpu', 'cuda' or 'opencl', but it is {device!r}")
        texts = {name: to_value(param).text() for name, param in (params or {}).items()}
        self._owner = Owner(
            _core.Session(seed, threads or 0, _core.Backend[backend], _core.Device[device], texts, *self._hooks())
        )
        if script is not None:
            self._owner.session.run_file(os.fspath(script))

    def eval(self, text: str) -> Any:
        """Runs statements as the prompt does, and gives the value of the last one, or None."""
        with self._owner.lock:
            return to_python(self._owner.session.evaluate(text), self._owner)

    def __getitem__(self, name: str) -> Any:
        return self._find(name, KeyError)

    def __setitem__(self, name: str, value: object) -> None:
        with self._owner.lock:
            self._owner.session.bind(name, to_value(value))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._find(name, AttributeError)

    def __setattr__(self, name: str, value: object) -> None:
        if name.startswith("_"):
            super().__setattr__(name, value)
        else:
            self[name] = value

    def __contains__(self, name: str) -> bool:
        with self._owner.lock:
            return name in self._owner.session.names()

    def __dir__(self) -> Iterable[str]:
        with self._owner.lock:
            return ["eval", *self._owner.session.names()]

    def _hooks(self) -> Hooks:
        screen = notebook_screen()
        return (_write, _warn, screen.show, screen.progress) if screen else (_write, _warn, None, None)

    def _find(self, name: str, missing: type[Exception]) -> Any:
        try:
            with self._owner.lock:
                return to_python(self._owner.session.find(name), self._owner)
        except Error as error:
            if name in self:
                raise
            raise missing(error.message) from None
