"""Sampling and training on a GPU, beside PyTorch on the same one. It makes its own problems, and needs no data.

DEVICE is nnp's --device, `gpu` by default. SHRINK divides the chains and the rows, to try this where no GPU is.
Times are by the clock, as the difference between a long run and a short one, which leaves compiling out.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from harness import print_table, run_command
from numpy.typing import NDArray

DEVICE = os.environ.get("DEVICE", "gpu")
SHRINK = int(os.environ.get("SHRINK", "1"))
PEER = "cuda" if torch.cuda.is_available() else "cpu"
LEAST_SECONDS = 3
BIFURCATION_STEPS = 1000
BATCH = 100

SWEEP = """
param edges = ""
param chains = 1
param work = 1
let (ends, weights) = [load(edges).ends, load(edges).weights]
network Glass {
  units s[max(ends) + 1] : spin
  s[ends[k, 0]] <-> s[ends[k, 1]] = weights[k] for k in 0..len(ends)
}
schedule Sweep { repeat work { update all by metropolis at 1.5 } }
let result = run(Glass, Sweep, chains = chains)
"""
ANNEAL = """
param matrix = ""
param chains = 1
param work = 1
network Dense { units s[2000] : spin; s <-> s = load(matrix) }
print(min(anneal(Dense, chains = chains, sweeps = work).energies))
"""
TRAIN = f"""
param rows = ""
param work = 1
let net = train(RBM(784, 500), load(rows), cd(1), epochs = work, batch = {BATCH}, rate = 0.05, measures = [])
"""


def nnp_run(folder: Path, script: str, work: int, **params: object) -> tuple[float, str]:
    (folder / "job.nnp").write_text(script)
    settings = [word for name, value in (params | {"work": work}).items() for word in ("--set", f"{name}={value}")]
    done = run_command("run", folder / "job.nnp", "--device", DEVICE, *settings)
    return done.wall_seconds, done.output


def peer_run(job: Callable[[int], torch.Tensor], work: int) -> tuple[float, float]:
    start = time.perf_counter()
    result = job(work).item()
    return time.perf_counter() - start, result


def seconds_for_each(timed: Callable[[int], tuple[float, object]]) -> float:
    timed(2)
    short, work = timed(2)[0], 8
    while (extra := timed(work)[0] - short) < LEAST_SECONDS:
        work *= 4
    return extra / (work - 2)


def by_colour(ends: NDArray[np.int64]) -> tuple[NDArray[np.int64], list[int]]:
    """The same graph with the nodes of each greedy colour numbered together, and where the colours begin."""
    neighbours: list[list[int]] = [[] for _ in range(ends.max() + 1)]
    for first, second in np.sort(ends):
        neighbours[second].append(first)
    colours: list[int] = []
    for earlier in neighbours:
        colours.append(min(set(range(len(earlier) + 1)) - {colours[node] for node in earlier}))
    return np.argsort(np.argsort(colours, kind="stable"))[ends], [0, *np.cumsum(np.bincount(colours))]


def torch_sweeps(rows: list[torch.Tensor], starts: list[int], chains: int, sweeps: int) -> torch.Tensor:
    spins = torch.ones(starts[-1], chains, device=PEER, dtype=rows[0].dtype)
    for _ in range(sweeps):
        for weights, begin, end in zip(rows, starts, starts[1:], strict=False):
            own = spins[begin:end]
            own.mul_(torch.empty_like(own).exponential_(2 / 1.5).sub_((weights @ spins).mul_(own)).sign_().neg_())
    return spins.sum()


def sweep_row(folder: Path, name: str, ends: NDArray[np.int64], weights: NDArray[np.float64], chains: int) -> list[str]:
    ends, starts = by_colour(ends)
    np.savez(folder / "edges.npz", ends=ends, weights=weights)
    ours = seconds_for_each(partial(nnp_run, folder, SWEEP, edges=folder / "edges.npz", chains=chains))
    matrix = torch.zeros(starts[-1], starts[-1], device=PEER)
    matrix[ends[:, 0], ends[:, 1]] = torch.tensor(weights, device=PEER).float()
    dense = list(torch.tensor_split(matrix + matrix.T, starts[1:-1]))
    forms = [[rows.to_sparse_csr() for rows in dense]] + ([[rows.half() for rows in dense]] if PEER == "cuda" else [])
    theirs = min(seconds_for_each(partial(peer_run, partial(torch_sweeps, rows, starts, chains))) for rows in forms)
    return [name, *(f"{starts[-1] * chains / each:.2e} updates/s" for each in (ours, theirs)), f"{theirs / ours:.1f}x"]


def bifurcate(weights: torch.Tensor, chains: int, steps: int) -> torch.Tensor:
    """Discrete simulated bifurcation (Goto and others, 2021). Gives the lowest energy."""
    place, speed = (0.2 * torch.rand(2, len(weights), chains, device=PEER) - 0.1).to(weights.dtype)
    for step in range(steps):
        speed.addmm_(weights, place.sign(), alpha=0.5 / len(weights) ** 0.5).add_(place, alpha=step / steps - 1)
        speed.masked_fill_(place.add_(speed).abs() > 1, 0)
        place.clamp_(-1, 1)
    spins = torch.where(place > 0, 1.0, -1.0)
    return -(spins * (weights.float() @ spins)).sum(0).max() / 2


def dense_row(folder: Path, random: np.random.Generator, chains: int) -> list[str]:
    half = np.triu(random.choice([-1.0, 1.0], (2000, 2000)), 1)
    np.save(folder / "dense.npy", half + half.T)
    weights = torch.tensor(half + half.T, device=PEER, dtype=torch.half if PEER == "cuda" else torch.float)
    peer_run(partial(bifurcate, weights, chains), 2)
    theirs, energy = peer_run(partial(bifurcate, weights, chains), BIFURCATION_STEPS)
    anneal = partial(nnp_run, folder, ANNEAL, matrix=folder / "dense.npy", chains=chains)
    sweeps = next((2**power for power in range(5, 15) if float(anneal(2**power)[1]) <= energy), None)
    if sweeps is None:
        return ["2000 dense spins, to PyTorch's cut", "not reached", f"{theirs:.3f} s", ""]
    ours = sweeps * seconds_for_each(anneal)
    return ["2000 dense spins, to PyTorch's cut", f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}x"]


def torch_epochs(rows: torch.Tensor, epochs: int) -> torch.Tensor:
    weights = 0.01 * torch.randn(784, 500, device=PEER)
    visible, hidden = torch.zeros(784, device=PEER), torch.zeros(500, device=PEER)
    for _ in range(epochs):
        for batch in rows[torch.randperm(len(rows), device=PEER)].split(BATCH):
            wanted = torch.addmm(hidden, batch, weights).sigmoid_()
            dreamt = torch.addmm(visible, wanted.bernoulli(), weights.T).sigmoid_().bernoulli()
            made = torch.addmm(hidden, dreamt, weights).sigmoid_()
            weights.addmm_(batch.T, wanted, alpha=0.05 / BATCH).addmm_(dreamt.T, made, alpha=-0.05 / BATCH)
            visible.add_((batch - dreamt).mean(0), alpha=0.05)
            hidden.add_((wanted - made).mean(0), alpha=0.05)
    return weights.sum()


def training_row(folder: Path, random: np.random.Generator) -> list[str]:
    rows = (random.random((60_000 // SHRINK, 784)) < 0.13).astype(np.uint8)
    np.save(folder / "rows.npy", rows)
    ours = seconds_for_each(partial(nnp_run, folder, TRAIN, rows=folder / "rows.npy"))
    theirs = seconds_for_each(partial(peer_run, partial(torch_epochs, torch.tensor(rows, device=PEER).float())))
    return ["An epoch of an RBM of 784 and 500", f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}x"]


def random_graph(random: np.random.Generator, nodes: int, edges: int) -> NDArray[np.int64]:
    pairs = np.transpose(np.triu_indices(nodes, 1))
    return pairs[random.choice(len(pairs), edges, replace=False)]


def run(data: Path) -> None:
    print(run_command("devices").output, f"PyTorch runs on: {PEER}\n", sep="")
    random = np.random.default_rng(0)
    sites = np.arange(64 * 64).reshape(64, 64)
    lattice = np.concatenate([np.stack([sites, np.roll(sites, 1, axis)], -1).reshape(-1, 2) for axis in (0, 1)])
    g55 = data / "gset" / "G55.txt"
    sparse = np.loadtxt(g55, np.int64, skiprows=1)[:, :2] - 1 if g55.exists() else random_graph(random, 5000, 12498)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sweep = partial(sweep_row, folder, chains=65536 // SHRINK)
        rows = [
            sweep("Square lattice of 64 x 64, weights of 1 and -1", lattice, np.sign(random.normal(size=len(lattice)))),
            sweep("G55" if g55.exists() else "A random graph like G55", sparse, np.full(len(sparse), -1.0)),
            sweep("2000 spins, real weights", random_graph(random, 2000, 10_000), random.normal(size=10_000)),
            dense_row(folder, random, max(1024 // SHRINK, 1)),
            training_row(folder, random),
        ]
    print_table(["Work", "nnp", "PyTorch", "nnp's lead"], rows)
