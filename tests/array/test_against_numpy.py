"""Holds nnp's arrays to NumPy's, on seeded random expressions."""

import ast
import os
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

RANDOM = random.Random(1)

# These read the same in both languages.
SHARED = """
transpose(c); transpose(c, [1, 2, 0]); reshape(c, [-1, 4]); ravel(m); expand_dims(m, -1); squeeze(m[:1])
concatenate([m, m[:1]]); concatenate([c, c[:, :2]], axis=1); stack([m, -m], axis=-1); stack([c, c], axis=1)
vstack([v, m]); hstack([m, m]); hstack([v, v]); column_stack([v, v]); append(v, 3); append(v, v)
tile(v, 2); tile(m, [2, 1, 3]); repeat(m, 2); repeat(m, [2, 0, 1], axis=0); roll(m, 5); roll(c, -7, axis=1)
flip(m); flip(c, axis=1); diag(v); diag(v, -2); diag(m); diag(m, 2); diag(m, -1); triu(m, 1); tril(c, -1)
eye(3); eye(2, 4, k=1); eye(4, 2, k=-1); full([2, 4], v); arange(5); arange(1, 2, 0.3); arange(5, 0, -2); arange(3, 1)
linspace(0, 1, 7); linspace(2, -1, 4, endpoint=False); linspace(3, 9, 1); geomspace(2, 0.25, 9); geomspace(-1, -8, 4)
logspace(-2, 1, 4); outer(v, m); dot(m, v); dot(2, v); v @ v; m @ v; v @ transpose(m); c @ v; c @ transpose(m)
m @ transpose(c, [0, 2, 1]); big @ transpose(big); transpose(big) @ big; cumsum(m); cumsum(c, axis=1); cumprod(v)
diff(m); diff(c, 2, axis=1); sort(c, axis=1); sort(v); unique(c); unique(abs(sign(big[:, :3])), axis=0)
argsort(r); argsort(r, axis=0); argwhere(c > 0); array(nonzero(m > 0)); where(m > 0, v, -1); isin(m, [1, -2])
searchsorted([-1, 0, 0, 2], m); searchsorted([-1, 0, 0, 2], m, side="right"); bincount(abs(v), minlength=9)
bincount(abs(v), weights=v / 2); quantile(r, [0, 0.3, 1], axis=1); percentile(r, 80); var(r, axis=0, ddof=1)
clip(m, -1, 2); minimum(m, v); maximum(m, 0); round(r, 2); round(m / 2); round(m * 77, -2); floor(r); ceil(r); trunc(r)
sign(m); sqrt(abs(r)); exp(r); expm1(r); log(abs(r)); log1p(abs(r)); log2(abs(r)); log10(abs(r)); sin(r); cos(r); tan(r)
arcsin(tanh(r)); arccos(tanh(r)); arctan(r); arctan2(m, v); sinh(r); cosh(r); arcsinh(r); arccosh(cosh(r) + 1)
arctanh(tanh(r)); inv(r); pinv(r); pinv(m); pinv(transpose(m)); pinv(outer(v, v)); pinv(big); det(r); matrix_rank(big)
matrix_rank(outer(v, v)); norm(r); norm(r, axis=1); norm(v, 1); norm(v, inf); cov(r); cov(r[0]); cov(r, rowvar=False)
norm(v, -inf); norm(v, 0); norm(v, 3)
corrcoef(r); corrcoef(r[0], r[1]); polyfit(r[0], r[1], 2); count_nonzero(m, axis=0); max(m, 0); min(c, -1)
"""

