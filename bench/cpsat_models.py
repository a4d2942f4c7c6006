"""The race's problems as a user of CP-SAT would write them. Each is a function of the instance's file."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ortools.sat.python import cp_model

COLOURS = 29
LABS_SPINS = 40


@dataclass(frozen=True)
class Stated:
    model: Any
    # Gives the pairs of a variable and its value that a state of nnp's model stands for.
    fixed: Callable[[Any], Any]


def _bits(model: Any, *shape: int) -> Any:
    return np.array([model.new_bool_var("") for _ in range(int(np.prod(shape)))]).reshape(shape)


def _leading(model: Any, variables: Any) -> Stated:
    return Stated(model, lambda state: zip(variables.ravel(), state, strict=False))


def _dot(weights: Any, variables: Any) -> Any:
    return cp_model.LinearExpr.weighted_sum(list(variables.ravel()), np.ravel(weights).astype(int).tolist())


def _graph(file: Path) -> tuple[int, list[tuple[int, int]]]:
    lines = [line.split() for line in file.read_text().splitlines() if line]
    nodes = next(int(words[2]) for words in lines if words[0] == "p")
    return nodes, [(int(words[1]) - 1, int(words[2]) - 1) for words in lines if words[0] == "e"]


def _clauses(model: Any, file: Path) -> tuple[Any, list[list[Any]]]:
    data = np.load(file)
    x = _bits(model, int(data["n"]))
    return x, [[x[k - 1] if k > 0 else ~x[-k - 1] for k in clause] for clause in data["C"].astype(int)]


def _limit_one_nurse(model: Any, x: Any, own: dict[str, Any], data: dict[str, Any]) -> None:
    days = len(x)
    works = _bits(model, days)
    for day in range(days):
        model.add_exactly_one([*x[day], ~works[day]])
        if own["off"][day]:
            model.add(works[day] == 0)
    for day, (first, second) in itertools.product(range(days - 1), np.argwhere(data["ban"])):
        model.add_at_most_one(x[day, first], x[day + 1, second])
    for shift, most in enumerate(own["most"]):
        model.add(sum(x[:, shift]) <= most)
    model.add_linear_constraint(_dot(np.tile(data["minutes"], days), x), own["minmin"], own["maxmin"])
    for day in range(days - own["maxrun"]):
        model.add_bool_or(~works[day : day + own["maxrun"] + 1])
    for literals, least in ((works, own["minrun"]), (~works, own["minrest"])):
        for length in range(1, least):
            for day in range(days - length - 1):
                model.add_bool_or([literals[day], *~literals[day + 1 : day + length + 1], literals[day + length + 1]])
    weekends = _bits(model, days // 7)
    for week, day in itertools.product(range(days // 7), (5, 6)):
        model.add_implication(works[7 * week + day], weekends[week])
    model.add(sum(weekends) <= own["weekends"])


def nurse(file: Path) -> Stated:
    data = {name: array.astype(int) for name, array in np.load(file).items()}
    model = cp_model.CpModel()
    x = _bits(model, *data["on"].shape)
    personal = ("off", "most", "minmin", "maxmin", "maxrun", "minrun", "minrest", "weekends")
    for person in range(len(x)):
        _limit_one_nurse(model, x[person], {name: data[name][person].tolist() for name in personal}, data)
    cost = int(data["on"].sum()) + _dot(data["no"] - data["on"], x)
    for (day, shift), need in np.ndenumerate(data["need"]):
        short, extra = (model.new_int_var(0, len(x), "") for _ in range(2))
        model.add(sum(x[:, day, shift]) + short - extra == int(need))
        cost += int(data["under"][day, shift]) * short + int(data["over"][day, shift]) * extra
    model.minimize(cost)
    return _leading(model, x)


def setcover(file: Path) -> Stated:
    data, model = dict(np.load(file)), cp_model.CpModel()
    x = _bits(model, len(data["cost"]))
    for first, end in itertools.pairwise(data["ptr"]):
        model.add_bool_or(x[data["col"][first:end]])
    model.minimize(_dot(data["cost"], x))
    return _leading(model, x)


def mknap(file: Path) -> Stated:
    data, model = np.load(file), cp_model.CpModel()
    x = _bits(model, len(data["p"]))
    for weights, room in zip(data["W"], data["cap"], strict=True):
        model.add(_dot(weights, x) <= int(room))
    model.maximize(_dot(data["p"], x))
    return _leading(model, x)


def gap(file: Path) -> Stated:
    data, model = np.load(file), cp_model.CpModel()
    x = _bits(model, *data["cost"].shape)
    for job in x.T:
        model.add_exactly_one(job)
    for use, jobs, room in zip(data["use"], x, data["cap"], strict=True):
        model.add(_dot(use, jobs) <= int(room))
    model.minimize(_dot(data["cost"], x))
    return _leading(model, x)


def colouring(file: Path) -> Stated:
    (nodes, edges), model = _graph(file), cp_model.CpModel()
    x = _bits(model, nodes, COLOURS)
    for node in x:
        model.add_exactly_one(node)
    for (first, second), colour in itertools.product(edges, range(COLOURS)):
        model.add_at_most_one(x[first, colour], x[second, colour])
    return Stated(model, lambda state: ((x[node, colour], 1) for node, colour in enumerate(state)))


def mis(file: Path) -> Stated:
    (nodes, edges), model = _graph(file), cp_model.CpModel()
    x = _bits(model, nodes)
    for first, second in edges:
        model.add_at_most_one(x[first], x[second])
    model.maximize(sum(x))
    return _leading(model, x)


def sat(file: Path) -> Stated:
    model = cp_model.CpModel()
    x, clauses = _clauses(model, file)
    for clause in clauses:
        model.add_bool_or(clause)
    return _leading(model, x)


def maxsat(file: Path) -> Stated:
    model = cp_model.CpModel()
    x, clauses = _clauses(model, file)
    broken = _bits(model, len(clauses))
    for clause, excuse in zip(clauses, broken, strict=True):
        model.add_bool_or([*clause, excuse])
    model.minimize(sum(broken))
    return _leading(model, x)


def labs(_: Path) -> Stated:
    model = cp_model.CpModel()
    x = _bits(model, LABS_SPINS)
    squares = []
    for lag in range(1, LABS_SPINS):
        agree = _bits(model, LABS_SPINS - lag)
        for place, is_same in enumerate(agree):
            model.add_bool_xor(x[place], x[place + lag], is_same)
        squares.append(model.new_int_var(0, len(agree) ** 2, ""))
        total = model.new_int_var(-len(agree), len(agree), "")
        model.add(total == 2 * sum(agree) - len(agree))
        model.add_multiplication_equality(squares[-1], total, total)
    model.minimize(sum(squares))
    return Stated(model, lambda state: zip(x, (state + 1) // 2, strict=True))


def tsp(file: Path) -> Stated:
    lines = file.read_text().split("NODE_COORD_SECTION")[1].split("EOF")[0].strip().splitlines()
    places = np.loadtxt(lines)[:, 1:]
    distances = np.floor(np.linalg.norm(places[:, None] - places, axis=2) + 0.5)
    model = cp_model.CpModel()
    arcs = _bits(model, *distances.shape)
    model.add_circuit([(i, j, arc) for (i, j), arc in np.ndenumerate(arcs) if i != j])
    model.minimize(_dot(distances, arcs))

    def fixed(state: Any) -> Any:
        order = state.reshape(distances.shape).argmax(axis=1)
        return ((arc, 1) for arc in arcs[order, np.roll(order, -1)])

    return Stated(model, fixed)


MODELS = {make.__name__: make for make in (nurse, setcover, mknap, gap, colouring, mis, sat, maxsat, labs, tsp)}
MODELS["nurse_slack"] = nurse
