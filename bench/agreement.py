"""Whether `solve` agrees with CP-SAT on random models with integers, hinges and implications.

Nothing that `solve` says may be wrong: its state, its bound, its proof or its conflict. The table also counts how often
it reached the optimum, and how often it proved that.
"""

import ast
import importlib
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness import BENCH, NNP, print_table
from ortools.sat.python import cp_model

sys.path.append(str(BENCH.parent / "tests" / "script"))
models = importlib.import_module("random_models")

SECONDS = 0.5
# Models, variables, the widest range, and whether there are products.
FAMILIES = [
    (150, 5, 12, True),
    (100, 10, 40, True),
    (100, 5, 10**4, True),
    (50, 20, 10**4, False),
    (100, 5, 10**9, False),
]

HOLDS = {
    ast.LtE: "__le__",
    ast.GtE: "__ge__",
    ast.Lt: "__lt__",
    ast.Gt: "__gt__",
    ast.Eq: "__eq__",
    ast.NotEq: "__ne__",
}
FAILS = {
    ast.LtE: "__gt__",
    ast.GtE: "__lt__",
    ast.Lt: "__ge__",
    ast.Gt: "__le__",
    ast.Eq: "__ne__",
    ast.NotEq: "__eq__",
}


class Peer:
    """A model in CP-SAT's terms, with only the requirements named."""

    def __init__(self, model: Any, requirements: Sequence[str]) -> None:
        self.model = model
        self.peer: Any = cp_model.CpModel()
        self.variables = {name: self.peer.new_int_var(own[0], own[-1], name) for name, own in model.ranges.items()}
        self.largest = 1 + max(max(-own[0], own[-1]) for own in model.ranges.values())
        for name in requirements:
            self.peer.add(self.read(model.requirements[name]) == 1)

    def read(self, text: str) -> Any:
        return self.term(ast.parse(text, mode="eval").body)

    def variable(self, largest: int) -> Any:
        return self.peer.new_int_var(-largest, largest, "")

    def truth(self, relation: Any, left: Any, right: Any) -> Any:
        holds = self.peer.new_bool_var("")
        self.peer.add(getattr(left, HOLDS[relation])(right)).only_enforce_if(holds)
        self.peer.add(getattr(left, FAILS[relation])(right)).only_enforce_if(~holds)
        return holds

    def product(self, left: Any, right: Any) -> Any:
        if isinstance(left, int) or isinstance(right, int):
            return left * right
        result = self.variable(self.largest**2)
        self.peer.add_multiplication_equality(result, [left, right])
        return result

    def term(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self.variables[name]
            case ast.UnaryOp(ast.USub(), operand):
                return -self.term(operand)
            case ast.BinOp(left, ast.Add(), right):
                return self.term(left) + self.term(right)
            case ast.BinOp(left, ast.Sub(), right):
                return self.term(left) - self.term(right)
            case ast.BinOp(ast.BinOp(scale, ast.Mult(), left), ast.Mult(), right):
                return self.term(scale) * self.product(self.term(left), self.term(right))
            case ast.BinOp(left, ast.Mult(), right):
                return self.product(self.term(left), self.term(right))
            case ast.BinOp(left, ast.Pow(), ast.Constant(2)):
                return self.product(self.term(left), self.term(left))
            case ast.Compare(left, [relation], [right]):
                return self.truth(type(relation), self.term(left), self.term(right))
            case ast.BoolOp(word, parts):
                return self.truth(ast.GtE, sum(map(self.term, parts)), len(parts) if isinstance(word, ast.And) else 1)
            case ast.Call(ast.Name("implies"), [first, second]):
                return self.truth(ast.LtE, self.term(first), self.term(second))
            case ast.Call(ast.Name(word), arguments):
                result = self.variable(1000 * self.largest)
                values = [self.term(argument) for argument in arguments]
                extreme = self.peer.add_min_equality if word == "minimum" else self.peer.add_max_equality
                extreme(result, [values[0], -values[0]] if word == "abs" else values)
                return result
        raise ValueError(f"cannot read {ast.unparse(node)}")

    def run(self, seconds: float) -> tuple[str, Any]:
        solver = cp_model.CpSolver()
        solver.parameters.num_workers = 1
        solver.parameters.max_time_in_seconds = seconds
        return solver.status_name(solver.solve(self.peer)), solver

    def optimum(self) -> tuple[str, int | None]:
        paid = sum(penalty * (1 - self.read(condition)) for condition, penalty in self.model.preferences)
        self.peer.minimize(self.model.sign * self.read(self.model.objective) + paid)
        status, solver = self.run(5)
        if status not in ("OPTIMAL", "FEASIBLE"):
            return status, None
        return status, self.model.objective_at([solver.value(each) for each in self.variables.values()])


def compare(model: Any) -> list[str]:
    """The columns that this model counts in."""
    answer = models.solve(NNP, model, f"seconds = {SECONDS}")
    status, best = Peer(model, list(model.requirements)).optimum()
    faults = []
    if answer.objective is not None:
        state = answer.states[0]
        is_in_range = all(value in own for value, own in zip(state, model.ranges.values(), strict=True))
        if not is_in_range or not model.meets(list(model.requirements), state):
            faults.append("its state is not feasible")
        if model.objective_at(state) != answer.objective:
            faults.append("its objective is not that of its state")
        if status == "INFEASIBLE" or (status == "OPTIMAL" and model.sign * (answer.objective - best) < 0):
            faults.append("it beats what CP-SAT proved")
    elif answer.proved and Peer(model, answer.conflict).run(5)[0] in ("OPTIMAL", "FEASIBLE"):
        faults.append("its conflict can hold")
    if best is not None and model.sign * (answer.bound - best) > 0:
        faults.append("CP-SAT beats its bound")
    if answer.proved and status == "OPTIMAL" and answer.objective != best:
        faults.append("its proof is wrong")
    if faults:
        print(f"{', and '.join(faults)}: {answer}, against {status} {best}\n{model.network()}")
    is_settled = status in ("OPTIMAL", "INFEASIBLE")
    columns = {
        "infeasible": status == "INFEASIBLE",
        "CP-SAT proves": is_settled,
        "nnp matches": is_settled and answer.objective == best,
        "nnp proves": answer.proved,
        "disagree": bool(faults),
    }
    return [name for name, counts in columns.items() if counts]


def run(data: Path) -> None:
    columns = ["infeasible", "CP-SAT proves", "nnp matches", "nnp proves", "disagree"]
    rows = []
    for family, (count, variables, widest, products) in enumerate(FAMILIES):
        drawn = (models.random_model(1000 * family + seed, variables, widest, products) for seed in range(count))
        counts = Counter(column for model in drawn for column in compare(model))
        rows.append([variables, f"{widest:,}", count, *(counts[column] for column in columns)])
    print_table(["variables", "widest range", "models", *columns], rows)
    if any(row[-1] for row in rows):
        raise SystemExit("nnp and CP-SAT disagree")
