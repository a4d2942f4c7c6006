"""Files of problems, held state by state to dimod's models and to brute force."""

import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import dimod
import nnp
import pytest

SAMPLES = Path(__file__).parents[1] / "fuzz/inputs/stated"

# Gives a state's objective, or None if it is infeasible.
Oracle = Callable[..., float | None]


def assert_agrees(file: Path, domains: Mapping[str, Sequence[int]], oracle: Oracle, *, by_name: bool = True) -> None:
    session = nnp.Session()
    net = session.load_network(file)
    for values in itertools.product(*domains.values()):
        state = dict(zip(domains, values, strict=True)) if by_name else values
        expected = oracle(*values)
        assert (len(session.violations(net, state)) == 0) == (expected is not None), state
        if expected is not None:
            assert session.objective(net, state) == pytest.approx(expected), state


def oracle_of(cqm: dimod.CQM, labels: Sequence[str]) -> Oracle:
    def value(*values: int) -> float | None:
        sample = dict(zip(labels, values, strict=True))
        return float(cqm.objective.energy(sample)) if cqm.check_feasible(sample) else None

    return value


@pytest.mark.parametrize("seed", range(12))
def test_lp_files_pass_between_dimod_and_nnp(seed: int, tmp_path: Path) -> None:
    draw = random.Random(seed)
    domains = {"a": range(2), "x(1,2)": range(2), "n": range(draw.randint(-3, 0), 4), "m#1": range(1, 5)}
    variables = [
        dimod.Binary(name) if len(values) == 2 else dimod.Integer(name, lower_bound=values[0], upper_bound=values[-1])
        for name, values in domains.items()
    ]

    def expression() -> Any:
        products = [draw.choice(variables) * draw.choice(variables) for _ in range(draw.randrange(4))]
        return sum(draw.choice([-3, -1, 0.5, 2]) * term for term in [*variables, *products, 1])

    cqm = dimod.CQM()
    cqm.set_objective(expression())
    cqm.add_constraint(expression() <= 4, label="most")
    cqm.add_constraint(expression() >= -4, label="least")
    (tmp_path / "in.lp").write_text(dimod.lp.dumps(cqm))
    expected = oracle_of(cqm, list(domains))
    assert_agrees(tmp_path / "in.lp", domains, expected)

    session = nnp.Session()
    session.save(session.load_network(tmp_path / "in.lp"), tmp_path / "out.lp")
    assert_agrees(tmp_path / "out.lp", domains, expected)
    read = dimod.lp.load(str(tmp_path / "out.lp"))
    assert list(read.constraints) == ["most", "least"]
    found = oracle_of(read, [*domains, "Constant"])
    for values in itertools.product(*domains.values()):
        assert found(*values, 1) == expected(*values)


def test_dimod_finds_the_optimum_of_a_saved_network_whatever_its_names(tmp_path: Path) -> None:
    session = nnp.Session()
    session.eval(r"""
    network Odd {
      units x[["a b", "a+b", "\nEnd\n", "Zoë <= 1"]] : binary
      units end : spin; units inflow : binary; units e1 : spin; units Constant : binary
      units colour : categorical([1, 4, 6])
      minimize 7 - [1, 2, 3, 4] @ x + end * e1 + 2 * end * colour - 3 * inflow * (colour == 4) - Constant
      require st: sum(x) + colour <= 7
      prefer bounds: sum(x) + inflow + e1 == 1 penalty 2.5
    }""")
    session.save(session.Odd, tmp_path / "odd.lp")
    cqm = dimod.lp.load(str(tmp_path / "odd.lp"))
    assert len(cqm.variables) == 4 + 4 + 3 + 2
    assert {"x(a_b)", "x(a_b)#2", "_end", "_inflow", "colour(4)"} <= set(cqm.variables)
    theirs = dimod.ExactCQMSolver().sample_cqm(cqm).filter(lambda row: row.is_feasible).first.energy
    for net in session.Odd, session.load_network(tmp_path / "odd.lp"):
        assert session.objective(net, session.solve(net).best) == theirs


def test_every_section_of_lp_and_mps() -> None:
    def value(a: int, b: int, n: int, extra: int) -> float | None:
        holds = 2 * a + 3 * b + n <= 6 and 1 <= a + n <= 5
        return 3 * a + 4 * b - 2.5 * n + 2 * a * n - n * n / 2 + 1 + extra if holds else None

    def of_lp(a: int, b: int, n: int, total: int) -> float | None:
        return value(a, b, n, total + 2) if a <= b and total == 2 * a + n and (not a or n + n * b >= 2) else None

    def of_mps(a: int, b: int, n: int) -> float | None:
        return value(a, b, n, 0) if 2 * a + 3 * b + n + a * b <= 6 and (not a or n >= 2) else None

    assert_agrees(SAMPLES / "lp", {"a": range(2), "b[1,-2]": range(2), "n": range(6), "total": range(8)}, of_lp)
    assert_agrees(SAMPLES / "mps", {"a": range(2), "b": range(2), "n": range(6)}, of_mps)
    assert_agrees(SAMPLES / "lp-scip", {"a": range(2), "n": range(5)}, lambda a, n: a + 2 * n * n - 9 * a * n + 4)


@pytest.mark.parametrize("dialect", ["cnf", "old", "new", "opb"])
@pytest.mark.parametrize("seed", range(5))
def test_clauses_and_products(dialect: str, seed: int, tmp_path: Path) -> None:
    draw = random.Random(seed)
    hard = [[1, 2, -3, 4, -5], *(draw.choices([-5, -4, -3, -2, -1, 1, 2, 3, 4, 5], k=3) for _ in range(4))]
    sizes = [] if dialect == "cnf" else [1, 1, 2, 2, 3, 4]
    soft = [(draw.randint(1, 9), draw.choices([-5, -3, -1, 1, 2, 4, 5], k=size)) for size in sizes]

    def literal(number: int) -> str:
        return f"x{number}" if number > 0 else f"~x{-number}"

    if dialect == "opb":
        lines = ["min:", *(f"+{weight} {' '.join(literal(-each) for each in clause)}" for weight, clause in soft), ";"]
        lines += [" ".join(f"+1 {literal(each)}" for each in clause) + " >= 1;" for clause in hard]
    else:
        header, top = {"cnf": ("p cnf 5 5", ""), "old": ("p wcnf 5 11 99", "99"), "new": ("c", "h")}[dialect]
        weighted = [*soft, *((top, clause) for clause in hard)]
        lines = [header, *(f"{weight} {' '.join(map(str, clause))} 0" for weight, clause in weighted)]
    (tmp_path / "problem").write_text("\n".join(lines))

    def cost(*values: int) -> float | None:
        clauses = [*soft, *((math.inf, clause) for clause in hard)]
        total = sum(weight for weight, each in clauses if all(values[abs(at) - 1] != (at > 0) for at in each))
        return None if math.isinf(total) else total

    assert_agrees(tmp_path / "problem", {f"x{at}": range(2) for at in range(1, 6)}, cost, by_name=False)
