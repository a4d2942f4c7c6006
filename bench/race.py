"""The median cut of `solve` after 1 second, beside dwave-samplers and OpenJij after 10. One thread each.

A peer spends its CPU seconds on restarts with its own default temperatures, at each of several numbers of sweeps,
and is credited with the number that has the best median. In full that takes about an hour, so for less:

    python bench/race.py gset/G14.txt gset/G55.txt --repeats 1 --restarts 3
"""

import argparse
import json
import os
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"

import openjij
from anneal import read_cut
from dwave.samplers import SimulatedAnnealingSampler
from harness import cpu_timed, print_table, run_command
from solve import GSET

OUR_SECONDS = 1
PEER_SECONDS = 10
REPEATS = 5
RESTARTS = (1, 3, 10, 100)
TRIAL_UPDATES = 2e7

Peer = Callable[[Any, int, int], Any]


def run_dwave(model: Any, sweeps: int, seed: int) -> Any:
    return SimulatedAnnealingSampler().sample(model, num_reads=1, num_sweeps=sweeps, seed=seed)


def run_openjij(model: Any, sweeps: int, seed: int) -> Any:
    return openjij.SASampler().sample(model, num_reads=1, num_sweeps=sweeps, seed=seed, sparse=True)


def best_in_time(peer: Peer, model: Any, sweeps: int, repeat: int) -> float:
    """The last restart may overrun by half its length, and still counts."""
    cuts: list[float] = []
    spent = 0.0
    while not cuts or spent + spent / len(cuts) / 2 < PEER_SECONDS:
        samples, seconds = cpu_timed(lambda: peer(model, sweeps, 1 + 10_000 * repeat + len(cuts)))
        cuts.append(-model.energies(samples).min())
        spent += seconds
    return max(cuts)


def peer_at_its_best(peer: Peer, model: Any, repeats: int, restarts: Sequence[int]) -> tuple[float, int]:
    """The best median cut, and its sweeps. Two trials give the time of a sweep apart from that of setting up."""
    trial = round(TRIAL_UPDATES / model.num_variables)
    _, setup = cpu_timed(lambda: peer(model, 2, 1))
    _, whole = cpu_timed(lambda: peer(model, trial, 1))
    sweeps_per_second = trial / max(whole - setup, whole / 10)
    results = []
    for count in restarts:
        sweeps = max(100, round(sweeps_per_second * (PEER_SECONDS / count - setup)))
        median = statistics.median(best_in_time(peer, model, sweeps, repeat) for repeat in range(repeats))
        results.append((median, sweeps))
    return max(results)


def our_cut(file: Path, seed: int) -> float:
    options = ["--format", "gset", "--seconds", str(OUR_SECONDS), "--threads", "1", "--seed", str(seed), "--json"]
    return float(json.loads(run_command("solve", file, *options).output)["objective"])


def race(files: Sequence[Path], repeats: int, restarts: Sequence[int]) -> None:
    rows = []
    for file in files:
        ours = statistics.median(our_cut(file, seed) for seed in range(max(repeats, 3)))
        model = read_cut(file)
        peers = [peer_at_its_best(peer, model, repeats, restarts) for peer in (run_dwave, run_openjij)]
        is_level = all(ours >= cut for cut, _ in peers)
        rows.append(
            [file.stem, f"{ours:g}", *(f"{cut:g} ({sweeps})" for cut, sweeps in peers), "yes" if is_level else "NO"]
        )
    peer_columns = [f"{name}, {PEER_SECONDS} s (sweeps)" for name in ("dwave-samplers", "OpenJij")]
    print_table(["file", f"nnp, {OUR_SECONDS} s", *peer_columns, "as good"], rows)


def run(data: Path) -> None:
    race([data / "gset" / f"{name}.txt" for name in GSET], REPEATS, RESTARTS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, help="graphs in Gset's format")
    parser.add_argument("--repeats", type=int, default=REPEATS, help="how many answers each median is of")
    parser.add_argument("--restarts", type=int, nargs="+", default=RESTARTS, help="how many fill a peer's time")
    arguments = parser.parse_args()
    race(arguments.files, arguments.repeats, arguments.restarts)
