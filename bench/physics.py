"""Clusters, tempering and Potts models, beside plain compiled loops.

nnp's time is its whole process, with building the networks and compiling. The loops' compiling is not counted.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import plain_loops as loops
from harness import cpu_timed, print_table, run_nnp

CRITICAL = 2 / np.log(1 + np.sqrt(2))
BLOCKS = 400

ISING = """
param out = ""
param side = 128
network Ising {
  units s[side, side] : spin
  maximize sum(s * roll(s, 1, axis = 0)) + sum(s * roll(s, 1, axis = 1))
}
schedule Critical {
  repeat 100 { update all by cluster at 2 / log(1 + sqrt(2)) }
  repeat 10000 {
    update all by cluster at 2 / log(1 + sqrt(2))
    record m = mean(s)
  }
}
save(run(Ising, Critical, chains = 16, start = ones([side, side])).m, out)
"""

GLASS = """
param bonds = ""
param sweeps = 1
param compared = 1
network Glass(J) {
  units s[8, 8, 8] : spin
  maximize sum(J[axis] * s * roll(s, -1, axis = axis)) for axis in 0..3
}
let ladder = linspace(1, 2, 16)
schedule Tempered {
  repeat sweeps {
    update all by metropolis at ladder
    exchange
    record q = mean(s * twin(s))
  }
}
let q = run([Glass(J) for J in load(bonds)], Tempered).q
print(mean(q[:compared, :, :, sweeps // 2:] ** 2))
"""

POTTS = """
param values = 3
param temperature = 1.0
param rule = ""
param chains = 1
param sweeps = 1
network Lattice {
  units c[64, 64] : categorical(values)
  maximize sum(c == roll(c, 1, axis = 0)) + sum(c == roll(c, 1, axis = 1))
}
schedule Sweeps { repeat sweeps { update all by rule at temperature } }
print(mean(run(Lattice, Sweeps, chains = chains).energies) / 64 ** 2)
"""


def check_agree(ours: float, theirs: float, tolerance: float) -> str:
    if abs(ours - theirs) > tolerance:
        raise RuntimeError(f"nnp gives {ours}, and the plain loop {theirs}")
    return f"{ours:.4f} and {theirs:.4f}"


def binder(magnetisations: loops.Numbers) -> tuple[float, float]:
    """The cumulant and its variance, by the jackknife over blocks."""
    moments = np.stack([(magnetisations.reshape(BLOCKS, -1) ** power).mean(axis=1) for power in (2, 4)])
    left_out = (moments.sum(axis=1, keepdims=True) - moments) / (BLOCKS - 1)
    cumulants = 1 - left_out[1] / (3 * left_out[0] ** 2)
    return float(cumulants.mean()), float(cumulants.var() * (BLOCKS - 1))


def critical_row(folder: Path) -> list[object]:
    measured = run_nnp(ISING, out=folder / "m.npy")
    ours, variance = binder(np.load(folder / "m.npy"))
    wolff = partial(loops.wolff, loops.torus(128, 128), CRITICAL)
    wolff(1, loops.stream(0))
    found, seconds = cpu_timed(lambda: wolff(201_000, loops.stream(1)))
    theirs, their_variance = binder(found[1000:])
    cost, their_cost = variance * measured.cpu_seconds, their_variance * seconds
    values = check_agree(ours, theirs, 5 * np.sqrt(variance + their_variance))
    return [
        "Binder cumulant, variance x seconds",
        f"{cost:.3g}",
        f"{their_cost:.3g}",
        f"{their_cost / cost:.1f}x",
        values,
    ]


def speed_row(name: str, speed: float, their_speed: float, values: str) -> list[object]:
    return [f"{name}, updates/s", f"{speed:.3g}", f"{their_speed:.3g}", f"{speed / their_speed:.1f}x", values]


def glass_row(folder: Path, samples: int = 256, compared: int = 8, sweeps: int = 10_000) -> list[object]:
    bonds = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (samples, 3, 8, 8, 8))
    np.save(folder / "bonds.npy", bonds)
    measured = run_nnp(GLASS, bonds=folder / "bonds.npy", sweeps=sweeps, compared=compared)
    near = loops.torus(8, 8, 8)

    def overlaps(sample: int, length: int) -> loops.Numbers:
        ahead = bonds[sample].reshape(3, -1)
        both_ways = np.stack([*ahead, *(ahead[axis][near[:, 3 + axis]] for axis in range(3))], axis=1)
        return loops.tempered_glass(near, both_ways, np.linspace(1, 2, 16), length, loops.stream(sample))

    overlaps(0, 1)
    found, seconds = cpu_timed(lambda: np.stack([overlaps(sample, sweeps) for sample in range(compared)]))
    values = check_agree(measured.numbers[0], float(np.mean(found[:, :, sweeps // 2 :] ** 2)), 0.02)
    updates = 2 * 16 * 8**3 * sweeps
    return speed_row("Spin glass", samples * updates / measured.cpu_seconds, compared * updates / seconds, values)


def potts_rows(values: int, rule: str, sweeps: int = 256_000, their_sweeps: int = 20_000) -> list[list[object]]:
    temperature = 1.15 / np.log(1 + np.sqrt(values))
    sweep = partial(loops.potts, loops.torus(64, 64), values, temperature, rule == "gibbs")
    sweep(1, loops.stream(0))
    theirs, seconds = cpu_timed(lambda: sweep(their_sweeps, loops.stream(1)))
    rows = []
    for chains in (64, 1):
        measured = run_nnp(
            POTTS, values=values, temperature=temperature, rule=rule, chains=chains, sweeps=sweeps // chains
        )
        speeds = sweeps * 64**2 / measured.cpu_seconds, their_sweeps * 64**2 / seconds
        name = f"Potts, {values} values, {rule}, {chains} chain{'s' * (chains > 1)}"
        rows.append(speed_row(name, *speeds, check_agree(measured.numbers[0], theirs, 0.1)))
    return rows


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        rows = [critical_row(Path(name)), glass_row(Path(name))]
    rows += [row for values in (3, 10) for rule in ("gibbs", "metropolis") for row in potts_rows(values, rule)]
    print_table(["work", "nnp", "plain loop", "ratio", "values"], rows)
