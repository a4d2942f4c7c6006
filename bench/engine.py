"""What higher terms and constraints cost, on one thread. nnp takes a whole process, at the best of five turns."""

import tempfile
from pathlib import Path

import numpy as np
import openjij
from harness import cpu_timed, print_table, run_nnp
from numpy.typing import NDArray

SPINS = 2000
CHAINS = 256
HOT, COLD = 2.0, 0.25
REPEATS = 5
PEER_CHAINS = 4

COOL = f"""
param sweeps = 1000
schedule Cool {{ for t in geomspace({HOT}, {COLD}, sweeps) {{ update all by metropolis at t }} }}
print(mean(run(Spins, Cool, chains = {CHAINS}).energies))
"""
PAIRS = f"""
param file = ""
param extra = ""
network Spins {{
  units s[{SPINS}] : spin
  minimize sum(w * s[i] * s[j] for (i, j, w) in load(file))
  if extra == "cubic" {{ minimize s[0] * s[700] * s[1400] }}
  if extra == "require" {{ require idle: sum(s) <= {SPINS} }}
}}
"""
TRIPLES = f"""
param file = ""
network Spins {{
  units s[{SPINS}] : spin
  minimize sum(w * s[i] * s[j] * s[k] for (i, j, k, w) in load(file))
}}
"""


def random_terms(size: int, seed: int) -> NDArray[np.int64]:
    """Terms of that many spins, with each spin in about six. A row ends in its weight, 1 or -1."""
    random = np.random.default_rng(seed)
    members = np.concatenate([random.permutation(SPINS) for _ in range(6)]).reshape(-1, size)
    members = np.unique(np.sort(members), axis=0)
    members = members[np.all(np.diff(members) > 0, axis=1)]
    return np.column_stack([members, random.choice([-1, 1], len(members))])


def compare_extras(file: Path) -> None:
    np.save(file, random_terms(2, 0))
    extras = {"none": "nothing", "cubic": "one cubic term", "require": "one idle `require`"}
    rows = []
    for sweeps in (1000, 10_000):
        turns = [
            [run_nnp(PAIRS + COOL, 1, "auto", file=file, extra=extra, sweeps=sweeps).cpu_seconds for extra in extras]
            for _ in range(REPEATS)
        ]
        rates = SPINS * CHAINS * sweeps / np.min(turns, axis=0)
        rows += [
            [name, sweeps, f"{rate:.3g}", f"{rate / rates[0]:.2f}"]
            for name, rate in zip(extras.values(), rates, strict=True)
        ]
    print_table(["degree 6, with", "sweeps", "updates/s", "times without"], rows)


def triples_rows(file: Path) -> list[list[str]]:
    terms = random_terms(3, 1)
    np.save(file, terms)
    model = {tuple(int(spin) for spin in term[:3]): float(term[3]) for term in terms}
    settings = {"beta_min": 1 / HOT, "beta_max": 1 / COLD, "num_sweeps": 1000, "temperature_schedule": "GEOMETRIC"}
    ours, theirs = [], []
    for _ in range(REPEATS):
        ours.append(run_nnp(TRIPLES + COOL, file=file))
        theirs.append(
            cpu_timed(lambda: openjij.SASampler().sample_hubo(model, "SPIN", num_reads=PEER_CHAINS, **settings))
        )
    rate = SPINS * CHAINS * 1000 / min(run.cpu_seconds for run in ours)
    peer_rate = SPINS * PEER_CHAINS * 1000 / min(seconds for _, seconds in theirs)
    peer_energy = np.mean([samples.record.energy for samples, _ in theirs])
    return [
        ["nnp", f"{rate:.3g}", "", f"{ours[0].numbers[0]:.1f}"],
        ["OpenJij", f"{peer_rate:.3g}", f"{rate / peer_rate:.1f}", f"{peer_energy:.1f}"],
    ]


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        compare_extras(Path(folder, "terms.npy"))
        rows = triples_rows(Path(folder, "terms.npy"))
    print_table(["each spin in 6 cubic terms", "updates/s", "nnp's ratio", "mean energy"], rows)
