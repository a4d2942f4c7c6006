"""nnp against itself: start-up, growth with size, threads, and the choice of back end."""

import tempfile
from pathlib import Path

from anneal import generated_work
from harness import BENCH, print_table, quickest

TEN_LINES = """
network Triangle {
  units s[3] : spin
  s <-> s = -1
}
schedule Cool {
  for t in geomspace(2, 0.25, 100) { update all by metropolis at t }
}
let result = run(Triangle, Cool, chains = 4)
print(result.best)
print(energy(Triangle, result.best))
"""

RING = """
param n = 0
param chains = 1
network Ring {
  units s[n] : spin
  s[i] <-> s[(i + 1) % n] = 1 for i in 0..n
}
print(min(anneal(Ring, chains = chains, sweeps = 200).energies) / n)
"""

BEST = """
param chains = 1
let net = network_from_edges(normal(100), column_stack([0..100, (1..101) % 100]), normal(100))
print(anneal(net, chains = chains, sweeps = 20, keep = 10).energies[0])
"""


def print_growth(data: Path) -> None:
    cut = {"file": data / "gset" / "G55.txt"}
    pairs = {
        "ring, one chain: 100,000 to 1,000,000 units": [quickest(3, RING, n=n) for n in (100_000, 1_000_000)],
        "ring, 256 chains: 10,000 to 100,000 units": [quickest(3, RING, n=n, chains=256) for n in (10_000, 100_000)],
        "G55: 1024 to 10,240 chains": [
            quickest(3, BENCH / "anneal.nnp", 1, "auto", chains=n, sweeps=300, **cut) for n in (1024, 10_240)
        ],
        "the best of 100,000 to 10,000,000 chains": [quickest(1, BEST, chains=n) for n in (100_000, 10_000_000)],
    }
    rows = [
        [
            name,
            f"{large.cpu_seconds:.2f} s",
            f"{large.cpu_seconds / small.cpu_seconds:.1f}",
            f"{large.peak_megabytes:.0f} MB",
            f"{large.peak_megabytes / small.peak_megabytes:.1f}",
        ]
        for name, (small, large) in pairs.items()
    ]
    print_table(["more work", "time", "ratio", "memory", "ratio"], rows)


def print_threads(data: Path) -> None:
    file = data / "gset" / "G55.txt"
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        real = generated_work(Path(folder))[0].file
        for name, graph, chains, sweeps in (
            ("G55", file, 8192, 1000),
            ("G55", file, 32, 20_000),
            ("real", real, 32, 20_000),
        ):
            settings = {"file": graph, "chains": chains, "sweeps": sweeps}
            one, two = (
                quickest(5, BENCH / "anneal.nnp", threads, "auto", **settings).wall_seconds for threads in (1, 2)
            )
            rows.append([f"{name}, {chains} chains", f"{one:.2f} s", f"{two:.2f} s", f"{one / two:.2f}"])
    print_table(["work", "one thread", "two", "ratio"], rows)


def print_back_ends(data: Path) -> None:
    file = data / "gset" / "G11.txt"
    rows = []
    for sweeps in (3, 30, 100, 300, 1000):
        times = [
            quickest(3, BENCH / "anneal.nnp", 1, backend, file=file, chains=32, sweeps=sweeps).wall_seconds
            for backend in ("interp", "jit", "auto")
        ]
        rows.append([sweeps, *(f"{1000 * time:.0f} ms" for time in times), f"{times[2] / min(times[:2]):.2f}"])
    print_table(["sweeps of G11, 32 chains", "interp", "jit", "auto", "auto over the better"], rows)


def run(data: Path) -> None:
    print(f"A ten-line script starts and ends in {1000 * quickest(10, TEN_LINES).wall_seconds:.0f} ms.\n")
    print_growth(data)
    print_threads(data)
    print_back_ends(data)
