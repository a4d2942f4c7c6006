"""Turns nnp's values into Python's, and back."""

from __future__ import annotations

import operator
import os
import textwrap
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import Signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nnp import _core, _foreign
from nnp._core import Kind, Value
from nnp._errors import Error
from nnp._screen import rich_forms
from nnp._signatures import signature_of


@dataclass(frozen=True)
class Owner:
    """The session that made a value, with the lock by which threads take turns at it."""

    session: _core.Session
    lock: threading.RLock = field(default_factory=threading.RLock)

    def read_field(self, value: Value, name: str, missing: type[Exception]) -> Any:
        try:
            with self.lock:
                return to_python(value.field(name), self)
        except Error as error:
            if name in value.field_names():
                raise
            raise missing(error.message) from None


class Object:
    """A function, network, schedule, graph or result. Its fields are attributes."""

    def __init__(self, value: Value, owner: Owner) -> None:
        self._value = value
        self._owner = owner

    def __call__(self, /, *arguments: object, **named: object) -> Any:
        """A named argument that is None is left out."""
        given = [("", self._argument(argument)) for argument in arguments]
        given += [(name, self._argument(argument)) for name, argument in named.items() if argument is not None]
        with self._owner.lock:
            return to_python(self._owner.session.call(self._value, given), self._owner)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._owner.read_field(self._value, name, AttributeError)

    def __dir__(self) -> Iterable[str]:
        return self._value.field_names()

    def __repr__(self) -> str:
        with self._owner.lock:
            return self._value.text()

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        with self._owner.lock:
            return rich_forms(self._value)

    def _argument(self, given: object) -> Value:
        # Among ratings, a cell that a sparse matrix leaves out is unrated, and not a rating of 0.
        if _foreign.is_sparse(given) and repr(self) == "function as_ratings":
            given = _foreign.ratings_table(given)
        return to_value(given)


class Function(Object):
    def __get__(self, instance: object, owner: object = None) -> Function:
        """By this `help` knows it for a function."""
        return self

    @property
    def __name__(self) -> str:
        return _core.signature(self._value).field("name").text()

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        return textwrap.fill(_core.signature(self._value).field("help").text(), 76, break_on_hyphens=False)

    @property
    def __signature__(self) -> Signature:
        return signature_of(list(to_python(_core.signature(self._value).field("parameters"), self._owner)))


class Record(dict[str, Any]):
    """A record or a table. Its fields are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"this record has no field `{name}`")
        return self[name]

    def _repr_mimebundle_(self, **_: object) -> dict[str, str] | None:
        try:
            return rich_forms(to_value(self))
        except (TypeError, Error):  # it has been given a field that nnp has no value for
            return None


class States(np.ndarray[tuple[int, ...], np.dtype[np.float64]]):
    """A state or a batch that knows its groups, as `states.side` or `states["side"]`. It is read-only.

    Its rows know the groups too. A copy, any other selection and arithmetic do not.
    """

    _source: tuple[Value, Owner] | None = None

    def __getattr__(self, name: str) -> Any:
        if self._source is None or name.startswith("_"):
            raise AttributeError(f"this array has no attribute or group `{name}`")
        value, owner = self._source
        return owner.read_field(value, name, AttributeError)

    def __getitem__(self, key: Any) -> Any:
        if self._source is not None:
            value, owner = self._source
            if isinstance(key, str):
                return owner.read_field(value, key, KeyError)
            if self.ndim > 1 and isinstance(key, int | np.integer) and not isinstance(key, bool):
                return to_python(value.item(range(len(self))[operator.index(key)]), owner)
        return np.asarray(self)[key]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str] | None:
        if self._source is None:
            return None
        value, owner = self._source
        with owner.lock:
            return rich_forms(value)


def _to_array(value: Value, owner: Owner) -> NDArray[Any]:
    numbers = np.empty(value.shape())
    value.copy_to(numbers)
    if value.holds_booleans() and not np.isnan(numbers).any():
        return numbers.astype(bool)
    if not value.field_names():
        return numbers
    numbers.flags.writeable = False
    states = numbers.view(States)
    states._source = (value, owner)
    return states


def to_python(value: Value, owner: Owner) -> Any:
    match value.kind():
        case Kind.nothing:
            return None
        case Kind.number:
            return value.number()
        case Kind.boolean:
            return bool(value.number())
        case Kind.string:
            return value.text()
        case Kind.array:
            return _to_array(value, owner)
        case Kind.list:
            return [to_python(value.item(index), owner) for index in range(value.shape()[0])]
        case Kind.record:
            return Record({name: to_python(value.field(name), owner) for name in value.field_names()})
        case Kind.function:
            return Function(value, owner)
        case _:
            return Object(value, owner)


def _from_array(array: NDArray[Any]) -> Value:
    if array.dtype.kind in "iu" and array.itemsize == 8:
        integers = np.ma.compressed(array)
        if _foreign.would_round(integers[(integers > 2**53) | (integers < -(2**53))]):
            array = array.astype(str)
    if array.dtype.kind == "M":
        array = np.ma.array(np.datetime_as_string(array, unit="auto"), mask=np.isnat(array))
    if array.dtype.kind in "OUT":
        return to_value((np.ma.filled(array.astype(object), np.nan) if np.ma.is_masked(array) else array).tolist())
    if array.dtype.kind not in "biuf":
        raise TypeError(f"nnp has no value for an array of {array.dtype}")
    if np.ma.is_masked(array):
        array = np.ma.filled(array.astype(float), np.nan)
    # Bytes stay bytes, as images are large.
    return Value.from_array(np.asarray(array, dtype=None if array.itemsize == 1 else np.float64, order="C"))


def to_value(given: object) -> Value:
    if type(given) is np.ndarray and _foreign.is_native(given):
        return Value.from_array(given)
    if isinstance(given, Object):
        return given._value
    if isinstance(given, States) and given._source is not None:
        return given._source[0]
    if isinstance(given, str | os.PathLike):
        return Value.from_string(os.fspath(given))
    if isinstance(given, int) and _foreign.would_round([given]):
        return Value.from_string(str(given))
    if isinstance(given, int | float):
        return Value.from_boolean(given) if isinstance(given, bool) else Value.from_number(float(given))
    given = _foreign.plain(given)
    if isinstance(given, Mapping):
        return Value.from_fields([(str(name), to_value(item)) for name, item in given.items()])
    if hasattr(given, "__array__"):
        return _from_array(np.asanyarray(given))
    if isinstance(given, Sequence) and not isinstance(given, bytes):
        if _foreign.would_round(item for item in given if isinstance(item, int | np.integer)):
            given = [str(int(item)) if isinstance(item, int | np.integer) else item for item in given]
        if all(type(item) in (int, float) for item in given):
            return _from_array(np.array(given, dtype=float))
        return Value.from_items([to_value(item) for item in given])
    hint = "; an unknown number is NaN" if given is None else ""
    raise TypeError(f"nnp has no value for a Python {type(given).__name__}{hint}")
