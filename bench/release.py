"""This build beside the `nnp` command of another, which NNP_RELEASE names, on the work of the other topics.

Each side's time is its whole process on one thread. A row is the best of five turns, but how long a search needs is a
matter of luck, so a row of `solve` is the sum over eight seeds.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import anneal
import harness
import lattice
import numpy as np
import rbm
import solve
from harness import BENCH, Measured, print_table, run_nnp

REPEATS = 5
SEEDS = 8

KNAPSACK = """
param density = 0.5
seed(1)
let gains = triu(floor(uniform(1, 101, [500, 500])) * bernoulli(density, [500, 500]))
let weight = floor(uniform(1, 51, [5, 500]))
network Bag {
  units x[500] : binary
  maximize x @ gains @ x
  require fits: weight @ x <= floor(sum(weight, axis = 1) / 2)
}
let result = anneal(Bag, chains = 32)
print(mean(-result.energies[result.feasible]))
"""


def on_both(work: Callable[[], Measured]) -> list[Measured]:
    """With this build, and then with the other."""
    own = harness.NNP
    ours = work()
    harness.NNP = Path(os.environ["NNP_RELEASE"])
    try:
        return [ours, work()]
    finally:
        harness.NNP = own


def timed_row(name: str, work: Callable[[], Measured], repeats: int = REPEATS) -> list[object]:
    turns = [on_both(work) for _ in range(repeats)]
    ours, theirs = (min(turn[side].cpu_seconds for turn in turns) for side in (0, 1))
    answers = " and ".join(f"{run.numbers[0]:.7g}" for run in turns[0] if run.numbers)
    return [name, f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}", answers]


def search_row(search: solve.Search) -> list[object]:
    turns = [on_both(partial(search.measure, threads=1, seed=seed)) for seed in range(SEEDS)]
    ours, theirs = (sum(turn[side].cpu_seconds for turn in turns) for side in (0, 1))
    return [f"solve {search.file.name}", f"{ours:.3f}", f"{theirs:.3f}", f"{theirs / ours:.2f}", ""]


def run(data: Path) -> None:
    if "NNP_RELEASE" not in os.environ:
        raise SystemExit("set NNP_RELEASE to the `nnp` command to compare with")
    rows = [timed_row(f"knapsack, density {d}", partial(run_nnp, KNAPSACK, density=d), 3) for d in (0.25, 1)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        few = anneal.Work("G22, 32 chains", data / "gset" / "G22.txt", chains=32)
        for work in [few, *anneal.all_work(data, folder)]:
            rows.append(timed_row(f"anneal {work.name}", partial(run_nnp, BENCH / "anneal.nnp", **work.settings())))
        rows += [timed_row(f"lattice, {chains} chains", partial(lattice.run_ours, chains), 2) for chains in (1, 64)]

        images, model = folder / "train.npy", folder / "model.npz"
        np.save(images, rbm.coin_images(data / "mnist" / "train-images-idx3-ubyte.gz"))
        for rule, persistent in (("CD-1", "false"), ("PCD-1", "true")):
            train = partial(run_nnp, rbm.TRAIN, images=images, out=model, persistent=persistent)
            rows.append(timed_row(f"rbm {rule}", train, 2))
    rows += [search_row(search) for search in solve.searches(data)]
    print_table(["work", "seconds", "the other's", "times as fast", "answers"], rows)
