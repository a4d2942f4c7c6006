"""Turns the values of pandas, SciPy and NetworkX into mappings and arrays, without importing those packages."""

import datetime
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np


def would_round(integers: Iterable[Any]) -> bool:
    """Whether a double cannot hold one of them. Two such ids could become one number, so they are passed as text."""
    return any(integer.bit_length() > 1023 or float(integer) != integer for integer in map(int, integers))


_NATIVE_TYPES = frozenset(map(np.dtype, ["float64", "float32", "int32", "int8", "uint8", "bool"]))


def is_native(array: np.ndarray[Any, Any]) -> bool:
    """Whether nnp can copy it as it lies."""
    if not (array.flags.c_contiguous and array.flags.aligned):
        return False
    if array.dtype == np.int64:
        return bool(array.size and array.min() >= -(2**53) and array.max() <= 2**53)
    return array.dtype in _NATIVE_TYPES


def _is_a(given: object, module: str, name: str) -> bool:
    """A value cannot be from a package that was never imported."""
    return module in sys.modules and isinstance(given, getattr(sys.modules[module], name, ()))


def is_sparse(given: object) -> bool:
    return _is_a(given, "scipy.sparse", "sparray") or _is_a(given, "scipy.sparse", "spmatrix")


def _column(series: Any) -> object:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biufM":
        return series.to_numpy()
    # Through Python's own values, as pandas would make floats of integers that have gaps.
    return [np.nan if gap else cell for cell, gap in zip(series.astype(object), series.isna(), strict=True)]


def _table(frame: Any) -> object:
    # Without names it is a matrix, as pandas.DataFrame(array) makes.
    if list(frame.columns) == list(range(frame.shape[1])):
        return frame.to_numpy()
    # An index of names is data, and one that numbers the rows is not.
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    table: dict[str, object] = {}
    for name, series in frame.items():
        if str(name) in table:
            raise ValueError(f"this DataFrame has two columns named {name!r}")
        table[str(name)] = _column(series)
    return table


def _graph(graph: Any) -> object:
    are_numbers = all(isinstance(node, int | np.integer) for node in graph) and not would_round(graph)
    labels = {node: int(node) if are_numbers else str(node) for node in graph}
    if len(set(labels.values())) < len(labels):
        raise ValueError("two nodes of this graph have the same text, as 1 and '1' do; relabel them")
    edges = [[labels[a], labels[b], float(weight)] for a, b, weight in graph.edges(data="weight", default=1)]
    return {"nodes": list(labels.values()), "edges": edges or np.zeros((0, 3))}


def ratings_table(matrix: Any) -> object:
    """The stored cells of a sparse matrix [users, items]. Each user and item also has a row of NaN, so none is lost."""
    cells = matrix.tocoo(copy=True)
    cells.sum_duplicates()
    users, items = cells.shape
    every = np.arange(max(users, items) if users and items else 0)
    return {
        "user": np.concatenate([cells.row, np.minimum(every, users - 1)]),
        "item": np.concatenate([cells.col, np.minimum(every, items - 1)]),
        "rating": np.concatenate([cells.data, np.full(len(every), np.nan)]),
    }


def plain(given: Any) -> object:
    """Any other value stays as it is."""
    if isinstance(given, datetime.date):
        return np.array(given.isoformat())
    if _is_a(given, "pandas", "DataFrame"):
        return _table(given)
    if _is_a(given, "pandas", "Series") or _is_a(given, "pandas", "Index"):
        return _column(given)
    if _is_a(given, "networkx", "Graph"):
        return _graph(given)
    return given.toarray() if is_sparse(given) else given
