"""The functions on arrays and their files, on 100, 10,000 and a million elements. Matrices are square."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nnp
import numpy as np
import pandas
import scipy.special
from script_race import entries, repeated, seconds_each, worst_of

from widths import Row

# An expression, and after `|` the peer's if that differs. Where NumPy gives a view, it is made to copy.
NUMPY = """
x + y;; 2 * x;; 1 - x;; x / y;; -x;; x * y + 2 * x - y;; x ** 2;; x ** 3;; p ** 0.5;; p ** y;; k % 7;; x // y
A + v;; A * expand_dims(v, 1);; s * t;; x < y;; x > 0;; k == 3;; m and o | m & o;; not m | ~m
known(x) | ~isnan(x);; near(x, y) | isclose(x, y);; minimum(x, y);; maximum(x, 0);; clip(x, -1, 1);; where(m, x, y)
abs(x);; sign(x);; floor(x);; ceil(x);; trunc(x);; round(x);; round(x, 2);; sqrt(p);; exp(x);; expm1(x);; log(p)
log1p(p);; log2(p);; log10(p);; sin(x);; cos(x);; tan(x);; arcsin(p);; arccos(p);; arctan(x);; arctan2(x, y)
sinh(x);; cosh(x);; tanh(x);; arcsinh(x);; arccosh(1 + p);; arctanh(p);; softplus(x) | logaddexp(0, x)
sum(x);; sum(A, axis=0);; sum(A, axis=1);; sum(m);; mean(x);; prod(s);; min(x);; max(A, axis=0);; max(A, axis=1)
argmin(x);; argmax(A, axis=0);; argmax(A, axis=1);; any(x > 9);; all(m);; var(x);; std(A, axis=0);; median(x)
quantile(x, [0.1, 0.9]);; percentile(A, 30, axis=1);; cumsum(x);; cumsum(A, axis=0);; cumprod(s);; diff(x)
bincount(k);; histogram(x, 50);; norm(x);; norm(A, axis=1);; count_nonzero(m);; nansum(x);; nanmean(x);; cov(A)
corrcoef(A);; polyfit(x, y, 3);; array_equal(x, x)
sort(x);; sort(A, axis=0);; argsort(x) | argsort(x, stable=True);; unique(k);; unique_counts(x);; isin(k, k[:20])
searchsorted(rising, x);; nonzero(m);; argwhere(A > 0)
x[k];; x[m];; A[k[:len(A)] % len(A)];; A[:, ::2] | A[:, ::2].copy();; A[k % len(A), k % len(A)]
z[k] = y;; z[m] = 0;; z[1:] = y[1:];; z += y
transpose(A) | A.T.copy();; concatenate([x, y]);; stack([x, y]);; vstack([A, B]);; hstack([A, B]);; column_stack([x, y])
tile(v, len(v));; repeat(v, len(v));; roll(x, 7);; flip(x) | flip(x).copy();; triu(A);; diag(v);; outer(v, v)
ones(n);; full(n, 2.5);; eye(len(v));; arange(n) | arange(float(n));; linspace(0, 1, n);; geomspace(1, 9, n)
one_hot(k[:len(v)] % len(v), len(v)) | 1 * (k[:len(v), None] % len(v) == arange(len(v)))
x @ y;; A @ v;; v @ A;; A @ B;; A @ transpose(A);; A @ B[:, :3];; inv(C);; det(C);; pinv(C);; matrix_rank(C);; eigh(S)
random(n) | draw.random(n);; uniform(1, 2, n) | draw.uniform(1, 2, n);; normal(n) | draw.standard_normal(n)
randint(0, 1000, n) | draw.integers(0, 1000, n);; bernoulli(p) | draw.random(n) < p;; choice(x, n) | draw.choice(x, n)
choice(v, n, p=shares) | draw.choice(v, n, p=shares);; permutation(n) | draw.permutation(n)
save(A, npy) | save(npy, A);; load(npy);; save({A: A, k: k}, npz) | savez(npz, A=A, k=k);; load(npz) | dict(load(npz))
"""

SCIPY = """
sigmoid(x) | expit(x);; erf(x);; lgamma(p) | gammaln(p);; logsumexp(x);; softmax(A) | softmax(A, axis=-1)
"""

# On a tenth as many elements, at most.
PANDAS = """
load(reals) | read_csv(reals, header=None);; load(digits) | read_csv(digits, header=None)
load_table(mixed) | read_csv(mixed);; save(table, out) | table.to_csv(out, index=False)
"""


def inputs(side: int, folder: Path) -> dict[str, Any]:
    draw = np.random.default_rng()
    n = side * side
    x, y, z = draw.standard_normal((3, n))
    square = draw.standard_normal((min(side, 300),) * 2)
    arrays: dict[str, Any] = {"n": n, "x": x, "y": y, "z": z, "p": draw.random(n), "k": draw.integers(0, n, n)}
    arrays |= {"m": x > 0, "o": y > 0, "s": np.sign(x), "t": np.sign(y), "v": x[:side], "rising": np.sort(y)}
    arrays |= {"A": x.reshape(side, -1), "B": y.reshape(side, -1), "C": square, "S": square + square.T}
    arrays |= {"shares": draw.dirichlet(np.ones(side))}
    files = {name: str(folder / f"{side}{name}.csv") for name in ("reals", "digits", "mixed", "out")}
    files |= {name: str(folder / f"{side}.{name}") for name in ("npy", "npz")}
    np.save(files["npy"], arrays["A"])
    np.savez(files["npz"], A=arrays["A"], k=arrays["k"])
    count = min(n, 100_000) // 4
    np.savetxt(files["reals"], x[: 4 * count].reshape(-1, 10), "%.12g", ",")
    np.savetxt(files["digits"], arrays["k"][: 4 * count].reshape(-1, 10) % 256, "%d", ",")
    names = [f"item{number}" for number in arrays["k"][:count]]
    table = pandas.DataFrame({"id": range(count), "name": names, "price": x[:count].round(2), "share": y[:count]})
    table.to_csv(files["mixed"], index=False)
    return arrays | files | {"table": table}


def rows(data: Path) -> Iterator[Row]:
    library = vars(np) | vars(np.linalg) | {"outer": np.outer, "draw": np.random.default_rng()}
    peers = [("NumPy", NUMPY, library), ("SciPy", SCIPY, vars(scipy.special)), ("pandas", PANDAS, vars(pandas))]
    with tempfile.TemporaryDirectory() as folder:
        sizes = [(nnp.Session(threads=1), inputs(side, Path(folder))) for side in (10, 100, 1000)]
        for session, given in sizes:
            for name, value in given.items():
                session[name] = value
            session.eval("let got = 0; x = 1 * x; y = 1 * y; p = 1 * p; A = 1 * A; B = 1 * B")  # as a script makes them
        for peer, table, names in peers:
            for entry in entries(table):
                is_statement = entry[0].startswith(("z", "save"))
                ours, theirs = entry[0] if is_statement else f"got = {entry[0]}", entry[-1]
                theirs = f"global z; {theirs}" if is_statement else f"got = {theirs}"
                sides = (repeated(session, ours, names | given, theirs) for session, given in sizes)
                yield worst_of(entry[0], peer, map(seconds_each, sides))
