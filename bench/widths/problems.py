"""The other jobs of people who solve Ising and QUBO problems, from Python, beside dimod and dwave-samplers."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dimod
import nnp
import numpy as np
from dimod.serialization import coo
from dwave.samplers import SimulatedAnnealingSampler, SteepestDescentSolver

from widths import Row, in_turns
from widths.sampler import random_model

TURNS = 3
Job = Callable[[int], object]
SESSION = nnp.Session(threads=1)
SESSION.eval("schedule Descend { until stable { update all by descent } }")


def network_of(model: Any) -> Any:
    biases, (first, second, weights), _ = model.to_numpy_vectors()
    return SESSION.network_from_edges(-biases, np.c_[first, second], -weights)


def row(work: str, ours: Job, peer: str, theirs: Job) -> Row:
    seconds, peer_seconds = in_turns([ours, theirs], TURNS)
    return Row(work, "Python", peer, seconds, peer_seconds)


def enumerated(spins: int) -> Iterator[Row]:
    models = [random_model(spins, spins - 1, turn) for turn in range(TURNS)]
    yield row(
        f"`exact`: every energy of {spins} spins",
        lambda turn: SESSION.exact(network_of(models[turn])).energies,
        "dimod",
        lambda turn: dimod.ExactSolver().sample(models[turn]),
    )
    yield row(
        f"`nnp.Solver`: the proved optimum of {spins} spins",
        lambda turn: nnp.Solver(threads=1).sample(models[turn]),
        "dimod",
        lambda turn: dimod.ExactSolver().sample(models[turn]),
    )


def on_states(spins: int, count: int) -> Iterator[Row]:
    models = [random_model(spins, 10, turn) for turn in range(TURNS)]
    states = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (count, spins))
    yield row(
        f"`energy` of {count} states of {spins} spins",
        lambda turn: SESSION.energy(network_of(models[turn]), states),
        "dimod",
        lambda turn: models[turn].energies((states, range(spins))),
    )
    yield row(
        f"`descent` from {count} states of {spins} spins",
        lambda turn: SESSION.run(network_of(models[turn]), SESSION.Descend, chains=count).energies,
        "dwave-samplers",
        lambda turn: SteepestDescentSolver().sample(models[turn], num_reads=count),
    )
    options = {"num_reads": min(count, 20), "num_sweeps": 200, "randomize_order": True}
    yield row(
        f"`nnp.Sampler` in random order: {spins} spins",
        lambda turn: nnp.Sampler(threads=1).sample(models[turn], **options),  # type: ignore[arg-type]
        "dwave-samplers",
        lambda turn: SimulatedAnnealingSampler().sample(models[turn], **options),
    )


def on_files(size: int, folder: Path) -> Iterator[Row]:
    model, knapsack = random_model(size, 10, 0), dimod.generators.random_knapsack(size, seed=1)
    (folder / "model.coo").write_text(coo.dumps(model, vartype_header=True))
    (folder / "model.lp").write_text(dimod.lp.dumps(knapsack))
    yield row(
        f"reading COO: {size} spins",
        lambda _: SESSION.load_network(folder / "model.coo"),
        "dimod",
        lambda _: coo.loads((folder / "model.coo").read_text()),
    )
    yield row(
        f"reading LP: {size} variables",
        lambda _: SESSION.load_network(folder / "model.lp"),
        "dimod",
        lambda _: dimod.lp.load(str(folder / "model.lp")),
    )
    if size <= 300:
        net = SESSION.load_network(folder / "model.lp")
        yield row(
            f"`qubo`: a knapsack of {size}", lambda _: SESSION.qubo(net), "dimod", lambda _: dimod.cqm_to_bqm(knapsack)
        )


def rows(data: Path) -> Iterator[Row]:
    for spins in (8, 13, 18):
        yield from enumerated(spins)
    for spins, count in ((30, 10), (300, 100), (3000, 1000)):
        yield from on_states(spins, count)
        with tempfile.TemporaryDirectory() as folder:
            yield from on_files(spins, Path(folder))
