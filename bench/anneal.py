"""Simulated annealing beside dwave-samplers and OpenJij: one thread each, and the same temperatures.

nnp's time is its whole process, with reading, compiling and scoring. A peer's is its sampling call alone.
The peers run chains one after another, so a few of them give their rate. Each side's time is its best of three.
"""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dimod
import numpy as np
import openjij
from dwave.samplers import SimulatedAnnealingSampler
from harness import BENCH, cpu_timed, print_table, quickest

PEER_UPDATES = 4e7
REPEATS = 3
HEADER = ["work", "chains", "side", "updates/s", "nnp's ratio", "mean cut"]


@dataclass(frozen=True)
class Work:
    name: str
    file: Path
    chains: int = 1024
    sweeps: int = 1000
    hot: float = 2.0
    cold: float = 0.25


def read_cut(file: Path) -> Any:
    """The model whose energy is minus the cut. Its couplings are half the weights, as nnp's are."""
    nodes = int(file.read_text().split(maxsplit=1)[0])
    first, second, weights = np.loadtxt(file, skiprows=1, unpack=True)
    pairs = (first.astype(int) - 1, second.astype(int) - 1, weights / 2)
    return dimod.BQM.from_numpy_vectors(np.zeros(nodes), pairs, -weights.sum() / 2, "SPIN")


def run_dwave(model: Any, betas: Any, chains: int) -> Any:
    return SimulatedAnnealingSampler().sample(model, num_reads=chains, beta_schedule_type="custom", beta_schedule=betas)


def run_openjij(model: Any, betas: Any, chains: int) -> Any:
    is_sparse = model.num_interactions < model.num_variables**2 / 8
    return openjij.SASampler().sample(model, num_reads=chains, schedule=[[beta, 1] for beta in betas], sparse=is_sparse)


def compare(work: Work) -> list[list[object]]:
    model = read_cut(work.file)
    per_chain = model.num_variables * work.sweeps
    ours = quickest(
        REPEATS,
        BENCH / "anneal.nnp",
        file=work.file,
        chains=work.chains,
        sweeps=work.sweeps,
        hot=work.hot,
        cold=work.cold,
    )
    rate = per_chain * work.chains / ours.cpu_seconds
    rows: list[list[object]] = [
        [work.name, work.chains, "nnp", f"{rate:.3g}", "", "{:.1f} ± {:.1f}".format(*ours.numbers)]
    ]

    betas = 1 / np.geomspace(work.hot, work.cold, work.sweeps)
    chains = min(work.chains, max(8, round(PEER_UPDATES / per_chain)))

    def add(name: str, peer: Callable[[Any, Any, int], Any]) -> None:
        runs = [cpu_timed(lambda: peer(model, betas, chains)) for _ in range(REPEATS)]
        cuts = -np.concatenate([model.energies(samples) for samples, _ in runs])
        seconds = min(seconds for _, seconds in runs)
        peer_rate = per_chain * chains / seconds
        mean = f"{cuts.mean():.1f} ± {cuts.std() / np.sqrt(len(cuts)):.1f}"
        rows.append(["", chains, name, f"{peer_rate:.3g}", f"{rate / peer_rate:.1f}", mean])

    add("dwave-samplers", run_dwave)
    add("OpenJij", run_openjij)
    return rows


def write_graph(file: Path, nodes: int, pairs: Any, weights: Any) -> Path:
    lines = (f"{first + 1} {second + 1} {weight}\n" for (first, second), weight in zip(pairs, weights, strict=True))
    file.write_text(f"{nodes} {len(weights)}\n" + "".join(lines))
    return file


def generated_work(folder: Path) -> list[Work]:
    random = np.random.default_rng(0)
    # Five random rings give each node ten neighbours, but for the odd repeated pair.
    rings = [random.permutation(2000) for _ in range(5)]
    pairs = np.unique(np.sort(np.concatenate([np.c_[ring, np.roll(ring, 1)] for ring in rings])), axis=0)
    sparse = write_graph(folder / "sparse", 2000, pairs, random.normal(size=len(pairs)))
    pairs = np.transpose(np.triu_indices(1000, 1))
    dense = write_graph(folder / "dense", 1000, pairs, random.choice([-1, 1], len(pairs)))
    return [
        Work("2000 spins, degree 10, Gaussian", sparse, chains=256),
        Work("1000 spins, all pairs, ±1", dense, chains=256, hot=16, cold=1),
    ]


def compare_files(files: Sequence[Path]) -> None:
    print_table(HEADER, [row for file in files for row in compare(Work(file.stem, file))])


def run(data: Path) -> None:
    gset = data / "gset"
    with tempfile.TemporaryDirectory() as folder:
        works = [Work(name, gset / f"{name}.txt") for name in ("G1", "G11", "G22", "G55")]
        works += [*generated_work(Path(folder)), Work("G55, 10,000 sweeps", gset / "G55.txt", chains=1, sweeps=10_000)]
        print_table(HEADER, [row for work in works for row in compare(work)])
