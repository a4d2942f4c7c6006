import unittest
from typing import Any

import dimod
import dimod.testing
import nnp
import numpy as np
import pytest


@dimod.testing.load_sampler_bqm_tests(nnp.Sampler)
class TestDimodsOwn(unittest.TestCase):
    def test_api(self) -> None:
        dimod.testing.assert_sampler_api(nnp.Sampler())


def random_model(size: int, vartype: str) -> dimod.BinaryQuadraticModel:
    random = np.random.default_rng(size)
    labels = [("t", 1), "b", 7, frozenset({2}), *range(100 + size - 4, 100, -1)]
    linear = {label: random.uniform(-1, 1) for label in labels}
    quadratic = {(a, b): random.uniform(-1, 1) for index, a in enumerate(labels) for b in labels[:index]}
    return dimod.BinaryQuadraticModel(linear, quadratic, 2.5, vartype)


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_it_finds_the_ground_state_with_dimods_energies(vartype: str) -> None:
    bqm = random_model(12, vartype)
    sampleset = nnp.Sampler().sample(bqm, num_reads=20, seed=1)
    assert len(sampleset) == 20
    dimod.testing.assert_sampleset_energies(sampleset, bqm, precision=10)
    assert sampleset.first.sample == dimod.ExactSolver().sample(bqm).first.sample


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
@pytest.mark.parametrize(
    "options",
    [
        {"beta_range": (0.7, 0.7), "num_sweeps": 30, "proposal_acceptance_criteria": "Gibbs"},
        {"beta_range": [0, 0.7], "beta_schedule_type": "linear", "num_sweeps": 60, "num_sweeps_per_beta": 30},
        {"beta_schedule": [0.7] * 30, "beta_schedule_type": "custom", "randomize_order": True},
    ],
)
def test_beta_means_what_it_does_to_dimod(vartype: str, options: dict[str, Any]) -> None:
    bqm = random_model(4, vartype)
    levels = dimod.ExactSolver().sample(bqm).record.energy
    reads = 4000
    expected = reads * np.exp(-0.7 * levels) / np.exp(-0.7 * levels).sum()
    energies = nnp.Sampler().sample(bqm, num_reads=reads, seed=2, **options).record.energy
    counts = np.isclose(energies[:, None], levels).sum(axis=0)
    assert ((counts - expected) ** 2 / expected).sum() < 45  # chi-squared with 15 degrees, p = 0.0001


@pytest.mark.parametrize("each", [1, 2, 5])
def test_the_default_sweeps_anneal_a_ring(each: int) -> None:
    """Metropolis in a fixed order leaves it at about two thirds of its lowest energy."""
    ring = {(i, (i + 1) % 200): -1 for i in range(200)}
    sampleset = nnp.Sampler().sample_ising({}, ring, num_reads=16, num_sweeps=400, num_sweeps_per_beta=each, seed=1)
    assert sampleset.record.energy.mean() < -185


def test_a_bias_that_is_not_finite_is_named() -> None:
    with pytest.raises(ValueError, match="'b' is nan"):
        nnp.Sampler().sample_ising({"a": 1, "b": np.nan}, {})
    with pytest.raises(ValueError, match=r"'[ab]', '[ab]'\) is inf"):
        nnp.Sampler().sample_ising({}, {("a", "b"): np.inf})


def test_initial_states_follow_their_labels() -> None:
    bqm = dimod.BinaryQuadraticModel.from_ising({"a": 1, "b": 1, "c": 1}, {})
    given = ([[1, -1, -1], [1, 1, -1]], ["c", "a", "b"])
    first, second = {"a": -1, "b": -1, "c": 1}, {"a": 1, "b": -1, "c": 1}

    def starts(**options: Any) -> list[dict[str, int]]:
        sampleset = nnp.Sampler().sample(bqm, num_sweeps=0, initial_states=given, **options)
        return [dict(sample) for sample in sampleset.samples(sorted_by=None)]

    assert starts() == [first, second]
    assert starts(num_reads=1) == [first]
    assert starts(num_reads=3, initial_states_generator="tile") == [first, second, first]
    assert starts(num_reads=5, seed=np.uint32(1))[:2] == [first, second]
    with pytest.raises(ValueError, match="insufficient"):
        starts(num_reads=3, initial_states_generator="none")


