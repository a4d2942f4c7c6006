"""Whether `solve` reaches the published values, with its defaults and at most 10 seconds on two threads.

Each search stops at its goal, so the seconds are the time that it needed. The values are from the data's README.
"""

import json
from pathlib import Path

from harness import print_table, run_command, run_nnp

SECONDS = 10
THREADS = 2

# The best known cut, and the share of it that may be missing.
GSET = {
    "G1": (11624, 0.0),
    "G6": (2178, 0.0),
    "G11": (564, 0.0),
    "G43": (6660, 0.0),
    "G14": (3064, 0.0015),
    "G22": (13359, 0.0015),
    "G55": (10299, 0.0015),
    "G70": (9591, 0.0015),
    "G81": (14060, 0.005),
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


def table_row(file: Path, listed: float, goal: float, found: float, is_met: bool, seconds: float) -> list[object]:
    return [file.name, listed, f"{goal:.10g}", f"{found:.10g}", "yes" if is_met else "NO", f"{seconds:.2f}"]


def solve_file(file: Path, listed: float, *options: str, missing: float = 0) -> list[object]:
    goal = listed * (1 - missing)
    limits = ["--seconds", str(SECONDS), "--threads", str(THREADS), f"--target={goal}"]
    measured = run_command("solve", file, "--json", *limits, *options)
    answer = json.loads(measured.output)
    is_met = answer["objective"] >= goal if answer["sense"] == "maximize" else answer["objective"] <= goal
    return table_row(file, listed, goal, answer["objective"], is_met, measured.wall_seconds)


def solve_encoded(file: Path, network: str, optimum: float) -> list[object]:
    script = f"""
        param file = ""
        let net = {network}
        print(objective(net, solve(net, seconds = {SECONDS}, target = {optimum}).best))
    """
    measured = run_nnp(script, THREADS, file=file)
    return table_row(file, optimum, optimum, measured.numbers[0], measured.numbers[0] == optimum, measured.wall_seconds)


def run(data: Path) -> None:
    rows = [
        solve_file(data / "gset" / f"{name}.txt", best, "--format", "gset", missing=missing)
        for name, (best, missing) in GSET.items()
    ]
    rows += [solve_file(data / "biqmac" / name, best, "--format", "gset") for name, best in CUTS.items()]
    rows += [solve_file(data / "biqmac" / name, best, "--format", "biqmac") for name, best in MINIMA.items()]
    rows += [
        solve_file(data / "qubo" / name, best, "--format", "qbsolv", "--maximize") for name, best in MAXIMA.items()
    ]
    rows += [solve_encoded(data / name, network, optimum) for name, (network, optimum) in ENCODED.items()]
    print_table(["file", "listed", "goal", "found", "met", "seconds"], rows)
