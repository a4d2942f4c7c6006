"""nnp.Sampler beside dwave-samplers, both with their defaults, on models with Gaussian weights and biases."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import dimod
import nnp
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from widths import Row, in_turns

# Spins, their mean degree, and reads.
WORK = [(14, 13, 1), (150, 6, 1), (150, 6, 10), (150, 149, 1), (150, 149, 100), (1500, 12, 1), (1500, 12, 10)]
WORK += [(3000, 15, 100)]


def random_model(spins: int, degree: int, seed: int, vartype: str = "SPIN") -> Any:
    random = np.random.default_rng([spins, degree, seed])
    first, second = np.triu_indices(spins, 1)
    kept = random.choice(len(first), spins * degree // 2, replace=False)
    pairs = (first[kept], second[kept], random.normal(size=len(kept)))
    return dimod.BQM.from_numpy_vectors(random.normal(size=spins), pairs, 0, vartype)


def compare(spins: int, degree: int, reads: int, vartype: str = "SPIN") -> Row:
    # The peer runs its reads one after another, so a few give its rate.
    peer_reads = min(reads, 10) if spins > 1000 else reads
    repeats = 3 if spins * reads > 10_000 else 7
    models = [random_model(spins, degree, seed, vartype) for seed in range(repeats)]
    ours, theirs = in_turns(
        [
            lambda turn: nnp.Sampler(threads=1).sample(models[turn], num_reads=reads),
            lambda turn: SimulatedAnnealingSampler().sample(models[turn], num_reads=peer_reads),
        ],
        repeats,
    )
    work = f"{spins} {vartype.lower()} variables of degree {degree}, {reads} read{'s' * (reads > 1)}"
    return Row(work, "Python", "dwave-samplers", ours, theirs * reads / peer_reads)


def rows(data: Path) -> Iterator[Row]:
    for work in WORK:
        yield compare(*work)
    yield compare(500, 20, 32, "BINARY")
