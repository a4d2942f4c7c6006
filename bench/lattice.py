"""Gibbs sampling of a 100 x 100 Ising lattice, beside THRML."""

import os
from pathlib import Path

from harness import Measured, cpu_timed, print_table, run_nnp

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
os.environ["NPROC"] = "1"

import jax
import jax.numpy as jnp
import numpy as np
from thrml import Block, SamplingSchedule, SpinNode, sample_states
from thrml.models import IsingEBM, IsingSamplingProgram, hinton_init

SIDE = 100
TEMPERATURE = 3.0
ONSAGER_ENERGY = -0.81731
RECORDS = 20
# In all chains together. nnp gets more, as its time includes starting the process and compiling.
PEER_SWEEPS = 12_800
NNP_SWEEPS = 256_000

SCRIPT = """
param side = 100
param temperature = 3.0
param chains = 1
param records = 1
param every = 1
network Ising {
  units s[side, side] : spin
  s[i, j] <-> s[(i + 1) % side, j], s[i, (j + 1) % side] = 1 for i in 0..side for j in 0..side
}
schedule Sample {
  repeat records {
    repeat every { update all by gibbs at temperature }
    record
  }
}
print(mean(energy(Ising, run(Ising, Sample, chains = chains).chains[:, records // 4:])) / side ** 2)
"""


def run_ours(chains: int) -> Measured:
    every = NNP_SWEEPS // (chains * RECORDS)
    return run_nnp(SCRIPT, side=SIDE, temperature=TEMPERATURE, chains=chains, records=RECORDS, every=every)


def time_nnp(chains: int) -> tuple[float, float]:
    """Updates a second, and the mean energy of a site."""
    measured = run_ours(chains)
    return NNP_SWEEPS * SIDE**2 / measured.cpu_seconds, measured.numbers[0]


def time_thrml(chains: int, generator: str) -> tuple[float, float]:
    """The same for THRML on the two colours of a chessboard, not counting its compilation."""
    cells = [(i, j) for i in range(SIDE) for j in range(SIDE)]
    nodes = {cell: SpinNode() for cell in cells}
    edges = [(nodes[i, j], nodes[(i + a) % SIDE, (j + b) % SIDE]) for i, j in cells for a, b in ((1, 0), (0, 1))]
    model = IsingEBM(
        list(nodes.values()), edges, jnp.zeros(len(nodes)), jnp.ones(len(edges)), jnp.array(1 / TEMPERATURE)
    )
    colours = [Block([nodes[cell] for cell in cells if sum(cell) % 2 == colour]) for colour in (0, 1)]
    program = IsingSamplingProgram(model, colours, [])
    every = PEER_SWEEPS // (chains * RECORDS)
    schedule = SamplingSchedule(n_warmup=every, n_samples=RECORDS, steps_per_sample=every)
    everything = [Block(list(nodes.values()))]

    def one_chain(key: jax.Array, start: list[jax.Array]) -> jax.Array:
        return sample_states(key, program, schedule, start, [], everything)[0]

    keys = jax.random.split(jax.random.key(0, impl=generator), chains)
    starts = hinton_init(jax.random.key(1), model, colours, (chains,))
    compiled = jax.jit(jax.vmap(one_chain)).lower(keys, starts).compile()
    states, seconds = cpu_timed(lambda: compiled(keys, starts).block_until_ready())
    spins = np.where(np.asarray(states), 1, -1).reshape(chains, RECORDS, SIDE, SIDE)[:, RECORDS // 4 :]
    energy = -np.mean(spins * (np.roll(spins, 1, axis=2) + np.roll(spins, 1, axis=3)))
    return PEER_SWEEPS * SIDE**2 / seconds, float(energy)


def run(data: Path) -> None:
    rows = []
    for chains in (1, 64):
        speed, energy = time_nnp(chains)
        peer_speed, peer_energy = max(time_thrml(chains, generator) for generator in ("threefry2x32", "rbg"))
        for found in (energy, peer_energy):
            if abs(found - ONSAGER_ENERGY) > 0.015:
                raise RuntimeError(f"the energy of a site is {found}, but should be near {ONSAGER_ENERGY}")
        speeds = [f"{speed / 1e6:.0f}", f"{peer_speed / 1e6:.0f}", f"{speed / peer_speed:.1f}x"]
        rows.append([chains, *speeds, f"{energy:.4f}", f"{peer_energy:.4f}"])
    print_table(["chains", "nnp, million updates/s", "THRML", "ratio", "nnp energy", "THRML energy"], rows)
