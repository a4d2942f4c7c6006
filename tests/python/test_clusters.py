"""A trained network gives each cluster its share of the data, by exact sums in NumPy."""

import itertools
from typing import Any

import nnp
import numpy as np
import pytest
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

Numbers = NDArray[np.float64]

VALUES = {"binary": [0, 1], "spin": [-1, 1], "categorical(0..3)": [0, 1, 2], "gaussian": [-1.2, 1.2]}


def features(domain: str, states: Numbers) -> Numbers:
    return np.eye(3)[states.astype(int)].reshape(len(states), -1) if domain.startswith("cat") else states


def clusters(domain: str, units: int, shares: list[float], noise: float) -> tuple[Numbers, Numbers]:
    """The centres, and rows with exactly those shares."""
    random = np.random.default_rng(units)
    centres = 1.0 * random.choice(VALUES[domain], (len(shares), units))
    rows = np.repeat(centres, np.round(500 * np.array(shares)).astype(int), axis=0)
    if domain == "gaussian":
        return centres, rows + random.normal(size=rows.shape)
    return centres, np.where(random.random(rows.shape) < noise, random.choice(VALUES[domain], rows.shape), rows)


def trained(body: str, rows: Numbers, **settings: Any) -> tuple[Numbers, Numbers]:
    session = nnp.Session(seed=1)
    session.eval(f"network Machine {{ {body} }}")
    net = session.train(session.eval("Machine"), rows, **settings)
    return np.asarray(session.weights(net)), np.asarray(session.biases(net))


def shares_of(log_weights: Numbers, visible: Numbers, centres: Numbers) -> Numbers:
    nearest = np.argmax(visible @ centres.T - (centres**2).sum(axis=1) / 2, axis=1)
    return np.bincount(nearest, softmax(log_weights), len(centres)).astype(float)


@pytest.mark.parametrize(
    ("visible", "inputs", "hidden", "factors", "shares", "settings"),
    [
        ("binary", 30, "binary", 4, [0.8, 0.2], {}),
        ("binary", 100, "binary", 12, [0.5, 0.3, 0.2], {"batch": 10, "epochs": 60}),
        ("binary", 80, "binary", 14, [0.3] + [0.07] * 10, {}),
        ("spin", 60, "spin", 8, [0.65, 0.35], {}),
        ("categorical(0..3)", 30, "categorical(0..3)", 4, [0.25, 0.75], {}),
        ("gaussian", 40, "binary", 6, [0.8, 0.2], {}),
    ],
)
def test_restricted(
    visible: str, inputs: int, hidden: str, factors: int, shares: list[float], settings: dict[str, int]
) -> None:
    centres, rows = clusters(visible, inputs, shares, 0.1)
    body = f"visible v[{inputs}] : {visible}; hidden h[{factors}] : {hidden}; v <-> h"
    weights, biases = trained(body, rows, **settings)
    h = features(hidden, np.array(list(itertools.product(VALUES[hidden], repeat=factors)), dtype=float))
    width = len(biases) - h.shape[1]
    fields = biases[:width] + h @ weights[width:, :width]
    if visible == "gaussian":
        summed, means = fields**2 / 2, fields
    elif visible.startswith("cat"):
        scores = fields.reshape(len(h), inputs, 3)
        summed, means = logsumexp(scores, axis=2), softmax(scores, axis=2).reshape(len(h), -1)
    else:
        scores = fields[..., None] * VALUES[visible]
        summed, means = logsumexp(scores, axis=2), softmax(scores, axis=2) @ VALUES[visible]
    found = shares_of(h @ biases[width:] + summed.sum(axis=1), means, features(visible, centres))
    assert found == pytest.approx(shares, abs=0.04)


@pytest.mark.parametrize(
    ("domain", "inputs", "rest"),
    [("binary", 18, "v <-> v"), ("spin", 14, "hidden h[4] : spin; v <-> h; h <-> h; v <-> v")],
)
def test_unrestricted(domain: str, inputs: int, rest: str) -> None:
    shares = [0.7, 0.2, 0.1]
    centres, rows = clusters(domain, inputs, shares, 0)
    weights, biases = trained(f"visible v[{inputs}] : {domain}; {rest}", rows, restarts=1)
    states = np.array(VALUES[domain], dtype=float)[np.arange(2 ** len(biases))[:, None] >> np.arange(len(biases)) & 1]
    log_weights = states @ biases + (states @ weights * states).sum(axis=1) / 2
    assert shares_of(log_weights, states[:, :inputs], centres) == pytest.approx(shares, abs=0.04)
