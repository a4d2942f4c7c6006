"""Simulated annealing beside dwave-samplers and OpenJij: one thread each, and the same temperatures.

nnp's time is its whole process, with reading, compiling and scoring. A peer's is its sampling call alone.
The peers run chains one after another, so a few of them give their rate. Each side's time is its best of five.
"""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dimod
import numpy as np
import openjij
from dwave.samplers import SimulatedAnnealingSampler
from harness import BENCH, cpu_timed, print_table, run_nnp

PEER_UPDATES = 2e7
REPEATS = 5
HEADER = ["work", "chains", "side", "updates/s", "nnp's ratio", "mean cut"]

CHART = """
param names = [""]
param ratios = [0]
param file = ""
plot(names, ratios, style = "bars", ylabel = "times the faster peer", title = "Annealing on one thread", file = file)
"""


@dataclass(frozen=True)
class Work:
    name: str
    file: Path
    chains: int = 1024
    sweeps: int = 1000
    hot: float = 2.0
    cold: float = 0.25

    def settings(self) -> dict[str, Any]:
        return {"file": self.file, "chains": self.chains, "sweeps": self.sweeps, "hot": self.hot, "cold": self.cold}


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


@dataclass(frozen=True)
class Side:
    name: str
    chains: int
    rate: float  # updates a second
    cut: str


def measure(work: Work, repeats: int = REPEATS) -> list[Side]:
    """nnp, and then the peers."""
    model = read_cut(work.file)
    per_chain = model.num_variables * work.sweeps
    betas = 1 / np.geomspace(work.hot, work.cold, work.sweeps)
    chains = min(work.chains, max(8, round(PEER_UPDATES / per_chain)))
    # In turns, so that a slow spell of the machine falls on every side.
    ours, dwave, openjij_runs = [], [], []
    for _ in range(repeats):
        ours.append(run_nnp(BENCH / "anneal.nnp", 1, "auto", **work.settings()))
        dwave.append(cpu_timed(lambda: run_dwave(model, betas, chains)))
        openjij_runs.append(cpu_timed(lambda: run_openjij(model, betas, chains)))

    rate = per_chain * work.chains / min(measured.cpu_seconds for measured in ours)
    sides = [Side("nnp", work.chains, rate, "{:.1f} ± {:.1f}".format(*ours[0].numbers))]
    for name, runs in (("dwave-samplers", dwave), ("OpenJij", openjij_runs)):
        cuts = -np.concatenate([model.energies(samples) for samples, _ in runs])
        peer_rate = per_chain * chains / min(seconds for _, seconds in runs)
        mean = f"{cuts.mean():.1f} ± {cuts.std() / np.sqrt(len(cuts)):.1f}"
        sides.append(Side(name, chains, peer_rate, mean))
    return sides


def compare(work: Work) -> list[list[object]]:
    ours, *peers = measure(work)
    rows: list[list[object]] = [[work.name, ours.chains, ours.name, f"{ours.rate:.3g}", "", ours.cut]]
    return rows + [["", p.chains, p.name, f"{p.rate:.3g}", f"{ours.rate / p.rate:.1f}", p.cut] for p in peers]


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
        Work("real", sparse, chains=256),
        Work("dense", dense, chains=256, hot=16, cold=1),
    ]


def compare_files(files: Sequence[Path]) -> None:
    print_table(HEADER, [row for file in files for row in compare(Work(file.stem, file))])


def all_work(data: Path, folder: Path) -> list[Work]:
    gset = data / "gset"
    works = [Work(name, gset / f"{name}.txt") for name in ("G1", "G11", "G22", "G55")]
    return [*works, *generated_work(folder), Work("1 chain", gset / "G55.txt", chains=1, sweeps=10_000)]


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        works = all_work(data, Path(folder))
        tables = [compare(work) for work in works]
    print_table(HEADER, [row for table in tables for row in table])
    ratios = [min(float(str(row[HEADER.index("nnp's ratio")])) for row in table[1:]) for table in tables]
    names = json.dumps([work.name for work in works])
    run_nnp(CHART, names=names, ratios=ratios, file=BENCH.parent / "build" / "speed.svg")