# Past a block of elements, a tile of a product and a panel of an inverse. `g` has gaps.
LONG = """
u - 2 * u / 3; 1 - u; u ** 3; abs(u) ** 0.5; u % 0.75; k % 7; k % -7; k // 3; -k; k * k[::-1]; k + u; w + w[0]
w * w[:, :1]; u[k]; u[u > 0]; where(u > 0, u, k); where(w > 0, 1, w[0]); u[::-2]; w[:, 1:]; roll(w, 3, axis=1)
roll(k, -9); repeat(u, 2); flip(w, axis=0); triu(w, -2); column_stack([u, k]); hstack([w, w[:, :3]])
stack([k, k], axis=-1); diff(k); sum(u); sum(u > 0); sum(w, axis=0); sum(reshape(u, [-1, 2]), axis=0)
sum(reshape(u, [2, -1]), axis=0); max(g); min(u); argmax(u); argmin(k); any(u > 9); any(u > 2); all(u < 9); all(u < 2)
var(u); var(k); std(w, axis=0); median(u); median(g); cumsum(w, axis=0); sort(g); sort(w, axis=0); unique(k)
unique(round(u, 1)); isin(k, [3, -4, 99]); searchsorted(sort(u), k, side="right"); bincount(abs(k), weights=u)
nansum(g); nanmean(g); norm(u); norm(w, axis=1); array_equal(u, u); array_equal(u, -u); u @ u; k @ u; w @ w[0]
w[:, 0] @ w; w[:9] @ transpose(w); transpose(w) @ w; sign(w) @ transpose(w); inv(w[:, :35]); det(w[:, :35])
abs(u) ** u[::-1]; u ** (k % 7); 0.5 ** k; u[1:] - u[:-1]; concatenate([u, k, u]); vstack([w, -w]); stack([w, w])
argmax(sign(w), axis=1); argmin(sign(w), axis=0); argmax(u[:9]); polyfit(u, k, 6); polyfit(sign(u), k, 3)
polyfit(r[0], r, 2); polyfit(r[0, :2], r[1, :2], 4)
"""

REWRITTEN = {
    "[argmax(g), argmin([1, ?]), argmax([-inf, -inf])]": "[nan, nan, 0]",
    "argsort(g)": "argsort(g, stable=True)",
    "argsort(k)": "argsort(k, stable=True)",
    "histogram(g, 9).counts": "histogram(g[~isnan(g)], 9)[0]",
    "unique_counts(round(g)).counts": "unique_counts(nan_to_num(round(g), nan=9)).counts",
    "logsumexp(u)": "logaddexp.reduce(u)",
    "known(g) and not k > 0": "~isnan(g) & ~(k > 0)",
    "g > 0 or u > 1": "where(u > 1, 1, where(isnan(g), nan, g > 0))",
    "not g > 0 and u < 1": "where(u < 1, where(isnan(g), nan, g <= 0), 0)",
    "where(g > 0, 1, 2)": "where(isnan(g), nan, where(g > 0, 1, 2))",
    "[sum(g > 0), any(g > 9), all(g > 0)]": "[nan, nan, 0]",
    "nonzero(g > 0)": "nonzero(g > 0)[0]",
    "eigh(r + transpose(r)).values": "eigvalsh(r + r.T)",
    "abs(eigh(r + transpose(r)).vectors)": "abs(eigh(r + r.T).eigenvectors)",
    "histogram(big, 7).counts": "histogram(big, 7)[0]",
    "histogram(r, 4, [-1, 1]).counts": "histogram(r, 4, [-1, 1])[0]",
    "histogram(c, [-9, 0, 1, 2]).counts": "histogram(c, [-9, 0, 1, 2])[0]",
    "unique_counts(c).counts": "unique_counts(c).counts",
    "unique_counts(abs(1 * (big > 0) - 2)).counts": "unique_counts(abs(1 * (big > 0) - 2)).counts",
    "argsort(big)": "argsort(big, stable=True)",
    "logsumexp(r, axis = 0)": "logaddexp.reduce(r, axis=0)",
    "softmax(r)": "exp(r) / exp(r).sum(axis=1, keepdims=True)",
    "sigmoid(r)": "1 / (1 + exp(-r))",
    "softplus(r)": "logaddexp(0, r)",
    "one_hot(abs(v), 9)": "eye(9)[abs(v)]",
}


def whole_numbers(*shape: int) -> np.ndarray:
    return np.array([RANDOM.randint(-4, 4) for _ in range(int(np.prod(shape)))]).reshape(shape)


