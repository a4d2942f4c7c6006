import itertools
import random
import unittest
from typing import Any

import dimod
import dimod.testing
import nnp
import pytest


@dimod.testing.load_sampler_bqm_tests(nnp.Solver)
class TestDimodsOwn(unittest.TestCase):
    def test_api(self) -> None:
        dimod.testing.assert_sampler_api(nnp.Solver())


def test_constraints_bound_an_integer() -> None:
    cqm = dimod.CQM()
    crates, night = dimod.Integer("crates"), dimod.Binary("night")
    cqm.set_objective(crates * crates - 24 * crates + 10 * night)
    cqm.add_constraint(crates - 30 * night <= 5, label="room")
    sampleset = nnp.Solver().sample_cqm(cqm, time_limit=1, label="plan")
    assert (sampleset.first.sample, sampleset.first.energy) == ({"crates": 12, "night": 1}, -134)
    assert sampleset.first.is_feasible
    assert sampleset.info["proved"]
    assert (sampleset.info["constraint_labels"], sampleset.info["problem_label"]) == (["room"], "plan")
    assert (sampleset.info["bound"], sampleset.info["conflict"]) == (-134, [])


def test_a_conflict_has_the_models_own_labels() -> None:
    cqm = dimod.CQM()
    a, b = dimod.Integer("a", upper_bound=90), dimod.Integer("b", upper_bound=90)
    cqm.add_constraint(a + b >= 70, label=("need", 1))
    cqm.add_constraint(a - b <= 80, label="idle")
    cqm.add_constraint(2 * a + 3 * b <= 100, label=7)
    sampleset = nnp.Solver().sample_cqm(cqm)
    assert not sampleset.first.is_feasible
    assert sampleset.info["conflict"] == [("need", 1), 7]


@pytest.mark.parametrize("seed", range(40))
def test_constrained_models_agree_with_dimods_exact_solver(seed: int) -> None:
    draw = random.Random(seed)
    bits = [dimod.Binary(1), dimod.Binary("1"), dimod.Spin(("s", 0))]
    variables = [*bits, dimod.Integer("n", lower_bound=-2, upper_bound=3), dimod.Integer("m", upper_bound=4)]

    def expression(among: list[Any]) -> Any:
        products = [draw.choice(among) * draw.choice(among) for _ in range(draw.randrange(3))]
        return sum(draw.choice([-3, -1, 0.5, 2]) * term for term in [*among, *products, 1])

    cqm = dimod.CQM()
    cqm.set_objective(expression(variables))
    cqm.add_discrete(["red", "green", "blue"])
    for penalty in None, None, "linear", "quadratic":
        among = bits if penalty == "quadratic" else [*variables, dimod.Binary("red")]
        soft = {"weight": draw.choice([0.5, 3]), "penalty": penalty} if penalty else {}
        cqm.add_constraint(expression(among), draw.choice(["<=", ">=", "=="]), draw.randint(-4, 4), **soft)

    found = nnp.Solver().sample_cqm(cqm, seed=seed)
    every = dimod.ExactCQMSolver().sample_cqm(cqm)
    assert (found.vartype, found.record.dtype.names) == (every.vartype, every.record.dtype.names)
    feasible = every.filter(lambda row: row.is_feasible)
    assert found.first.is_feasible == (len(feasible) > 0)
    if len(feasible) > 0:
        assert found.first.energy == pytest.approx(feasible.first.energy)


def test_a_product_of_wide_integers() -> None:
    cqm = dimod.CQM()
    a, b = dimod.Integer("a", upper_bound=60), dimod.Integer("b", lower_bound=-5, upper_bound=60)
    cqm.set_objective(a - a * b)
    cqm.add_constraint(2 * a + 3 * b <= 100)
    least = min(x - x * y for x in range(61) for y in range(-5, 61) if 2 * x + 3 * y <= 100)
    assert nnp.Solver().sample_cqm(cqm, seed=1).first.energy == least


@pytest.mark.parametrize("seed", range(5))
def test_discrete_models(seed: int) -> None:
    draw = random.Random(seed)
    dqm = dimod.DQM()
    for label, cases in ("b", 3), ("a", 2), (0, 1), (("t", 1), 4):
        dqm.set_linear(dqm.add_variable(cases, label), [draw.uniform(-1, 1) for _ in range(cases)])
    for u, v in itertools.combinations(dqm.variables, 2):
        for i, j in itertools.product(range(dqm.num_cases(u)), range(dqm.num_cases(v))):
            dqm.set_quadratic_case(u, i, v, j, draw.uniform(-1, 1))
    dqm.offset = 2
    found, every = nnp.Solver().sample_dqm(dqm, seed=seed), dimod.ExactDQMSolver().sample_dqm(dqm)
    assert (found.vartype, found.first.sample) == (every.vartype, every.first.sample)
    assert found.first.energy == pytest.approx(every.first.energy)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_polynomials_and_quadratic_models(vartype: str) -> None:
    draw = random.Random(1)
    terms = {tuple(draw.sample("abcdefgh", size % 5)): draw.uniform(-1, 1) for size in range(30)}
    polynomial = dimod.BinaryPolynomial(terms, vartype)
    least = dimod.ExactPolySolver().sample_poly(polynomial).first.energy
    assert nnp.Solver().sample_poly(polynomial, seed=1).first.energy == pytest.approx(least)
    bqm = dimod.generators.gnp_random_bqm(12, 0.6, vartype, random_state=1)
    assert nnp.Solver().sample(bqm, seed=1).first.energy == pytest.approx(dimod.ExactSolver().sample(bqm).first.energy)


def test_empty_models() -> None:
    solver = nnp.Solver()
    assert solver.sample_cqm(dimod.CQM()).first.is_feasible
    assert solver.sample_dqm(dimod.DQM()).first.sample == {}
    assert solver.sample_poly(dimod.BinaryPolynomial({(): 2}, "SPIN")).first.energy == 2


def test_a_seed_repeats_on_any_number_of_threads_and_a_target_stops_the_search() -> None:
    bqm = dimod.generators.ran_r(1, 80, seed=1)
    one, two = (nnp.Solver(threads).sample(bqm, seed=1).first for threads in (1, 2))
    assert one.sample == two.sample
    assert nnp.Solver().sample(bqm, time_limit=1e6, target=-100, seed=1).first.energy <= -100


def test_refusals() -> None:
    for variable, message in [
        (dimod.Real("flow", upper_bound=1), "`flow` is continuous"),
        (dimod.Integer("n"), "`n` has no upper bound"),
        (dimod.BQM({"a": float("nan")}, {}, 0, "SPIN"), "the objective must be finite"),
    ]:
        cqm = dimod.CQM()
        cqm.set_objective(variable)
        with pytest.raises(ValueError, match=message):
            nnp.Solver().sample_cqm(cqm)
    with pytest.raises(ValueError, match="time_limit"):
        nnp.Solver().sample_ising({"a": 1}, {}, time_limit=0)
    for model, method in (dimod.CQM(), "sample_cqm"), (dimod.DQM(), "sample_dqm"), (dimod.QM(), "sample_cqm"):
        with pytest.raises(TypeError, match=rf"nnp\.Solver\(\)\.{method}"):
            nnp.Sampler().sample(model)
    with pytest.raises(AttributeError, match=r"nnp\.Solver"):
        nnp.Sampler().sample_poly(dimod.BinaryPolynomial({}, "SPIN"))
