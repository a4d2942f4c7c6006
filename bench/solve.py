"""Whether `solve` reaches the published values, with its defaults and at most 10 seconds on two threads.

Each search stops at its goal, so the seconds are the time that it needed. The values are from the data's README.
"""

import json
from dataclasses import dataclass
from pathlib import Path

from harness import Measured, print_table, run_command, run_nnp

SECONDS = 10
THREADS = 2

# The best known cut, and the share of it that may be missing.
GSET = {
    "G1": (11624, 0.0),
    "G6": (2178, 0.0),
    "G11": (564, 0.0),
    "G43": (6660, 0.0),
    "G14": (3064, 0.0),
    "G22": (13359, 0.0),
    "G55": (10299, 0.0002),
    "G70": (9591, 0.0),
    "G81": (14060, 0.00015),
}
CUTS = {"g05_60.0": 536, "w01_100.0": 651, "t2g10_5555": 6049461, "t3g7_5555": 28302918}
MINIMA = {"bqp50-1.sparse": -2098, "bqp250-1.sparse": -45607, "bqp500-1.sparse": -116586}
MAXIMA = {"bqp50_1.qubo": 2098, "bqp250_1.qubo": 45607, "bqp1000_1.qubo": 371438}
ENCODED = {
    "tsplib/burma14.tsp": ("TravellingSalesman(load(file))", 3323),
    "tsplib/gr17.tsp": ("TravellingSalesman(load(file))", 2085),
    "dimacs/queen5_5.col": ("Colouring(load_graph(file), 5)", 0),
    "dimacs/C125.9.clq": ("MaxClique(load_graph(file))", 34),
}


@dataclass(frozen=True)
class Search:
    """Of a file with those options to `nnp solve`, or of the network that an expression makes of it."""

    file: Path
    listed: float
    options: tuple[str, ...] = ()
    network: str = ""
    missing: float = 0

    @property
    def goal(self) -> float:
        return self.listed * (1 - self.missing)

    def measure(self, threads: int = THREADS, seed: int = 0) -> Measured:
        if not self.network:
            limits = [f"--seconds={SECONDS}", f"--threads={threads}", f"--target={self.goal}", f"--seed={seed}"]
            return run_command("solve", self.file, "--json", *limits, *self.options)
        script = f"""
            param file = ""
            seed({seed})
            let net = {self.network}
            print(objective(net, solve(net, seconds = {SECONDS}, target = {self.goal}).best))
        """
        return run_nnp(script, threads, file=self.file)

    def row(self) -> list[object]:
        measured = self.measure()
        if self.network:
            found = measured.numbers[0]
            is_met = found == self.goal
        else:
            answer = json.loads(measured.output)
            found = answer["objective"]
            is_met = found >= self.goal if answer["sense"] == "maximize" else found <= self.goal
        figures = [f"{self.goal:.10g}", f"{found:.10g}", "yes" if is_met else "NO", f"{measured.wall_seconds:.2f}"]
        return [self.file.name, self.listed, *figures]


def searches(data: Path) -> list[Search]:
    gset = ("--format", "gset")
    return [
        *(Search(data / "gset" / f"{name}.txt", best, gset, missing=missing) for name, (best, missing) in GSET.items()),
        *(Search(data / "biqmac" / name, best, gset) for name, best in CUTS.items()),
        *(Search(data / "biqmac" / name, best, ("--format", "biqmac")) for name, best in MINIMA.items()),
        *(Search(data / "qubo" / name, best, ("--format", "qbsolv", "--maximize")) for name, best in MAXIMA.items()),
        *(Search(data / name, optimum, network=network) for name, (network, optimum) in ENCODED.items()),
    ]


def run(data: Path) -> None:
    print_table(["file", "listed", "goal", "found", "met", "seconds"], [search.row() for search in searches(data)])
