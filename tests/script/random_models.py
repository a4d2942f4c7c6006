"""Random models with integers, hinges and implications, and what `solve` says of them.

Each expression is text that means the same in nnp and in Python, so that Python can judge a state by itself.
"""

import random
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import CodeType

WORDS = {"minimum": min, "maximum": max, "implies": lambda a, b: not a or b}


@cache
def compiled(expression: str) -> CodeType:
    return compile(expression, "<model>", "eval")


@dataclass(frozen=True)
class Model:
    ranges: dict[str, range]
    domains: dict[str, str]
    sense: str
    objective: str
    requirements: dict[str, str]
    preferences: list[tuple[str, int]]

    def network(self) -> str:
        lines = [f"units {name} : {domain}" for name, domain in self.domains.items()]
        lines.append(f"{self.sense} {self.objective}")
        lines += [f"require {name}: {condition}" for name, condition in self.requirements.items()]
        lines += [f"prefer {condition} penalty {penalty}" for condition, penalty in self.preferences]
        return "network Model {\n  " + "\n  ".join(lines) + "\n}\n"

    @property
    def sign(self) -> int:
        """Turns an objective into a cost."""
        return 1 if self.sense == "minimize" else -1

    def value(self, expression: str, state: Sequence[int]) -> int:
        return int(eval(compiled(expression), dict(WORDS), dict(zip(self.ranges, state, strict=True))))

    def meets(self, names: Sequence[str], state: Sequence[int]) -> bool:
        return all(self.value(self.requirements[name], state) for name in names)

    def objective_at(self, state: Sequence[int]) -> int:
        paid = sum(penalty for condition, penalty in self.preferences if not self.value(condition, state))
        return self.value(self.objective, state) + self.sign * paid


def random_model(seed: int, variables: int, widest: int, products: bool = True) -> Model:
    """Its bounds are taken from a random state, and moved a little, so that most bind and some models have no state."""
    draw = random.Random(seed)
    ranges, domains = {}, {}
    for index in range(variables):
        name, kind = f"x{index}", draw.choice(["integer"] * 4 + ["binary", "categorical"])
        span = {"integer": draw.randint(widest // 4, widest), "binary": 1, "categorical": 2}[kind]
        low = 0 if kind == "binary" else draw.choice([0, 0, 1, -span // 2, -span - 1])
        ranges[name] = range(low, low + span + 1)
        domains[name] = kind if kind == "binary" else f"{kind}({low}..{low + span + 1})"
    names = list(ranges)
    anchor = {name: draw.choice(values) for name, values in ranges.items()}

    def weight() -> int:
        return draw.choice([-7, -3, -2, -1, 1, 1, 2, 3, 5])

    def near(expression: str) -> int:
        return int(eval(expression, dict(WORDS), anchor)) + draw.choice([0, 0, 1, -1, 2, -2]) * draw.randint(1, widest)

    def linear() -> str:
        return " + ".join(f"{weight()} * {name}" for name in draw.sample(names, draw.randint(1, min(variables, 4))))

    def bent() -> str:
        inside = linear()
        shifted = f"{inside} - {near(inside)}"
        shapes = [f"abs({shifted})", f"maximum(0, {shifted})", f"minimum({linear()}, {linear()})"]
        if products:
            shapes += [f"{draw.choice(names)} * {draw.choice(names)}", f"({draw.choice(names)} - 1) ** 2"]
        return draw.choice(shapes)

    def comparison() -> str:
        side = draw.choice([linear, linear, linear, bent, lambda: draw.choice(names)])()
        return f"{side} {draw.choice(['<=', '<=', '>=', '>=', '<', '>', '==', '!='])} {near(side)}"

    def condition() -> str:
        shape = draw.choice(["{}", "{}", "{}", "implies({}, {})", "{} or {}", "implies({} and {}, {})"])
        return shape.format(comparison(), comparison(), comparison())

    terms = [f"{weight()} * {name}" for name in names]
    terms += [f"{weight()} * {bent()}" for _ in range(draw.randint(0, 2))]
    terms += [f"{weight() * widest} * ({comparison()})" for _ in range(draw.randint(0, 1))]
    return Model(
        ranges,
        domains,
        draw.choice(["minimize", "maximize"]),
        " + ".join(terms),
        {f"rule{index}": condition() for index in range(draw.randint(1, variables + 1))},
        [(condition(), draw.randint(1, 5 * widest)) for _ in range(draw.randint(0, 2))],
    )


@dataclass(frozen=True)
class Answer:
    proved: bool
    objective: float | None
    bound: float
    conflict: list[str]
    states: list[tuple[int, ...]]


def solve(nnp: str | Path, model: Model, arguments: str = "") -> Answer:
    report = """
        print(answer.proved, answer.objective, answer.bound)
        print(join(answer.conflict, " "))
        for state in answer.states { print(join(["{value:.0f}" for value in state], " ")) }
    """
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "model.nnp")
        script.write_text(f"{model.network()}let answer = solve(Model, {arguments}){report}")
        printed = subprocess.check_output([nnp, "run", script, "--threads", "1"], text=True)
    summary, conflict, *states = printed.splitlines()
    proved, objective, bound = summary.split()
    rows = [tuple(map(int, state.split())) for state in states]
    return Answer(
        proved == "true", None if objective == "?" else float(objective), float(bound), conflict.split(), rows
    )
