"""Runs nnp scripts, with NumPy arrays in and out. Sampler and Solver need dimod, and RBM needs scikit-learn."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nnp._errors import Error as Error
    from nnp._errors import ScriptWarning as ScriptWarning
    from nnp._rbm import RBM as RBM
    from nnp._sampler import Sampler as Sampler
    from nnp._session import Session as Session
    from nnp._session import __version__ as __version__
    from nnp._solver import Solver as Solver
    from nnp._values import Object as Object
    from nnp._values import Record as Record
    from nnp._values import States as States

__all__ = ["Error", "Object", "Record", "ScriptWarning", "Session", "States"]

# Each is imported at its first use, so the extras stay optional and the command starts without NumPy.
_HOMES = {
    "Error": "_errors",
    "Object": "_values",
    "RBM": "_rbm",
    "Record": "_values",
    "Sampler": "_sampler",
    "ScriptWarning": "_errors",
    "Session": "_session",
    "Solver": "_solver",
    "States": "_values",
    "__version__": "_session",
}
_EXTRAS = {"dimod": "dimod", "sklearn": "scikit-learn"}


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext nnp` calls this."""
    from nnp._magic import add_magic

    add_magic(shell)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'nnp' has no attribute '{name}'")
        try:
            return getattr(importlib.import_module(f"nnp.{_HOMES[name]}"), name)
        except ModuleNotFoundError as error:
            package = _EXTRAS.get(str(error.name).partition(".")[0])
            if package is None:
                raise
            raise ImportError(f"nnp.{name} needs {package}; `pip install {package}` installs it") from error
