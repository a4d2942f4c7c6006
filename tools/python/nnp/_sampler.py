import operator
import warnings
from collections.abc import Callable, Sequence
from time import perf_counter_ns
from typing import Any

import dimod
import numpy as np
from numpy.typing import ArrayLike, NDArray

from nnp._models import checked_seed, kept_session, script_seed
from nnp._session import Device, Session
from nnp._solver import check_model
from nnp._values import Object

_DEFAULT_SWEEPS = 1000
# The most that a batch of reads may take while an interrupt_function waits for its turn.
_BATCH_UPDATES = 10**8

_Reads = tuple[NDArray[np.float64], NDArray[np.float64]]  # the samples, and their energies


def _count(name: str, given: int, least: int) -> int:
    if operator.index(given) < least:
        raise ValueError(f"{name} must be at least {least}, but it is {given}")
    return int(given)


def _rules(criteria: str | None) -> list[str]:
    """Metropolis takes every tie, so alone and in a fixed order it can fail to mix, as on a ring."""
    if criteria is None:
        return ["metropolis", "metropolis", "metropolis", "gibbs"]
    if criteria.lower() not in ("metropolis", "gibbs"):
        raise ValueError("proposal_acceptance_criteria must be 'Metropolis' or 'Gibbs'")
    return [criteria.lower()] * 4


def _network(session: Session, bqm: dimod.BinaryQuadraticModel) -> Object:
    """Without the offset, and with the units in the order of the variables."""
    variables = bqm.variables
    linear, (rows, columns, quadratic), _ = bqm.to_numpy_vectors(variable_order=variables)
    # dimod minimises what nnp subtracts.
    biases, weights = -linear.astype(float), -quadratic.astype(float)
    for at in np.flatnonzero(~np.isfinite(biases)):
        raise ValueError(f"the bias of {variables[at]!r} is {linear[at]}, but it must be finite")
    for at in np.flatnonzero(~np.isfinite(weights)):
        pair = variables[rows[at]], variables[columns[at]]
        raise ValueError(f"the bias of {pair!r} is {quadratic[at]}, but it must be finite")
    net: Object = session.network_from_edges(biases, np.array([rows, columns]).T, weights, bqm.vartype.name.lower())
    return net


def _checked_betas(name: str, given: ArrayLike) -> NDArray[np.float64]:
    betas = np.asarray(given, dtype=float)
    if betas.ndim != 1 or not np.all(betas >= 0):
        raise ValueError(f"{name} must be a sequence of numbers that are not negative")
    return betas


def _spaced_betas(beta_range: Sequence[float], spacing: str, sweeps: int, each: int) -> NDArray[np.float64]:
    ends = _checked_betas("beta_range", beta_range)
    if len(ends) != 2 or not np.isfinite(ends).all():
        raise ValueError("beta_range must be two finite numbers: the first beta and the last")
    if spacing not in ("linear", "geometric"):
        raise ValueError(f"beta_schedule_type must be 'linear', 'geometric' or 'custom', but it is {spacing!r}")
    count, left = divmod(sweeps, each)
    if left:
        raise ValueError("num_sweeps must be a multiple of num_sweeps_per_beta")
    if count == 1:
        return ends[1:]
    if spacing == "linear":
        return np.linspace(ends[0], ends[1], count)
    if not ends.all():
        raise ValueError("a geometric beta_range cannot start or end at 0")
    # np.geomspace would take a tenth of the time of a small model.
    logs = np.log(ends)
    betas: NDArray[np.float64] = np.exp(logs[0] + np.arange(count) * ((logs[1] - logs[0]) / (count - 1)))
    return betas


def _custom_betas(given: ArrayLike, ends: Sequence[float] | None, sweeps: int | None, each: int) -> NDArray[np.float64]:
    betas = _checked_betas("beta_schedule", given)
    if sweeps not in (None, len(betas) * each):
        raise ValueError("num_sweeps must be None, or agree with beta_schedule and num_sweeps_per_beta")
    if ends is not None and list(ends) != [*betas[:1], *betas[-1:]]:
        raise ValueError("beta_range must be None, or agree with beta_schedule")
    return betas


def _asks_to_stop(interrupt_function: Callable[[], object]) -> bool:
    """As in dwave-samplers, an exception stops the sampling and keeps the reads so far."""
    try:
        return bool(interrupt_function())
    except Exception as error:
        warnings.warn(f"sampling stopped, as interrupt_function raised {error!r}", RuntimeWarning, stacklevel=4)
        return True


