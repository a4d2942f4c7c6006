from collections.abc import Hashable, Iterable, Mapping, Sequence
from time import perf_counter
from typing import Any

import dimod
import numpy as np
from numpy.typing import NDArray

from nnp._models import checked_seed, kept_session, script_seed
from nnp._session import Device

_Table = Mapping[str, Any]

_METHODS = {
    dimod.BinaryQuadraticModel: "sample",
    dimod.ConstrainedQuadraticModel: "sample_cqm",
    dimod.DiscreteQuadraticModel: "sample_dqm",
    dimod.BinaryPolynomial: "sample_poly",
}


def check_model(model: object, expected: type) -> None:
    """Names the method that takes a model of another type."""
    if isinstance(model, expected):
        return
    hint = "".join(f"; nnp.Solver().{name} takes that" for kind, name in _METHODS.items() if isinstance(model, kind))
    if isinstance(model, dimod.QuadraticModel):
        hint = "; nnp.Solver().sample_cqm takes dimod.CQM.from_quadratic_model(model)"
    raise TypeError(f"expected a {expected.__name__}, but this is a {type(model).__name__}{hint}")


def _names(labels: Iterable[Hashable]) -> list[str]:
    """For messages. They must differ, as the texts of 1 and "1" do not."""
    names = [str(label) for label in labels]
    return names if len({*names} - {""}) == len(names) else [f"{name} (number {at})" for at, name in enumerate(names)]


def _two_valued(labels: Sequence[Hashable], vartype: dimod.Vartype) -> _Table:
    return {"name": _names(labels), "kind": [vartype.name.lower()] * len(labels)}


def _pair_terms(linear: NDArray[Any], quadratic: Sequence[NDArray[Any]], offset: float) -> _Table:
    rows, columns, biases = quadratic
    return {
        "coefficient": np.concatenate([[offset], linear, biases]).astype(float),
        "degree": np.repeat([0, 1, 2], [1, len(linear), len(biases)]),
        "factors": np.concatenate([np.arange(len(linear)), np.column_stack([rows, columns]).ravel()]),
    }


def _cqm_terms(cqm: dimod.ConstrainedQuadraticModel) -> _Table:
    position = {label: at for at, label in enumerate(cqm.variables)}
    coefficients, factors, counts = [], [], []
    for expression in [cqm.objective, *(constraint.lhs for constraint in cqm.constraints.values())]:
        coefficients.append(expression.offset)
        for label, bias in expression.iter_linear():
            coefficients.append(bias)
            factors.append(position[label])
        for first, second, bias in expression.iter_quadratic():
            coefficients.append(bias)
            factors += position[first], position[second]
        counts.append((1, expression.num_variables, expression.num_interactions))
    return {
        "coefficient": np.array(coefficients, dtype=float),
        "degree": np.repeat(np.tile([0, 1, 2], len(counts)), np.ravel(counts)),
        "sum": np.repeat(np.arange(len(counts)), np.sum(counts, axis=1)),
        "factors": np.array(factors, dtype=float),
    }


def _cqm_constraints(cqm: dimod.ConstrainedQuadraticModel) -> _Table:
    rows = [
        (
            -np.inf if each.sense is dimod.sym.Sense.Le else each.rhs,
            np.inf if each.sense is dimod.sym.Sense.Ge else each.rhs,
            each.lhs.weight(),  # which is infinite for a hard constraint
            2 if each.lhs.penalty() == "quadratic" else 1,
        )
        for each in cqm.constraints.values()
    ]
    low, high, weight, exponent = np.array(rows, dtype=float).reshape(-1, 4).T
    return {"name": _names(cqm.constraints), "low": low, "high": high, "weight": weight, "exponent": exponent}