ARRAYS = {
    "v": whole_numbers(4),
    "m": whole_numbers(3, 4),
    "c": whole_numbers(2, 3, 4),
    "big": whole_numbers(35, 41),
    "r": np.array([[RANDOM.gauss(0, 1) for _ in range(5)] for _ in range(5)]),
    "n": np.arange(120).reshape(2, 3, 4, 5),
    "u": np.array([RANDOM.gauss(0, 1) for _ in range(2450)]),
    "k": whole_numbers(2450) * 9,
}
ARRAYS |= {"w": ARRAYS["u"].reshape(35, 70), "g": np.where(ARRAYS["k"] == 9, np.nan, ARRAYS["u"])}


def random_index(length: int) -> str:
    def end() -> str:
        return RANDOM.choice(["", str(RANDOM.randint(-length - 2, length + 2))])

    def positions() -> list[int]:
        return [RANDOM.randrange(-length, length) for _ in range(2)]

    mask = RANDOM.sample([True] * 2 + [False] * (length - 2), length)
    sliced = f"{end()}:{end()}:{RANDOM.choice([1, 2, -1, -3])}"
    return str(RANDOM.choice([positions()[0], ":", sliced, sliced, positions(), [[p] for p in positions()], mask]))


def random_expressions() -> Iterator[str]:
    for _ in range(300):
        yield f"n[{', '.join(random_index(length) for length in ARRAYS['n'].shape[: RANDOM.randint(1, 4)])}]"
    yield from ["n[c > 0]", "n[:, m > 0]", "n[:, m > 0, 1:3]"]
    for operator in ["+", "-", "*", "/", "//", "%", "**", "==", "!=", "<", "<=", ">", ">="]:
        for left, right in [("c", "v"), ("c[:, :1]", "m"), ("m[:, :1]", "v"), ("big", "big[0]"), ("sign(big)", "2")]:
            yield f"({left} + 0.5) {operator} (2.0 * {right} - 1)"
    for name in ["sum", "mean", "prod", "min", "max", "any", "all", "var", "std", "median", "argmin", "argmax"]:
        yield from [
            f"{name}(c)",
            f"{name}(c, axis=1, keepdims=True)",
            f"{name}(big[:9], axis=0)",
            f"{name}(c, axis=-1)",
        ]
        if not name.startswith("arg"):
            yield f"{name}(c, axis=(0, 2))"


def cases() -> Iterator[tuple[str, Any]]:
    """Statements that leave a value in `got`, and NumPy's answer."""
    names = vars(np) | vars(np.linalg) | {"outer": np.outer} | ARRAYS
    shared = [part.strip() for line in (SHARED + LONG).splitlines() if line for part in line.split(";")]
    for expression in shared + list(random_expressions()):
        spelled = expression.replace("True", "true").replace("False", "false").replace("array(", "(")
        yield f"got = {spelled}", eval(expression, names)
        if expression.startswith("n["):
            changed = ARRAYS["n"].copy()
            exec(f"changed{expression[1:]} = -1 - {expression}", names | {"changed": changed})
            yield f"got = n; got{spelled[1:]} = -1 - {spelled}", changed
    for expression, theirs in REWRITTEN.items():
        yield f"got = {expression}", eval(theirs, names)


@np.errstate(invalid="ignore")
def test_every_case_agrees_with_numpy() -> None:
    checks = list(cases())
    lines = [f"let {name} = {array.tolist()}".replace("nan", "?") for name, array in ARRAYS.items()] + ["let got = 0"]
    lines += [f"{statement}; print([shape(got), [], ravel(1 * got)])" for statement, _ in checks]
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "cases.nnp")
        script.write_text("\n".join(lines))
        output = subprocess.check_output([os.environ["NNP"], "run", script], text=True)
    for (statement, expected), line in zip(checks, output.splitlines(), strict=True):
        shape, _, values = ast.literal_eval(line.replace("?", "None"))
        assert tuple(shape) == np.shape(expected), f"{statement} has the shape {shape}, not {np.shape(expected)}"
        np.testing.assert_allclose(
            np.array(values, float), np.ravel(expected).astype(float), 1e-9, 1e-12, err_msg=statement
        )
