"""Hopfield recall in index order, beside batched asynchronous recall in NumPy. Both store the patterns too."""

import tempfile
from pathlib import Path

import numpy as np
from harness import cpu_timed, print_table, run_nnp
from numpy.typing import NDArray

UNITS = 4096
PATTERNS = 409
PROBES = 1000
WRONG_UNITS = UNITS // 10

SCRIPT = """
param folder = ""
let patterns = load("{folder}/patterns.npy")
network Memory {
  units s[shape(patterns)[1]] : spin
  s <-> s = hebbian(patterns)
}
save(recall(Memory, load("{folder}/probes.npy")), "{folder}/recalled.npy")
"""


def numpy_recall(patterns: NDArray[np.int8], probes: NDArray[np.int8]) -> NDArray[np.float32]:
    """Whole-number weights are exact in float32. A probe that has settled leaves the batch."""
    rows = patterns.astype(np.float32)
    weights = rows.T @ rows
    np.fill_diagonal(weights, 0)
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
        ours = run_nnp(SCRIPT, folder=folder)
        recalled = np.load(Path(folder, "recalled.npy"))
    expected, seconds = cpu_timed(lambda: numpy_recall(patterns, probes))
    agreeing = (recalled == expected).all(axis=1).sum()

    print(f"{PROBES} probes with {WRONG_UNITS} wrong units, from {PATTERNS} patterns in {UNITS} units\n")
    print_table(
        ["nnp, whole process", "NumPy", "ratio", "same final states"],
        [
            [
                f"{ours.cpu_seconds:.2f} s",
                f"{seconds:.2f} s",
                f"{seconds / ours.cpu_seconds:.1f}",
                f"{agreeing} of {PROBES}",
            ]
        ],
    )
