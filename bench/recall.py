"""Hopfield recall in index order, beside batched asynchronous recall in NumPy."""

import tempfile
from pathlib import Path

import numpy as np
from harness import cpu_timed, print_table, run_nnp
from numpy.typing import NDArray

UNITS = 4096
PATTERNS = 409
PROBES = 1000
WRONG_UNITS = UNITS // 10

STORE = """
param folder = ""
let patterns = load("{folder}/patterns.npy")
network Memory {
  units s[shape(patterns)[1]] : spin
  s <-> s = hebbian(patterns)
}
print(kind(Memory))
"""
RECALL = 'save(recall(Memory, load("{folder}/probes.npy")), "{folder}/recalled.npy")'


def numpy_store(patterns: NDArray[np.int8]) -> NDArray[np.float32]:
    """Whole-number weights are exact in float32."""
    rows = patterns.astype(np.float32)
    weights = rows.T @ rows
    np.fill_diagonal(weights, 0)
    return weights


def numpy_recall(weights: NDArray[np.float32], probes: NDArray[np.int8]) -> NDArray[np.float32]:
    """A probe that has settled leaves the batch."""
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


def run(data: Path) -> None:
    random = np.random.default_rng(0)
    patterns = random.choice(np.array([-1, 1], np.int8), (PATTERNS, UNITS))
    probes = patterns[np.arange(PROBES) % PATTERNS]
    for probe in probes:
        probe[random.choice(UNITS, WRONG_UNITS, replace=False)] *= -1

    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "patterns.npy"), patterns)
        np.save(Path(folder, "probes.npy"), probes)
        our_storing = run_nnp(STORE, folder=folder).cpu_seconds
        our_total = run_nnp(STORE + RECALL, folder=folder).cpu_seconds
        recalled = np.load(Path(folder, "recalled.npy"))
    weights, their_storing = cpu_timed(lambda: numpy_store(patterns))
    expected, their_recall = cpu_timed(lambda: numpy_recall(weights, probes))
    agreeing = (recalled == expected).all(axis=1).sum()

    print(f"{PROBES} probes with {WRONG_UNITS} wrong units, from {PATTERNS} patterns in {UNITS} units.")
    print(f"{agreeing} of the final states are the same.\n")
    times = [
        ("recall, with its compilation", our_total - our_storing, their_recall),
        ("storing and recall; the whole nnp process", our_total, their_storing + their_recall),
    ]
    print_table(
        ["work", "nnp", "NumPy", "ratio"],
        [[work, f"{ours:.2f} s", f"{theirs:.2f} s", f"{theirs / ours:.1f}"] for work, ours, theirs in times],
    )
