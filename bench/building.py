"""What it costs to state a tour or a quadratic assignment, in each way of writing it.

The peer is dimod, which is given the objective's pairs as NumPy arrays, and no constraints.
"""

from pathlib import Path

import dimod
import numpy as np
from harness import cpu_timed, print_table, quickest
from scipy import sparse

DATA = """
param n = 0
let (flows, distances) = [half + transpose(half) for half in triu(randint(1, 100, [2, n, n]), 1)]
"""
SQUARE = """
  units x[n, n] : binary
  require row: sum(x, axis = 1) == 1
  require column: sum(x, axis = 0) == 1
"""
PERMUTATION = """
  units p[n] : categorical(0..n)
  require differ: p[i] != p[j] for i in 0..n for j in 0..i
"""


def network(units: str, objective: str) -> str:
    return f"network net {{{units}  minimize sum({objective})\n}}\n"


TOURS = {
    "`TravellingSalesman`": "let net = TravellingSalesman(distances)\n",
    "`D[p[i], p[j]]`": network(PERMUTATION, "distances[p[i], p[(i + 1) % n]] for i in 0..n"),
}
ASSIGNMENTS = {
    "`x[i, :] @ D @ x[j, :]`": network(
        SQUARE, "flows[i, j] * (x[i, :] @ distances @ x[j, :]) for (i, j) in argwhere(flows)"
    ),
    "`D[p[i], p[j]]`": network(PERMUTATION, "flows[i, j] * distances[p[i], p[j]] for i in 0..n for j in 0..n"),
}


def peer_seconds(size: int, is_tour: bool) -> float:
    distances = np.random.default_rng(0).integers(1, 100, (size, size)) * (1 - np.eye(size))
    flows = np.roll(np.eye(size), 1, axis=1) if is_tour else np.triu(distances)

    def build() -> object:
        pairs = sparse.kron(sparse.coo_array(flows), sparse.coo_array(distances), format="coo")
        return dimod.BQM.from_numpy_vectors(np.zeros(size * size), (pairs.row, pairs.col, pairs.data), 0, "BINARY")

    return cpu_timed(build)[1]


def run(data: Path) -> None:
    rows = []
    for name, size, spellings in [("tour", 200, TOURS), ("assignment", 50, ASSIGNMENTS)]:
        peer = peer_seconds(size, spellings is TOURS)
        for spelling, script in spellings.items():
            built = quickest(3, DATA + script, n=size)
            solved = quickest(3, DATA + script + "print(solve(net, target = inf).objective)", n=size)
            figures = [f"{run.cpu_seconds:.2f} s, {run.peak_megabytes:.0f} MB" for run in (built, solved)]
            rows.append([f"{name} of {size}", spelling, *figures, f"{peer / built.cpu_seconds:.0f}"])
    print_table(["problem", "written as", "to build", "to a first answer", "dimod's time over nnp's"], rows)