class Solver(dimod.Sampler, dimod.PolySampler):  # type: ignore[misc]
    """nnp's `solve` for dimod's models. Each method gives a sample set with the best sample that it found.

    `time_limit` is in seconds. Without it the work is fixed, and one `seed` gives one answer on any number of
    `threads`. The search stops early at an energy as low as `target`. `label` is only copied to the info.
    """

    __module__ = "nnp"

    def __init__(self, threads: int | None = None, device: Device = "cpu") -> None:
        self.threads = threads
        self.device = device

    @property
    def parameters(self) -> dict[str, list[str]]:
        return {"label": [], "seed": [], "target": [], "time_limit": []}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self, bqm: dimod.BinaryQuadraticModel, time_limit: float | None = None, **options: Any
    ) -> dimod.SampleSet:
        check_model(bqm, dimod.BinaryQuadraticModel)
        labels = list(bqm.variables)
        terms = _pair_terms(*bqm.to_numpy_vectors(variable_order=labels))
        states, info = self._solve((_two_valued(labels, bqm.vartype), terms), time_limit, **options)
        return dimod.SampleSet.from_samples_bqm((states.astype(np.int8), labels), bqm, info=info)

    def sample_cqm(
        self, cqm: dimod.ConstrainedQuadraticModel, time_limit: float | None = None, **options: Any
    ) -> dimod.SampleSet:
        """If no feasible sample is found, it gives the nearest, whose `is_feasible` is false."""
        check_model(cqm, dimod.ConstrainedQuadraticModel)
        labels = list(cqm.variables)
        variables = {
            "name": _names(labels),
            "kind": [cqm.vartype(label).name.lower() for label in labels],
            "low": np.array([cqm.lower_bound(label) for label in labels], dtype=float),
            "high": np.array([cqm.upper_bound(label) for label in labels], dtype=float),
        }
        constraints = _cqm_constraints(cqm)
        states, info = self._solve((variables, _cqm_terms(cqm), constraints), time_limit, **options)
        label_of = dict(zip(constraints["name"], cqm.constraints, strict=True))
        info["conflict"] = [label_of[name] for name in info.get("conflict", [])]
        return dimod.SampleSet.from_samples_cqm((states, labels), cqm, info=info)

    def sample_dqm(
        self, dqm: dimod.DiscreteQuadraticModel, time_limit: float | None = None, **options: Any
    ) -> dimod.SampleSet:
        check_model(dqm, dimod.DiscreteQuadraticModel)
        # A CaseLabelDQM hides these two methods, and its samples too are the numbers of cases.
        starts, linear, quadratic, labels, offset = dimod.DQM.to_numpy_vectors(dqm, return_offset=True)
        variables = {"name": _names(labels), "cases": np.diff(starts.astype(float), append=len(linear))}
        states, info = self._solve((variables, _pair_terms(linear, quadratic, offset)), time_limit, **options)
        samples = states, list(labels)
        return dimod.SampleSet.from_samples(samples, "DISCRETE", dimod.DQM.energies(dqm, samples), info=info)

    def sample_poly(
        self, polynomial: dimod.BinaryPolynomial, time_limit: float | None = None, **options: Any
    ) -> dimod.SampleSet:
        check_model(polynomial, dimod.BinaryPolynomial)
        # Sets of strings have another order in each process, and a seed must repeat.
        labels = sorted(polynomial.variables, key=repr)
        position = {label: at for at, label in enumerate(labels)}
        terms = {
            "coefficient": np.array(list(polynomial.values()), dtype=float),
            "degree": np.array([len(term) for term in polynomial]),
            "factors": np.array([position[label] for term in polynomial for label in term]),
        }
        states, info = self._solve((_two_valued(labels, polynomial.vartype), terms), time_limit, **options)
        samples = states.astype(np.int8), labels
        return dimod.SampleSet.from_samples(samples, polynomial.vartype, polynomial.energies(samples), info=info)

    def _solve(
        self,
        tables: Sequence[_Table],
        time_limit: float | None,
        *,
        seed: int | None = None,
        target: float | None = None,
        label: str | None = None,
        **unknown: object,
    ) -> tuple[NDArray[Any], dict[str, Any]]:
        """The states as rows, and the sample set's info."""
        began = perf_counter()
        self.remove_unknown_kwargs(**unknown)
        if time_limit is not None and not time_limit > 0:
            raise ValueError(f"time_limit must be above 0, but it is {time_limit}")
        session = kept_session(self.threads, self.device)
        session.seed(script_seed(checked_seed(seed)))
        result = session.solve(session.network_from_tables(*tables), seconds=time_limit, target=target)
        states = np.asarray(result.states)
        info = {"status": result.status, "proved": result.proved, "bound": result.bound}
        if len(result.conflict):
            info["conflict"] = list(result.conflict)
        info["run_time"] = round(1e6 * (perf_counter() - began))
        if label is not None:
            info["problem_label"] = label
        return (states.astype(np.int64) if np.all(states % 1 == 0) else states), info
