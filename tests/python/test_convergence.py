"""R-hat and the effective size, held to ArviZ."""

from collections.abc import Callable

import nnp
import numpy as np
import pytest
import scipy.signal
from arviz_stats.base import array_stats
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

CHANGES: dict[str, Callable[[Numbers], Numbers]] = {
    "plain": lambda x: x,
    "heavy tails": lambda x: np.sinh(4 * x),
    "ties": np.round,
    "two values": lambda x: 1.0 * (x > 0.3),
    "one chain apart": lambda x: x + (np.arange(len(x)) == 0)[:, None],
    "one chain wider": lambda x: x * (1 + 3 * (np.arange(len(x)) == 0))[:, None],
    "drift": lambda x: x + np.linspace(0, 2, x.shape[1]),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize(
    ("chains", "records", "memory"), [(1, 1000, 0.8), (4, 301, 0), (2, 3000, 0.995), (50, 16, 0.5), (3, 200, -0.7)]
)
def test_arrays(change: str, chains: int, records: int, memory: float) -> None:
    noise = np.random.default_rng(records).normal(size=(chains, records))
    x = CHANGES[change](scipy.signal.lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise))
    session = nnp.Session()
    assert session.effective_size(x) == pytest.approx(array_stats.ess(x, method="bulk"), rel=1e-6)
    if chains > 1:  # ArviZ declines to compare the halves of one chain
        assert session.rhat(x) == pytest.approx(array_stats.rhat(x, method="rank"), rel=1e-9)


PAIR = "network Pair(w) { units s[3] : spin bias 0.1\n s[0] <-> s[1] = w\n s[1] <-> s[2] = 0.4 }"


@pytest.mark.parametrize(("chains", "records", "tolerance"), [(1, 5001, 1e-6), (4, 500, 1e-6), (1, 200000, 0.2)])
def test_sample_reports_the_worst_of_the_units_and_the_energy(chains: int, records: int, tolerance: float) -> None:
    session = nnp.Session()
    session.eval(PAIR)
    drawn = session.sample(session.Pair(2), chains * records, chains=chains, burn=100)
    states = np.asarray(drawn.chains, dtype=float)
    energies = np.asarray(session.energy(session.Pair(2), states))
    series = [energies, *np.moveaxis(states, 2, 0)]
    size = min(array_stats.ess(x, method="bulk") for x in series)
    assert drawn.effective_size == pytest.approx(size, rel=tolerance, abs=0.5)  # it is rounded
    if chains > 1:
        assert drawn.rhat == pytest.approx(max(array_stats.rhat(x, method="rank") for x in series), rel=tolerance)
