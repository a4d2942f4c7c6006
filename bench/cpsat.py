"""`solve` after 3 seconds, beside CP-SAT after 30, on one thread each.

The folder `race`, beside that of the data, has a script for each problem in `models` and the files in `instances`.
nnp's figure is the median of three seeds, and CP-SAT judges each of its states from the instance alone. CP-SAT's is the
better of its default and `linearization_level = 2`. On quadratic assignment SciPy's restarts do better, and stand in.
RACE_PEER_SECONDS in the environment gives the peer another time.
"""

import functools
import math
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from cpsat_models import MODELS
from harness import print_table, run_command
from ortools.sat.python import cp_model
from scipy.optimize import quadratic_assignment

PEER_SECONDS = float(os.environ.get("RACE_PEER_SECONDS", "30"))
SEEDS = (1, 2, 3)
MAXIMISED = ("mknap", "mis")
# The model, the instance and the mark. Without an objective, 0 is any feasible state.
JOBS = (
    ("nurse", "nurse2.npz", 828),
    ("nurse", "nurse7.npz", 1110),
    ("nurse", "nurse10.npz", 4900),
    ("nurse_slack", "nurse7.npz", 1110),
    ("setcover", "scpa1.npz", 253),
    ("setcover", "scpnrg1.npz", 177),
    ("mknap", "cb10.250-00.npz", 59130),
    ("gap", "d10100.npz", 6380),
    ("qap", "tai50a.npz", 4995000),
    ("colouring", "DSJC250.5.col", 0),
    ("mis", "C500-9.gph", 57),
    ("sat", "sat2000.npz", 0),
    ("maxsat", "max200.npz", 38),
    ("labs", "", 108),
    ("tsp", "kroA100.tsp", 21282),
    ("tsp", "kroA200.tsp", 29660),
)


def cpsat_objective(model: Any, seconds: float, level: int = 1) -> float:
    """NaN if it finds nothing feasible."""
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.linearization_level = level
    is_found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return float(round(solver.objective_value)) if is_found else math.nan


def judged(name: str, file: Path, state: Any) -> float:
    if name == "qap":
        data = np.load(file)
        order = state.reshape(data["A"].shape).argmax(axis=1)
        cost = np.sum(data["A"].astype(float) * data["B"][np.ix_(order, order)])
        return float(cost) if len(set(order)) == len(order) else math.nan
    stated = MODELS[name](file)
    for variable, value in stated.fixed(state):
        stated.model.add(variable == int(value))
    return cpsat_objective(stated.model, 60)


def ours(folder: Path, name: str, file: Path, seed: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "state.npy")
        settings = ["--set", f"out={out}", *(["--set", f"file={file}"] if file.is_file() else [])]
        run_command("run", folder / "models" / f"{name}.nnp", "--threads=1", f"--seed={seed}", *settings)
        return judged(name, file, np.load(out).ravel().astype(int))


@functools.cache
def peers(make: Any, file: Path) -> list[float]:
    if make is not None:
        return [cpsat_objective(make(file).model, PEER_SECONDS, level) for level in (1, 2)]
    flows, distances = (np.load(file)[name].astype(float) for name in "AB")
    options = {"P0": "randomized", "rng": np.random.default_rng(0)}
    found: list[float] = []
    end = time.perf_counter() + PEER_SECONDS
    while not found or time.perf_counter() < end:
        found.append(quadratic_assignment(flows, distances, options=options).fun)
    return found


def run(data: Path) -> None:
    folder = data.resolve().parent / "race"
    rows = []
    for name, instance, mark in JOBS:
        file = folder / "instances" / instance
        sign = -1 if name in MAXIMISED else 1
        found = [ours(folder, name, file, seed) for seed in SEEDS]
        median = statistics.median(np.nan_to_num(sign * np.array(found), nan=math.inf))
        peer = min(np.nan_to_num(sign * np.array(peers(MODELS.get(name), file)), nan=math.inf))
        figures = [f"{sign * cost:.10g}" if math.isfinite(cost) else "none" for cost in (median, peer)]
        seeds = " ".join(f"{objective:.10g}" for objective in found)
        rows.append([name, instance, *figures, mark, "yes" if median <= sign * mark else "NO", seeds])
    print_table(["model", "instance", "nnp, 3 s", f"peer, {PEER_SECONDS:g} s", "mark", "met", "each seed"], rows)