def _read_until(
    interrupt_function: Callable[[], object], run: Callable[[int, int], _Reads], reads: int, updates: int
) -> _Reads:
    """Asks after each read. Batches double in size, so that reads still run side by side and little work is lost."""
    batches = []
    done = 0
    while done < reads:
        samples, energies = run(done, min(reads, done + min(done, _BATCH_UPDATES // max(updates, 1)) + 1))
        for count in range(1, len(samples) + 1):
            if _asks_to_stop(interrupt_function):
                reads = done + count
                break
        batches.append((samples[: reads - done], energies[: reads - done]))
        done += len(samples)
    return np.concatenate([batch[0] for batch in batches]), np.concatenate([batch[1] for batch in batches])


class Sampler(dimod.Sampler, dimod.Initialized):  # type: ignore[misc]
    """Simulated annealing for dimod, with the parameters of dwave-samplers' SimulatedAnnealingSampler.

    By default there is a thread for each core. The samples do not depend on that.
    """

    __module__ = "nnp"

    def __init__(self, threads: int | None = None, device: Device = "cpu") -> None:
        self.threads = threads
        self.device = device

    def __getattr__(self, name: str) -> Any:
        hint = "; nnp.Solver has" if name in ("sample_cqm", "sample_dqm", "sample_poly") else ""
        raise AttributeError(f"nnp.Sampler has no attribute '{name}'{hint}")

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {
            "beta_range": [],
            "beta_schedule": [],
            "beta_schedule_type": ["beta_schedule_options"],
            "initial_states": [],
            "initial_states_generator": [],
            "interrupt_function": [],
            "num_reads": [],
            "num_sweeps": [],
            "num_sweeps_per_beta": [],
            "proposal_acceptance_criteria": [],
            "randomize_order": [],
            "seed": [],
        }

    @property
    def properties(self) -> dict[str, Any]:
        return {"beta_schedule_options": ("linear", "geometric", "custom")}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        beta_range: Sequence[float] | None = None,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        num_sweeps_per_beta: int = 1,
        beta_schedule_type: str = "geometric",
        seed: int | None = None,
        interrupt_function: Callable[[], object] | None = None,
        beta_schedule: ArrayLike | None = None,
        initial_states: Any = None,
        initial_states_generator: str = "random",
        randomize_order: bool = False,
        proposal_acceptance_criteria: str | None = None,
        **kwargs: object,
    ) -> dimod.SampleSet:
        """One sample for each read, from a chain of its own.

        Without beta_range or beta_schedule, the range is nnp's `temperatures` for this model, and each chain ends
        with a descent to a local minimum. Without proposal_acceptance_criteria, every fourth sweep is by Gibbs's rule
        and the rest by Metropolis's. interrupt_function is called after each read, and ends the
        sampling if it gives True.
        """
        began = perf_counter_ns()
        check_model(bqm, dimod.BinaryQuadraticModel)
        self.remove_unknown_kwargs(**kwargs)
        if interrupt_function is not None and not callable(interrupt_function):
            raise TypeError("interrupt_function must be callable")
        rules = _rules(proposal_acceptance_criteria)
        if (beta_schedule_type == "custom") != (beta_schedule is not None):
            raise ValueError("beta_schedule goes with beta_schedule_type='custom', and only with that")
        each = _count("num_sweeps_per_beta", num_sweeps_per_beta, 1)
        seed = checked_seed(seed)
        reads, start = self._starts(bqm, initial_states, initial_states_generator, num_reads, seed)

        variables = list(bqm.variables)
        session = kept_session(self.threads, self.device)
        net = _network(session, bqm) if variables else None
        is_automatic = beta_range is None and beta_schedule is None
        if beta_schedule is not None:
            betas = _custom_betas(beta_schedule, beta_range, num_sweeps, each)
        else:
            if beta_range is None:
                found = session.temperatures(net) if variables else {"hot": 1, "cold": 1}
                beta_range = [1 / found["hot"], 1 / found["cold"]]
            sweeps = _DEFAULT_SWEEPS if num_sweeps is None else _count("num_sweeps", num_sweeps, 0)
            betas = _spaced_betas(beta_range, beta_schedule_type, sweeps, each)
        with np.errstate(divide="ignore", over="ignore"):
            temperatures = np.maximum(1 / np.abs(betas), np.finfo(float).tiny)

        prepared = perf_counter_ns()
        order = "with_replacement" if randomize_order else "index"
        schedule = temperatures, each, " ".join(rules), order, is_automatic and len(betas) > 0

        def run(first: int, last: int) -> _Reads:
            if not variables:
                return np.zeros((last - first, 0)), np.zeros(last - first)
            own_start = None if start is None else start[first:last]
            result = session.reads(net, script_seed(seed, first), last - first, *schedule, start=own_start)
            return np.asarray(result.states), result.energies

        if interrupt_function is None:
            samples, energies = run(0, reads)
        else:
            samples, energies = _read_until(interrupt_function, run, reads, len(variables) * len(betas) * each)
        sampled = perf_counter_ns()
        sampleset = dimod.SampleSet.from_samples(
            (samples.astype(np.int8), variables), bqm.vartype, energies + float(bqm.offset)
        )
        timing = {
            "preprocessing_ns": prepared - began,
            "sampling_ns": sampled - prepared,
            "postprocessing_ns": perf_counter_ns() - sampled,
        }
        sampleset.info.update(beta_range=beta_range, beta_schedule_type=beta_schedule_type, timing=timing)
        return sampleset

    def _starts(
        self, bqm: dimod.BinaryQuadraticModel, given: Any, generator: str, reads: int | None, seed: int
    ) -> tuple[int, NDArray[np.int8] | None]:
        """The number of reads, and their first states in the order of the variables, or None for random ones."""
        if given is None and generator == "random":
            return (1 if reads is None else _count("num_reads", reads, 1)), None
        states = self.parse_initial_states(bqm, given, generator, reads, seed % 2**32).initial_states
        return len(states), states.record.sample[:, [states.variables.index(name) for name in bqm.variables]]
