"""The loops that a physicist would write in Numba: tables of neighbours and of chances, and an inlined generator."""

from collections.abc import Callable
from typing import TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Work = TypeVar("Work", bound=Callable[..., object])
Numbers = NDArray[np.float64]
Indices = NDArray[np.int32]
Stream = NDArray[np.uint64]


def compiled(function: Work) -> Work:
    return cast(Work, numba.njit(fastmath=True, error_model="numpy", inline="always")(function))


def torus(*sides: int) -> Indices:
    """For each site, its neighbours ahead along each axis, and then those behind."""
    sites = np.arange(np.prod(sides), dtype=np.int32).reshape(sides)
    return np.stack([np.roll(sites, shift, axis).ravel() for shift in (-1, 1) for axis in range(len(sides))], axis=1)


def stream(seed: int) -> Stream:
    return np.random.default_rng(seed).integers(1, 2**63, 2, np.uint64)


@compiled
def uniform(state: Stream) -> float:
    """xorshift128+."""
    a, b = state[0], state[1]
    a ^= a << np.uint64(23)
    state[0] = b
    state[1] = a ^ b ^ (a >> np.uint64(17)) ^ (b >> np.uint64(26))
    return float(np.int64((state[1] + b) >> np.uint64(11))) * 2.0**-53


@compiled
def wolff(near: Indices, temperature: float, clusters: int, state: Stream) -> Numbers:
    """The magnetisation after each cluster."""
    sites = len(near)
    spins = np.ones(sites, np.int8)
    stack = np.empty(sites, np.int32)
    chance = 1 - np.exp(-2 / temperature)
    total = sites
    found = np.empty(clusters)
    for cluster in range(clusters):
        stack[0] = int(uniform(state) * sites)
        old = spins[stack[0]]
        spins[stack[0]] = -old
        done, size = 0, 1
        while done < size:
            site = stack[done]
            done += 1
            for way in range(4):
                other = near[site, way]
                if spins[other] == old and uniform(state) < chance:
                    spins[other] = -old
                    stack[size] = other
                    size += 1
        total -= 2 * old * size
        found[cluster] = total / sites
    return found


@compiled
def tempered_glass(near: Indices, bonds: NDArray[np.int8], ladder: Numbers, sweeps: int, state: Stream) -> Numbers:
    """Overlaps [rungs, sweeps] of two ladders, with a round of swaps after each Metropolis sweep."""
    sites, rungs = len(near), len(ladder)
    spins = np.empty((2 * rungs, sites), np.int8)
    energies = np.zeros(2 * rungs)
    for replica in range(2 * rungs):
        for site in range(sites):
            spins[replica, site] = 1 if uniform(state) < 0.5 else -1
        for site in range(sites):
            for way in range(3):
                energies[replica] -= bonds[site, way] * spins[replica, site] * spins[replica, near[site, way]]
    chances = np.exp(-2 * np.outer(1 / ladder, np.arange(-6.0, 7.0)))
    at = np.arange(2 * rungs).reshape(2, rungs)
    overlaps = np.empty((rungs, sweeps))
    for sweep in range(sweeps):
        for copy in range(2):
            for rung in range(rungs):
                own = spins[at[copy, rung]]
                rise = 0
                for site in range(sites):
                    field = 0
                    for way in range(6):
                        field += bonds[site, way] * own[near[site, way]]
                    pull = field * own[site]
                    flips = uniform(state) < chances[rung, pull + 6]
                    own[site] *= 1 - 2 * flips
                    rise += 2 * pull * flips
                energies[at[copy, rung]] += rise
            for rung in range(sweep % 2, rungs - 1, 2):
                cold, hot = at[copy, rung], at[copy, rung + 1]
                if uniform(state) < np.exp(
                    (1 / ladder[rung] - 1 / ladder[rung + 1]) * (energies[cold] - energies[hot])
                ):
                    at[copy, rung], at[copy, rung + 1] = hot, cold
        for rung in range(rungs):
            first, second = spins[at[0, rung]], spins[at[1, rung]]
            total = 0
            for site in range(sites):
                total += first[site] * second[site]
            overlaps[rung, sweep] = total / sites
    return overlaps


@compiled
def potts(near: Indices, values: int, temperature: float, by_gibbs: bool, sweeps: int, state: Stream) -> float:
    """The energy of a site at the end."""
    sites = len(near)
    colours = np.zeros(sites, np.int8)
    odds = np.exp(np.arange(-4, 5) / temperature)
    counts = np.zeros(values, np.int32)
    sums = np.empty(values)
    for _ in range(sweeps):
        for site in range(sites):
            if by_gibbs:
                for way in range(4):
                    counts[colours[near[site, way]]] += 1
                total = 0.0
                for value in range(values):
                    total += odds[4 + counts[value]]
                    sums[value] = total
                    counts[value] = 0
                drawn = uniform(state) * total
                chosen = 0
                for value in range(values - 1):
                    chosen += sums[value] < drawn
                colours[site] = chosen
            else:
                old = colours[site]
                rival = int(uniform(state) * (values - 1))
                rival += rival >= old
                gain = 0
                for way in range(4):
                    gain += int(colours[near[site, way]] == rival) - int(colours[near[site, way]] == old)
                colours[site] = rival if uniform(state) < odds[4 + gain] else old
    agreeing = 0
    for site in range(sites):
        agreeing += int(colours[site] == colours[near[site, 0]]) + int(colours[site] == colours[near[site, 1]])
    return -agreeing / sites
