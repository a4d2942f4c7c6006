"""Storing and recalling patterns beside NumPy. Both sides must reach the same weights and states."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nnp
import numpy as np

from widths import Row, in_turns, script_seconds

MEMORY = "network Memory(W) {\n units s[len(W)] : spin\n s <-> s = W\n}\n"
HOPFIELD = MEMORY + "fn job(patterns, probes) = recall(Memory(hebbian(patterns)), probes)\n"

# A script's time is the difference between two processes, which is only noise for less work.
LEAST_IN_SCRIPT = 1000


def hebbian(patterns: Any) -> Any:
    """Sums of spins are exact in float32."""
    rows = patterns.astype(np.float32)
    weights = rows.T @ rows
    np.fill_diagonal(weights, 0)
    return weights


def storkey(patterns: Any) -> Any:
    units = patterns.shape[1]
    weights = np.zeros((units, units))
    for spins in patterns.astype(float):
        lacking = spins / 2 - weights @ spins
        weights *= 1 + 2 / units
        weights += np.transpose([spins, lacking]) @ np.divide([lacking, spins], units)
        np.fill_diagonal(weights, 0)
    return weights


def projection(patterns: Any) -> Any:
    weights = np.linalg.pinv(patterns) @ patterns
    np.fill_diagonal(weights, 0)
    return weights


def settle(weights: Any, probes: Any) -> Any:
    """In index order. A probe that has settled leaves the batch."""
    states = probes.astype(np.float32)
    moving = np.arange(len(states))
    while len(moving):
        batch = np.ascontiguousarray(states[moving].T)
        for unit in range(len(weights)):
            batch[unit] = np.where(weights[unit] @ batch >= 0, 1, -1)
        changed = (states[moving] != batch.T).any(axis=1)
        states[moving] = batch.T
        moving = moving[changed]
    return states


def nearest(patterns: Any, probes: Any) -> Any:
    return patterns[np.argmax(probes.astype(np.float32) @ patterns.T, axis=1)]


def problems(units: int, count: int, probes: int, repeats: int) -> list[tuple[Any, Any]]:
    """Patterns, and probes that have a tenth of their units wrong."""
    random = np.random.default_rng(units)
    stored = random.choice(np.array([-1, 1], np.int8), (repeats, count, units))
    noise = np.where(random.random((probes, units)) < 0.1, -1, 1).astype(np.int8)
    return [(patterns, patterns[np.arange(probes) % count] * noise) for patterns in stored]


def compare(work: str, ours: Any, theirs: Any, repeats: int) -> Row:
    answers: list[Any] = [None, None]
    sides = [lambda k: answers.__setitem__(0, ours(k)), lambda k: answers.__setitem__(1, theirs(k))]
    seconds = in_turns(sides, repeats)
    np.testing.assert_allclose(answers[0][-20:], answers[1][-20:], atol=1e-6)
    return Row(work, "Python", "NumPy", *seconds)


def in_script(row: Row, setup: str, work: str, problem: tuple[Any, Any], repeats: int = 3) -> Row:
    seconds = script_seconds(setup, f"print(len({work}))", repeats, patterns=problem[0], probes=problem[1])
    return Row(row.work, "script", row.peer, seconds, row.peer_seconds)


def hopfield(session: nnp.Session, units: int, count: int, probes: int, repeats: int) -> Iterator[Row]:
    cases = problems(units, count, probes, repeats)
    work = f"storing {count} patterns in {units} units, and recalling {probes}"
    row = compare(work, lambda k: session.job(*cases[k]), lambda k: settle(hebbian(cases[k][0]), cases[k][1]), repeats)
    yield row
    if units > LEAST_IN_SCRIPT:
        yield in_script(row, HOPFIELD, "job(patterns, probes)", cases[0], repeats)


def rule(session: nnp.Session, peer: Any, units: int) -> Iterator[Row]:
    name, count = peer.__name__, units // 10
    cases = problems(units, count, 1, 2)
    # NumPy's Hebbian weights are left as sums.
    theirs = (lambda k: peer(cases[k][0]) / count) if peer is hebbian else (lambda k: peer(cases[k][0]))
    row = compare(f"{name}, {count} patterns in {units} units", lambda k: session[name](cases[k][0]), theirs, 2)
    yield from [row, in_script(row, "", f"{name}(patterns)", cases[0])] if units > LEAST_IN_SCRIPT else [row]


def dense(session: nnp.Session, units: int, count: int, probes: int) -> Iterator[Row]:
    cases = problems(units, count, probes, 3)
    nets = [session.DenseMemory(patterns) for patterns, _ in cases]
    floats = [patterns.astype(np.float32) for patterns, _ in cases]
    work = f"recalling {probes} in a DenseMemory of {count} x {units}"
    job = session.eval("fn settled(net, probes) = recall(net, probes).s; settled")
    row = compare(work, lambda k: job(nets[k], cases[k][1]), lambda k: nearest(floats[k], cases[k][1]), 3)
    yield row
    if units > LEAST_IN_SCRIPT:
        yield in_script(row, "let net = DenseMemory(patterns)\nprint(kind(net))", "recall(net, probes)", cases[0])


def rows(data: Path) -> Iterator[Row]:
    session = nnp.Session(threads=1)
    session.eval(HOPFIELD)
    for size in [(100, 10, 10, 3), (1024, 102, 100, 2), (4096, 409, 1000, 2)]:
        yield from hopfield(session, *size)
    for peer in (hebbian, storkey, projection):
        for units in (100, 500, 1500):
            yield from rule(session, peer, units)
    for units, count, probes in [(64, 500, 100), (256, 2000, 500), (1024, 5000, 2000)]:
        yield from dense(session, units, count, probes)