def test_a_seed_repeats_and_no_seed_does_not() -> None:
    def sample(seed: int | None, threads: int | None = None) -> list[list[int]]:
        options = {"num_reads": 300, "num_sweeps": 1, "beta_range": (0.1, 0.1), "seed": seed}
        return list(nnp.Sampler(threads).sample_ising([0.5] * 8, {(0, 1): 1}, **options).record.sample.tolist())

    assert sample(5) == sample(np.uint32(5), threads=1)  # type: ignore[arg-type]
    assert sample(5) != sample(6)
    assert sample(None) != sample(None)


def test_models_with_nothing_to_anneal() -> None:
    assert (
        nnp.Sampler().sample(dimod.BinaryQuadraticModel({"a": 0, "b": 0}, {("a", "b"): 0}, 3, "SPIN")).first.energy == 3
    )
    assert nnp.Sampler().sample(dimod.BinaryQuadraticModel("BINARY"), num_reads=3).record.energy.tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_reads": 0}, "num_reads must be at least 1"),
        ({"num_sweeps": -1}, "num_sweeps must be at least 0"),
        ({"num_sweeps": 5, "num_sweeps_per_beta": 2}, "multiple"),
        ({"beta_range": [1]}, "two finite numbers"),
        ({"beta_range": [-1, 1]}, "not negative"),
        ({"beta_range": [0, 1]}, "cannot start or end at 0"),
        ({"beta_schedule": [1]}, "goes with"),
        ({"beta_schedule": [1], "beta_schedule_type": "custom", "num_sweeps": 2}, "agree"),
        ({"beta_schedule": [1], "beta_schedule_type": "custom", "beta_range": [1, 2]}, "agree"),
        ({"beta_schedule_type": "cubic"}, "'cubic'"),
        ({"proposal_acceptance_criteria": "always"}, "'Metropolis' or 'Gibbs'"),
        ({"seed": -1}, "seed must be"),
        ({"initial_states": {"z": 1}}, "mismatch"),
    ],
)
def test_bad_parameters_are_named(options: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        nnp.Sampler().sample_ising({"a": 1}, {}, **options)


def test_an_unknown_parameter_is_warned_of() -> None:
    with pytest.warns(dimod.exceptions.SamplerUnknownArgWarning, match="annealing_time"):
        nnp.Sampler().sample_ising({"a": 1}, {}, annealing_time=20)


@pytest.mark.parametrize("wanted", [1, 2, 5, 100])
def test_interrupt_function_is_asked_after_each_read(wanted: int) -> None:
    starts = np.random.default_rng(0).choice([-1, 1], size=(100, 8))
    answers = iter([False] * (wanted - 1) + [True])
    sampleset = nnp.Sampler().sample_ising(
        [1] * 8, {}, num_sweeps=0, initial_states=starts, interrupt_function=lambda: next(answers)
    )
    assert sampleset.record.sample.tolist() == starts[:wanted].tolist()
    assert sampleset.record.energy.tolist() == starts[:wanted].sum(axis=1).tolist()


def test_an_interrupt_function_that_raises_keeps_the_reads() -> None:
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        assert len(nnp.Sampler().sample_ising([1], {}, num_reads=9, interrupt_function=lambda: 1 / 0)) == 1


def test_randomize_order_draws_a_variable_for_each_update() -> None:
    """In a cold sweep each variable that is drawn turns down, so those left up were never drawn."""
    options = {"beta_range": (50, 50), "num_sweeps": 1, "initial_states": np.ones((4000, 5)), "seed": 1}
    samples = nnp.Sampler().sample_ising([1] * 5, {}, randomize_order=True, **options).record.sample
    np.testing.assert_allclose((samples == 1).mean(axis=0), 0.8**5, atol=0.03)


def test_the_temperatures_span_the_scales_of_a_penalty() -> None:
    model = dimod.cqm_to_bqm(dimod.generators.random_knapsack(40, seed=2))[0]
    assert np.median(nnp.Sampler().sample(model, num_reads=1000, seed=1).record.energy) <= -300
